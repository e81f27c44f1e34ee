"""Going on from an earlier fit, after rows were added."""

from collections.abc import Iterator

import numpy as np

from kerode.input_map import InputMap
from kerode.tuning.candidate import Candidate
from kerode.tuning.data import Data
from kerode.tuning.job import Job
from kerode.tuning.metric import Metric, ignored_columns
from kerode.tuning.policy import Policy
from kerode.tuning.select import folds
from kerode.tuning.settings import Settings
from kerode.tuning.stages.more_rows import continued
from kerode.tuning.train import train_process
from kerode.tuning.tuned import Tuned


def suits(earlier: Tuned, data: Data, settings: Settings, policy: Policy) -> bool:
    """Whether a warm start may keep this tuning for these rows and options."""
    recipe, growth = earlier.recipe, policy.retune_growth
    inputs = recipe.input_map
    return (
        len(data) < growth * earlier.tuned_rows
        and 1 / growth < data.scale / earlier.predictor.model.output_scale < growth
        and not ignored_columns(inputs)[Metric.standard(data.x).varying].any()
        and recipe.kernel in settings.kernels
        and settings.n_layers in (None, recipe.n_layers)
        and settings.readout_scale in (None, recipe.readout_scale)
        and _differ_by_a_shift(inputs, settings.input_map or inputs)
    )


def resumed(job: Job, earlier: Tuned) -> Iterator[Candidate]:
    """The earlier model on the new rows, after its floor; nothing if it now folds."""
    model, policy = earlier.predictor.model, job.policy
    for found in continued(job, earlier.recipe, model, len(job.data)):
        if not folds(found.marks, policy):
            if earlier.process is not None:
                yield train_process(job.on(policy.max_exact_rows), earlier.process)
            yield found


def _differ_by_a_shift(a: InputMap, b: InputMap) -> bool:
    """A given length scale is centered on the median, which new rows move."""
    return (
        np.array_equal(a.scale, b.scale)
        and np.array_equal(a.matrix, b.matrix)
        and np.array_equal(a.bend, b.bend)
        and np.array_equal(a.shift[a.bend > 0], b.shift[b.bend > 0])
    )
