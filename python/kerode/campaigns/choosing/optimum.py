"""Goals with objectives. Each scores a run by the hypervolume that it is expected to
add, which for one objective is the expected improvement.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import moocore
import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.campaigns.choosing.goals import Beliefs, Goal, named_output
from kerode.campaigns.choosing.improvement import log_gain, log_within, open_boxes
from kerode.campaigns.choosing.maximiser import maximiser
from kerode.campaigns.choosing.situation import Situation
from kerode.data.limits import Limits, as_limits
from kerode.data.runs import Runs

MAX_OBJECTIVES = 4
# The hypervolume is counted from this far beyond the front, in its widths.
_REACH = 0.5
_MOST_REFINED = 50  # Of a batch. Its later runs explore, which needs no precision.


class _Doubt(NamedTuple):
    """What a search takes the std to be made of."""

    own: float  # Times the model's std.
    distance: float  # Times the output's spread and the distance to the nearest run.


_PLAIN, _NONE = _Doubt(1, 0), _Doubt(0.03, 0)
# In turn. A model fitted to a cluster is sure of its own basin, so one run doubts it.
_TURNS = _Doubt(1, 1), _NONE, _PLAIN, _NONE, _PLAIN


class Optimum(Goal):
    constraints: Limits

    def __post_init__(self) -> None:
        as_limits("constraints", self.constraints)

    @abstractmethod
    def senses(self, names: list[str]) -> dict[str, int]:
        """The objectives among these outputs: 1 to minimise, and -1 to maximise."""

    def outputs(self, names: list[str]) -> list[str]:
        limited = [named_output(name, names) for name in self.constraints]
        return list(dict.fromkeys([*self.senses(names), *limited]))

    def n_initial(self, n_inputs: int) -> int:
        return 2 * n_inputs + 4

    def costs(self, results: pd.DataFrame) -> pd.DataFrame:
        """Less is better in each, and a run that breaks a constraint has NaN."""
        senses = self.senses(list(results.columns))
        costs = results[[*senses]] * [*senses.values()]
        for name, ends in as_limits("constraints", self.constraints).items():
            costs[~results[name].between(*ends)] = np.nan
        return costs

    def unbeaten(self, results: pd.DataFrame) -> list[int]:
        """The rows that no other beats, from the best in the first objective."""
        costs = self.costs(results).dropna() if len(results.columns) else results[:0]
        if len(costs.columns) > 1 and len(costs):
            costs = costs[moocore.is_nondominated(costs.to_numpy())]
            return costs.sort_values(list(costs.columns)).index.tolist()
        return costs.idxmin().tolist() if len(costs) else []

    def choose(self, situation: Situation, beliefs: Beliefs, n: int) -> Array:
        n_pending, is_single = len(situation.pending), len(self.senses([*beliefs])) == 1
        for i in range(n):
            doubt = _TURNS[len(situation.taken) % len(_TURNS)] if is_single else _PLAIN
            if doubt is _NONE and len(situation.pending):  # It could repeat that run.
                doubt = _PLAIN
            # Closing runs trust the model, which predicts only one minimum.
            if i < min(situation.n_closing, 1 if is_single else n):
                doubt = _NONE
            merit, leaders = self._merit(situation, beliefs, doubt)
            is_rough = i >= _MOST_REFINED
            situation = situation.planning(
                maximiser(situation, merit, leaders, is_rough)
            )
        return situation.pending[n_pending:]

    def error(self, situation: Situation, beliefs: Beliefs) -> float:
        """What the best next run is expected to gain, in the objectives' units."""
        if not (self._log_odds(situation.succeeded, beliefs) > math.log(0.5)).any():
            return math.inf
        merit, leaders = self._merit(situation, beliefs, _PLAIN)
        point = maximiser(situation, merit, leaders, is_rough=True)
        unit = math.prod(beliefs[name].scale for name in self.senses([*beliefs]))
        return unit * float(np.exp(merit(point))[0]) if len(point) else 0.0

    def _merit(
        self, situation: Situation, beliefs: Beliefs, doubt: _Doubt
    ) -> tuple[Callable[[Array], Array], Array]:
        """The logarithm of a candidate's score, and the runs to search around.

        Every run, made or pending, counts as the model sees it, so luck wins nothing.
        """
        senses = self.senses([*beliefs])
        beliefs = {name: b.after(situation.pending) for name, b in beliefs.items()}
        runs = np.vstack([situation.succeeded, situation.pending])
        odds = self._log_odds(runs, beliefs)
        if not (
            is_feasible := odds > math.log(0.5)
        ).any():  # So first find one that is.
            return lambda x: self._log_odds(x, beliefs), runs[np.argsort(-odds)[:4]]
        runs, values = runs[is_feasible], []
        for name, sense in senses.items():
            chances, means, _ = beliefs[name].mixture(runs)
            values.append(sense * means[chances.argmax(axis=0), np.arange(len(runs))])
        costs = np.column_stack(values)
        if len(senses) == 1:
            front, leaders = costs.min(axis=0)[None], runs[np.argsort(costs[:, 0])[:4]]
        else:
            is_front = moocore.is_nondominated(costs)
            front, leaders = (
                costs[is_front],
                situation.rng.permutation(runs[is_front])[:12],
            )
        reach = _REACH * np.maximum(np.ptp(front, axis=0), costs.std(axis=0) / 2) + 1e-9
        boxes = open_boxes(front, front.max(axis=0) + reach)

        def merit(points: Array) -> Array:
            far = doubt.distance and doubt.distance * situation.distance(
                points, situation.taken
            )
            mixtures = []
            for name, sense in senses.items():
                chances, mean, std = beliefs[name].mixture(points)
                mixtures.append((chances, sense * mean, np.hypot(doubt.own * std, far)))
            return self._log_odds(points, beliefs) + log_gain(mixtures, boxes)

        return merit, leaders

    def _log_odds(self, points: Array, beliefs: Beliefs) -> Array:
        """The logarithm of the chance that every constraint holds."""
        total = np.zeros(len(points))
        for name, ends in as_limits("constraints", self.constraints).items():
            low, high = np.divide(ends, beliefs[name].scale)
            total += log_within(beliefs[name].mixture(points), low, high)
        return total


@dataclass(frozen=True)
class _Extreme(Optimum):
    output: str | None = None
    constraints: Limits = field(default_factory=dict)
    measure = "expected improvement"

    def __post_init__(self) -> None:
        if not isinstance(self.output, str | None):
            raise ValueError(
                f"{type(self).__name__} takes one output's name, got {self.output!r}. "
                "For several objectives, use Pareto(minimize=[...], maximize=[...])."
            )
        super().__post_init__()

    def view(self, runs: Runs) -> Runs:
        """With the bad results squeezed, or they would set the model's scales.

        y → best + δ log(1 + (y - best) / δ), with δ from the best to the median.
        """
        outputs = runs.schema.outputs
        ((name, sense),) = self.senses(outputs).items()
        costs = sense * runs.values[:, k := outputs.index(name)]
        best = np.nanmin(costs)
        if name in self.constraints or not (reach := np.nanmedian(costs) - best):
            return runs
        values, slopes = runs.values.copy(), runs.gradients
        values[:, k] = sense * (best + reach * np.log1p((costs - best) / reach))
        if slopes is not None:
            slopes = slopes.copy()
            slopes[:, k] /= 1 + (costs[:, None] - best) / reach
        return replace(runs, values=values, gradients=slopes)

    def _objective(self, names: list[str]) -> str:
        free = [name for name in names if name not in self.constraints]
        return named_output(
            self.output, free if self.output is None and free else names
        )


@dataclass(frozen=True)
class Minimize(_Extreme):
    """Find the least ``output``.

    ``constraints`` maps outputs to (low, high), where either end may be None.
    """

    def senses(self, names: list[str]) -> dict[str, int]:
        return {self._objective(names): 1}


@dataclass(frozen=True)
class Maximize(_Extreme):
    """Find the greatest ``output``, with ``constraints`` as for ``Minimize``."""

    def senses(self, names: list[str]) -> dict[str, int]:
        return {self._objective(names): -1}


@dataclass(frozen=True)
class Pareto(Optimum):
    """Find the trade-off among two to four outputs, within the ``constraints``."""

    minimize: str | Sequence[str] = ()
    maximize: str | Sequence[str] = ()
    constraints: Limits = field(default_factory=dict)
    measure = "expected gain in hypervolume"

    def __post_init__(self) -> None:
        names = [name for name, _ in self._pairs]
        are_names = all(isinstance(name, str) for name in names)
        if not (are_names and 2 <= len({*names}) == len(names) <= MAX_OBJECTIVES):
            raise ValueError(
                f"Pareto takes 2 to {MAX_OBJECTIVES} different outputs' names, got "
                f"{names}. For one, use Minimize or Maximize; make any further ones "
                "constraints."
            )
        super().__post_init__()

    def senses(self, names: list[str]) -> dict[str, int]:
        return {named_output(name, names): sense for name, sense in self._pairs}

    @property
    def _pairs(self) -> list[tuple[str, int]]:
        return [
            (name, sense)
            for given, sense in ((self.minimize, 1), (self.maximize, -1))
            for name in ([given] if isinstance(given, str) else given or ())
        ]
