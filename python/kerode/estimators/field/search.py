"""Choosing among modes, a flow and their sum, by runs that none of them has seen."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.errors import NotPositiveDefinite, OutOfTime
from kerode.estimators.field.front import Front, calibrated, front_zones
from kerode.estimators.field.guards import Guards
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.modes import Modes, fit_modes
from kerode.estimators.field.pairs import Pairs
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.training import Trainer
from kerode.estimators.field.trial import Runs, Trial, held_out
from kerode.model import Model

T = TypeVar("T")


class Found(NamedTuple):
    """The field is the sum of the parts that are there."""

    front: Front | None
    modes: Modes | None
    errors: dict[str, float]  # The RMSE on held-out runs of each model that was tried.

    def doubted(self, std: float) -> "Found":
        """With this much more doubt in every cell."""
        if modes := self.modes:
            missed = np.hypot(modes.missed, std)
            return self._replace(modes=replace(modes, missed=missed))
        assert self.front is not None
        floor = float(np.hypot(self.front.floor, std / self.front.widening))
        return self._replace(front=replace(self.front, floor=floor))


class Path(NamedTuple):
    model: Model | None
    ridges: tuple[float, ...]  # Those that led to it.
    error: float


@dataclass(eq=False)
class Search:
    """Ctrl-C ends it as the deadline would, and a second Ctrl-C at once."""

    policy: Policy
    deadline: Deadline
    rng: np.random.Generator
    report: Callable[[str], None]
    interrupted: bool = False
    was_late: bool = False

    def run(self, runs: Runs, mesh: Mesh | None) -> Found:
        policy, found = self.policy, Found(None, None, {})
        held = held_out(runs.x, policy)
        if mesh is not None and mesh.extent.any() and held.any():
            with self._stoppable():
                found = self._with_flow(runs, held, mesh)
        if found.front is None:
            modes = self._finished(lambda: self._modes(runs, policy.max_modes, 1))
            found = found._replace(modes=modes)
        if (self.was_late or self.deadline.seconds_left < 0) and not self.interrupted:
            warnings.warn(
                "Tuning was cut short by max_time and kept the best model so far. "
                "Raise max_time.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return found.doubted(_untested(runs, policy))

    def _with_flow(self, runs: Runs, held: np.ndarray, mesh: Mesh) -> Found:
        """A flow, alone or with modes for what it leaves, if it beats modes alone."""
        policy = self.policy
        seen = np.flatnonzero(~np.isnan(runs.snapshots[held]).all(axis=0))
        cells = self.rng.permutation(seen)[: policy.judged_cells]
        trial = Trial.of(runs, held, cells, mesh)
        if np.isnan(trial.train.snapshots).all():
            return Found(None, None, {})
        modes = self._modes(trial.train, policy.max_modes, 5)
        errors = {"modes": trial.error(modes.mean(trial.test.x))}
        if errors["modes"] <= policy.settled_error * _variation(
            runs.snapshots[:, cells]
        ):
            return Found(None, None, errors)

        train = Runs(runs.x[~held], runs.snapshots[~held])
        path = self._best_path(train, mesh, trial)
        if path.model is None:
            return Found(None, None, errors)
        front = Front(path.model, train.x)
        judged, is_sum = self._finished(
            lambda: self._judged(front, trial, runs.snapshots[held], mesh, errors)
        )
        if judged is None:
            return Found(None, None, errors)
        front = self._on_all_runs(judged, runs, mesh, path.ridges)
        if not is_sum:  # Only then do the values' bounds hold for the flow.
            front = self._without_ringing(front, runs, mesh, path.ridges[-1])
            return Found(front, None, errors)
        rest = self._finished(lambda: self._leftovers(front, runs, mesh.points, 1))
        return Found(front, rest, errors)

    def _judged(
        self,
        front: Front,
        trial: Trial,
        held: Array,
        mesh: Mesh,
        errors: dict[str, float],
    ) -> tuple[Front | None, bool]:
        """The flow with error bars, if it wins, and whether it needs modes too."""
        policy = self.policy
        predicted = front.mean(trial.test.x, trial.points)
        errors["flow"] = trial.error(predicted)
        leftovers = self._leftovers(front, trial.train, trial.points, 3)
        summed = predicted + leftovers.mean(trial.test.x)
        errors["flow + modes"] = trial.error(summed)
        is_sum = policy.margin * errors["flow + modes"] < errors["flow"]
        predicted = summed if is_sum else predicted
        if not policy.margin * trial.error(predicted) < errors["modes"]:
            return None, False

        self.report("error bars")
        zones = front_zones(held, mesh, trial.cells, policy)
        misses = predicted - trial.test.snapshots
        front = calibrated(front, trial.test.x, trial.points, misses, zones, policy)
        return front, is_sum

    def _best_path(self, train: Runs, mesh: Mesh, trial: Trial) -> Path:
        """With the inputs as they are, and then aligned with that flow's gradients."""
        policy = self.policy
        trainer = self._trainer(train, mesh, self.deadline.share(2))
        rates = np.repeat([policy.input_rate, 1.0], [train.x.shape[1], mesh.dimension])
        plain = self._path(trainer, np.diag(rates), trial)
        aligned = plain
        if plain.model is not None:
            with self._stoppable():
                aligned = self._path(trainer, trainer.aligned(plain.model), trial)
        self.was_late = trainer.deadline.seconds_left < 0
        is_better = policy.alignment_margin * aligned.error < plain.error
        return aligned if is_better else plain

    def _path(self, trainer: Trainer, metric: Array, trial: Trial) -> Path:
        """Down the policy's ridges, for as long as the held-out error falls."""
        policy, best, errors = self.policy, Path(None, (), np.inf), list[float]()
        with self._stoppable():
            model = trainer.first(metric)
            for count, ridge in enumerate(policy.ridges, 1):
                self.report(f"flow, ridge {ridge:g}")
                model = trainer.refined(model, ridge)
                errors.append(trial.flow_error(model))
                if errors[-1] < best.error:
                    best = Path(model, policy.ridges[:count], errors[-1])
                earlier = min(errors[: -policy.patience], default=np.inf)
                if policy.round_gain * min(errors[-policy.patience :]) > earlier:
                    break
        return best

    def _on_all_runs(
        self, front: Front, runs: Runs, mesh: Mesh, ridges: tuple[float, ...]
    ) -> Front:
        """Climb back up the ridges, so that the new runs can move the front."""
        policy, model = self.policy, front.model
        with self._stoppable():
            trainer = self._trainer(runs, mesh, self.deadline)
            for ridge in (*ridges[-policy.last_rounds :], ridges[-1]):
                self.report(f"flow on all runs, ridge {ridge:g}")
                model = trainer.refined(model, ridge)
                if ridge == ridges[-1]:
                    front = replace(front, model=model, runs=runs.x)
        return front

    def _without_ringing(
        self, front: Front, runs: Runs, mesh: Mesh, ridge: float
    ) -> Front:
        """One round with guards. It comes last, as they would hold a front back."""
        with self._stoppable():
            self.deadline.check()
            guards = Guards.of(*runs, mesh, self.policy, self.rng)
            if len(guards.rows):
                self.report("flow, without ringing")
                trainer = self._trainer(runs, mesh, self.deadline)
                return replace(front, model=trainer.refined(front.model, ridge, guards))
        return front

    def _trainer(self, runs: Runs, mesh: Mesh, deadline: Deadline) -> Trainer:
        pairs = Pairs.pooled(*runs, mesh, self.policy, self.rng)
        return Trainer(pairs, self.policy, deadline, self.rng)

    def _leftovers(self, front: Front, runs: Runs, points: Array, share: int) -> Modes:
        left = Runs(runs.x, runs.snapshots - front.mean(runs.x, points))
        return self._modes(left, self.policy.max_leftover_modes, share)

    def _modes(self, runs: Runs, most: int, share: int) -> Modes:
        """They may take one part in ``share`` of the time that is left."""
        self.report("modes")
        deadline = self.deadline.share(share)
        return fit_modes(*runs, most, self.policy, deadline, self._interrupt)

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        """Work whose result so far is of use."""
        try:
            yield
        except (OutOfTime, NotPositiveDefinite):
            pass
        except KeyboardInterrupt:
            self._interrupt()

    def _finished(self, work: Callable[[], T]) -> T:
        """Work that a model needs, so Ctrl-C starts it again with no time to tune."""
        try:
            return work()
        except KeyboardInterrupt:
            self._interrupt()
        return work()

    def _interrupt(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        self.deadline.cancel()


def _untested(runs: Runs, policy: Policy) -> float:
    """The std of what so few runs cannot have shown. One shows only its own size."""
    n, d = np.unique(runs.x, axis=0).shape
    share = max(1 - n / (policy.runs_per_input * (d + 1)), 0.0) ** 2
    values = runs.snapshots
    sizes = _variation(values), np.nanstd(values), np.nanmax(np.abs(values)), 1.0
    return share * float(next(size for size in sizes if size > 0))


def _variation(snapshots: Array) -> float:
    """The RMS change from run to run, which a large steady pattern cannot hide."""
    return float(np.sqrt(np.nanvar(snapshots, axis=0).mean()))
