"""Learning from coarse runs. The fidelity is one more input, which a warp can use to
move a front that the coarse model has misplaced.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from kerode._base.checks import Array
from kerode.solvers import GaussNewton
from kerode.tuning.learner import Learner
from kerode.tuning.observations import Observations
from kerode.tuning.settings import KERNELS
from kerode.tuning.targets import has_one_sign
from kerode.tuning.tuned import Tuned
from kerode.tuning.uneven_noise import with_its_noise

_UNTESTABLE = 3  # Fine rows; a line through so few leaves one to test it.


def with_all_fidelities(
    learner: Learner, seen: Observations, earlier: Tuned | None
) -> Tuned:
    """All related levels together, unless the highest does better alone."""
    ranks = seen.x[:, -1]
    if not (seen.has_fidelities and ranks.any()):
        return with_its_noise(learner, seen, earlier)
    fine, kept = seen.take(ranks == 0), ranks == 0
    alone = with_its_noise(learner.within(3), fine, None)
    y, factors = seen.y.copy(), np.ones(len(ranks))
    for rank in np.unique(ranks[ranks < 0]):
        rows = ranks == rank
        if line := _match(learner.within(3), seen.take(rows), fine):
            slope, offset = line
            y[rows] = slope * y[rows] + offset
            kept[rows], factors[rows] = True, slope
    if not ranks[kept].any():
        return alone
    if learner.settings.transforms == (True,) and not has_one_sign(y[kept]):
        y, factors = seen.y, np.ones(len(ranks))
    gradients, stds = seen.gradients, seen.noise_stds
    matched = replace(
        seen,
        y=y,
        gradients=None if gradients is None else gradients * factors[:, None],
        noise_stds=None if stds is None else stds * np.abs(factors),
    )
    together = with_its_noise(learner, matched.take(kept), None)
    is_worse = (
        len(fine.y) > _UNTESTABLE and together.error > learner.policy.tie * alone.error
    )
    return replace(alone if is_worse else together, tuned_rows=0)


def _match(
    learner: Learner, coarse: Observations, fine: Observations
) -> tuple[float, float] | None:
    """The line that takes a coarse level's values to the finest's, if there is one."""
    quick = learner.with_settings(  # The user's options describe the final model.
        kernels=(*KERNELS.values(),),
        input_map=None,
        readout_scale=None,
        ridge=None,
        n_layers=1,
        solver=GaussNewton(),
        transforms=(False,),
        noise=None,
    )
    model = quick(replace(coarse, gradients=None, has_fidelities=False)).predictor.model
    x = fine.x.copy()
    x[:, -1] = coarse.x[0, -1]
    guesses, n = model.predict(x), len(x)
    if n <= _UNTESTABLE:  # The levels are taken as they are.
        return 1.0, 0.0
    if np.ptp(guesses) == 0 or np.ptp(fine.y) == 0:
        return None
    # Coarse models are often off by a trend, which would hide the relation.
    trend = x[:, np.ptp(x, axis=0) > 0]
    found = [_correlation(guesses, fine.y, trend[:, :k]) for k in (0, trend.shape[1])]
    strength, slope = max(found)
    if strength < 1:
        return None
    return slope, float(np.mean(fine.y - slope * guesses))


def _correlation(a: Array, b: Array, trend: Array) -> tuple[float, float]:
    """Its t statistic over the 95% bound, and b's spread over a's with its sign."""
    spare = len(a) - 2 - trend.shape[1]
    if spare < 1:
        return 0.0, 1.0
    basis = np.column_stack([np.ones(len(a)), trend - trend.mean(axis=0)])
    pair = np.column_stack([a, b])
    u, v = (pair - basis @ np.linalg.lstsq(basis, pair)[0]).T
    r = np.nan_to_num(u @ v / np.sqrt((u @ u) * (v @ v))).clip(-0.999999, 0.999999)
    t = abs(r) * np.sqrt(spare / (1 - r**2))
    return float(t / stdtrit(spare, 0.975)), float(np.sign(r) * v.std() / u.std())
