"""One output's rows as ``Data``, under each transform that the tuner may choose."""

from dataclasses import replace

import numpy as np

from kerode._base.checks import Array
from kerode.tuning.data import Data
from kerode.tuning.observations import Observations
from kerode.tuning.policy import Policy
from kerode.tuning.screening import with_copies_restored
from kerode.tuning.settings import Settings


def require_suited(seen: Observations, settings: Settings, policy: Policy) -> None:
    """Refuse what the options contradict. Rows of weight 0 are still among these."""
    counts = seen.weights > 0
    if seen.has_fidelities and not (seen.x[counts, -1] == 0).any():
        raise ValueError("An output has no row at the highest fidelity. Give it some.")
    if seen.gradients is not None:
        most = min(policy.max_exact_rows, settings.n_landmarks or np.inf)
        if counts.sum() > most or settings.retrains:
            raise ValueError(
                f"gradients need a kernel on every row, at most {most:,} rows, and the "
                f"solver 'gauss-newton'; there are {counts.sum():,} rows. Use fewer, "
                "leave n_landmarks and solver alone, or leave out the gradients."
            )


def has_one_sign(y: Array) -> bool:
    return bool((y > 0).all() or (y < 0).all())


def targets_of(
    seen: Observations, settings: Settings, policy: Policy
) -> tuple[Data, ...]:
    x, y = with_copies_restored(seen.x, seen.y, policy)
    transforms = settings.transforms
    is_wide = np.abs(y).max() > policy.log_range * np.abs(y).min()
    if len(transforms) > 1 and not (is_wide and has_one_sign(y)):
        transforms = (False,)
    seen = replace(seen, x=x, y=y)
    return tuple(_data(seen, is_log, settings, policy) for is_log in transforms)


def _data(seen: Observations, is_log: bool, settings: Settings, policy: Policy) -> Data:
    noise, weights, y = settings.noise or 0.0, seen.weights, seen.y
    if is_log and noise:  # The same error is a smaller share of a larger value.
        weights = weights / np.median(weights) * (y / np.median(y)) ** 2
        noise = noise / abs(np.median(y)) / np.median(weights) ** 0.5
    seen = seen.logarithm() if is_log else seen
    data = Data.merged(seen.x, seen.y, weights, seen.gradients)
    if settings.noise == 0:
        row = int(data.scatter.argmax())
        if data.scatter[row] > policy.repeatability**2 * data.weights[row]:
            raise ValueError(
                f"noise=0, but the runs at {data.x[row].tolist()} have different "
                "targets. Add the input that tells them apart, or use noise='auto'."
            )
        data = replace(data, scatter=0 * data.scatter, counts=np.ones(len(data)))
    return replace(
        data,
        is_log=is_log,
        is_negative=bool(is_log and y[0] < 0),
        noise=float(noise),
        has_fidelities=seen.has_fidelities,
    )
