"""Choosing among modes, a flow and their sum, by runs that none of them has seen."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kerode._checks import Array
from kerode._deadline import Deadline
from kerode.errors import NotPositiveDefinite, OutOfTime
from kerode.fields.front import Front, calibrated
from kerode.fields.mesh import Mesh
from kerode.fields.modes import Modes, fit_modes
from kerode.fields.pairs import Pairs
from kerode.fields.policy import Policy
from kerode.fields.training import Trainer
from kerode.model import Model


class Found(NamedTuple):
    """The field is the sum of the parts that are there."""

    front: Front | None
    modes: Modes | None
    errors: dict[str, float]  # The RMSE on held-out runs of each model that was tried.


class Path(NamedTuple):
    model: Model | None
    ridges: tuple[float, ...]  # Those that led to it.
    error: float


class Runs(NamedTuple):
    x: Array
    snapshots: Array


@dataclass(frozen=True, eq=False)
class Trial:
    """Runs to train on and runs to judge by, on a sample of the cells."""

    train: Runs
    test: Runs
    points: Array
    cells: np.ndarray

    @classmethod
    def of(cls, runs: Runs, held: np.ndarray, cells: np.ndarray, mesh: Mesh) -> Self:
        x, values = runs.x, runs.snapshots[:, cells]
        train, test = Runs(x[~held], values[~held]), Runs(x[held], values[held])
        return cls(train, test, mesh.points[cells], cells)

    def error(self, predicted: Array) -> float:
        return float(np.sqrt(np.nanmean((predicted - self.test.snapshots) ** 2)))

    def flow_error(self, model: Model) -> float:
        return self.error(Front(model, self.train.x).mean(self.test.x, self.points))


@dataclass(frozen=True, eq=False)
class Search:
    policy: Policy
    deadline: Deadline
    rng: np.random.Generator
    report: Callable[[str], None]

    def run(self, runs: Runs, mesh: Mesh | None) -> Found:
        policy, found = self.policy, Found(None, None, {})
        held = held_out(runs.x, policy)
        if mesh is not None and mesh.extent.any() and held.any():
            found = self._with_flow(runs, held, mesh)
        if found.front is None:
            self.report("modes")
            found = found._replace(modes=self._modes(runs, policy.max_modes, 1))
        _warn_if_past(self.deadline)
        return found

    def _with_flow(self, runs: Runs, held: np.ndarray, mesh: Mesh) -> Found:
        """A flow, alone or with modes for what it leaves, if it beats modes alone."""
        policy = self.policy
        seen = np.flatnonzero(~np.isnan(runs.snapshots[held]).all(axis=0))
        cells = self.rng.permutation(seen)[: policy.judged_cells]
        trial = Trial.of(runs, held, cells, mesh)
        if np.isnan(trial.train.snapshots).all():
            return Found(None, None, {})
        self.report("modes, without the held-out runs")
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
        predicted = front.mean(trial.test.x, trial.points)
        errors["flow"] = trial.error(predicted)
        leftovers = self._leftovers(front, trial.train, trial.points, 3)
        summed = predicted + leftovers.mean(trial.test.x)
        errors["flow + modes"] = trial.error(summed)
        is_sum = policy.margin * errors["flow + modes"] < errors["flow"]
        predicted = summed if is_sum else predicted
        if not policy.margin * trial.error(predicted) < errors["modes"]:
            return Found(None, None, errors)

        self.report("error bars")
        rough = np.array([mesh.roughness(run)[cells] for run in runs.snapshots[held]])
        misses = predicted - trial.test.snapshots
        front = calibrated(front, trial.test.x, trial.points, misses, rough, policy)
        front = self._on_all_runs(front, runs, mesh, path.ridges)
        rest = self._leftovers(front, runs, mesh.points, 1) if is_sum else None
        return Found(front, rest, errors)

    def _best_path(self, train: Runs, mesh: Mesh, trial: Trial) -> Path:
        """With the inputs as they are, and then aligned with that flow's gradients."""
        policy = self.policy
        trainer = self._trainer(train, mesh, self.deadline.share(2))
        rates = np.repeat([policy.input_rate, 1.0], [train.x.shape[1], mesh.dimension])
        plain = self._path(trainer, np.diag(rates), trial)
        aligned = plain
        if plain.model is not None:
            aligned = self._path(trainer, trainer.aligned(plain.model), trial)
        _warn_if_past(trainer.deadline)
        is_better = policy.alignment_margin * aligned.error < plain.error
        return aligned if is_better else plain

    def _path(self, trainer: Trainer, metric: Array, trial: Trial) -> Path:
        """Down the policy's ridges, for as long as the held-out error falls."""
        policy, best, errors = self.policy, Path(None, (), np.inf), list[float]()
        with suppress(OutOfTime, NotPositiveDefinite):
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
        trainer, model = self._trainer(runs, mesh, self.deadline), front.model
        with suppress(OutOfTime, NotPositiveDefinite):
            for ridge in (*ridges[-self.policy.last_rounds :], ridges[-1]):
                self.report(f"flow on all runs, ridge {ridge:g}")
                model = trainer.refined(model, ridge)
                if ridge == ridges[-1]:
                    front = replace(front, model=model, runs=runs.x)
        return front

    def _trainer(self, runs: Runs, mesh: Mesh, deadline: Deadline) -> Trainer:
        pairs = Pairs.pooled(*runs, mesh, self.policy, self.rng)
        return Trainer(pairs, self.policy, deadline, self.rng)

    def _leftovers(self, front: Front, runs: Runs, points: Array, share: int) -> Modes:
        self.report("modes of what the flow leaves")
        left = Runs(runs.x, runs.snapshots - front.mean(runs.x, points))
        return self._modes(left, self.policy.max_leftover_modes, share)

    def _modes(self, runs: Runs, most: int, share: int) -> Modes:
        """They may take one part in ``share`` of the time that is left."""
        deadline = self.deadline.share(share)
        return fit_modes(*runs, most, self.policy.least_mode, deadline)


def held_out(x: Array, policy: Policy) -> np.ndarray:
    """Which runs to judge by: spread over the design, with all their repeats.

    Runs that alone hold a column's least or greatest value stay in training, since a
    model without them would be judged on extrapolation.
    """
    distinct, groups = np.unique(x, axis=0, return_inverse=True)
    if len(distinct) < 3:
        return np.zeros(len(x), dtype=bool)
    ends = np.concatenate([distinct.argmin(axis=0), distinct.argmax(axis=0)])
    everyone = np.arange(len(distinct))
    count = min(round(policy.held_out_share * len(distinct)), policy.max_held_out)
    inner = np.setdiff1d(everyone, ends)
    eligible = inner if len(inner) >= count else everyone
    places = (np.arange(count) + 0.5) * len(eligible) / count
    return np.isin(groups.ravel(), eligible[places.astype(int)])


def _warn_if_past(deadline: Deadline) -> None:
    if deadline.seconds_left < 0:
        warnings.warn(
            "Tuning was cut short by max_time and kept the best model so far. Raise "
            "max_time.",
            ConvergenceWarning,
            stacklevel=1,  # One place, so that it shows once.
        )


def _variation(snapshots: Array) -> float:
    """The RMS change from run to run, which a large steady pattern cannot hide."""
    return float(np.sqrt(np.nanvar(snapshots, axis=0).mean()))
