"""Gram matrices, fields and their derivatives, from the dense tensors."""

from typing import NamedTuple

import numpy as np


def block_gram(kernel, points, centers):
    d = points.shape[1]
    return sum(
        np.kron(term.scalar.value(points, centers), term.block(d))
        for term in kernel.terms
    )


def gram(kernel, points, centers, upper):
    if not kernel.is_scalar:
        return block_gram(kernel, points, centers)
    return sum(term.scale * term.scalar.value(points, centers) for term in kernel.terms)


def velocity(kernel, points, centers, weights):
    matrix = gram(kernel, points, centers, False)
    return (matrix @ weights.reshape(matrix.shape[1], -1)).reshape(len(points), -1)


def velocity_jacobian(kernel, points, centers, weights):
    jacobians = kernel.contract("ijb,ac,jc->iab", "first", points, centers, weights)
    return jacobians.reshape(len(points), -1)


def velocity_pullback(kernel, points, centers, weights, covectors):
    return Field(centers, weights, None, None).pullback(kernel, points, covectors)


def pairing_gradient(kernel, z, p, beta):
    by_row = velocity_pullback(kernel, z, z, beta, p)
    by_column = velocity_pullback(kernel, z, z, p, beta)
    return by_row + by_column


def hamiltonian_gradients(kernel, z, p, beta, gamma):
    by_z = pairing_gradient(kernel, z, p - gamma * beta / 2, beta)
    return np.hstack([by_z, velocity(kernel, z, z, p - gamma * beta)])


def k_prime(kernel, z, p):
    return kernel.contract("jib,ac,jc->iajb", "first", z, z, p).reshape(z.size, -1)


def k_double_prime(kernel, z, p):
    blocks = kernel.contract("ijab,ce,ic,je->iajb", "mixed", z, z, p, p)
    return blocks.reshape(z.size, -1)


def term_derivatives(kernel, term, points, centers, order):
    scalar, pairs = kernel.terms[term].scalar, len(points) * len(centers)
    kept = pairs if order == 2 else 0
    return (
        scalar.value(points, centers),
        scalar.first(points, centers).reshape(pairs, -1),
        scalar.second(points, centers).reshape(pairs, -1)[:kept],
        scalar.mixed(points, centers).reshape(pairs, -1)[:kept],
    )


class Field(NamedTuple):
    centers: np.ndarray
    weights: np.ndarray
    moments: np.ndarray | None
    directions: np.ndarray | None

    def velocity(self, kernel, points):
        total = velocity(kernel, points, self.centers, self.weights)
        if self.moments is None:
            return total
        return total + kernel.contract(
            "jie,ac,jc,je->ia", "first", self.centers, points, *self[2:]
        )

    def jacobian(self, kernel, points):
        total = velocity_jacobian(kernel, points, self.centers, self.weights)
        if self.moments is None:
            return total
        return total + kernel.contract(
            "ijbe,ac,jc,je->iab", "mixed", points, self.centers, *self[2:]
        ).reshape(total.shape)

    def pullback(self, kernel, points, covectors):
        jacobians = self.jacobian(kernel, points).reshape(*points.shape, -1)
        return np.einsum("iab,ia->ib", jacobians, covectors)
