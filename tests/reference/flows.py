"""Stored flows, sweeps and the tangent kernel, one dense layer at a time."""

from typing import NamedTuple

import numpy as np

from reference.fields import (
    Field,
    block_gram,
    gram,
    pairing_gradient,
    velocity,
    velocity_pullback,
)


class Tableau(NamedTuple):
    a: np.ndarray
    b: np.ndarray


class Layer(NamedTuple):
    step: float
    tableau: Tableau
    stages: list[Field]

    def advance(self, kernel, z):
        """The image of z, and the layer's Jacobians there."""
        identity = np.tile(np.eye(z.shape[1]), (len(z), 1, 1))
        slopes = np.zeros((len(self.stages), *z.shape))
        rates = np.zeros((len(self.stages), *identity.shape))
        for i, field in enumerate(self.stages):
            row = self.step * self.tableau.a[i]
            point = z + np.tensordot(row, slopes, 1)
            slopes[i] = field.velocity(kernel, point)
            local = field.jacobian(kernel, point).reshape(identity.shape)
            rates[i] = local @ (identity + np.tensordot(row, rates, 1))
        row = self.step * self.tableau.b
        return z + np.tensordot(row, slopes, 1), identity + np.tensordot(row, rates, 1)


class Flow(NamedTuple):
    kernel: object
    dimension: int
    layers: list[Layer]

    def forward(self, points):
        return self.jacobian(points)[0]

    def jacobian(self, points):
        total, determinants = np.eye(self.dimension), []
        for layer in self.layers:
            points, local = layer.advance(self.kernel, points)
            total = local @ total
            determinants.append(np.linalg.det(local))
        return points, total, np.min(determinants, axis=0)

    def inverse(self, points):
        """Undamped Newton on the whole flow, which is enough near the identity."""
        z = points
        for _ in range(5):
            image, jacobians, _ = self.jacobian(z)
            z = z + np.linalg.solve(jacobians, (points - image)[..., None])[..., 0]
        return z, np.linalg.norm(self.forward(z) - points, axis=1)


def state_sweep(kernel, tableau, steps, x, weights):
    states, slopes, z = [], [], x
    for step in steps:
        first = len(slopes)
        for row in tableau.a:
            point = z + step * sum(map(np.multiply, row, slopes[first:]))
            states.append(point)
            slopes.append(velocity(kernel, point, point, weights[len(slopes)]))
        z = z + step * np.tensordot(tableau.b, slopes[first:], 1)
    return np.array([*states, z]), np.einsum("knd,knd->k", slopes, weights)


def costate_sweep(kernel, tableau, steps, states, weights, final_costate, gamma):
    """Reverse-mode differentiation of state_sweep, stage by stage."""
    (a, b), nodes, stages = tableau, [final_costate], []
    for layer, step in reversed(list(enumerate(steps))):
        by_point = np.zeros((len(b), *final_costate.shape))
        for i in reversed(range(len(b))):
            z, beta = states[layer * len(b) + i], weights[layer * len(b) + i]
            by_slope = step * (b[i] * nodes[-1] + np.tensordot(a[:, i], by_point, 1))
            penalty = gamma * step * b[i] * beta / 2
            by_point[i] = pairing_gradient(kernel, z, by_slope - penalty, beta)
            stages.append(by_slope / (step * b[i]))
        nodes.append(nodes[-1] + by_point.sum(axis=0))
    stages = np.array(stages[::-1])
    ascents = stage_velocities(kernel, states, stages - gamma * weights)
    return np.array(nodes[::-1]), stages, ascents


def stage_velocities(kernel, states, weights):
    pairs = zip(states, weights, strict=False)
    return np.array([velocity(kernel, z, z, beta) for z, beta in pairs])


def transport(kernel, steps, centers, weights, x):
    path = [x]
    for step, c, beta in zip(steps, centers, weights, strict=False):
        path.append(path[-1] + step * velocity(kernel, path[-1], c, beta))
    return np.array(path)


def pull_back(kernel, steps, centers, weights, states, slopes):
    covectors = [slopes]
    for k in range(len(steps) - 1, 0, -1):
        field = kernel, states[k], centers[k], weights[k]
        covectors.append(
            [a + steps[k] * velocity_pullback(*field, a) for a in covectors[-1]]
        )
    return np.concatenate(covectors[::-1])


def recenter(kernel, steps, centers, weights, jitter, paths=None):
    states, energies, moved = [centers[0]], [], []
    for step, c, old in zip(steps, centers, weights, strict=False):
        z = states[-1]
        k = gram(kernel, z, z, False)
        e = jitter * k.diagonal().mean()
        right = (velocity(kernel, z, c, old) + e * old).reshape(len(k), -1)
        moved.append(np.linalg.solve(k + e * np.eye(len(k)), right).reshape(z.shape))
        u = velocity(kernel, z, z, moved[-1])
        energies.append(np.vdot(u, moved[-1]))
        states.append(z + step * u if paths is None else paths[len(states)])
    return np.array(states), np.array(energies), np.array(moved)


def tangent_gram(
    kernel, steps, row_states, row_covectors, column_states, column_covectors, upper
):
    (m, d), n = row_states[0].shape, len(column_states[0])
    left = row_covectors.reshape(len(steps), -1, m, d)
    right = column_covectors.reshape(len(steps), -1, n, d)
    blocks = [
        step * block_gram(kernel, x, c).reshape(m, d, n, d)
        for step, x, c in zip(steps, row_states, column_states, strict=False)
    ]
    theta = np.einsum("loia,liajb,lpjb->oipj", left, blocks, right)
    return theta.reshape(left.shape[1] * m, -1)


def tangent_diagonal(kernel, steps, states, covectors):
    rows = states, covectors
    return tangent_gram(kernel, steps, *rows, *rows, False).diagonal()
