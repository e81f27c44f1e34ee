"""Carrying models over to more rows: from the search's sample, or an earlier fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import score
from kerode.tuning.select import folds, ranked, select
from kerode.tuning.stages.processes import refitted
from kerode.tuning.train import train_process, train_warp
from kerode.tuning.train_landmarks import choose_landmarks, train_on_landmarks


def more_rows(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Refit the best warp and the best processes, unless either is far behind."""
    if job.search_is_final:
        return
    policy, fixed, total = job.policy, job.settings.n_layers, len(job.data)
    order = ranked(known, policy, fixed)
    job = job.transformed(order[0].marks.is_log)
    rival, *others = (c for c in order if not c.marks.is_warp)
    warps = [c for c in order if c.marks.is_warp]
    warp = next((c for c in warps if not folds(c, policy)), warps[0] if warps else None)
    lead = (
        score(rival.marks, job.policy) - score(warp.marks, job.policy)
        if warp
        else -policy.clear_score
    )
    n_rows = policy.final_round_rows if job.uses_landmarks else total

    if warp and (fixed or lead > -policy.close_score):
        if warp.recipe.noise_ratio <= policy.tiny_ratio and not job.uses_landmarks:
            yield from _by_worst_rows(job, warp)
        else:
            yield from continued(job, warp.recipe, warp.model, n_rows)
    leader = known[-1]
    is_won = (
        leader.marks.n_rows == min(n_rows, total)
        and leader.marks.is_warp
        and not folds(leader, policy)
    )
    if not (is_won and lead > policy.clear_score):
        plain = [c for c in others if not c.marks.n_refinements]
        finalists = [rival, *plain[:1] * (total <= policy.max_exact_rows)]
        yield from _processes(job, finalists, n_rows)

    while n_rows < total:
        is_last = policy.last_growth * n_rows > total
        n_rows = total if is_last else policy.growth * n_rows
        leader = select(known, policy, fixed)
        points = leader.posterior.points
        yield from continued(job, leader.recipe, leader.model, n_rows, points)


def continued(
    job: Job, recipe: Recipe, start: Model, n_rows: int, points: Array | None = None
) -> Iterator[Candidate]:
    """Train on ``n_rows`` from ``start``, with twice the layers while that folds."""
    part, policy = job.on(n_rows), job.policy
    if job.uses_landmarks and points is None:
        points = choose_landmarks(part, recipe, start, len(job.data))
    while True:
        found: Candidate | None
        if points is not None:
            found = train_on_landmarks(part, recipe, start, points)
        else:
            noisier = replace(recipe, noise_ratio=10 * recipe.noise_ratio)
            found = train_warp(part, noisier, start, polish=True)
        if found is None:
            return
        yield found
        recipe = replace(recipe, n_layers=2 * recipe.n_layers)
        can_deepen = not job.settings.n_layers and recipe.n_layers <= policy.max_layers
        if not (can_deepen and folds(found, policy)):
            return


def _by_worst_rows(job: Job, warp: Candidate) -> Iterator[Candidate]:
    """Without noise, a few rows that are missed worst teach nearly all that is left.

    So the many steps are taken on those, and the whole table needs few.
    """
    data, policy, size = job.data, job.policy, warp.marks.n_rows
    chosen = np.zeros(len(data), dtype=bool)
    chosen[data.drawn(size, job.settings.seed)] = True
    for _ in range(policy.worst_row_rounds):
        if 2 * (size := size + policy.worst_rows) > len(data):
            break
        misses = np.abs(warp.model.predict(data.x) - data.shift - data.scale * data.y)
        chosen[np.argsort(np.where(chosen, np.inf, misses))[-size:]] = True
        part = replace(job, targets=(data.take(chosen),))
        found = list(continued(part, warp.recipe, warp.model, size))
        if not found or folds(found[-1], policy):
            break
        warp = found[-1]
    if warp.marks.n_rows > job.search_rows:
        brief = replace(
            policy,
            steps_per_stage=policy.last_steps,
            stage_gain=policy.polish_gain_when_tiny,
        )
        last = train_warp(replace(job, policy=brief), warp.recipe, warp.model)
        if last and not folds(last, policy):
            yield last
            return
    yield from continued(job, warp.recipe, warp.model, len(data))


def _processes(
    job: Job, finalists: list[Candidate], n_rows: int
) -> Iterator[Candidate]:
    exact = job.on(job.policy.max_exact_rows if job.uses_landmarks else n_rows)
    refits = (refitted(exact, c.process) for c in finalists if c.process)
    if not job.uses_landmarks:
        yield from refits
        return
    best = ranked(list(refits), job.policy)[0]
    recipe, start, bar = best.recipe, best.model, float("inf")
    while True:  # More rows may resolve finer detail than the process was fitted to.
        (found,) = continued(job, recipe, start, n_rows)
        yield found
        if (
            job.settings.input_map is not None
            or not score(found.marks, job.policy) < bar
        ):
            return
        bar, inputs = (
            score(found.marks, job.policy) - job.policy.close_score,
            recipe.input_map,
        )
        recipe = replace(
            found.recipe, input_map=replace(inputs, matrix=2 * inputs.matrix)
        )
        start = train_process(job.on(job.policy.search_rows), recipe).model
