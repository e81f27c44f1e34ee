"""Each goal says which runs to make next, and how far it is from being reached."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.boundaries import N_PROBES
from kerode.campaigns.choosing.learning import most_informative
from kerode.campaigns.choosing.situation import Situation
from kerode.campaigns.space import Space
from kerode.data.grammar import described
from kerode.data.inputs import Interval, Levels, Variation
from kerode.data.runs import Runs

Beliefs = dict[str, Belief]
_N_MEAN_PROBES = 1024  # For a mean variance.
_N_SIDE_PROBES = 4096  # For a share of the space, which may be small.


class Lesson(NamedTuple):
    """The runs as a goal learns from them, and the error that lies beyond those."""

    runs: Runs
    rest: float = 0.0


class Goal(ABC):
    measure: ClassVar[str]  # What ``error`` gives.
    needs_every_output: ClassVar[bool] = True  # Of ``outputs``, for a run to count.
    may_lag: ClassVar[bool] = (
        False  # Whether where runs are says more than their values.
    )

    @abstractmethod
    def outputs(self, names: list[str]) -> list[str]:
        """Those of the simulator's outputs that the goal depends on."""

    @abstractmethod
    def choose(self, situation: Situation, beliefs: Beliefs, n: int) -> Array:
        """Up to n new points of the unit cube."""

    @abstractmethod
    def error(self, situation: Situation, beliefs: Beliefs) -> float: ...

    def n_initial(self, n_inputs: int) -> int:
        """The runs that fill the space before any model is asked."""
        return 5 * n_inputs + 10

    def require_inputs(self, space: Space) -> None:
        return

    def lesson(
        self, runs: Runs, arrays: Callable[[], list[dict[str, Array]]]
    ) -> Lesson:
        return Lesson(runs)

    def view(self, runs: Runs) -> Runs:
        """The results as the model that chooses should learn them."""
        return runs


@dataclass(frozen=True)
class Accuracy(Goal):
    """Lower the error of every output, or of ``output``, all over the bounds."""

    output: str | None = None
    measure = "relative error"
    may_lag = True
    needs_every_output = False

    def outputs(self, names: list[str]) -> list[str]:
        return names if self.output is None else [named_output(self.output, names)]

    def choose(self, situation: Situation, beliefs: Beliefs, n: int) -> Array:
        def even(_: Belief, points: Array) -> Array:
            return np.ones(len(points))

        return most_informative(situation, beliefs, n, even, gap_period=8)

    def error(self, situation: Situation, beliefs: Beliefs) -> float:
        """The worst output's root mean variance, over that output's spread."""
        points, errors = situation.space.design(_N_MEAN_PROBES, situation.rng), []
        for name, belief in beliefs.items():
            view = situation.as_seen_by(name)
            weights = safe_weights(view, points)
            mean = belief.moments(points)[0]
            doubt = weights @ belief.own_variance(points)
            if belief.is_split:
                many = situation.space.design(N_PROBES, situation.rng)
                doubt += safe_weights(view, many) @ belief.side_variance(many)
            # The mean alone may be nearly flat while little is known.
            spread = doubt + weights @ (mean - weights @ mean) ** 2
            errors.append(np.sqrt(doubt / spread) if spread > 1e-23 else 0.0)
        return float(max(errors))


@dataclass(frozen=True)
class Threshold(Goal):
    """Learn where the output crosses ``level``.

    ``inputs`` describes some inputs, as for an analysis. The runs then go to the
    parts of the crossing that are likely to occur.
    """

    level: float
    output: str | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    measure = "share in doubt"
    may_lag = True

    def __post_init__(self) -> None:
        if not _is_finite(self.level):
            raise ValueError(f"level must be a finite number, got {self.level!r}.")
        if not isinstance(self.inputs, Mapping):
            raise ValueError(
                "inputs must map names to ranges, levels or distributions, such as "
                f"{{'load': scipy.stats.norm(10, 2)}}; got {self.inputs!r}."
            )

    def require_inputs(self, space: Space) -> None:
        self._laws(space)

    def _laws(self, space: Space) -> dict[str, Variation]:
        laws = {}
        for name, given in self.inputs.items():
            if (axis := space.axes.get(name)) is None:
                raise ValueError(
                    f"The goal describes {name!r}, but the inputs are {space.names}."
                )
            laws[name] = law = described(name, given, getattr(axis, "levels", None))
            is_point = isinstance(law, Interval) and law.low == law.high
            if is_point or isinstance(law, Levels) != isinstance(axis, Levels):
                raise ValueError(
                    f"The goal needs a range or a distribution for {name!r}."
                )
        return laws

    def outputs(self, names: list[str]) -> list[str]:
        return [named_output(self.output, names)]

    def choose(self, situation: Situation, beliefs: Beliefs, n: int) -> Array:
        def interest(belief: Belief, points: Array) -> Array:
            mean, std = belief.moments(points)
            # Over the variance, since each point's side is judged in its own stds.
            z = np.abs(mean - self.level / belief.scale) / std
            doubt = ndtr(-z) + 1e-9 / (1 + z) ** 4  # With no doubt left, the nearest.
            return doubt * self._density(situation, points) / std**2

        return most_informative(situation, beliefs, n, interest, gap_period=None)

    def n_initial(self, n_inputs: int) -> int:
        return 3 * n_inputs + 6

    def error(self, situation: Situation, beliefs: Beliefs) -> float:
        """The mass expected on the wrong side, over that of the smaller side."""
        (belief,) = beliefs.values()
        points = situation.space.design(_N_SIDE_PROBES, situation.rng)
        chances, means, stds = belief.mixture(points)
        above = np.sum(
            chances * ndtr((means - self.level / belief.scale) / stds), axis=0
        )
        weights = safe_weights(situation, points) * self._density(situation, points)
        smaller = min(weights @ above, weights @ (1 - above))
        wrong = weights @ np.minimum(above, 1 - above)
        return float(wrong / smaller) if smaller > 0 else 1.0

    def _density(self, situation: Situation, points: Array) -> Array:
        """Of the inputs on the unit cube, over its largest value."""
        space, logs = situation.space, np.zeros(len(points))
        for name, law in self._laws(space).items():
            axis = space.axes[name]
            values = axis.values(points[:, space.names.index(name)])
            logs += np.clip(law.log_density(values), -700, 700) + axis.log_stretch(
                values
            )
        return np.exp(logs - logs.max())


def safe_weights(situation: Situation, points: Array) -> Array:
    """For an average that leaves out where runs fail."""
    safety = situation.safety(points)
    return safety / safety.sum()


def named_output(name: str | None, names: list[str]) -> str:
    if name is None and len(names) > 1:
        raise ValueError(
            f"The runs have the outputs {names}. Say which one the goal is about, "
            f"such as output={names[0]!r} or, on the command line, with --target."
        )
    if name is not None and name not in names:
        raise ValueError(f"The goal names {name!r}, but the outputs are {names}.")
    return names[0] if name is None else name


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
