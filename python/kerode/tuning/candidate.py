"""A recipe, the model that it led to, and its marks."""

from dataclasses import dataclass
from functools import cached_property

from kerode.model import Model
from kerode.predictors.posterior import Posterior
from kerode.tuning.gaussian_process import Process
from kerode.tuning.probes import Probes
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import Marks


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    posterior: Posterior
    marks: Marks
    probes: Probes
    n_steps: int
    cut_short: bool = False  # By max_iter.
    process: Process | None = None  # The fit that gave the recipe its input map.

    @property
    def model(self) -> Model:
        return self.posterior.model

    @property
    def has_found_jumps(self) -> bool:
        """As opposed to having been given them."""
        return bool(self.recipe.input_map.ramps and self.marks.n_refinements)

    @cached_property
    def min_determinant(self) -> float:
        """It costs several steps, so only a leader is asked."""
        return self.probes.min_determinant(self.model)
