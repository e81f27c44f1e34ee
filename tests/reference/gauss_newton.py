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


def differences(n_particles, pairs):
    matrix = np.eye(n_particles - pairs, n_particles)
    return (
        matrix
        - np.roll(matrix, pairs, axis=1)
        * (np.arange(len(matrix)) >= len(matrix) - pairs)[:, None]
    )


def affine_readout(points, slope, y, row_weights):
    observe = differences(len(points), len(points) - len(y))
    ones = observe.sum(axis=1, keepdims=True)
    own = row_weights * ones[:, 0]

    def refit(z):
        e = observe @ z @ slope - y
        e = e - ones * (own @ e) / own.sum()
        return (row_weights @ e**2).sum() / row_weights.sum() / 2, e.T.ravel()

    basis = np.kron(np.eye(y.shape[1]), ones)
    return Readout(basis, np.zeros(y.size), 0.0, *refit(points), refit)


def linearise(kernel, steps, states, weights, slopes, pairs):
    covectors = pull_back(kernel, steps, states, weights, states, slopes)
    rows = states, covectors
    theta = tangent_gram(kernel, steps, *rows, *rows, True)
    observe = differences(len(theta), pairs)
    return covectors, observe @ theta @ observe.T


def _bordered(matrix, basis, ridge, target):
    m = basis.shape[1]
    system = np.block([[matrix, basis], [basis.T, -ridge * np.eye(m)]])
    return np.linalg.solve(system, np.append(target, np.zeros(m)))[:-m]


def solve_with_head(factor, basis, ridge, target):
    return _bordered(factor.matrix, basis, ridge, target)


def gauss_newton_step(
    kernel,
    steps,
    states,
    weights,
    covectors,
    theta,
    head,
    gamma,
    energy,
    shift,
    t,
    e,
    keeps_paths,
):
    theta = np.triu(theta) + np.triu(theta, 1).T
    a = covectors.reshape(len(steps), -1, *states.shape[1:])
    ju = np.einsum("lqnd,lnd->qn", a, np.diff(states, axis=0)).ravel()
    observe = differences(len(ju), len(ju) - len(shift))
    ju = observe @ ju

    def solve(target):
        return _bordered(theta + np.diag(shift), head.basis, head.ridge, target)

    def move(keep, alpha):
        moved = keep * weights
        moved = moved + np.einsum(
            "lqnd,qn->lnd", a, (alpha @ observe).reshape(a.shape[1], -1)
        )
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
            paths = transport(kernel, steps, states, moved, states[0])
            kept = paths if keeps_paths else None
            return *recenter(kernel, steps, states, moved, e, kept), t
        t /= 2
    raise AssertionError("the reference found no step")
