"""Choosing among modes, a flow and their sum, by runs that none of them has seen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.errors import NotPositiveDefinite, OutOfTime
from kerode.estimators.field.correlation import Correlation
from kerode.estimators.field.front import Front, calibrated
from kerode.estimators.field.guards import Guards
from kerode.estimators.field.modes import Modes, fit_modes
from kerode.estimators.field.pairs import Pairs
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.posterior import Field
from kerode.estimators.field.scalars import fit_scalars
from kerode.estimators.field.snapshots import Snapshots
from kerode.estimators.field.span import Span, has_span
from kerode.estimators.field.training import Trainer
from kerode.estimators.field.trial import Trial, held_out
from kerode.model import Model

T = TypeVar("T")


class Frame(NamedTuple):
    """One way to measure the position, and how modes alone fare by it."""

    span: Span | None
    snapshots: Snapshots
    trial: Trial
    error: float
    variation: float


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
    errors: dict[str, float] = field(default_factory=dict)  # Held out, by method.
    was_late: bool = False

    def run(self, snapshots: Snapshots) -> Field:
        held, found = held_out(snapshots.runs, self.policy), None
        frames = self._finished(lambda: self._framings(snapshots))
        span, snapshots = frames[0]
        if snapshots.reference.extent.any() and held.any():
            with self._stoppable():
                tried = [self._frame(*each, held) for each in frames]
                frame = min(tried, key=lambda each: each.error)
                span, snapshots = frame[:2]
                found = self._with_flow(frame, held)
        found = found or self._finished(lambda: self._modes_alone(snapshots))
        self.was_late |= self.deadline.seconds_left < 0
        return replace(found, span=span).doubted(_untested(snapshots, self.policy))

    def _framings(self, snapshots: Snapshots) -> list[tuple[Span | None, Snapshots]]:
        """A discharge stretches with its length, while a ringing only stops sooner."""
        if not has_span(snapshots):
            return [(None, snapshots)]
        self.report("ends")
        fit = partial(fit_scalars, deadline=self.deadline.share(8))
        span = Span.fitted(snapshots, fit)
        if span.is_fixed:
            return [(None if snapshots.has_one_mesh else span, snapshots)]
        uncut = span.uncut(snapshots, fit)
        more = [uncut.scaled(snapshots)] if uncut else []
        return [span.scaled(snapshots), (span, snapshots), *more]

    def _frame(
        self, span: Span | None, snapshots: Snapshots, held: np.ndarray
    ) -> Frame:
        trial = Trial.of(snapshots, held, self.policy, self.rng)
        if np.isnan(values := trial.train.matrix()).all():
            return Frame(span, snapshots, trial, np.inf, np.inf)
        modes, _ = self._modes(trial.train, values, self.policy.max_modes, 5)
        error = trial.error(trial.predicted_by(modes))
        return Frame(span, snapshots, trial, error, _variation(values))

    def _modes_alone(self, snapshots: Snapshots) -> Field:
        values, mesh = snapshots.matrix(), snapshots.reference
        modes, missed = self._modes(snapshots, values, self.policy.max_modes, 1)
        sizes = np.linalg.norm(missed, axis=0) + 1e-150
        correlation = Correlation(mesh).fitted((mesh.points, z / sizes) for z in missed)
        return Field(None, modes, correlation)

    def _with_flow(self, frame: Frame, held: np.ndarray) -> Field | None:
        """A flow, alone or with modes for what it leaves, if it beats modes alone."""
        if frame.error == np.inf:
            return None
        snapshots, self.errors["modes"] = frame.snapshots, frame.error
        if frame.error <= self.policy.settled_error * frame.variation:
            return None
        path = self._best_path(snapshots.take(~held), frame.trial)
        if path.model is None:
            return None
        front = Front(path.model, snapshots.x[~held])
        judged, is_sum = self._finished(lambda: self._judged(front, frame))
        if judged is None or judged.front is None:
            return None
        front = self._on_all_runs(judged.front, snapshots, path.ridges)
        if not is_sum:  # Only then do the values' bounds hold for the flow.
            front = self._without_ringing(front, snapshots, path.ridges[-1])
            return replace(judged, front=front)
        rest = self._finished(lambda: self._leftovers(front, snapshots, 1))
        return replace(judged, front=front, modes=rest)

    def _judged(self, front: Front, frame: Frame) -> tuple[Field | None, bool]:
        """The flow with error bars, if it wins, and whether it needs modes too."""
        policy, trial, errors = self.policy, frame.trial, self.errors
        predicted = front.model.predict(trial.rows)
        errors["flow"] = trial.error(predicted)
        summed = predicted + trial.predicted_by(self._leftovers(front, trial.train, 3))
        errors["flow + modes"] = trial.error(summed)
        is_sum = policy.margin * errors["flow + modes"] < errors["flow"]
        predicted = summed if is_sum else predicted
        if not policy.margin * trial.error(predicted) < errors["modes"]:
            return None, False

        self.report("error bars")
        misses = predicted - trial.truth
        front, stds = calibrated(front, trial, misses, policy)
        owners, points, z = trial.owners, trial.points, misses / stds
        correlation = Correlation(frame.snapshots.reference).fitted(
            (points[owners == run], z[owners == run]) for run in np.unique(owners)
        )
        return Field(front, None, correlation), is_sum

    def _best_path(self, train: Snapshots, trial: Trial) -> Path:
        """With the inputs as they are, and then aligned with that flow's gradients."""
        trainer = self._trainer(train, self.deadline.share(2))
        aligned = plain = self._path(trainer, trainer.plain, trial)
        if plain.model is not None:
            with self._stoppable():
                aligned = self._path(trainer, trainer.aligned(plain.model), trial)
        self.was_late = trainer.deadline.seconds_left < 0
        is_better = self.policy.alignment_margin * aligned.error < plain.error
        return aligned if is_better else plain

    def _path(self, trainer: Trainer, metric: Array, trial: Trial) -> Path:
        """Down the policy's ridges, for as long as the held-out error falls."""
        policy, best, errors = self.policy, Path(None, (), np.inf), list[float]()
        with self._stoppable():
            model = trainer.first(metric)
            for count, ridge in enumerate(policy.ridges, 1):
                self.report(f"flow, ridge {ridge:g}")
                model = trainer.refined(model, ridge)
                errors.append(trial.error(model.predict(trial.rows)))
                if errors[-1] < best.error:
                    best = Path(model, policy.ridges[:count], errors[-1])
                earlier = min(errors[: -policy.patience], default=np.inf)
                if policy.round_gain * min(errors[-policy.patience :]) > earlier:
                    break
        return best

    def _on_all_runs(
        self, front: Front, snapshots: Snapshots, ridges: tuple[float, ...]
    ) -> Front:
        """Climb back up the ridges, so that the new runs can move the front."""
        policy, model = self.policy, front.model
        with self._stoppable():
            trainer = self._trainer(snapshots, self.deadline)
            for ridge in (*ridges[-policy.last_rounds :], ridges[-1]):
                self.report(f"flow on all runs, ridge {ridge:g}")
                model = trainer.refined(model, ridge)
                if ridge == ridges[-1]:
                    front = replace(front, model=model, runs=snapshots.x)
        return front

    def _without_ringing(
        self, front: Front, snapshots: Snapshots, ridge: float
    ) -> Front:
        """One round with guards. It comes last, as they would hold a front back."""
        with self._stoppable():
            self.deadline.check()
            guards = Guards.of(snapshots, self.policy, self.rng)
            if len(guards.rows):
                self.report("flow, without ringing")
                trainer = self._trainer(snapshots, self.deadline)
                return replace(front, model=trainer.refined(front.model, ridge, guards))
        return front

    def _trainer(self, snapshots: Snapshots, deadline: Deadline) -> Trainer:
        pairs = Pairs.pooled(snapshots, self.policy, self.rng)
        return Trainer(pairs, snapshots.runs.schema, self.policy, deadline, self.rng)

    def _leftovers(self, front: Front, snapshots: Snapshots, share: int) -> Modes:
        left = snapshots.matrix(less=front.model)
        return self._modes(snapshots, left, self.policy.max_leftover_modes, share)[0]

    def _modes(
        self, snapshots: Snapshots, values: Array, most: int, share: int
    ) -> tuple[Modes, Array]:
        """They may take one part in ``share`` of the time that is left."""
        self.report("modes")
        deadline = self.deadline.share(share)
        return fit_modes(snapshots.runs, values, most, self.policy, deadline)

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
        if self.deadline.interruption.is_set():
            raise KeyboardInterrupt
        self.deadline.interrupt()


def _untested(snapshots: Snapshots, policy: Policy) -> float:
    """The std of what so few runs cannot have shown. One shows only its own size."""
    n, d = np.unique(snapshots.x, axis=0).shape
    share = max(1 - n / (policy.runs_per_input * (d + 1)), 0.0) ** 2
    if not share:
        return 0.0
    values = snapshots.matrix()
    sizes = _variation(values), np.nanstd(values), np.nanmax(np.abs(values)), 1.0
    return share * float(next(size for size in sizes if size > 0))


def _variation(snapshots: Array) -> float:
    """The RMS change from run to run, which a large steady pattern cannot hide."""
    seen = snapshots[:, ~np.isnan(snapshots).all(axis=0)]
    return float(np.sqrt(np.nanvar(seen, axis=0).mean()))
