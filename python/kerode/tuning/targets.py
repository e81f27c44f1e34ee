"""One output's column as ``Data``, under each transform that the tuner may choose."""

from dataclasses import replace

import numpy as np

from kerode._checks import Array, listed_rows
from kerode.tuning.data import Data
from kerode.tuning.policy import Policy
from kerode.tuning.screening import with_copies_restored
from kerode.tuning.settings import Settings


def targets_of(
    x: Array, y: Array, weights: Array, settings: Settings, policy: Policy
) -> tuple[Data, ...]:
    counts = weights > 0
    if (
        settings.transforms == (True,)
        and (bad := np.flatnonzero(counts & (y <= 0))).size
    ):
        raise ValueError(
            f"target_transform='log' needs positive targets, but y is {y[bad[0]]:g} in "
            f"{listed_rows(bad)}. Leave those out, or use target_transform=None."
        )
    x, y = with_copies_restored(x[counts], y[counts], policy)
    transforms = settings.transforms
    if len(transforms) > 1 and not y.max() > policy.log_range * y.min() > 0:
        transforms = (False,)
    return tuple(
        _data(x, y, weights[counts], log, settings, policy) for log in transforms
    )


def _data(
    x: Array, y: Array, weights: Array, is_log: bool, settings: Settings, policy: Policy
) -> Data:
    noise = settings.noise or 0.0
    if is_log and noise:  # The same error is a smaller share of a larger value.
        precisions = weights / np.median(weights) * (y / np.median(y)) ** 2
        weights, noise = precisions, noise / np.median(y) / np.median(precisions) ** 0.5
    data = Data.merged(x, np.log(y) if is_log else y, weights)
    if settings.noise == 0:
        row = int(data.scatter.argmax())
        if data.scatter[row] > policy.repeatability**2 * data.weights[row]:
            raise ValueError(
                f"noise=0, but the runs at {data.x[row].tolist()} have different "
                "targets. Add the input that tells them apart, or use noise='auto'."
            )
        data = replace(data, scatter=0 * data.scatter, counts=np.ones(len(data)))
    return replace(data, is_log=is_log, noise=float(noise))
