// A module built for any CPU, which says what the other modules may use on this one.
#include <pybind11/pybind11.h>

#include "level.hpp"

PYBIND11_MODULE(_cpu, module) { module.def("level", &kerode::cpu::level); }
