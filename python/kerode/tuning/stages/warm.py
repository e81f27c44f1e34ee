"""Going on from an earlier fit, after rows were added."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kerode.model.input_map import InputMap
from kerode.tuning.axes import ignored_columns
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.more_rows import continued
from kerode.tuning.stages.warps import unfolded
from kerode.tuning.train import train_process
from kerode.tuning.tuned import Start, Tuned


def suited(jobs: Sequence[Job], earlier: Tuned) -> Job | None:
    """The job in the earlier fit's units, if that tuning still suits it."""
    model, recipe = earlier.predictor.model, earlier.recipe
    job = jobs[-1] if model.log_output else jobs[0]
    settings = job.settings
    inputs, growth = recipe.input_map, job.policy.retune_growth
    if (
        job.data.is_log == model.log_output
        and job.data.is_negative == model.negative_output
        and len(job.data) < growth * earlier.tuned_rows
        and 1 / growth < job.data.scale / model.output_scale < growth
        and job.data.gradients is None
        and inputs.n_columns == job.data.x.shape[1]
        and not ignored_columns(inputs)[job.axes.varying].any()
        and not inputs.ramps  # Only an old file has them, and new rows would move them.
        and _obeys(recipe, job)
        and _differ_by_a_shift(inputs, settings.input_map or inputs)
    ):
        data = job.data.rescaled(model.output_shift, model.output_scale)
        return replace(job, data=data)
    return None


def resumed(job: Job, earlier: Tuned) -> Iterator[Candidate]:
    """The earlier winner and its rival on the new rows; nothing if the winner folds.

    The rival is of the other kind, so a process can give way to a warp, and back.
    """
    bare = replace(
        earlier.predictor.model,
        input_map=earlier.recipe.input_map,
        log_output=False,
        negative_output=False,
    )
    starts = [Start(bare, earlier.noise_ratio)]
    rival = earlier.rival
    if rival and job.search_is_final and _obeys(rival.recipe, job):
        starts.append(rival)
    tasks = [partial(_continued, job, start) for start in starts]
    found = job.all_of(tasks) if len(tasks) > 1 else (task() for task in tasks)
    own, *others = found
    if own and not own[-1].folds:
        yield from (c for candidates in (*others, own) for c in candidates)


def _continued(job: Job, start: Start) -> list[Candidate]:
    recipe, (low, high) = start.recipe, job.noise_ratios
    is_settled = low <= recipe.noise_ratio <= min(high, job.policy.noiseless_ratio)
    if recipe.n_layers == 1 and is_settled and not job.uses_landmarks:
        return [train_process(job, recipe)]
    found = list(continued(job, recipe, start.model, len(job.data)))
    return found and [*found, *unfolded(job, found)]


def _obeys(recipe: Recipe, job: Job) -> bool:
    settings = job.settings
    return (
        recipe.kernel in settings.kernels
        and settings.n_layers in (None, recipe.n_layers)
        and settings.readout_scale in (None, recipe.readout_scale)
    )


def _differ_by_a_shift(a: InputMap, b: InputMap) -> bool:
    """A given length scale is centered on the median, which new rows move."""
    return (
        np.array_equal(a.scale, b.scale)
        and np.array_equal(a.matrix, b.matrix)
        and np.array_equal(a.bend, b.bend)
        and np.array_equal(a.shift[a.bend > 0], b.shift[b.bend > 0])
        and a.ramps == b.ramps
    )
