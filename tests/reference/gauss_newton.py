"""The Gauss-Newton step by bordered dense solves, with the energy summed afresh."""

from typing import Any, NamedTuple

import numpy as np

from reference.fields import velocity
from reference.flows import pull_back, recenter, tangent_gram, transport


class Readout(NamedTuple):
    basis: np.ndarray
    fitted: np.ndarray
    ridge: float
    loss: float
    residuals: np.ndarray
    refit: Any


def affine_readout(points, slope, y, row_weights):
    def refit(z):
        e = z @ slope - y
        e = e - np.average(e, axis=0, weights=row_weights)
        return np.average((e**2).sum(axis=1), weights=row_weights) / 2, e.T.ravel()

    basis = np.kron(np.eye(y.shape[1]), np.ones((len(y), 1)))
    return Readout(basis, np.zeros(y.size), 0.0, *refit(points), refit)


def linearise(kernel, steps, states, weights, slopes):
    covectors = pull_back(kernel, steps, states, weights, states, slopes)
    rows = states, covectors
    return covectors, tangent_gram(kernel, steps, *rows, *rows, True)


def _bordered(matrix, basis, ridge, target):
    m = basis.shape[1]
    system = np.block([[matrix, basis], [basis.T, -ridge * np.eye(m)]])
    return np.linalg.solve(system, np.append(target, np.zeros(m)))[:-m]


def solve_with_head(factor, basis, ridge, target):
    return _bordered(factor.matrix, basis, ridge, target)


def gauss_newton_step(
    kernel, steps, states, weights, covectors, theta, head, gamma, energy, shift, t, e
):
    theta = np.triu(theta) + np.triu(theta, 1).T
    a = covectors.reshape(len(steps), -1, *states.shape[1:])
    ju = np.einsum("lqnd,lnd->qn", a, np.diff(states, axis=0)).ravel()

    def solve(target):
        return _bordered(theta + np.diag(shift), head.basis, head.ridge, target)

    def move(keep, alpha):
        moved = keep * weights
        moved = moved + np.einsum("lqnd,qn->lnd", a, alpha.reshape(a.shape[1], -1))
        norm = sum(
            step * np.vdot(w, velocity(kernel, z, z, w))
            for step, z, w in zip(steps, states, moved, strict=False)
        )
        end = transport(kernel, steps, states, moved, states[0])[-1]
        loss, residuals = head.refit(end)
        return loss + gamma * norm / 2, moved, residuals

    goal, merit = (
        solve(ju - head.residuals + head.fitted),
        head.loss + gamma * energy / 2,
    )
    gain = merit - gamma * goal @ (theta @ goal + shift * goal) / 2
    for _ in range(20):
        alpha, promised = t * goal, (1 - t) * head.residuals - t * shift * goal
        value, moved, reached = move(1 - t, alpha)
        for _ in range(2):
            if value <= merit - t * (2 - t) * gain / 2:
                break
            alpha, before = alpha + solve(promised - reached), value
            if (corrected := move(1 - t, alpha))[0] >= before:
                break
            value, moved, reached = corrected
            if 0 < before - merit < 2 * (value - merit):
                break
        if value < merit:
            return *recenter(kernel, steps, states, moved, e), t
        t /= 2
    raise AssertionError("the reference found no step")
