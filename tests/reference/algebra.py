"""Dense algebra by LAPACK, explicit inverses and the SVD."""

import numpy as np
from scipy.special import ndtr

from reference.fields import gram


class Cholesky:
    def __init__(self, matrix, shift):
        self.matrix = np.triu(matrix) + np.triu(matrix, 1).T + np.diag(shift)
        self.lower = np.linalg.cholesky(self.matrix)

    def log_determinant(self):
        return np.linalg.slogdet(self.matrix).logabsdet

    def whiten(self, b):
        return np.linalg.solve(self.lower, b)

    def unwhiten(self, b):
        return np.linalg.solve(self.lower.T, b)

    def solve(self, b):
        return np.linalg.solve(self.matrix, b)

    def inverse_diagonal(self):
        return self.inverse().diagonal()

    def inverse(self):
        return np.linalg.inv(self.matrix)


def product(a, b):
    return a @ b


def product_transposed(a, b):
    return a @ b.T


def solve_linear(a, b):
    return np.linalg.solve(a, b)


def projected_hessian(blocks, coupling):
    diagonal = np.einsum("ij,iab->iajb", np.eye(len(blocks)), blocks)
    return diagonal.reshape(len(coupling), -1) - coupling @ coupling.T


def least_squares(basis, targets, row_weights, ridge):
    roots = np.sqrt(row_weights)[:, None]
    stacked = np.vstack([roots * basis, np.sqrt(ridge) * np.eye(basis.shape[1])])
    u, singular, vt = np.linalg.svd(stacked, full_matrices=False)
    kept = singular > 1e-12 * singular[0]
    factor = vt[kept].T / singular[kept]
    coefficients = factor @ u[: len(basis), kept].T @ (roots * targets)
    residuals = basis @ coefficients - targets
    misfit = ((roots * residuals) ** 2).sum() + ridge * (coefficients**2).sum()
    return coefficients, residuals, factor, misfit


def fit_polynomial(basis, z, targets, row_weights, ridge):
    c, residuals, _, misfit = least_squares(
        basis.evaluate(z, 0), targets, row_weights, ridge
    )
    slopes = basis.evaluate(z, 1).reshape(*z.shape, -1) @ c
    shares = row_weights / row_weights.sum()
    downhill = -np.einsum("n,ndq,nq->nd", shares, slopes, residuals)
    return c, misfit / (2 * row_weights.sum()), downhill


def gp_evidence(kernel, z, y, noise, count, extra_misfit):
    covariance = gram(kernel, z, z, False) + np.diag(noise)
    precision = np.linalg.inv(covariance)
    residual = y - (precision @ y).sum() / precision.sum()
    alpha = precision @ residual
    misfit = residual @ alpha + extra_misfit
    value = count * np.log(misfit / count) + np.linalg.slogdet(covariance).logabsdet
    sensitivity = precision - count / misfit * np.outer(alpha, alpha)
    by_point = sum(
        term.scale * np.einsum("ij,ija->ia", sensitivity, term.scalar.first(z, z))
        for term in kernel.terms
    )
    return value / 2, misfit, by_point, sensitivity.diagonal() / 2


def sign_evidence(kernel, z, signs, floors, bias, slack, precisions, shifts, tolerance):
    """Parallel expectation propagation, with the moments of truncated normals."""
    n = len(z)
    prior = gram(kernel, z, z, False) + bias + slack * np.eye(n)
    for _ in range(300):
        solver = np.linalg.inv(np.eye(n) + prior * precisions)
        means, variances = solver @ prior @ shifts, np.diag(solver @ prior)
        v = 1 / (1 / variances - precisions)
        m = v * (means / variances - shifts)
        t = signs * m / np.sqrt(v)
        right = (1 - floors) * ndtr(t)
        hazard = np.exp(-t * t / 2) / np.sqrt(2 * np.pi) / ndtr(t)
        share = right / (floors + right)  # Of the truncated part, in the mixture.
        step = share * hazard
        spread = share * (1 - t * hazard) + (1 - share) - step**2
        new_mean, new_variance = (
            m + signs * step * np.sqrt(v),
            v * np.minimum(spread, 1),
        )
        changes = (
            (1 / new_variance - 1 / v).clip(0) - precisions,
            new_mean / new_variance - m / v - shifts,
        )
        if np.abs(changes).max() < 1e-15:
            break
        precisions, shifts = precisions + 0.6 * changes[0], shifts + 0.6 * changes[1]
    weights = solver.T @ shifts
    # The log of each site's integral against its cavity.
    sites = (means**2 / variances - m**2 / v + np.log(variances / v)) / 2
    whole = (shifts @ means + np.linalg.slogdet(solver).logabsdet) / 2
    value = -whole - np.sum(np.log(floors + right) - sites)
    sensitivity = precisions[:, None] * solver - np.outer(weights, weights)
    by_point = sum(
        term.scale * np.einsum("ij,ija->ia", sensitivity, term.scalar.first(z, z))
        for term in kernel.terms
    )
    margins, by_slack = m / np.sqrt(v), np.trace(sensitivity) / 2
    return value, precisions, shifts, weights, margins, by_point, by_slack
