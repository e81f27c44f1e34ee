"""At which fidelity to make each run, once its inputs are chosen.

``made`` holds the runs and pending ones in the unit cube, with the fidelity last.
"""

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.goals import Beliefs
from kerode.campaigns.choosing.situation import SAME
from kerode.data.inputs import Fidelities
from kerode.estimators.regressor import KerODERegressor

# However cheap, a run must remove this share of the doubt: a refit has its cost too.
_LEAST_SHARE = 0.1


def first_levels(axis: Fidelities, made: Array, n: int, n_fine: int) -> np.ndarray:
    """``n_fine`` runs of the highest level, and then the others in turn."""
    counts = np.bincount(axis.numbers(made[:, -1]), minlength=len(axis.levels))
    levels = np.zeros(n, int)
    for i in range(n):
        levels[i] = len(counts) - 1 if counts[-1] < n_fine else counts[:-1].argmin()
        counts[levels[i]] += 1
    return levels


def best_levels(
    axis: Fidelities,
    model: KerODERegressor,
    beliefs: Beliefs,
    points: Array,
    made: Array,
) -> np.ndarray:
    """At each point, what removes most of the truth's variance for its cost."""
    known, worth = model.fidelities_ or [], np.zeros((len(points), len(axis.levels)))
    worth[:, -1] = 1
    for rank, level in enumerate(map(axis.levels.index, known[:-1]), 1 - len(known)):
        shares = np.min([_explained(b, points, rank) for b in beliefs.values()], axis=0)
        own = made[axis.numbers(made[:, -1]) == level, :-1]
        is_new = cdist(points, own).min(axis=1, initial=np.inf) > SAME
        worth[:, level] = is_new * shares / max(axis.shares[level], _LEAST_SHARE)
    return worth.argmax(axis=1)


def _explained(belief: Belief, points: Array, rank: int) -> Array:
    """The share of the truth's variance that a run this far below it would remove."""
    x, both = belief.queries(points), belief.predictor.across_fidelities()
    fine, coarse = (np.column_stack([x, np.full(len(x), r)]) for r in (0, rank))
    # A fit that found the coarse runs useless has left them out, and sees no levels.
    if np.array_equal(both.mean(fine), both.mean(coarse)):
        return np.zeros(len(x))
    shared = both.covariance(fine, coarse, belief.scale).diagonal()
    stds = both.std(fine), both.spread(coarse, include_noise=True)
    return (shared / (np.prod(np.divide(stds, belief.scale), axis=0) + 1e-150)) ** 2
