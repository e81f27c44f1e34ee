"""Tuning one smooth boundary: its scales, its noise, and the rows that place it."""

from dataclasses import replace

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.regimes.signs import SignFit
from kerode.tuning.settings import KERNELS

_FIRST_NOISE = np.log([0.03, 0.02, 0.02])
_CLEAR_MARGIN = 4.0  # A row this far on its own side says nothing about the boundary.
_MOST_TILTED_COLUMNS = 8


def sketched(
    x: Array, signs: Array, axes: Axes, deadline: Deadline, *, is_exact: bool
) -> SignFit:
    """On some rows, with a length scale for each column, and noise if it pays."""
    rows = drawn(signs, POLICY.search_rows)
    exact = SignFit.guess(x[rows], signs[rows], axes)
    noisy = replace(exact, log_noise=_FIRST_NOISE).at_best_scale().optimised(deadline)
    # Noise smooths the evidence, so its scales are often the better start.
    exact = _better(exact.at_best_scale(), _without_noise(noisy))
    if not is_exact and exact.surprise > noisy.surprise + POLICY.hopeless:
        return noisy
    exact = exact.optimised(deadline)
    return exact if is_exact else _better(exact, noisy)


def finished(fit: SignFit, x: Array, signs: Array, deadline: Deadline) -> SignFit:
    """On the rows that matter, with bends, a tilt or a rough kernel if they pay."""
    if len(fit.x) < len(x) and not len(fit.log_noise):
        fit = _on_telling_rows(fit, x, signs, POLICY.search_rows).optimised(deadline)
    bent = replace(fit, metric=replace(fit.metric, bends_freely=True))
    fit = _better(fit, bent.optimised(deadline))
    if 1 < len(fit.metric.log_rates) <= _MOST_TILTED_COLUMNS:
        tilted = replace(fit, metric=fit.metric.with_mixing(1.0))
        fit = _better(fit, tilted.optimised(deadline).optimised(deadline))
    rough = replace(fit, kernel=KERNELS["matern52"]).optimised(deadline)
    fit = rough if rough.surprise + POLICY.price < fit.surprise else fit
    if len(fit.log_noise):  # What seemed noise may have been a bend or a tilt.
        exact = _without_noise(fit)
        if exact.surprise < fit.surprise + POLICY.hopeless:
            fit = _better(fit, exact.optimised(deadline))
    if len(fit.x) < len(x) and deadline.seconds_left > 0:
        fit = _on_telling_rows(fit, x, signs, POLICY.most_gate_rows)
    return fit


def drawn(labels: np.ndarray, size: int) -> np.ndarray:
    """About ``size`` random rows, with some of every label. Always the same."""
    order = np.random.default_rng(0).permutation(len(labels))
    rare = [order[labels[order] == label][: size // 20] for label in np.unique(labels)]
    return np.unique(np.concatenate([order[:size], *rare]))


def between_rows(x: Array) -> Array:
    """Points that spread over each column as its distinct values do. Always the same.

    They lie between those values too, but for a column that only says yes or no.
    """
    shares, columns = np.random.default_rng(0).random((x.shape[1], 1000)), []
    for values, own in zip(map(np.unique, x.T), shares, strict=True):
        is_flag = values.tolist() == [0, 1]
        columns.append(own.round() if is_flag else np.quantile(values, own))
    return np.column_stack(columns)


def _on_telling_rows(fit: SignFit, x: Array, signs: Array, size: int) -> SignFit:
    if len(x) <= size:
        return fit.on(x, signs)
    margins = signs * fit.surface().margin(x)
    rows = np.argsort(margins)[:size]
    # Under noise the worst rows are the wrong ones, so they get no preference.
    if len(fit.log_noise):
        rows = drawn(signs, size)
    elif (margins < _CLEAR_MARGIN).sum() < size:
        rows = np.union1d(
            rows[: (margins < _CLEAR_MARGIN).sum()], drawn(signs, size // 4)
        )
    return fit.on(x[rows], signs[rows])


def _without_noise(fit: SignFit) -> SignFit:
    return replace(fit, log_noise=np.empty(0)).on(fit.x, fit.signs)


def _better(first: SignFit, second: SignFit) -> SignFit:
    return second if second.surprise < first.surprise else first
