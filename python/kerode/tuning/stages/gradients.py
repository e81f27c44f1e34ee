"""The last stage, given gradients: the best of each kind again, now on those too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from kerode.model.input_map import InputMap
from kerode.tuning.candidate import Candidate, best, ranked
from kerode.tuning.data import Differences
from kerode.tuning.ghosts import differences_of
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.processes import metric_of, scanned_spreads
from kerode.tuning.stages.warps import Task, unfolded, warp
from kerode.tuning.train import train_process, train_warp
from kerode.tuning.warp_inputs import aligned, spread_to

_SURPRISE = attrgetter("surprise")


def gradients(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    if job.data.gradients is None or not (pairs := differences_of(job)).owners.size:
        return
    policy, on_values = job.policy, best(known)
    job = replace(job, data=replace(job.data, differences=pairs))
    base = ranked([c for c in known if c.process and not c.is_warp])[0]
    inputs = base.recipe.input_map
    if job.chooses_map:
        inputs = aligned(job, metric_of(base).axes, on_values.model, job.data.gradients)
    deep = warp(job, inputs, policy.usual_warp, 2 * policy.search_layers)
    tasks: list[Task] = [partial(_process, job, base.recipe, inputs)]
    tasks += [partial(train_warp, job, recipe) for recipe in job.allowed([deep])]
    yield from job.all_of(tasks)
    yield from unfolded(job, known)

    first = best(known)
    if not (lighter := [*_reweighted(first, 1 / policy.gradient_factor)]):
        yield from _reweighted(first, policy.gradient_factor)
        return
    yield from lighter
    # Rough gradients can lead a new warp astray, so the values' own goes on too.
    recipe = replace(on_values.recipe, noise_ratio=10 * policy.quiet_ratio)
    if on_values.is_warp and (resumed := train_warp(job, recipe, on_values.model)):
        yield resumed
        yield from _reweighted(resumed, 1 / policy.gradient_factor)
    winner, tie = best(known), policy.tie
    is_no_surer = tie * winner.probe_std > on_values.probe_std
    if is_no_surer and _miss(on_values, pairs) < tie**2 * _miss(winner, pairs):
        yield replace(on_values, n_steps=0)  # The gradients had nothing to teach.


def _miss(candidate: Candidate, pairs: Differences) -> float:
    ahead, behind = np.split(candidate.model.predict(pairs.points), 2)
    return float(np.linalg.norm((ahead - behind) / candidate.job.data.scale - pairs.y))


def _process(job: Job, on_values: Recipe, steepest: InputMap) -> Candidate:
    """Values alone may take a wave for noise, so scales and noise are sought anew."""
    policy, starts = job.policy, [on_values]
    if job.chooses_map:
        quiet = float(np.clip(policy.quiet_ratio, *job.noise_ratios))
        kernel, scale = job.settings.kernels[0], on_values.readout_scale
        starts.append(Recipe(kernel, steepest, scale, 1, quiet))
    return min((_rescaled(job, start) for start in starts), key=_SURPRISE)


def _rescaled(job: Job, start: Recipe) -> Candidate:
    """The best of a scan of the scales, then its noise, then the scales beside it."""
    policy, scan = job.policy, [start]
    if job.chooses_map:
        maps = (spread_to(job, start.input_map, s) for s in scanned_spreads(job))
        scan = [replace(start, input_map=inputs) for inputs in maps]
    found = min((train_process(job, recipe) for recipe in scan), key=_SURPRISE)
    ratio = max(found.recipe.noise_ratio, policy.quiet_ratio) * 10
    found = train_warp(job, replace(found.recipe, noise_ratio=ratio)) or found
    steps = policy.rate_factor ** np.array([-0.5, 0.5] * job.chooses_map)
    beside = (train_process(job, found.recipe.finer(step)) for step in steps)
    return min([found, *beside], key=_SURPRISE)


def _reweighted(last: Candidate, factor: float) -> Iterator[Candidate]:
    """The gradients' own noise level, by a walk over their weight."""
    while pairs := last.job.data.differences:
        job, pairs = last.job, pairs._replace(weights=factor * pairs.weights)
        job = replace(job, data=replace(job.data, differences=pairs))
        ratio = last.recipe.noise_ratio * max(factor, 1)
        found = train_warp(job, replace(last.recipe, noise_ratio=ratio), last.model)
        if not (found and last.surprise - found.surprise > job.policy.stage_gain):
            return
        # The pairs outnumber the values, so the evidence can rise as the values suffer.
        errors = [c.leave_one_out * c.probe_std for c in (found, last)]
        if factor > 1 and errors[0] > errors[1]:
            return
        yield (last := found)
