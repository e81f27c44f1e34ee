"""The layer-by-layer solvers with dense matrices, for a Gaussian kernel and one output.

A head is a table of exponents, (m, d). Solvers return the losses and the particles.
"""

from typing import NamedTuple

import numpy as np


def gram(rate, a, b):
    exponent = a @ (2 * rate * b.T)
    exponent -= rate * (a * a).sum(axis=1)[:, None]
    exponent -= rate * (b * b).sum(axis=1)
    return np.exp(exponent, out=exponent)


def kernel_sum(rate, z, weights):
    return gram(rate, z, z) @ weights


class Monomials:
    """Products of powers, with the tables for their derivatives made once."""

    def __init__(self, exponents):
        self.exponents = e = np.asarray(exponents, dtype=float)
        eye = np.eye(e.shape[1])
        self.first = e.T, np.maximum(e - eye[:, None], 0)
        self.second = (
            e.T[:, None] * (e.T - eye[:, :, None]),
            np.maximum(e - eye[:, None, None] - eye[:, None], 0),
        )

    def values(self, z):
        return (z[:, None] ** self.exponents).prod(axis=-1)

    def gradients(self, z):
        factors, powers = self.first
        return factors * (z[:, None, None] ** powers).prod(axis=-1)

    def hessians(self, z):
        factors, powers = self.second
        return factors * (z[:, None, None, None] ** powers).prod(axis=-1)


class Fit(NamedTuple):
    z: np.ndarray
    basis: np.ndarray
    c: np.ndarray
    e: np.ndarray
    loss: float


def fit_head(head, z, y):
    basis = head.values(z)
    c = np.linalg.lstsq(basis, y)[0]
    e = basis @ c - y
    return Fit(z, basis, c, e, e @ e / (2 * len(y)))


def gradient(head, fit):
    return head.gradients(fit.z) @ fit.c * (fit.e / len(fit.e))[:, None]


def armijo(head, fit, y, v, slope, sufficiency=1e-4):
    for n in range(40):
        moved = fit_head(head, fit.z + 0.5**n * v, y)
        if moved.loss < fit.loss + sufficiency * 0.5**n * slope:
            return 0.5**n, moved
    raise ArithmeticError("the line search stalled")


def gradient_descent(head, rate, x, y, n_layers, kernel_sum=kernel_sum):
    fit = fit_head(head, x, y)
    losses = [fit.loss]
    for _ in range(n_layers):
        p = gradient(head, fit)
        v = -kernel_sum(rate, fit.z, p)
        _, fit = armijo(head, fit, y, v, np.vdot(p, v))
        losses.append(fit.loss)
    return np.array(losses), fit.z


def momentum(head, rate, x, y, n_layers):
    fit, b, n = fit_head(head, x, y), np.zeros_like(x), 0
    losses = [fit.loss]
    while len(losses) <= n_layers:
        k, mu = gram(rate, fit.z, fit.z), n / (n + 3)
        ahead = fit_head(head, fit.z + mu * k @ b, y)
        p = gradient(head, ahead)
        h, moved = armijo(head, ahead, y, -k @ p, -np.vdot(p, k @ p), 0.5)
        if moved.loss < fit.loss:
            fit, b, n = moved, mu * b - h * p, n + 1
            losses.append(fit.loss)
        else:
            n = 0
    return np.array(losses), fit.z


class Newton:
    """(3.42) at one layer, and the field that it gives."""

    def __init__(self, head, rate, fit):
        z, (n, d) = fit.z, fit.z.shape
        self.rate, self.z, self.k = rate, z, gram(rate, z, z)
        derivatives = np.broadcast_to(head.gradients(z), (n, d, len(fit.c)))
        slopes = derivatives @ fit.c
        self.p = slopes * (fit.e / n)[:, None]
        self.g = self.k @ self.p
        self.norm = np.sqrt(np.vdot(self.p, self.g))

        self.blocks = slopes[:, :, None] * slopes[:, None, :] / n
        self.blocks += head.hessians(z) @ fit.c * (fit.e / n)[:, None, None]
        mixed = slopes[:, :, None] * fit.basis[:, None, :]
        mixed += fit.e[:, None, None] * derivatives
        r = np.linalg.qr(fit.basis, mode="r")
        self.c = np.linalg.solve(r.T, mixed.reshape(n * d, -1).T).T / np.sqrt(n)

        self.offsets = z.T[:, :, None] - z.T[:, None, :]  # (d, N, N)
        self.k2 = 2 * rate * self.k * self.offsets  # ∂k(z_i, z_j)/∂z_j
        matrix = np.empty((n, d, n, d))
        for a, b in np.ndindex(d, d):
            matrix[:, a, :, b] = (
                self.k2[b] * self.p[:, a] + self.k * self.blocks[:, a, b]
            )
        self.matrix = matrix.reshape(n * d, n * d)
        self.matrix -= (self.k @ self.c.reshape(n, -1)).reshape(n * d, -1) @ self.c.T

    def step(self, omega):
        """u and Du at the particles, and the squared RKHS norm of u."""
        p, (n, d) = self.p, self.p.shape
        damped = self.matrix.copy()
        damped.flat[:: n * d + 1] += omega
        v = np.linalg.solve(damped, -self.g.ravel()).reshape(n, d)
        hv = np.einsum("nab,nb->na", self.blocks, v)
        hv -= (self.c @ (v.ravel() @ self.c)).reshape(n, d)
        first, second = -(p + hv) / omega, -v / omega
        along = np.einsum("bij,jb->ij", self.k2, second)
        u = self.k @ first + along @ p
        du = -(self.k2 @ first) - 2 * self.rate * (self.offsets * along) @ p
        du += 2 * self.rate * self.k @ (second.T[:, :, None] * p)
        du = du.transpose(1, 2, 0)
        return u, du, np.vdot(first, u) + np.einsum("na,nab,nb->", p, du, second)


def damped_newton(head, rate, x, y, n_layers, safeguard=True):
    fit, m = fit_head(head, x, y), 1.0
    losses = [fit.loss]
    for _ in range(n_layers):
        system, m = Newton(head, rate, fit), max(m / 2, 1.0)
        while safeguard:
            u, du, norm_sq = system.step(m * system.norm)
            moved = fit_head(head, fit.z + u, y)
            if (
                moved.loss < fit.loss
                and 2 * rate * norm_sq < 0.99**2
                and np.linalg.norm(du, 2, axis=(1, 2)).max() < 0.5
            ):
                break
            m *= 2
        else:
            u = system.step(system.norm)[0]
            _, moved = armijo(head, fit, y, u, np.vdot(system.p, u))
        fit = moved
        losses.append(fit.loss)
    return np.array(losses), fit.z
