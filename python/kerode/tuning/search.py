"""The tuner: Gaussian processes first, then warps around them, then more rows."""

from dataclasses import replace

from kerode.tuning import lattice, processes
from kerode.tuning.candidate import Candidate
from kerode.tuning.contest import MAX_EXACT_ROWS, MAX_LAYERS, SCOUT_ROWS, Contest
from kerode.tuning.exact import ExactTrainer
from kerode.tuning.gaussian_process import Process
from kerode.tuning.more_rows import scale_up

_MAX_RETRAININGS = 4
_HEAD_START = 0.4  # How far a warp may trail and still be pursued, where that is cheap.


def search(contest: Contest) -> None:
    settings, is_large = contest.settings, len(contest.sample) > MAX_EXACT_ROWS
    scout = contest.exact(2 * SCOUT_ROWS if is_large else SCOUT_ROWS)
    is_final = scout.sample is contest.sample and not contest.uses_landmarks

    found: dict[Candidate, Process] = {}
    for process in processes.candidates(scout.sample, settings):
        candidate = contest.process(scout, process)
        contest.enter(candidate)
        found[candidate] = process

    if settings.n_layers != 1:
        plain_score = min(c.score for c in found if not c.n_refinements)
        bar = plain_score + _HEAD_START if is_final else plain_score
        lattice.walk(
            [*found.values()], bar, settings, lambda r: contest.enter(scout.warp(r))
        )
        _deepen(contest, scout, always=is_final)

    if not is_final:
        leader, *others = (found[c] for c in contest.pool.ranked() if c in found)
        plain = [] if is_large else [p for p in others if not p.n_refinements]
        scale_up(contest, [leader, *plain])


def _deepen(contest: Contest, scout: ExactTrainer, *, always: bool) -> None:
    """Retrain the leading warp twice as deep, and again while a leader folds."""
    pool, fixed = contest.pool, contest.settings.n_layers
    for count in range(_MAX_RETRAININGS):
        leader = pool.ranked()[0]
        folds = pool.folds(leader)
        if leader.recipe.n_layers == 1 or not (folds or (always and count == 0)):
            return
        recipe = replace(leader.recipe, n_layers=fixed or 2 * leader.recipe.n_layers)
        if fixed or recipe.n_layers <= MAX_LAYERS:
            contest.enter(scout.warp(recipe, polish=True))
        if fixed:
            return
        if folds:
            pool.candidates.remove(leader)
