"""The loop of asking for runs, making them and telling their results."""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import require_count, require_number
from kerode._base.progress import Advance, progress_bar
from kerode.campaigns.attempt import Outcome, Simulator, require_simulator
from kerode.campaigns.goals import Accuracy, Goal
from kerode.campaigns.ledger import Ledger
from kerode.campaigns.names import STATUS, require_names
from kerode.campaigns.planner import Planner
from kerode.campaigns.returned import sorted_out
from kerode.campaigns.runs import Runs, new_runs
from kerode.campaigns.space import Space
from kerode.campaigns.told import (
    require_one_order,
    told_inputs,
    told_outputs,
    with_gradients,
)
from kerode.campaigns.workers import Inputs, Workers, width_of
from kerode.errors import TooLarge
from kerode.estimators.regressor import KerODERegressor, _seed

MAX_PENDING = 1000
_MOST_CLOSING = 3  # The last runs of a budget, which have no later ones to inform.


class Campaign:
    """Chooses a simulator's runs for a goal, and keeps their results.

    Args:
        bounds: for each input's name, (low, high), (low, high, "log"),
            (low, high, "int") or a list of levels.
        goal: one of ``kerode.goals``; by default ``Accuracy()``.
        path: a table that gets every run at once. If it exists, its runs are taken up.
        random_state: seeds the design and the choices.
        outputs: their names. By default those of the file, or of the first result.
        noise: as for ``KerODERegressor``.
        fidelities: each level's cost. Runs then have a "fidelity", which is chosen too.
    """

    def __init__(
        self,
        bounds: Mapping[str, Any],
        goal: Goal | None = None,
        path: str | os.PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        *,
        outputs: str | Sequence[str] = (),
        noise: float | str = "auto",
        fidelities: Mapping[Any, float] | None = None,
    ) -> None:
        self._space = Space.of(bounds, fidelities)
        self.goal = Accuracy() if goal is None else goal
        if not isinstance(self.goal, Goal):
            raise TypeError(
                "goal must be kerode.goals.Accuracy(), Threshold(level) or Minimize(), "
                f"got {goal!r}."
            )
        self.goal.require_inputs(
            [name for name in self._space.names if name not in self._space.categories]
        )
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        require_names([*self._space.names, *names])
        if noise not in ("auto", "varying"):
            require_number("noise, unless 'auto',", noise, zero_ok=True)
        self._options: dict[str, Any] = {"noise": noise}
        self._planner = Planner(self.goal, self._options, _seed(random_state))
        self._ledger = Ledger(self._space, names, path)
        self._surrogate: tuple[Runs, KerODERegressor] | None = None
        self._estimated: tuple[Runs, float] | None = None
        if known := self._ledger.runs.outputs:
            self.goal.outputs(known)

    def __repr__(self) -> str:
        runs = self._ledger.runs
        return f"Campaign({self._space.names}, {self.goal!r}, {len(runs)} runs)"

    def ask(self, n: int = 1) -> pd.DataFrame:
        """The next n runs. They count as pending until they are told."""
        chosen = self._ask(n)
        if len(chosen) < n:
            warnings.warn(
                f"Only {len(chosen)} of the {n} runs asked for are left within the "
                "bounds. All others are made or pending.",
                stacklevel=2,
            )
        return chosen

    def tell(
        self, X: Any, y: Any, *, gradients: Any = None, reason: str | None = None
    ) -> None:
        """Record runs, whether asked for or not. NaN marks one that failed.

        ``y`` has an entry or a row for each run, and ``reason`` is why any failed.
        ``gradients`` are as for ``KerODERegressor.fit``.
        """
        require_one_order(X, y)
        x = told_inputs(self._space, X)
        told = self._as_runs(x, y, gradients, reason)
        if n_known := self._ledger.add_unless_resumed(told):
            warnings.warn(
                f"{n_known} of these runs were in the campaign's file already, with "
                "the same results, and are not added again.",
                stacklevel=2,
            )
        if outside := self._space.first_outside(x):
            warnings.warn(f"In X, {outside}. It is learned from.", stacklevel=2)

    def run(
        self,
        simulator: Simulator,
        budget: int,
        batch: int | None = None,
        executor: Any = None,
        *,
        tolerance: float | None = None,
        timeout: float | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Call ``simulator(**inputs)`` until there are ``budget`` runs in all.

        Args:
            simulator: returns a number, or a dict or sequence of numbers.
            budget: a coarse run counts as its share of the highest fidelity's cost.
            batch: how many runs are under way at once; by default, one for each worker.
            executor: from ``concurrent.futures``, or a Dask client.
            tolerance: stop once ``error`` has been this low twice in a row.
            timeout: seconds, after which a run counts as failed.
            progress: show a bar on stderr; by default, if that is a terminal.
        """
        require_simulator(simulator, self._space.names)
        require_count("budget", budget, minimum=0)
        for name, value in {"tolerance": tolerance, "timeout": timeout}.items():
            if value is not None:
                require_number(f"{name}, unless None,", value)
        workers = Workers(simulator, executor, timeout, self._record)
        batch = min(width_of(executor), MAX_PENDING) if batch is None else batch
        require_count("batch", batch)
        shown = sys.stderr.isatty() if progress is None else progress
        left = max(budget - self._ledger.runs.spent, 0)
        with (
            self._ledger.running(),
            progress_bar("Runs", left, shown=shown) as advance,
        ):
            self._ledger.save()  # A full disk shows before a run is paid for.
            self._keep_busy(workers, budget, batch, tolerance, advance)
            self._ledger.save()
        runs = self._ledger.runs
        if len(runs) and runs.n_failed == len(runs):
            last = runs.table[STATUS].iloc[-1]
            warnings.warn(f"No run has succeeded. The last {last}", stacklevel=2)
        return self

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run told: inputs, outputs, and "ok" or why it failed."""
        return self._ledger.runs.table.copy()

    @property
    def pending(self) -> pd.DataFrame:
        """The runs asked for and not yet told. Assign to it to add or drop some."""
        return self._space.frame(self._ledger.state()[1])

    @pending.setter
    def pending(self, X: Any) -> None:
        points = self._space.unit(told_inputs(self._space, X))
        self._ledger.forget(self._ledger.state()[1])
        self._ledger.expect(points)

    @property
    def surrogate(self) -> KerODERegressor:
        """A model of all outputs, fitted when it is first used after new runs."""
        runs = self._ledger.runs
        if runs.truths.isna().all(axis=None):
            level = " at the highest fidelity" * bool(self._space.fidelities)
            raise ValueError(f"There is no surrogate until a run has succeeded{level}.")
        if self._surrogate is None or self._surrogate[0] is not runs:
            given = [name for name in runs.outputs if runs.truths[name].notna().any()]
            self._surrogate = runs, runs.train(KerODERegressor(**self._options), given)
        return self._surrogate[1]

    @property
    def best(self) -> "pd.Series[Any]":
        """For ``Minimize``, the least of the runs that meet the constraints."""
        runs = self._ledger.runs
        scores = self.goal.scores(runs.truths)
        if scores is None:
            raise ValueError(f"Only Minimize has a best run; the goal is {self.goal}.")
        if scores.isna().all():
            raise ValueError("No run has succeeded and met the constraints yet.")
        return runs.table.iloc[int(np.nanargmin(scores))]

    @property
    def error(self) -> float:
        """The goal's estimate of what is left; NaN during the first design."""
        return self._estimate(self._ledger.runs)

    @property
    def history(self) -> "pd.Series[float]":
        """Each ``error`` found on the way, by the number of runs."""
        found = sorted(self._ledger.history.get(self.goal.measure, {}).items())
        series = pd.Series(dict(found), dtype=float, name=self.goal.measure)
        return series.rename_axis("runs")

    def _ask(self, n: int, n_closing: int = 0) -> pd.DataFrame:
        require_count("n", n)
        runs, pending = self._ledger.state()
        if n + len(pending) > MAX_PENDING:
            raise TooLarge(
                f"At most {MAX_PENDING:,} runs can be pending, and {len(pending):,} "
                f"are, so {n:,} more are too many. Tell some results first."
            )
        chosen = self._space.frame(self._planner.choose(runs, pending, n, n_closing))
        self._ledger.expect(self._space.unit(chosen))
        self._estimate(runs)
        return chosen

    def _estimate(self, runs: Runs) -> float:
        if self._estimated is None or self._estimated[0] is not runs:
            self._estimated = runs, self._planner.error(runs)
            self._ledger.note(self.goal.measure, len(runs), self._estimated[1])
        return self._estimated[1]

    def _as_runs(
        self, x: pd.DataFrame, y: Any, gradients: Any, reason: str | None
    ) -> Runs:
        results = told_outputs(y, len(x), self._ledger.runs.outputs, self._space.names)
        results = with_gradients(results, gradients, self._space.inputs.names)
        return new_runs(self._space, x, results, reason)

    def _record(self, inputs: Inputs, outcome: Outcome) -> None:
        result, x = outcome.result, told_inputs(self._space, inputs)
        try:
            with self._ledger.held():  # The first run to end names the outputs.
                y, notes, said = sorted_out(result, inputs, self._ledger.runs.outputs)
                run = self._as_runs(x, [y], None, outcome.reason or said)
                self._ledger.add(run.noting(notes))
        except ValueError as error:
            error.add_note(f"For {inputs} the simulator returned {result!r:.2000}.")
            raise

    def _keep_busy(
        self,
        workers: Workers,
        budget: int,
        batch: int,
        tolerance: float | None,
        advance: Advance,
    ) -> None:
        others, n_shown = self.pending, self._ledger.runs.spent
        # A share of this call's runs, since a caller may raise the budget one by one.
        closing = budget - min((budget - n_shown) // 10, _MOST_CLOSING)
        try:
            while True:
                runs, pending = self._ledger.state()
                n_under_way = len(pending) - len(others)
                n = min(batch, budget - runs.spent) - n_under_way
                is_open = n > 0 and not self._is_within(tolerance, runs)
                n_closing = runs.spent + n_under_way + n - closing
                chosen = self._ask(n, n_closing) if is_open else others[:0]
                for _ in range(n_shown, runs.spent):
                    advance(self._caption(runs, budget))
                n_shown = runs.spent
                if not len(chosen) and not len(workers):
                    return
                for inputs in chosen.to_dict("records"):
                    workers.start({str(name): value for name, value in inputs.items()})
                workers.wait()
        finally:
            workers.cancel()
            self.pending = others

    def _is_within(self, tolerance: float | None, runs: Runs) -> bool:
        """One low estimate may only mean that the model has yet to be surprised."""
        if tolerance is None or not self._estimate(runs) <= tolerance:
            return False
        return int((self.history.iloc[-2:] <= tolerance).sum()) == 2

    def _caption(self, runs: Runs, budget: int) -> str:
        parts, error = [f"{runs.spent} of {budget}"], self._estimate(runs)
        parts += [f"{runs.n_failed} failed"] * bool(runs.n_failed)
        parts += [f"{self.goal.measure} {error:.2g}"] * bool(np.isfinite(error))
        return ", ".join(parts)
