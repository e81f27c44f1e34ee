"""Warps: a shallow scout finds the directions that matter, and deeper ones use them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from kerode.model.input_map import InputMap
from kerode.tuning.candidate import Candidate, ranked
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.processes import bent, metric_of, mixed
from kerode.tuning.train import train_warp
from kerode.tuning.train_landmarks import train_on_landmarks
from kerode.tuning.warp_inputs import aligned, by_places, spread_to

Task = Callable[[], Candidate | None]


def scout(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """A short warp, beside the best process with bent columns."""
    if not job.chooses_map:
        return
    job, policy, rough = job.sample, job.policy, known[-1]
    inputs = by_places(job, rough.recipe.input_map)
    recipe = warp(job, inputs, policy.usual_warp, policy.scout_layers)
    tasks = _tasks(job, [recipe], rough, policy.quiet_ratio)
    likeliest = min(known, key=lambda candidate: candidate.surprise)
    tasks.append(partial(bent, job, likeliest))
    yield from job.all_of(tasks)


def warps(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """A warp along the scout's directions, beside a process with a rotation."""
    order, policy, sample = ranked(known), job.policy, job.sample
    if not job.chooses_map:
        return
    base = next(c for c in order if not c.is_warp)
    tasks: list[Task] = [partial(mixed, sample, base)]
    guide = next((c for c in order if c.is_warp), None)
    if guide and _is_pursued(job, order):
        inputs = aligned(sample, metric_of(base).axes, guide.model)
        recipe = warp(sample, inputs, policy.usual_warp, policy.search_layers)
        tasks += _tasks(sample, [recipe], base, policy.noiseless_ratio)
    yield from job.all_of(tasks)


def deeper(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Along the leader's directions, the warps that may beat it.

    Depth serves a warp that leads, or would after half of its last gain again.
    Mildness serves one that runs level.
    """
    order, policy = ranked(known), job.policy
    ratios = [c.recipe.noise_ratio for c in order if c.is_warp]
    if min(ratios, default=0) > policy.noisy_ratio or not _is_pursued(job, order):
        return
    base, depth = order[0], 2 * policy.search_layers
    lead, gain = _standing_of_warps(order)
    shapes = [(policy.usual_warp, depth)] * (lead + gain / 2 >= 0)
    if base.is_warp and base.leave_one_out < policy.resolved_error:
        shapes.append((policy.strong_warp, depth))
    elif abs(lead) < policy.close_score:
        shapes.append((policy.mild_warp, policy.search_layers))
    if len(job.rare_indicators):  # A process also tells levels apart by other means.
        base = next((c for c in order if c.is_warp), base)
    job, inputs = job.sample, base.recipe.input_map
    if job.chooses_map and shapes:
        inputs = aligned(job, metric_of(base).axes, base.model)
    recipes = [warp(job, inputs, *shape) for shape in shapes]
    yield from job.all_of(_tasks(job, recipes, base, 0.0))


def unfolded(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """The leader with twice the layers, for as long as it folds."""
    found: Candidate | None = ranked(known)[0]
    while found and found.folds and not job.settings.n_layers:
        recipe = replace(found.recipe, n_layers=2 * found.recipe.n_layers)
        if recipe.n_layers > job.policy.max_layers:
            return
        if found.on_landmarks:
            points = found.posterior.points
            found = train_on_landmarks(found.job, recipe, found.model, points)
        else:
            recipe = replace(recipe, noise_ratio=job.policy.loud_ratio)
            found = _trained(found.job, recipe, found, 0.0)
        yield from [found] if found else []


def warp(
    job: Job, inputs: InputMap, shape: tuple[float, float], n_layers: int
) -> Recipe:
    length, readout_scale = shape
    inputs = spread_to(job, inputs, 1 / length) if job.chooses_map else inputs
    kernel = job.settings.kernels[0]
    return Recipe(kernel, inputs, readout_scale, n_layers, job.policy.loud_ratio)


def _standing_of_warps(order: list[Candidate]) -> tuple[float, float]:
    """In score: their lead over the processes, and what the last round gained."""
    rival = next(c for c in order if not c.is_warp)
    own = [c for c in order if c.is_warp]
    if not (own and rival.has_asked_depth):
        return 0.0, 0.0
    shallow = min(reversed(own), key=lambda c: c.recipe.n_layers)
    return rival.score - own[0].score, shallow.score - own[0].score


def _is_pursued(job: Job, order: list[Candidate]) -> bool:
    """Where more rows make warps dear, one must already lead the plain processes."""
    first = next(c for c in order if c.is_warp or not c.n_refinements)
    return job.search_is_final or not job.chooses_map or first.is_warp


def _tasks(
    job: Job, recipes: list[Recipe], base: Candidate, least_ratio: float
) -> list[Task]:
    return [partial(_trained, job, r, base, least_ratio) for r in job.allowed(recipes)]


def _trained(
    job: Job, recipe: Recipe, base: Candidate, least_ratio: float
) -> Candidate | None:
    found = train_warp(job, recipe, least_ratio=least_ratio)
    return found and found.mapped_by(base.process)
