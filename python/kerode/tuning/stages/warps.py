"""Warps: a shallow scout finds the directions that matter, and deeper ones use them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kerode.model.input_map import InputMap
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import score
from kerode.tuning.select import by_transform, folds, ranked
from kerode.tuning.stages.processes import bent, is_tuned, metric_of, mixed
from kerode.tuning.train import train_warp
from kerode.tuning.warp_inputs import aligned, spread_to

Task = Callable[[], Candidate | None]


def scouts(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """For each transform, a short warp, and its best process with bent columns."""
    job, tasks = job.on(job.search_rows), list[Task]()
    for target in job.targets:
        one = job.transformed(target.is_log)
        plain = [c for c in known if c.marks.is_log == target.is_log]
        if job.settings.n_layers != 1 and is_tuned(job):
            tasks.append(partial(_scout, one, plain[-1]))
        if is_tuned(job):
            best = min(plain, key=lambda c: c.marks.surprise)
            tasks.append(partial(bent, one, best))
    return job.all_of(tasks)


def warps(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Whole paths, under the better transform and any that comes close."""
    policy, tasks = job.policy, list[Task]()
    orders = by_transform(known, policy)
    leader = orders[0][0]
    if leader.has_found_jumps and not job.settings.n_layers:
        return
    close = policy.close_transforms * leader.marks.user_error
    for order in orders:
        if order[0] is leader or order[0].marks.user_error <= close:
            one = job.transformed(order[0].marks.is_log)
            tasks += _second_round(one, order, is_leading=order[0] is leader)
    yield from job.all_of(tasks)


def _second_round(job: Job, order: list[Candidate], *, is_leading: bool) -> list[Task]:
    policy, fixed = job.policy, job.settings.n_layers
    is_pursued, job = _is_pursued(job, order), job.on(job.search_rows)
    smooth = [c for c in order if not (c.marks.is_warp or c.has_found_jumps)]
    scout = next((c for c in order if c.marks.is_warp), None)
    lead = -np.inf if scout is None else _surprise(smooth[0]) - _surprise(scout)
    tasks = list[Task]()
    if is_tuned(job) and lead < policy.clear_lead and (is_leading or fixed == 1):
        tasks.append(partial(mixed, job, smooth[0]))
    if not is_pursued:
        return tasks
    # Bends may only stand in for a warp, so a straight map gets its chance too.
    plain = next(c for c in smooth if not c.marks.n_refinements)
    bases = [smooth[0], plain] if smooth[0] is not plain else [plain]
    starts = [(plain, plain.recipe.input_map)]
    if scout is not None:
        starts[:0] = [(c, aligned(job, metric_of(c).axes, scout.model)) for c in bases]
    shape = policy.warp_length, policy.readout_scale
    for base, inputs in starts[: 2 if is_leading else 1]:
        recipe = warp_recipe(job, inputs, shape, fixed or policy.search_layers)
        tasks.append(partial(_warp, job, recipe, base, is_final=_is_given(job)))
    return tasks


def deeper(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """The best warp again, deeper, beside a stronger or a milder one; then unfold."""
    policy, fixed = job.policy, job.settings.n_layers
    order = ranked(known, policy, fixed)
    if not _is_pursued(job, order):
        return
    is_small = len(job.data) <= policy.max_exact_rows
    job = job.on(job.search_rows).transformed(order[0].marks.is_log)
    best = min(
        (c for c in order if c.marks.is_warp),
        key=lambda c: score(c.marks, policy),
        default=None,
    )
    if best is None or (order[0].has_found_jumps and not fixed):
        return
    inputs, depth = best.recipe.input_map, fixed or policy.final_layers
    is_resolved = best.marks.leave_one_out < policy.resolved_error
    if is_resolved and is_tuned(job):  # Its gradients are far better than the scout's.
        inputs = aligned(job, metric_of(best).axes, best.model)
    behind = score(best.marks, policy) - score(order[0].marks, policy)
    recipes = []
    if fixed or behind < policy.head_start:
        recipes.append(
            warp_recipe(job, inputs, (policy.warp_length, policy.readout_scale), depth)
        )
    if is_resolved and behind <= 0:
        recipes.append(warp_recipe(job, inputs, policy.strong_warp, depth))
    elif fixed or (behind < policy.hopeless and (is_small or behind > 0)):
        recipes.append(
            warp_recipe(job, inputs, policy.mild_warp, fixed or policy.search_layers)
        )
    if job.settings.readout_scale and not is_tuned(job):
        del recipes[1:]  # The options leave them all the same.
    del recipes[: _is_given(job)]
    yield from job.all_of(
        [partial(_warp, job, r, best, is_final=True) for r in recipes]
    )

    leader = ranked(known, policy, fixed)[0]
    if not fixed and folds(leader, policy):
        depth = min(2 * leader.recipe.n_layers, policy.max_layers)
        recipe = replace(leader.recipe, n_layers=depth, noise_ratio=policy.first_ratio)
        yield from job.all_of([partial(_warp, job, recipe, leader, is_final=True)])


def _is_pursued(job: Job, order: list[Candidate]) -> bool:
    """Where more rows make warps dear, one must already lead the plain processes."""
    if job.settings.n_layers is not None:
        return job.settings.n_layers > 1
    first = next(c for c in order if c.marks.is_warp or not c.marks.n_refinements)
    return job.search_is_final or not is_tuned(job) or first.marks.is_warp


def _is_given(job: Job) -> bool:
    """Whether the options fix the map and the depth, so that one round is enough."""
    return job.settings.n_layers is not None and not is_tuned(job)


def _warp(
    job: Job, recipe: Recipe, base: Candidate, *, is_final: bool
) -> Candidate | None:
    least = 0.0 if is_final else job.policy.search_ratio
    found = train_warp(job, recipe, least_ratio=least, polish=is_final)
    if found is None:
        return None
    marks = replace(found.marks, n_refinements=base.marks.n_refinements)
    return replace(found, marks=marks, process=base.process)


def _scout(job: Job, base: Candidate) -> Candidate | None:
    policy = job.policy
    shape = policy.warp_length, policy.readout_scale
    recipe = warp_recipe(job, base.recipe.input_map, shape, policy.scout_layers)
    found = train_warp(job, recipe, least_ratio=policy.scout_ratio)
    return replace(found, process=base.process) if found else None


def warp_recipe(
    job: Job, inputs: InputMap, shape: tuple[float, float], n_layers: int
) -> Recipe:
    length, readout_scale = shape
    return Recipe(
        job.settings.kernels[0],
        spread_to(job, inputs, 1 / length) if is_tuned(job) else inputs,
        job.settings.readout_scale or readout_scale,
        n_layers,
        job.policy.first_ratio,
    )


def _surprise(candidate: Candidate) -> float:
    return candidate.marks.surprise
