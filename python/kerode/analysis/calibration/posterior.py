"""The unknowns, as standard normal variables u, and the likelihood of each u."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from kerode._base.checks import Array
from kerode.analysis.calibration.forecasts import settled
from kerode.analysis.calibration.likelihood import Misfit, Term, terms_of
from kerode.analysis.calibration.mixture import root_of
from kerode.analysis.calibration.readings import Readings
from kerode.analysis.inputs import Inputs, correlation_root, marginals
from kerode.data.fitted import input_names
from kerode.data.inputs import Interval, Law, Levels, Variation
from kerode.errors import TooLarge

MAX_UNKNOWNS, MAX_EXPERIMENTS, MAX_VALUES = 30, 200, 10_000
# Estimated noise is lognormal beforehand: 90% lies from 0.25% to 35% of the unit.
_TYPICAL_NOISE, _LOG_STD_OF_NOISE = 0.03, 1.5
_SPARE_VALUES = 4  # Beyond the unknown inputs. With fewer, outputs share a level.
_VAST = 1e9  # A greater misfit is compressed, or rounding would swamp the prior.


@dataclass(frozen=True, eq=False)
class Posterior:
    """u holds the unknown inputs, and then the levels of noise that are estimated."""

    model: Any
    priors: dict[str, Variation]  # For every input. A known one has a single value.
    unknowns: list[str]
    root: Array  # Of their correlation.
    known: Array  # The different experiments' own inputs, and NaN for the others.
    terms: list[Term]
    noise_columns: dict[str, int]  # In u, for each output whose noise is estimated.

    @classmethod
    def checked(
        cls, model: Any, readings: list[Readings], inputs: Inputs, correlation: Any
    ) -> Self:
        priors = marginals(model, _with_own(model, readings[0], inputs))
        if not (unknowns := [name for name, kind in priors.items() if _varies(kind)]):
            raise ValueError("Every input is known. Give one a range, such as (0, 1).")
        columns = _noise_columns(readings, len(unknowns))
        known = np.vstack([each.known for each in readings])
        known = known[np.unique(np.nan_to_num(known), return_index=True, axis=0)[1]]
        _require_size(readings, len(known), len(unknowns), len({*columns.values()}))
        terms = terms_of(model, readings, known)
        root = correlation_root({} if correlation is None else correlation, unknowns)
        return cls(model, priors, unknowns, root, known, terms, columns)

    @property
    def dimension(self) -> int:
        return len(self.unknowns) + len({*self.noise_columns.values()})

    def scores(self, u: Array) -> Array:
        """Of the unknown inputs, under their priors."""
        return u[:, : len(self.unknowns)] @ self.root.T

    def inputs(self, u: Array) -> Array:
        scores = dict.fromkeys(self.priors, np.zeros(len(u)))
        scores.update(zip(self.unknowns, self.scores(u).T, strict=True))
        return np.column_stack(
            [kind.from_normal(scores[n]) for n, kind in self.priors.items()]
        )

    def table(self, x: Array) -> pd.DataFrame:
        return self.model.schema_.frame(x).set_axis([*self.priors], axis=1)

    def levels(self, u: Array, term: Term) -> Array:
        """What multiplies the term's noise."""
        if (column := self.noise_columns.get(term.readings.name)) is None:
            return np.ones(len(u))
        return _TYPICAL_NOISE * np.exp(_LOG_STD_OF_NOISE * u[:, column])

    def crash_chance(self, x: Array) -> Array:
        """In the experiment where it is greatest."""
        if not (region := self.model.crash_map_):
            return np.zeros(len(x))
        return (
            region.probability(settled(x, self.known)).reshape(len(x), -1).max(axis=1)
        )

    def misfit(self, u: Array, levels: Callable[[Array, Term], Array]) -> Misfit:
        x = self.inputs(u)
        with np.errstate(all="ignore"):  # A prior's tails may overflow the model.
            parts = np.array([term.misfit(x, levels(u, term)) for term in self.terms])
        runs = np.log(np.maximum(1 - self.crash_chance(x), 1e-12))
        squares, log_volume, _ = parts.sum(axis=0)
        return Misfit(squares, log_volume, parts[:, 2].min(axis=0) + runs)

    def log_likelihood(self, u: Array) -> Array:
        squares, log_volume, log_chance = self.misfit(u, self.levels)
        logs = np.fmax(log_chance - (squares + log_volume) / 2, -1e300)
        return _VAST * np.arcsinh(logs / _VAST)

    def surprise(self, u: Array) -> Array:
        """χ² of the inputs that have a distribution. Within a range, all is alike."""
        has_law = [isinstance(self.priors[name], Law) for name in self.unknowns]
        return np.sum(u[:, : len(has_law)][:, has_law] ** 2, axis=1)

    def best(self, u: Array, logs: Array) -> Array:
        """The best fit, (1, dimension), polished from that among these samples."""

        def cost(u: Array, logs: Array) -> Array:
            noise = np.sum(u[:, len(self.unknowns) :] ** 2, axis=1)
            return (self.surprise(u) + noise) / 2 - logs

        def with_slope(step: Array) -> tuple[float, Array]:
            near = start + (step + 1e-3 * stencil) @ root
            costs = cost(near, self.log_likelihood(near))
            return costs[0], np.subtract(*np.split(costs[1:], 2)) / 2e-3

        start, unit = u[cost(u, logs).argmin()], np.eye(self.dimension)
        stencil = np.vstack([0 * start, unit, -unit])
        root = root_of(np.vstack([(u - start) / len(u) ** 0.5, 1e-9 * unit])).T
        limits = [(-5.0, 5.0)] * self.dimension
        options = {"maxfun": 40, "gtol": 1e-2}
        found = minimize(
            with_slope, 0 * start, jac=True, bounds=limits, options=options
        )  # type: ignore[call-overload]
        return (start + found.x @ root)[None]


def _with_own(model: Any, readings: Readings, inputs: Inputs) -> Inputs:
    """With a stand-in for each input that the experiments set themselves."""
    if not isinstance(inputs, Mapping):
        return inputs
    names, levels, stand_ins = input_names(model), model.schema_.categories, {}
    for j in np.flatnonzero(~np.isnan(readings.known[0])).tolist():
        if names[j] in inputs:
            raise ValueError(
                f"{names[j]!r} is given for each experiment, and in inputs too. Leave "
                "it out of one."
            )
        stand_ins[names[j]] = levels[j][0] if j in levels else readings.known[0, j]
    return {**inputs, **stand_ins}


def _varies(kind: Variation) -> bool:
    if isinstance(kind, Levels):
        return sum(odds > 0 for odds in kind.odds) > 1
    return not isinstance(kind, Interval) or kind.low < kind.high


def _noise_columns(readings: list[Readings], n_inputs: int) -> dict[str, int]:
    counts = Counter[str]()
    for each in readings:
        counts[each.name] += len(each.values) * (each.stds is None)
    owners = {
        name: name if count >= n_inputs + _SPARE_VALUES else None
        for name, count in (+counts).items()
    }
    distinct = [*dict.fromkeys(owners.values())]
    return {name: n_inputs + distinct.index(owner) for name, owner in owners.items()}


def _require_size(
    readings: list[Readings], n_experiments: int, n_inputs: int, n_levels: int
) -> None:
    n_values = sum(len(np.unique(each.places, axis=0)) for each in readings)
    fixing = "Fix those that matter least" + ", or give the noise" * (n_levels > 0)
    for count, most, what, remedy in (
        (n_inputs + n_levels, MAX_UNKNOWNS, "unknowns", fixing),
        (n_experiments, MAX_EXPERIMENTS, "different experiments", "Leave some out"),
        (n_values, MAX_VALUES, "values, repeats aside", "Average neighbours"),
    ):
        if count > most:
            raise TooLarge(
                f"A calibration takes at most {most:,} {what}; got {count:,}. {remedy}."
            )
