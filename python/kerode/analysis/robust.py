"""The best design whose builds meet their limits with a given probability."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from kerode._base.checks import Array, require_number
from kerode.analysis.events import Limit
from kerode.analysis.inputs import Correlation, Inputs, normal_points
from kerode.analysis.question import ALLOWING, Question
from kerode.analysis.tolerances import Builds, Tolerance, tolerances_of
from kerode.analysis.yields import Compliance, compliance, limits_of
from kerode.data.fitted import target_names, trusted_range
from kerode.data.inputs import Interval, Law, Levels, WholeNumbers
from kerode.estimators.regressor import KerODERegressor

_N_CANDIDATES, _N_STARTS = 1024, 4
_N_ROUGH, _N_BUILDS = 64, 4096  # To rank a candidate, and to refine a design.
_N_CORRECTIONS = 4
_MARGIN = 0.02  # In stds, for the sampling error of the final check.
_MET = 1e-4  # A shortfall, in spreads of the output, that counts as none.
_SCATTER_STDS = 2.5  # So many must stay within the runs.


@dataclass(frozen=True, eq=False)
class RobustDesign:
    """A nominal design.

    Attributes:
        inputs, outputs: by name; the outputs are the predictions there.
        compliance: of its builds, with the limit that binds.
    """

    inputs: dict[str, Any]
    outputs: dict[str, float]
    compliance: Compliance

    @property
    def probability(self) -> float:
        return self.compliance.probability


def robust_design(
    estimator: KerODERegressor,
    goal: Any,
    bounds: Inputs,
    tolerances: Mapping[str, Any],
    probability: float = 0.99,
    *,
    correlation: Correlation | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> RobustDesign:
    """The best design for ``goal`` whose constraints hold with ``probability``.

    The model's own doubt counts as more scatter, so few runs give a cautious design.

    Args:
        goal: ``Minimize`` or ``Maximize``, with constraints.
        bounds: as for a campaign. An input may also be fixed, or be a distribution,
            which no design can change.
        tolerances: for some inputs, the std of a normal scatter, a share of the value
            such as "3%", or a SciPy distribution around 0.
    """
    question = Question.checked(
        estimator, bounds, ..., random_state, extrapolate, correlation
    )
    require_number("probability, such as 0.99,", probability, below=1)
    senses = goal.senses(target_names(estimator)) if hasattr(goal, "senses") else {}
    limits = [
        limit for _, limit in limits_of(question, getattr(goal, "constraints", {}))
    ]
    if len(senses) != 1 or not limits:
        raise ValueError(
            "goal must be Minimize or Maximize with constraints, such as "
            f"Minimize('mass', {{'stress': (None, 300)}}); got {goal!r}."
        )
    ((objective, sense),) = senses.items()
    scatter = tolerances_of(tolerances, question.marginals)
    search = _Search(
        question, Limit(question.predictor_of(objective), 0, sense), limits, scatter
    )
    wanted = float(ndtri(probability))
    z = wanted + _MARGIN
    starts = search.starts(z)
    for _ in range(_N_CORRECTIONS):
        starts = [
            min(
                (search.refined(start, z) for start in starts),
                key=lambda u: search.rank(u, z),
            )
        ]
        (x,) = search.nominal(starts[0][None])
        found = compliance(
            estimator,
            goal.constraints,
            search.inputs_at(x),
            correlation=correlation,
            confidence=confidence,
            extrapolate=True,  # The search has seen to that.
            random_state=random_state,
        )
        if found.probability >= probability:
            row = question.table(x[None]).to_dict("records")[0]
            kinds = question.marginals
            inputs = {
                str(n): int(v) if isinstance(kinds[str(n)], WholeNumbers) else v
                for n, v in row.items()
                if not isinstance(kinds[str(n)], Law)
            }
            names = target_names(estimator)
            means = {n: float(question.predictor_of(n).mean(x[None])[0]) for n in names}
            return RobustDesign(inputs, means, found)
        if search.rank(starts[0], z)[0] > _MET:
            break
        z += min(wanted - float(ndtri(found.probability)), 0.5) + _MARGIN
    raise ValueError(
        f"No design within the bounds reaches {probability:g}. The best found has "
        f"{found}. Ease that limit, tighten the tolerances, or widen the bounds."
    )


class _Search:
    """Designs are points of the unit cube. Every design meets the same builds."""

    def __init__(
        self,
        question: Question,
        cost: Limit,
        limits: list[Limit],
        scatter: dict[int, Tolerance],
    ) -> None:
        self._cost, self._limits, self._scatter = cost, limits, scatter
        kinds = [self._narrowed(question, j) for j in range(question.dimension)]
        self._question = replace(
            question, marginals=dict(zip(question.marginals, kinds, strict=True))
        )
        self._free = [
            j
            for j, kind in enumerate(kinds)
            if isinstance(kind, Interval)
            and not isinstance(kind, WholeNumbers)
            and kind.low < kind.high
        ]
        self._pool = ndtr(normal_points(_N_CANDIDATES, len(kinds), question.rng))
        x = self.nominal(self._pool)
        self._units = [
            np.std(each.predictor.mean(x)) or 1.0 for each in [cost, *limits]
        ]
        self._u = normal_points(_N_BUILDS, len(kinds) + len(limits), question.rng)
        self._is_law = np.array([isinstance(kind, Law) for kind in kinds])
        self._varies = np.append(self._is_law, np.ones(len(limits), bool))
        self._varies[[*scatter]] = True

    def nominal(self, unit: Array) -> Array:
        kinds, u = self._question.marginals.values(), ndtri(unit.clip(1e-12, 1 - 1e-12))
        return np.column_stack(
            [
                kind.from_normal(0 * own if isinstance(kind, Law) else own)
                for kind, own in zip(kinds, u.T, strict=True)
            ]
        )

    def inputs_at(self, x: Array) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for j, (name, kind) in enumerate(self._question.marginals.items()):
            if isinstance(kind, Levels):
                found[name] = kind.levels[int(x[j])]
            elif j in self._scatter:
                found[name] = Builds.of(name, x[j], self._scatter[j])
            else:
                found[name] = kind if isinstance(kind, Law) else x[j]
        return found

    def starts(self, z: float) -> list[Array]:
        """By a normal approximation of each limit's scatter; no two are close."""
        excess = self._excesses(self._pool, self._u[:_N_ROUGH])
        shortfall = (excess.mean(axis=2) + z * excess.std(axis=2)).max(axis=0).clip(0)
        chosen: list[Array] = []
        for unit in self._pool[np.lexsort((self._costs(self._pool), shortfall))]:
            if len(chosen) < _N_STARTS and all(
                abs(unit - u).max() > 0.25 for u in chosen
            ):
                chosen.append(unit)
        return chosen

    def refined(self, start: Array, z: float) -> Array:
        def at(free: Array) -> Array:
            unit = start.copy()
            unit[self._free] = free
            return unit

        if not self._free:
            return start
        holds: Any = {"type": "ineq", "fun": lambda free: -self._shortfall(at(free), z)}
        solve: Any = minimize  # Its stubs lack SLSQP's options.
        found = solve(
            lambda free: float(self._costs(at(free)[None])[0]),
            start[self._free],
            method="SLSQP",
            bounds=[(0, 1)] * len(self._free),
            constraints=holds,
            options={"eps": 1e-4, "maxiter": 30, "ftol": 1e-5},
        )
        return min(start, at(found.x), key=lambda unit: self.rank(unit, z))

    def rank(self, unit: Array, z: float) -> tuple[float, float]:
        return max(self._shortfall(unit, z), _MET), self._costs(unit[None])[0]

    def _costs(self, unit: Array) -> Array:
        return (
            self._cost.excess(self._cost.predictor.mean(self.nominal(unit)))
            / self._units[0]
        )

    def _shortfall(self, unit: Array, z: float) -> float:
        """The worst limit's excess at the quantile Φ(z) of the builds, smoothed.

        The builds are spread wider and weighed, so that enough lie that far out.
        """
        n_varying = self._varies.sum()
        spread = np.sqrt(1 + z * z / n_varying / 2)
        squares = np.sum(self._u[:, self._varies] ** 2, axis=1)
        weights = np.exp((1 - spread**2) * squares / 2)
        worst = self._excesses(unit[None], spread * self._u)[:, 0].max(axis=0)
        order = np.argsort(-worst)
        tail = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
        levels = ndtr(-z - np.linspace(-0.1, 0.1, 15))
        return float(np.interp(levels, tail, worst[order]).mean())

    def _excesses(self, unit: Array, u: Array) -> Array:
        """(limits, designs, builds). A build that crashes passes every limit."""
        question, x = self._question, self.nominal(unit)
        d = question.dimension
        builds, scores = (
            np.repeat(x[:, None], len(u), axis=1),
            question.correlated(u[:, :d]),
        )
        builds[..., self._is_law] = question.at(u[:, :d])[:, self._is_law]
        for j, tolerance in self._scatter.items():
            deviations = tolerance.deviation.from_normal(scores[:, j])
            builds[..., j] = tolerance.around(builds[..., j], deviations)
        flat, found = builds.reshape(-1, d), []
        for limit, scale, own in zip(
            self._limits, self._units[1:], u[:, d:].T, strict=True
        ):
            values = limit.predictor.mean(flat).reshape(len(x), -1)
            found.append(
                limit.excess(values + np.outer(limit.predictor.std(x), own)) / scale
            )
        if region := question.estimator.crash_map_:
            found.append(region.probability(flat).reshape(len(x), -1) - 0.5)
        return np.array(found)

    def _narrowed(self, question: Question, j: int) -> Any:
        """So that a design's builds stay within the runs."""
        name, kind = [*question.marginals.items()][j]
        if isinstance(kind, Law) and j in self._scatter:
            raise ValueError(f"{name!r} has a distribution, and so takes no tolerance.")
        if question.extrapolates or isinstance(kind, Levels):
            return kind
        least, most = (end[j] for end in trusted_range(question.estimator))
        reach = np.array([-_SCATTER_STDS, _SCATTER_STDS])
        if isinstance(kind, Law):
            low, high = kind.from_normal(0.8 * reach)
            if least <= low and high <= most:
                return kind
        else:
            if tolerance := self._scatter.get(j):
                deviations = -tolerance.deviation.from_normal(reach)
                least, most = tolerance.around(np.array([least, most]), deviations)
            if isinstance(kind, WholeNumbers):
                least, most = np.ceil(least), np.floor(most)
            if (low := max(kind.low, least)) <= (high := min(kind.high, most)):
                return replace(kind, low=low, high=high)
        raise ValueError(
            f"With its scatter, {name!r} does not fit within the runs, where it goes "
            f"from {question.estimator.data_min_[j]:.4g} to "
            f"{question.estimator.data_max_[j]:.4g}. Add runs. {ALLOWING}"
        )
