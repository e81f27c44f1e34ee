"""The last stage, given gradients: the best of each kind again, now on those too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kerode.tuning.candidate import Candidate
from kerode.tuning.ghosts import differences_of
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.select import folds, ranked, select
from kerode.tuning.stages.processes import is_tuned, metric_of
from kerode.tuning.stages.warps import warp_recipe
from kerode.tuning.train import train_process, train_warp
from kerode.tuning.warp_inputs import aligned, spread_to


def gradients(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    policy, fixed = job.policy, job.settings.n_layers
    on_values = select(known, policy, fixed)
    job = job.transformed(on_values.marks.is_log)
    if (
        job.data.gradients is None
        or not (differences := differences_of(job)).owners.size
    ):
        return
    job = replace(job, targets=(replace(job.data, differences=differences),))
    smooth = [c for c in known if c.marks.is_log == job.data.is_log and c.process]
    smooth = [c for c in smooth if not (c.marks.is_warp or c.has_found_jumps)]
    base = ranked(smooth, policy)[0]
    inputs = base.recipe.input_map
    if is_tuned(job):
        inputs = aligned(job, metric_of(base).axes, on_values.model, job.data.gradients)

    shape = policy.warp_length, policy.readout_scale
    warp = warp_recipe(job, inputs, shape, fixed or policy.final_layers)
    tasks = [partial(_process, job, base.recipe, warp)] * (fixed in (None, 1))
    tasks += [partial(train_warp, job, warp, polish=True)] * (fixed != 1)
    yield from job.all_of(tasks)
    if known[-1].marks.n_rows == on_values.marks.n_rows:
        return
    best = ranked(known, policy, fixed)[0]
    if best.marks.is_warp and not fixed and folds(best, policy):
        deeper = replace(warp, n_layers=policy.max_layers)
        yield from job.all_of([partial(train_warp, job, deeper, polish=True)])
    first, last = select(known, policy, fixed), known[-1]
    lighter = 1 / policy.gradient_factor
    yield from _reweighted(job, first, lighter)
    is_rough = known[-1] is not last
    if not is_rough:
        yield from _reweighted(job, first, policy.gradient_factor)
    elif on_values.marks.is_warp:
        # Rough gradients can lead a new warp astray, so the values' own goes on too.
        recipe = replace(on_values.recipe, noise_ratio=policy.resumed_ratio)
        if resumed := train_warp(job, recipe, on_values.model, polish=True):
            yield resumed
            yield from _reweighted(job, resumed, lighter)
    best = select(known, policy, fixed)
    is_close = is_rough and policy.rough_margin * _errors(best) > _errors(on_values)
    if is_close or not best.marks.user_error < on_values.marks.user_error:
        yield replace(on_values, n_steps=0)


def _errors(candidate: Candidate) -> float:
    """At the rows and between them. Unlike evidence, it suits any kind of data."""
    return candidate.marks.leave_one_out * candidate.marks.probe_std


def _process(job: Job, on_values: Recipe, warp: Recipe) -> Candidate | None:
    """The values' own map or the gradients', at the scale that the evidence prefers."""
    policy = job.policy
    ratio = float(np.clip(on_values.noise_ratio, policy.gradient_ratio, None))
    ratio = float(np.clip(ratio, *job.noise_ratios))
    found = [train_process(job, replace(on_values, noise_ratio=ratio))]

    def at(base: Recipe, spread: float) -> Candidate:
        inputs = spread_to(job, base.input_map, spread)
        return train_process(job, replace(found[0].recipe, input_map=inputs))

    if is_tuned(job):
        found += [at(r, s) for r in (on_values, warp) for s in policy.gradient_spreads]
    best = min(found, key=lambda candidate: candidate.marks.surprise)
    start = replace(best.recipe, noise_ratio=max(100 * ratio, policy.patient_ratio))
    return train_warp(job, start, polish=True) or best


def _reweighted(job: Job, best: Candidate, factor: float) -> Iterator[Candidate]:
    """The gradients' own noise level, by a walk over their weight."""
    policy, data = job.policy, job.data
    for _ in range(policy.gradient_moves):
        assert data.differences is not None
        weights = factor * data.differences.weights
        data = replace(data, differences=data.differences._replace(weights=weights))
        ratio = best.recipe.noise_ratio * max(factor, 1)
        recipe = replace(best.recipe, noise_ratio=ratio)
        found = train_warp(replace(job, targets=(data,)), recipe, best.model)
        gain = best.marks.surprise - found.marks.surprise if found else 0.0
        if found is None or not gain > policy.reweighting_gain:
            return
        # The pairs outnumber the values, so the evidence can rise as the values suffer.
        if factor > 1 and _errors(found) > _errors(best):
            return
        yield (best := found)
