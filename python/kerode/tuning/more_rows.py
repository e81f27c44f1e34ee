"""Carrying models over to more rows: from the search's sample, or an earlier fit."""

from dataclasses import replace

from kerode.model import Model
from kerode.posterior import Posterior
from kerode.tuning.candidate import Candidate, Recipe, ridge_of
from kerode.tuning.contest import MAX_EXACT_ROWS, MAX_LAYERS, SCOUT_ROWS, Contest
from kerode.tuning.gaussian_process import Process
from kerode.tuning.processes import refitted

_FINAL_ROUND_ROWS = 12_000  # The most on which a warp and a process meet again.
_CLOSE_SCORE = 0.05


def scale_up(contest: Contest, finalists: list[Process]) -> None:
    """Refit the best processes, and the best warp if it came close."""
    settings, total = contest.settings, len(contest.sample)
    warp, rival = contest.pool.best_warp(), contest.pool.best_process()
    if (
        warp
        and rival
        and warp.score > rival.score + _CLOSE_SCORE
        and not settings.n_layers
    ):
        warp = None

    exact = contest.exact(MAX_EXACT_ROWS if contest.uses_landmarks else total)
    for index, process in enumerate(finalists):
        refit = contest.process(exact, refitted(process, exact.sample, settings))
        contest.enter(refit, new_round=index == 0)

    n_rows = _FINAL_ROUND_ROWS if contest.uses_landmarks else total
    if contest.uses_landmarks and (rival := contest.pool.best_process()):
        sparse = _continued(contest, rival.model, rival.ridge, n_rows)
        contest.enter(sparse, new_round=True)
        _shorten_scales(contest, n_rows)
    if warp is not None:
        contest.enter(_continued(contest, warp.model, warp.ridge, n_rows))

    while n_rows < total:
        n_rows = total if 20 * n_rows > total else 8 * n_rows
        leader = contest.pool.best()
        grown = _continued(
            contest, leader.model, leader.ridge, n_rows, keep_landmarks=True
        )
        contest.enter(grown, new_round=True)


def resume(contest: Contest, earlier: Posterior) -> bool:
    """Go on from an earlier fit; False if that folds, and a new search is needed."""
    if (floor := earlier.unwarped) is not None:
        exact = contest.exact(MAX_EXACT_ROWS)
        contest.pool.floor = exact.process(Recipe.of(floor.model), ridge_of(floor))
    found = _continued(contest, earlier.model, ridge_of(earlier), len(contest.sample))
    if found is None or contest.pool.folds(found):
        return False
    contest.enter(found)
    return True


def _shorten_scales(contest: Contest, n_rows: int) -> None:
    """More rows may resolve finer detail than the process was fitted to."""
    while contest.settings.input_map is None:
        leader = contest.pool.ranked()[0]
        inputs = leader.recipe.input_map
        recipe = replace(
            leader.recipe, input_map=replace(inputs, matrix=2 * inputs.matrix)
        )
        start = contest.exact(SCOUT_ROWS).process(recipe, leader.ridge)
        score = contest.enter(_continued(contest, start.model, leader.ridge, n_rows))
        if not score < leader.score - _CLOSE_SCORE:
            return


def _continued(
    contest: Contest,
    model: Model,
    ridge: float,
    n_rows: int,
    *,
    keep_landmarks: bool = False,
) -> Candidate | None:
    """Train on ``n_rows`` from ``model``, with twice the layers while that folds."""
    recipe = Recipe.of(model)
    while True:
        found: Candidate | None
        if contest.uses_landmarks:
            found = contest.landmarks(n_rows).train(
                recipe, model, ridge, keep_landmarks
            )
        else:
            trainer = contest.exact(n_rows)
            found = trainer.warp(recipe, start=model, ridge=10 * ridge, polish=True)
        recipe = replace(recipe, n_layers=2 * recipe.n_layers)
        can_deepen = not contest.settings.n_layers and recipe.n_layers <= MAX_LAYERS
        if not (found and can_deepen and contest.pool.folds(found)):
            return found
