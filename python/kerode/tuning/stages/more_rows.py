"""Carrying models over to more rows: from the search's sample, or an earlier fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kerode._checks import Array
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
    """Refit the best processes, and the best warp if it came close."""
    if job.search_is_final:
        return
    policy, fixed, total = job.policy, job.settings.n_layers, len(job.data)
    order = ranked(known, policy, fixed)
    rival, *others = (c for c in order if c.process)
    warps = sorted(
        (c for c in order if c.marks.is_warp), key=lambda c: folds(c.marks, policy)
    )
    bar = score(rival.marks) + policy.close_score
    warp = next((c for c in warps[:1] if fixed or score(c.marks) <= bar), None)

    exact = job.on(policy.max_exact_rows if job.uses_landmarks else total)
    plain = [c for c in others if not c.marks.n_refinements]
    for finalist in [rival, *plain * (total <= policy.max_exact_rows)]:
        assert finalist.process is not None
        yield refitted(exact, finalist.process)

    n_rows = policy.final_round_rows if job.uses_landmarks else total
    if job.uses_landmarks:
        rival = next(c for c in ranked(known, policy) if not c.marks.is_warp)
        yield from continued(job, rival.recipe, rival.model, n_rows)
        yield from _shorter_scales(job, known, n_rows)
    if warp is not None:
        yield from continued(job, warp.recipe, warp.model, n_rows)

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
        recipe = replace(recipe, n_layers=2 * recipe.n_layers)
        can_deepen = not job.settings.n_layers and recipe.n_layers <= policy.max_layers
        if not (found and can_deepen and folds(found.marks, policy)):
            yield from filter(None, [found])
            return


def _shorter_scales(
    job: Job, known: Sequence[Candidate], n_rows: int
) -> Iterator[Candidate]:
    """More rows may resolve finer detail than the process was fitted to."""
    while job.settings.input_map is None:
        leader = ranked(known, job.policy)[0]
        inputs = leader.recipe.input_map
        recipe = replace(
            leader.recipe, input_map=replace(inputs, matrix=2 * inputs.matrix)
        )
        start = train_process(job.on(job.policy.search_rows), recipe)
        yield from continued(job, recipe, start.model, n_rows)
        if not score(known[-1].marks) < score(leader.marks) - job.policy.close_score:
            return
