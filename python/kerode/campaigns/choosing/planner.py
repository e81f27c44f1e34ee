"""From the runs so far to the next ones: the model that chooses, and its upkeep."""

import copy
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import clone

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.fidelity import best_levels, first_levels
from kerode.campaigns.choosing.goals import Beliefs, Goal
from kerode.campaigns.choosing.situation import SAME, Situation
from kerode.campaigns.space import Space
from kerode.data.runs import Runs
from kerode.estimators.regressor import KerODERegressor
from kerode.model.encoding import Encoding
from kerode.predictors import Predictor
from kerode.predictors.crashes import CrashMap
from kerode.tuning.regimes.crashes import map_crashes

_GAP_POOL = 2048
_RETUNING = 1.2  # The model is tuned afresh once its rows have grown by this factor.
# A refit costs the cube of the rows, so beyond so many it waits for this share more.
_QUICK_ROWS, _LAG = 400, 0.05


class Planner:
    def __init__(
        self, space: Space, goal: Goal, options: dict[str, Any], seed: int
    ) -> None:
        self._space, self.goal, self._seed = space, goal, seed
        self._model = KerODERegressor(**options, warm_start=True)
        self._tuned_rows = 0
        self._fitted: tuple[Runs, Beliefs] | None = None
        self._surveyed: tuple[Runs, Situation] | None = None

    def surrogate(self, runs: Runs) -> KerODERegressor:
        """Tuned afresh, but with the regimes found so far as a first guess."""
        is_known = self._fitted and list(self._fitted[1]) == runs.schema.outputs
        model = _untuned(self._model) if is_known else clone(self._model)
        return model.fit(runs).set_params(warm_start=False)

    def choose(self, runs: Runs, pending: Array, n: int, n_closing: int) -> Array:
        """Up to n points of the unit cube: fewer only if whole numbers run out."""
        runs, unlearned = self._learned(runs)
        pending = np.vstack([pending, unlearned])
        situation, axis = self._situation(runs, pending), self._space.fidelities
        with serial_blas:
            is_begun = self._is_begun(runs, situation)
            beliefs = self._beliefs(runs, situation) if is_begun else {}
            if beliefs:
                points = self.goal.choose(
                    replace(situation, n_closing=n_closing), beliefs, n
                )
            else:
                points = self._spread_out(runs, situation, n, is_begun)
            if not axis or not len(points):
                return np.hstack([points, points[:, : bool(axis)]])
            made = np.vstack([self._space.unit(runs.table), pending])
            if beliefs:
                levels = best_levels(axis, self._model, beliefs, points, made)
            elif is_begun:
                levels = np.full(len(points), len(axis.levels) - 1)
            else:
                levels = first_levels(axis, made, len(points), _least_runs(situation))
        return np.column_stack([points, (levels + 0.5) / len(axis.levels)])

    def _n_initial(self, runs: Runs, situation: Situation) -> int:
        space = situation.space
        n_levels = sum(len(axis.levels) for axis in space.categories.values())
        n_fine = _least_runs(situation) if self._space.fidelities else 0
        return self.goal.n_initial(len(space.axes)) + n_levels + n_fine

    def _is_begun(self, runs: Runs, situation: Situation) -> bool:
        """Whether the first design is given out. A model knows no untried level."""
        points = np.vstack([situation.taken, situation.coarse])
        tried = situation.space.frame(points)
        return len(points) >= self._n_initial(runs, situation) and all(
            tried[name].nunique() == len(axis.levels)
            for name, axis in situation.space.categories.items()
        )

    def _spread_out(
        self, runs: Runs, situation: Situation, n: int, is_begun: bool
    ) -> Array:
        """The first design is the same in every call, so it can be asked in pieces."""
        size = self._n_initial(runs, situation)
        if not is_begun:
            situation = situation.planning(situation.coarse)
        rng = np.random.default_rng(self._seed)
        design = situation.space.design(max(size, len(situation.taken) + n), rng)
        chosen = situation.widest_gaps(design, 0 if is_begun else n)
        pool = situation.space.design(_GAP_POOL + 4 * n, situation.rng)
        more = situation.planning(chosen).widest_gaps(pool, n - len(chosen))
        return np.vstack([chosen, more])

    def _learned(self, runs: Runs) -> tuple[Runs, Array]:
        """The runs to fit, and where the others are, which then count as pending."""
        if self._fitted and self.goal.may_lag:
            old, table = self._fitted[0], runs.table
            is_few = 0 < len(runs) - len(old) <= _LAG * (len(old) - _QUICK_ROWS)
            if is_few and table.iloc[: len(old)].equals(old.table):
                return old, self._space.unit(table.iloc[len(old) :])
        return runs, np.zeros((0, len(self._space.axes)))

    def error(self, runs: Runs) -> float:
        runs = self._learned(runs)[0]
        situation = self._situation(runs, np.zeros((0, len(self._space.axes))))
        if not self._is_begun(runs, situation):
            return np.nan
        # The same probes each time, so that the estimate moves only with the model.
        situation = replace(situation, rng=np.random.default_rng(self._seed))
        with serial_blas:
            beliefs = self._beliefs(runs, situation)
            return self.goal.error(situation, beliefs) if beliefs else np.nan

    def _situation(self, runs: Runs, pending: Array) -> Situation:
        if self._surveyed is None or self._surveyed[0] is not runs:
            self._surveyed = runs, self._survey(runs)
        known = self._surveyed[1]
        rng = np.random.default_rng([self._seed, len(runs) + len(pending)])
        return replace(known, rng=rng, pending=pending[:, : len(known.space.axes)])

    def _survey(self, runs: Runs) -> Situation:
        space = self._space.inputs
        unit, is_fine = space.unit(runs.table), runs.is_fine
        names = self.goal.outputs(runs.schema.outputs) if runs.schema.outputs else []
        gave = runs.table[names].notna().to_numpy(bool)
        works = gave.any(axis=1)
        if self.goal.needs_every_output:
            works &= gave.all(axis=1)
        features = space.features(unit)

        def mapped(has_failed: Any) -> CrashMap | None:
            plain = Encoding((0,) * features.shape[1])
            return map_crashes(features, has_failed, plain, Deadline())

        lacking = {
            name: (unit[works & ~own], mapped(~own))
            for name, own in zip(names, gave.T, strict=True)
            if (works & ~own).any()
        }
        # A failure is made good by a later run of the same inputs and fidelity.
        whole = self._space.unit(runs.table)
        gaps = cdist(whole[~works], whole[works]).min(axis=1, initial=np.inf)
        failed = unit[~works][gaps > SAME]
        rng = np.random.default_rng(self._seed)
        fine, coarse = unit[works & is_fine], unit[works & ~is_fine]
        return Situation(
            space, rng, fine, failed, unit[:0], coarse, mapped(~works), lacking
        )

    def _beliefs(self, runs: Runs, situation: Situation) -> Beliefs:
        """Nothing, until enough runs have succeeded and some of them differ."""
        if len(situation.succeeded) < _least_runs(situation):
            return {}
        if self._fitted and self._fitted[0] is runs:
            return self._fitted[1]
        names = self.goal.outputs(runs.schema.outputs)
        names = [n for n in names if runs.truths[n].count() >= _least_runs(situation)]
        is_stated = self._model.noise not in ("auto", "varying", 0)  # In y's own units.
        seen = runs if is_stated else self.goal.view(runs)
        results: pd.DataFrame = seen.table[names]
        if (results.max() == results.min()).all():
            return {}
        if self._fitted and list(self._fitted[1]) != names:
            self._model = clone(self._model)
        with warnings.catch_warnings(action="ignore"):  # The surrogate gives its own.
            predictors = self._trained(seen.of_outputs(names))

        queries = partial(_queries, situation.space, self._model.categories_)
        # Not the std, whose squares could overflow.
        scales = (results - results.mean()).abs().mean().replace(0, 1)
        nowhere = situation.pending[:0]
        beliefs = {
            name: Belief(predictor, queries, float(scales[name]), nowhere)
            for name, predictor in zip(names, predictors, strict=True)
        }
        self._fitted = runs, beliefs
        return beliefs

    def _trained(self, runs: Runs) -> list[Predictor]:
        if len(runs) > _RETUNING * self._tuned_rows:
            self._model, self._tuned_rows = _untuned(self._model), len(runs)
        self._model.fit(runs.take(~runs.has_failed))
        return [output.predictor for output in self._model.outputs_]


def _untuned(model: KerODERegressor) -> KerODERegressor:
    """A copy whose next warm start keeps only the regimes."""
    model = copy.copy(model)
    if model.__sklearn_is_fitted__():
        model.outputs_ = [output.outdated() for output in model.outputs_]
    return model


def _queries(space: Space, categories: dict[int, list[Any]], unit: Array) -> Array:
    columns = [a.values(u) for a, u in zip(space.axes.values(), unit.T, strict=True)]
    # A level whose runs all failed or are pending borrows another's answers.
    for column, seen in categories.items():
        columns[column] = pd.Index(seen).get_indexer(columns[column]).clip(0)
    return np.column_stack(columns).astype(float)


def _least_runs(situation: Situation) -> int:
    """Those that must succeed, at the highest fidelity, before a model is trusted."""
    return len(situation.space.axes) + 3
