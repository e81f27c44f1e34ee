"""A recipe, the model that it led to, and its marks."""

from dataclasses import dataclass

from kerode.model import Model
from kerode.posterior import Posterior
from kerode.tuning.gaussian_process import Process
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import Marks


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    posterior: Posterior
    marks: Marks
    n_steps: int
    cut_short: bool = False  # By max_iter.
    process: Process | None = None  # The fit that gave a one-layer recipe its scales.

    @property
    def model(self) -> Model:
        return self.posterior.model
