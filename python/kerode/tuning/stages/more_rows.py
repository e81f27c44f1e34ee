"""Carrying models over to more rows: from the search's sample, or an earlier fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode.model import Model
from kerode.tuning.candidate import Candidate, best, ranked
from kerode.tuning.cells import pooled
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.processes import refitted
from kerode.tuning.stages.warps import unfolded
from kerode.tuning.train import train_process, train_warp
from kerode.tuning.train_landmarks import choose_landmarks, train_on_landmarks


def more_rows(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Refit the winner and, unless it is far behind, the best process."""
    if job.search_is_final:
        return
    policy, total, winner = job.policy, len(job.data), best(known)
    process = next(c for c in ranked(known) if not c.is_warp)
    n_rows = min(policy.round_rows, total) if job.uses_landmarks else total
    if winner.is_warp:
        yield from continued(job, winner.recipe, winner.model, n_rows)
        yield from unfolded(job, known)
    is_clear = process.score - winner.score > policy.clear_score
    is_clear |= not process.has_asked_depth
    if not (is_clear and known[-1].n_rows == n_rows and not best(known).folds):
        yield from _process(job, process, n_rows)

    n_rounds = math.ceil(math.log(total / n_rows, policy.growth))
    for size in np.geomspace(n_rows, total, n_rounds + 1)[1:]:
        winner = best(known)
        part, points = (
            pooled(job.on(round(size)), winner.posterior),
            winner.posterior.points,
        )
        yield train_on_landmarks(part, winner.recipe, winner.model, points)
        yield from unfolded(job, known)


def continued(
    job: Job, recipe: Recipe, start: Model, n_rows: int
) -> Iterator[Candidate]:
    """Train on ``n_rows`` from ``start``."""
    part = job.on(n_rows)
    if job.uses_landmarks:
        points = choose_landmarks(part, recipe, start, len(job.data))
        yield train_on_landmarks(part, recipe, start, points)
    elif found := train_warp(
        part, replace(recipe, noise_ratio=10 * recipe.noise_ratio), start
    ):
        yield found


def _process(job: Job, base: Candidate, n_rows: int) -> Iterator[Candidate]:
    assert base.process is not None
    if not job.uses_landmarks:
        yield refitted(job, base.process)
        return
    exact = refitted(job.on(job.policy.max_exact_rows), base.process)
    recipe, start, bar = exact.recipe, exact.model, math.inf
    while True:  # More rows may resolve finer detail than the process was fitted to.
        (found,) = continued(job, recipe, start, n_rows)
        yield found
        if not (job.chooses_map and found.score < bar):
            return
        bar, recipe = found.score - job.policy.round_gain, found.recipe.finer(2)
        start = train_process(job.on(job.policy.search_rows), recipe).model
