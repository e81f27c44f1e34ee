"""From ``Runs`` to each output's observations, as the tuner takes them."""

import warnings
from dataclasses import replace

import numpy as np

from kerode._base.checks import Array, listed_rows
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.model.encoding import Encoding
from kerode.tuning import Observations, Policy
from kerode.tuning.gradient_check import contradictions
from kerode.tuning.settings import MAX_REGIMES
from kerode.tuning.targets import has_one_sign


def trainable(runs: Runs, *, needs_positive: bool) -> Runs:
    """Without failure codes, and without levels of which nothing can be learned."""
    runs = runs.screened(lambda message: warnings.warn(message, stacklevel=6))
    for k, name in enumerate(runs.schema.outputs):
        counts, values = runs.counted[:, k] > 0, runs.values[:, k]
        if not counts.any():
            raise ValueError(
                f"{name!r} has no value in any row: each is NaN or infinity, failed, "
                "masked or has weight 0. Leave out that output, or give it some rows."
            )
        bad = np.flatnonzero(counts & (values <= 0))
        if needs_positive and not has_one_sign(values[counts]):
            raise ValueError(
                f"target_transform='log' needs positive targets, but {name!r} is 0 or "
                f"less in {listed_rows(runs.rows[bad])}, such as {values[bad[0]]:g}. "
                "Leave those out, or choose another transform. Only a target that is "
                "negative in every row is mirrored."
            )
        slopes = (
            np.empty((len(runs), 0)) if runs.gradients is None else runs.gradients[:, k]
        )
        if (bad := np.flatnonzero(counts & np.isinf(slopes).any(axis=1))).size:
            raise ValueError(
                f"gradients are infinite in {listed_rows(runs.rows[bad])}. Use NaN "
                "where unknown."
            )
    return runs.with_known_levels()


def encoding_of(schema: Schema) -> Encoding:
    counts = (len(schema.categories.get(j, ())) for j in range(len(schema.inputs)))
    return Encoding(tuple(counts), adds_fidelity=schema.fidelity is not None)


def observations_of(
    runs: Runs, encoding: Encoding, policy: Policy
) -> list[Observations]:
    x, regimes = _encoded(runs, encoding), _regimes(runs)
    found, names = [], [runs.schema.names[j] for j in encoding.sources]
    for k, weights in enumerate(runs.counted.T):
        slopes, stds = runs.gradients, runs.noise_stds
        seen = Observations(
            x,
            np.where(weights > 0, runs.values[:, k], 0.0),
            weights,
            None if slopes is None else encoding.observed_gradients(slopes[:, k]),
            None if stds is None else stds[:, k],
            runs.ranks is not None,
            regimes,
        )
        found.append(_checked(seen, runs.schema.outputs[k], names, policy))
    return found


def fates(runs: Runs, encoding: Encoding) -> tuple[Array, np.ndarray]:
    """The encoded inputs of the runs that count, and which of them failed."""
    counts = slice(None) if runs.weights is None else runs.weights.any(axis=1)
    return _encoded(runs, encoding)[counts], runs.has_failed[counts]


def _encoded(runs: Runs, encoding: Encoding) -> Array:
    x = runs.x if encoding.is_plain else encoding(runs.x)
    if runs.ranks is not None:
        x[:, -1] = runs.ranks
    return x


def _regimes(runs: Runs) -> np.ndarray | None:
    if runs.regimes is None:
        return None
    n_labels = len({*runs.regimes[~runs.has_failed]} - {None})
    if n_labels > MAX_REGIMES:
        raise ValueError(
            f"regime has {n_labels:,} different labels, and the limit is "
            f"{MAX_REGIMES}. Label each run with one of a few regimes."
        )
    return runs.regimes if n_labels else None


def _checked(
    seen: Observations, output: str, names: list[str], policy: Policy
) -> Observations:
    """Without the gradients that contradict the values."""
    own = seen.take(seen.weights > 0)
    if seen.gradients is None or own.gradients is None:
        return seen
    if len(own.y) > policy.max_exact_rows:
        return seen
    gradients = seen.gradients.copy()
    for column, fault in contradictions(own.x, own.y, own.gradients, policy).items():
        gradients[:, column] = np.nan
        warnings.warn(
            f"The gradients in {names[column]!r} contradict {output}, which {fault}. "
            "They are left out. Check their sign, their unit and the order of their "
            "columns.",
            stacklevel=5,
        )
    return replace(seen, gradients=gradients)
