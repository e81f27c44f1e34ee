// Observed derivatives, as central differences between pairs of ghost particles.
//
// Of P = N + 2 M particles, N are observed themselves. Observation N + m is the value
// at particle N + m less that at particle N + M + m. D is that (N + M, P) matrix, and
// `pairs` is M. With no pairs, D is the identity.
#pragma once

#include "kerode/types.hpp"

namespace kerode {

Vector observe(VectorView values, Index pairs);       // D v
Vector distribute(VectorView observed, Index pairs);  // D^T v

// The upper triangle of D K D^T, from that of K.
Matrix observe_gram(Matrix gram, Index pairs);

}  // namespace kerode
