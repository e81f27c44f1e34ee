"""The loop of asking for runs, making them and telling their results."""

import math
import os
import sys
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array, require_count, require_number
from kerode._base.progress import progress_bar
from kerode.campaigns.choosing.goals import Accuracy, Goal, Lesson
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.campaigns.choosing.planner import Planner
from kerode.campaigns.fields import field_runs
from kerode.campaigns.rules import Allowed
from kerode.campaigns.runner import Runner
from kerode.campaigns.space import Space, require_names
from kerode.campaigns.standing import judged
from kerode.campaigns.store.edits import paired
from kerode.campaigns.store.files import FileStore
from kerode.campaigns.store.journal import Event, Run, State, new_id
from kerode.campaigns.store.store import Store
from kerode.campaigns.store.view import as_records
from kerode.campaigns.stored_goal import stored_goal
from kerode.campaigns.teller import Teller
from kerode.campaigns.told import told_inputs, told_runs
from kerode.data.runs import Runs
from kerode.data.screening import as_failure_codes
from kerode.errors import TooLarge
from kerode.estimators.base import seed_of
from kerode.estimators.field import FieldRegressor
from kerode.estimators.regressor import KerODERegressor
from kerode.execution.attempt import Simulator, require_simulator
from kerode.execution.program import Program
from kerode.execution.workers import as_executor, width_of
from kerode.tables.settings import campaign_schema, read_settings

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
        allowed: rules that no run may break: a function of the inputs, or linear
            inequalities such as "a + 2 b <= 1".
        outputs: their names. By default those of the file, or of the first result.
        noise: as for ``KerODERegressor``.
        failure_codes: as for ``KerODERegressor``.
        fidelities: each level's cost. Runs then have a "fidelity", which is chosen too.
    """

    def __init__(
        self,
        bounds: Mapping[str, Any],
        goal: Goal | None = None,
        path: str | os.PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        *,
        allowed: Allowed | None = None,
        outputs: str | Sequence[str] = (),
        noise: float | str = "auto",
        failure_codes: str | Sequence[float] = "auto",
        fidelities: Mapping[Any, float] | None = None,
    ) -> None:
        path = None if path is None else Path(path).resolve()
        saved = read_settings(path) if path and allowed is None else None
        rules = saved.rules if saved else allowed
        self._lacks_rule = bool(saved) and rules is None
        self._space = Space.of(bounds, fidelities).obeying(
            () if rules is None else rules
        )
        self.goal = Accuracy() if goal is None else goal
        if not isinstance(self.goal, Goal):
            raise TypeError(
                "goal must be kerode.goals.Accuracy(), Minimize() or another of its "
                f"goals, got {goal!r}."
            )
        self.goal.require_inputs(self._space.inputs)
        names = [outputs] if isinstance(outputs, str) else list(outputs)
        require_names([*self._space.names, *names])
        if noise not in ("auto", "varying"):
            require_number("noise, unless 'auto',", noise, zero_ok=True)
        self._options: dict[str, Any] = {"noise": noise}
        self._planner = Planner(
            self._space, self.goal, self._options, seed_of(random_state)
        )
        schema = campaign_schema(self._space.inputs.axes, names, self._space.fidelities)
        codes = as_failure_codes(failure_codes)
        schema = replace(schema, failure_codes=codes)
        options = {
            "noise": noise if isinstance(noise, str) else float(noise),
            "failure_codes": "auto" if codes is None else list(codes),
        }
        is_inherited = goal is None and path is not None and path.exists()
        aim = None if is_inherited else stored_goal(self.goal)
        self._store = (
            Store(self._space, schema)
            if path is None
            else FileStore(self._space, schema, path, allowed is None, aim, options)
        )
        self._surrogate: tuple[Runs, KerODERegressor] | None = None
        self._estimated: tuple[Runs, float] | None = None
        self._learned: tuple[Runs, Lesson] | None = None
        self._teller = Teller(self._store)
        if known := self._store.schema.outputs:
            self.goal.outputs(known)

    def __repr__(self) -> str:
        return f"Campaign({self._space.names}, {self.goal!r}, {len(self.data)} runs)"

    def ask(self, n: int = 1) -> pd.DataFrame:
        """The next n runs. They count as pending until they are told."""
        chosen = self._frame(self._ask(n))
        if len(chosen) < n:
            warnings.warn(
                f"Only {len(chosen)} of the {n} runs asked for are left within the "
                "bounds. All others are made or pending.",
                stacklevel=2,
            )
        return chosen

    def tell(
        self,
        X: Any,
        y: Any = None,
        *,
        gradients: Any = None,
        regime: Any = None,
        reason: str | None = None,
    ) -> None:
        """Record runs, whether asked for or not. NaN marks one that failed.

        ``y`` has an entry or a row for each run, and ``reason`` is why any failed.
        ``gradients`` and ``regime`` are as for ``KerODERegressor.fit``. In place of all
        these, X may be ``read_runs``'s result.
        """
        if is_whole := isinstance(X, Runs):
            X, y = X.table, [record["values"] for record in as_records(X)]
        store = self._store
        with store.guard:
            outputs, records = told_runs(store.schema, X, y, gradients, regime, reason)
            outside = self._space.first_outside(
                pd.DataFrame([r["inputs"] for r in records], columns=self._space.names)
            )
            n_known = self._teller.add(outputs, records)
        if n_known:
            warnings.warn(
                f"{n_known} of these runs were in the campaign's file already, with "
                "the same results, and are not added again.",
                stacklevel=2,
            )
        if outside and not is_whole:
            warnings.warn(f"In X, {outside}. It is learned from.", stacklevel=2)

    def run(
        self,
        simulator: Simulator | Program,
        budget: int,
        batch: int | None = None,
        executor: Any = None,
        *,
        tolerance: float | None = None,
        timeout: float | None = None,
        progress: bool | None = None,
        stop: threading.Event | None = None,
    ) -> Self:
        """Call ``simulator(**inputs)`` until there are ``budget`` runs in all.

        Args:
            simulator: a ``Program``, or a function that returns one or more numbers.
            budget: a coarse run counts as its share of the highest fidelity's cost.
            batch: how many runs are under way at once; by default, one for each worker.
            executor: from ``concurrent.futures``, or a Dask client.
            tolerance: stop once ``error`` has been this low twice in a row.
            timeout: seconds, after which a run counts as failed.
            progress: show a bar on stderr; by default, if that is a terminal.
            stop: setting it, from a thread or a signal handler, acts as Ctrl-C does.
        """
        require_simulator(simulator, self._space.names)
        if isinstance(simulator, Program):
            simulator.check(self._space.names)
        self._require_rule()
        require_count("budget", budget, minimum=0)
        for name, value in {"tolerance": tolerance, "timeout": timeout}.items():
            if value is not None:
                require_number(f"{name}, unless None,", value)
        executor = as_executor(executor)
        batch = min(width_of(executor), MAX_PENDING) if batch is None else batch
        require_count("batch", batch)
        shown = sys.stderr.isatty() if progress is None else progress
        n_shown = self._space.spent(self.data)
        # A share of this call's runs, since a caller may raise the budget one by one.
        closing = budget - min((budget - n_shown) // 10, _MOST_CLOSING)

        def ask(n: int, n_under_way: int, fields: Event) -> list[Run]:
            if self._is_within(tolerance, runs := self.data):
                return []
            n_closing = self._space.spent(runs) + n_under_way + n - closing
            return self._ask(n, n_closing, fields, budget)

        def show() -> None:
            nonlocal n_shown
            while shown and n_shown < self._space.spent(runs := self.data):
                n_shown += 1
                advance(self._caption(runs, budget))

        runner = Runner(
            self._store, simulator, executor, batch, timeout, stop or threading.Event()
        )
        with progress_bar("Runs", max(budget - n_shown, 0), shown=shown) as advance:
            runner.run(budget, ask, show)
        if len(runs := self.data) and runs.has_failed.all():
            last = runs.status[-1]
            warnings.warn(f"No run has succeeded. The last {last}", stacklevel=2)
        return self

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run that has ended: inputs, outputs, and "ok" or why not."""
        return self.data.table.copy()

    @property
    def data(self) -> Runs:
        """The same runs, as ``read_runs`` gives them."""
        return self._store.runs

    @property
    def arrays(self) -> list[dict[str, Array]]:
        """For each row of ``runs``, the arrays that the simulator returned, by name."""
        return [*map(self._store.arrays_of, self._store.book.having(State.ENDED))]

    @property
    def pending(self) -> pd.DataFrame:
        """The runs asked for that have not ended. Assign to it to add or drop some."""
        return self._frame(self._store.book.pending)

    @pending.setter
    def pending(self, X: Any) -> None:
        store = self._store
        inputs = told_inputs(store.schema, X)
        with store.held():
            pairs = paired(self._space, inputs, store.book.pending)
            dropped = [
                run
                for run in store.book.having(State.ASKED, State.WAITING)
                if run not in pairs.values()
            ]
            store.add(
                *({"id": run.id, "state": State.FORGOTTEN} for run in dropped),
                *(
                    {"id": new_id(), "inputs": own}
                    for i, own in enumerate(inputs)
                    if i not in pairs
                ),
            )

    @property
    def surrogate(self) -> KerODERegressor:
        """A model of all outputs, fitted when it is first used after new runs."""
        runs = self.data
        if runs.truths.isna().all(axis=None):
            level = " at the highest fidelity" * bool(self._space.fidelities)
            raise ValueError(f"There is no surrogate until a run has succeeded{level}.")
        if self._surrogate is None or self._surrogate[0] is not runs:
            given = [
                name for name in runs.schema.outputs if runs.truths[name].notna().any()
            ]
            self._surrogate = runs, self._planner.surrogate(runs.of_outputs(given))
        return self._surrogate[1]

    def field(self, name: str, coordinates: Any = None) -> FieldRegressor:
        """A model of one of the ``arrays``, fitted anew.

        ``coordinates`` names the array of its positions, or is one mesh for all runs.
        By default it is the array with a name such as "t", "x" or "coordinates".
        """
        with self._store.guard:
            runs, arrays = self.data, self.arrays
        found = field_runs(runs, arrays, name, coordinates)
        return FieldRegressor().fit(found.take(runs.is_fine))

    @property
    def best(self) -> "pd.Series[Any]":
        """For ``Minimize`` or ``Maximize``, the best run that meets the constraints.

        A noisy output is the model's estimate, since the least of many draws is luck.
        """
        if not isinstance(self.goal, Optimum) or isinstance(self.goal, Pareto):
            raise ValueError(
                f"Only Minimize and Maximize have a best run, and Pareto has a front; "
                f"the goal is {self.goal}."
            )
        if (front := self.front).empty:
            raise ValueError("No run has succeeded and met the constraints yet.")
        return front.iloc[0]

    @property
    def front(self) -> pd.DataFrame:
        """The rows of ``runs`` that meet the constraints and that no other beats."""
        if not isinstance(self.goal, Optimum):
            raise ValueError(f"{self.goal} has no objectives, and so no front.")
        runs = self.data
        results = judged(
            runs, self._space, self._options["noise"], lambda: self.surrogate
        )
        table = runs.table.assign(
            **{name: results[name] for name in runs.schema.outputs}
        )
        return table.loc[self.goal.unbeaten(results)]

    @property
    def error(self) -> float:
        """The goal's estimate of what is left; NaN during the first design."""
        return self._estimate(self.data)

    @property
    def history(self) -> "pd.Series[float]":
        """Each ``error`` found on the way, by the number of runs."""
        found = sorted(self._store.history.get(self.goal.measure, {}).items())
        series = pd.Series(dict(found), dtype=float, name=self.goal.measure)
        return series.rename_axis("runs")

    def _ask(
        self,
        n: int,
        n_closing: int = 0,
        fields: Event | None = None,
        budget: float = math.inf,
    ) -> list[Run]:
        require_count("n", n)
        self._require_rule()
        store, space = self._store, self._space
        while True:
            with store.guard:
                runs, book = store.runs, store.book
            if n + len(book.pending) > MAX_PENDING:
                raise TooLarge(
                    f"At most {MAX_PENDING:,} runs can be pending, and "
                    f"{len(book.pending):,} are, so {n:,} more are too many. Tell some "
                    "results first."
                )
            pending = space.unit(self._frame(book.pending))
            seen = self._lesson(runs).runs
            chosen = space.records(self._planner.choose(seen, pending, n, n_closing))
            self._estimate(runs)
            with store.held():
                # Choosing is slow and takes no lock, so another may have asked since.
                if len(store.book.runs) > len(book.runs):
                    continue
                left = (
                    budget
                    - space.spent(store.runs)
                    - len(store.book.having(State.STARTED))
                )
                asked = {new_id(): own for own in chosen[: int(max(min(n, left), 0))]}
                store.add(
                    *(
                        {"id": id, "inputs": own} | (fields or {})
                        for id, own in asked.items()
                    )
                )
                return [store.book.runs[id] for id in asked]

    def _require_rule(self) -> None:
        if self._lacks_rule:
            raise ValueError(
                "This campaign was begun with a function as its rule, which a file "
                "cannot hold. Pass it again as allowed=, or allowed=() to lift it."
            )

    def _frame(self, runs: list[Run]) -> pd.DataFrame:
        if not runs:
            return self._space.frame(np.zeros((0, len(self._space.axes))))
        return pd.DataFrame([run.inputs for run in runs])[self._space.names]

    def _lesson(self, runs: Runs) -> Lesson:
        if self._learned is None or self._learned[0] is not runs:
            # Runs that have ended since come last.
            lesson = self.goal.lesson(runs, lambda: self.arrays[: len(runs)])
            self._learned = runs, lesson
        return self._learned[1]

    def _estimate(self, runs: Runs) -> float:
        if self._estimated is None or self._estimated[0] is not runs:
            seen, rest = self._lesson(runs)
            error = self._planner.error(seen)
            error = math.hypot(error, rest) if rest else error
            self._estimated = runs, error
            if math.isfinite(error):
                with self._store.guard:
                    history = self._store.history.setdefault(self.goal.measure, {})
                    history[len(runs)] = error
        return self._estimated[1]

    def _is_within(self, tolerance: float | None, runs: Runs) -> bool:
        """One low estimate may only mean that the model has yet to be surprised."""
        if tolerance is None or not self._estimate(runs) <= tolerance:
            return False
        return int((self.history.iloc[-2:] <= tolerance).sum()) == 2

    def _caption(self, runs: Runs, budget: int) -> str:
        parts, error = [f"{self._space.spent(runs)} of {budget}"], self._estimate(runs)
        parts += [f"{runs.n_failed} failed"] * bool(runs.n_failed)
        parts += [f"{self.goal.measure} {error:.2g}"] * bool(np.isfinite(error))
        return ", ".join(parts)
