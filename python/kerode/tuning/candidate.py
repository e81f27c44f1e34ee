"""A recipe, the model that it led to, its marks, and the choice among several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from kerode.model import Model
from kerode.predictors.posterior import Posterior
from kerode.tuning.gaussian_process import Process
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """Errors are root mean squares, in standard deviations of the fitted target."""

    job: Job  # With the rows that it was trained on.
    recipe: Recipe
    posterior: Posterior
    surprise: float  # Minus the log evidence, for each observation.
    leave_one_out: float
    probe_std: float  # The predicted std between the rows.
    user_error: float  # Those two again, in stds of the user's target.
    user_std: float
    n_steps: int = 0
    cut_short: bool = False  # By max_iter.
    on_landmarks: bool = False
    process: Process | None = None  # The fit that gave the recipe its input map.

    @property
    def model(self) -> Model:
        return self.posterior.model

    @property
    def is_warp(self) -> bool:
        return self.recipe.n_layers > 1

    @property
    def n_rows(self) -> int:
        return len(self.job.data) + self.job.data.n_pairs

    @property
    def n_refinements(self) -> int:
        """The parameters of its input map beyond a length scale for each column."""
        return self.process.metric.n_refinements if self.process else 0

    @property
    def score(self) -> float:
        """Less is better. Three logarithms of an error, each blind to another fault.

        A warp can raise the evidence by shrinking flat regions while it fits the front
        badly. Leave-one-out forgets that the warp has seen the row. The predicted std
        alone notices gaps and edges that no row tests.
        """
        value = self.surprise + _log(self.leave_one_out * self.probe_std)
        return value if math.isfinite(value) else math.inf

    @property
    def user_score(self) -> float:
        """The same of the user's target, so that its transforms can be compared."""
        data = self.job.data
        offset = data.log_unit + self.job.policy.log_price * data.is_log
        return self.surprise + offset + _log(self.user_error * self.user_std)

    def mapped_by(self, process: Process | None) -> Self:
        """With wider error bars for each bend and angle that all rows have chosen."""
        count = process.metric.n_refinements if process else 0
        factor = 1 + self.job.policy.widening * count / self.n_rows
        amplitude = factor**2 * self.posterior.amplitude
        return replace(
            self,
            posterior=replace(self.posterior, amplitude=amplitude),
            probe_std=factor * self.probe_std,
            user_std=factor * self.user_std,
            process=process,
        )

    @property
    def has_asked_depth(self) -> bool:
        return self.job.settings.n_layers in (None, self.recipe.n_layers)

    @cached_property
    def min_determinant(self) -> float:
        """It costs several steps, so only a leader is asked."""
        return self.job.probes.min_determinant(self.model)

    @property
    def folds(self) -> bool:
        return not self.min_determinant > self.job.policy.fold_margin


def _log(errors: float) -> float:
    return math.log(max(errors, 1e-300))


def ranked(known: Sequence[Candidate]) -> list[Candidate]:
    """The last round, best first. Scores on different rows cannot be compared."""
    rounds = [(c.job.data.n_observations, c.on_landmarks) for c in known]
    rivals = (c for c, own in zip(known, rounds, strict=True) if own == rounds[-1])
    return sorted(rivals, key=lambda c: (not c.has_asked_depth, c.score))


def best(known: Sequence[Candidate]) -> Candidate:
    """The first of the asked depth that does not fold, unless all of them do."""
    order = ranked(known)
    return next((c for c in order if c.has_asked_depth and not c.folds), order[0])
