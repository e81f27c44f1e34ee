"""What every stage of one output's tuning is given."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from kerode._base.deadline import Deadline
from kerode._base.threads import side_by_side
from kerode.tuning.axes import Axes
from kerode.tuning.data import Data
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.recipe import Recipe
from kerode.tuning.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job:
    data: Data
    settings: Settings
    policy: Policy
    deadline: Deadline
    probes: Probes
    n_threads: int = 1

    @property
    def axes(self) -> Axes:
        return self.probes.axes

    @property
    def chooses_map(self) -> bool:
        return self.settings.input_map is None and len(self.axes.varying) > 0

    @property
    def rare_indicators(self) -> np.ndarray:
        return self.probes.rare_indicators[: None if self.chooses_map else 0]

    @property
    def uses_landmarks(self) -> bool:
        most = self.settings.n_landmarks or self.policy.max_exact_rows
        return len(self.data) > most

    @property
    def sample(self) -> Self:
        """The same job on the rows that the search sees."""
        is_large = len(self.data) > self.policy.max_exact_rows
        return self.on(self.policy.sample_rows if is_large else self.policy.search_rows)

    @property
    def search_is_final(self) -> bool:
        return len(self.data) <= self.policy.search_rows and not self.uses_landmarks

    @property
    def rounding_ratio(self) -> float:
        """The rounding in the eigenvalues of a unit kernel matrix."""
        return float(np.finfo(float).eps) * len(self.data)

    @property
    def noise_ratios(self) -> tuple[float, float]:
        """The least and the greatest. N rows show no signal under N times the noise."""
        if (ridge := self.settings.ridge) is not None:
            return ridge, ridge
        is_exact = self.settings.noise == 0
        most = self.policy.noiseless_ratio if is_exact else float(len(self.data))
        return min(self.rounding_ratio, most), most

    def on(self, n_rows: int) -> Self:
        """The same job on at most that many of its rows."""
        return replace(self, data=self.data.thinned(n_rows, self.settings.seed))

    def allowed(self, warps: Iterable[Recipe]) -> list[Recipe]:
        """These recipes as the user's options change them, each once."""
        settings, kept = self.settings, {}
        for warp in warps:
            recipe = replace(
                warp,
                readout_scale=settings.readout_scale or warp.readout_scale,
                n_layers=settings.n_layers or warp.n_layers,
            )
            if recipe.n_layers > 1:
                kept[recipe.input_map, recipe.readout_scale] = recipe
        return list(kept.values())

    def all_of(self, tasks: Sequence[Callable[[], T | None]]) -> Iterator[T]:
        """What these independent tasks find, in order."""
        n_threads = self.n_threads if len(self.data) >= self.policy.threaded_rows else 1
        results = side_by_side(tasks, n_threads, self.deadline)
        return (result for result in results if result is not None)
