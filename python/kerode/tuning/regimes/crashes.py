"""Whether the runs that failed mark out a region, or fell by chance."""

from dataclasses import replace

import numpy as np
from scipy.special import betaln

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode.model.encoding import Encoding
from kerode.predictors.crashes import CrashMap
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.gates import fit_gate
from kerode.tuning.regimes.policy import POLICY


def map_crashes(
    x: Array, has_failed: np.ndarray, encoding: Encoding, deadline: Deadline
) -> CrashMap | None:
    """None unless a boundary explains the failures better than one rate does.

    x is encoded, and the map takes the user's columns.
    """
    if not has_failed.any():
        return None
    # Inputs that have once given a result do not cause a failure.
    x, run = np.unique(x, axis=0, return_inverse=True)
    labels = (np.bincount(run.ravel(), ~has_failed) == 0).astype(int)
    n_failed = int(labels.sum())
    if not (1 < n_failed < len(x) and len(Axes.of(x).varying)):
        return None
    with serial_blas:
        gate, surprise = fit_gate(x, labels, deadline)
    if surprise + POLICY.price > -betaln(n_failed + 1, len(x) - n_failed + 1):
        return None
    boundaries = tuple(replace(boundary, floor=0.0) for boundary in gate.boundaries)
    return CrashMap(replace(gate, boundaries=boundaries).reading(encoding))
