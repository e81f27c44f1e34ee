"""Training one recipe on all rows, lowering the ridge while the evidence gains."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kerode._checks import require_memory
from kerode.errors import NotPositiveDefinite, Stall
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.problems import ControlProblem
from kerode.problems.warm_start import initial_weights
from kerode.solvers.linearisation import Linearisation
from kerode.tuning.candidate import Candidate, Recipe, root_mean_square
from kerode.tuning.gaussian_process import LARGEST_RIDGE, least_ridge
from kerode.tuning.probes import Probes
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

_STEPS_PER_STAGE = 6
_TINY_RIDGE = 1e-7


def _least_gain(ridge: float) -> float:
    """What a stage must add to the evidence, in nats for each observation.

    A tiny ridge brings huge weights, whose rounding roughens the predictions.
    """
    return 0.003 if ridge > _TINY_RIDGE else 0.1


class _Stage(NamedTuple):
    evidence: float
    amplitude: float
    ridge: float
    state: Linearisation


@dataclass
class ExactTrainer:
    sample: Sample
    probes: Probes
    settings: Settings
    n_steps: int = field(default=0, init=False)
    _steps_left: float = field(default=np.inf, init=False)

    def __post_init__(self) -> None:
        n = len(self.sample)
        require_memory(8 * n**2, f"A fit on all of {n:,} rows", "Lower n_landmarks.")

    def process(self, recipe: Recipe, ridge: float) -> Candidate:
        """A one-layer recipe is a Gaussian process, which one full step solves."""
        problem = recipe.problem(self.sample, 1.0)
        origin = Linearisation(problem, problem.sweep(problem.zero_weights()))
        self.n_steps += 1
        while True:
            try:
                solved = problem.sweep(origin.optimal_weights(ridge * problem.gamma))
                return self._candidate(
                    recipe, self._stage(Linearisation(problem, solved), ridge)
                )
            except NotPositiveDefinite:
                if ridge > LARGEST_RIDGE:
                    raise
                ridge = max(10 * ridge, least_ridge(len(self.sample)))

    def warp(
        self,
        recipe: Recipe,
        *,
        start: Model | None = None,
        ridge: float = 1.0,
        polish: bool = False,
    ) -> Candidate | None:
        """The best stage of a path down from ``ridge``, if any could be solved."""
        problem = recipe.problem(self.sample, 1.0)
        state = Linearisation(problem, problem.sweep(initial_weights(problem, start)))
        self._steps_left = self.settings.max_iter or np.inf
        best, fixed = None, self.settings.ridge is not None
        for stage in self._path(state, ridge):
            gain = np.inf if best is None else best.evidence - stage.evidence
            if not (fixed or gain > _least_gain(stage.ridge)):
                break
            best = stage
            if self._steps_left <= 0:
                break
        if best is None:
            return None
        return self._candidate(recipe, self._polished(best) if polish else best)

    def _path(self, state: Linearisation, ridge: float) -> Iterator[_Stage]:
        last = self.settings.ridge or 10 * least_ridge(len(self.sample))
        while True:
            ridge = max(ridge, last)
            try:
                stage = self._stage(self._descend(state, ridge, 0.03), ridge)
            except NotPositiveDefinite:
                return
            yield stage
            if ridge <= last:
                return
            state, ridge = stage.state, ridge / 10

    def _polished(self, best: _Stage) -> _Stage:
        """Converge further, and move the ridge off the path's coarse grid."""
        for _ in range(2):
            is_free = self.settings.ridge is None and best.ridge > _TINY_RIDGE
            ridge = self._balanced_ridge(best) if is_free else best.ridge
            try:
                stage = self._stage(self._descend(best.state, ridge, 0.003), ridge)
            except NotPositiveDefinite:
                break
            if not stage.evidence < best.evidence:
                break
            best = stage
        return best

    def _balanced_ridge(self, stage: _Stage) -> float:
        state, problem = stage.state, stage.state.problem
        gamma, unit = stage.ridge * problem.gamma, problem.gamma * problem.total_weight
        penalty = self.sample.balanced_penalty(
            stage.ridge * unit,
            2 * problem.total_weight * state.trajectory.fit.loss,
            state.trajectory.energy,
            problem.n_points
            - state.ridge(gamma) @ state.factor(gamma).inverse_diagonal(),
        )
        return penalty / unit

    def _descend(
        self, state: Linearisation, ridge: float, least_gain: float
    ) -> Linearisation:
        gamma = ridge * state.problem.gamma
        for _ in range(int(min(_STEPS_PER_STAGE, self._steps_left))):
            before = state.trajectory.objective(gamma)
            self.n_steps, self._steps_left = self.n_steps + 1, self._steps_left - 1
            try:
                state = state.step(gamma)
            except Stall:
                break
            if state.trajectory.objective(gamma) > (1 - least_gain) * before:
                break
        return state

    def _stage(self, state: Linearisation, ridge: float) -> _Stage:
        gamma = ridge * state.problem.gamma
        evidence, amplitude = self.sample.neg_log_evidence(
            2 * state.trajectory.objective(gamma) / gamma,
            state.factor(gamma).log_determinant(),
            gamma * state.problem.total_weight,
        )
        return _Stage(evidence / self.sample.n_observations, amplitude, ridge, state)

    def _candidate(self, recipe: Recipe, stage: _Stage) -> Candidate:
        state, sample = stage.state, self.sample
        problem: ControlProblem = state.problem
        gamma = stage.ridge * problem.gamma
        precisions = state.factor(gamma).inverse_diagonal()
        left_out = state.direction(gamma)[0] / precisions
        # Widen the error bars if the rows left out fall outside them, on average or in
        # the tail, and a little for the length scales that those rows helped to choose.
        squares = left_out**2 * precisions
        amplitude = max(
            stage.amplitude, squares.mean(), np.quantile(squares, 0.9) / 1.645**2
        )
        amplitude *= 1 + 3 * problem.dimension / len(sample)
        posterior = Posterior(
            recipe.in_user_units(problem.model(state.trajectory), sample),
            sample.x,
            sample.weights,
            float(gamma * problem.total_weight),
            float(amplitude),
        )
        posterior.adopt(state.trajectory.states, state.covectors, state.factor(gamma))
        return Candidate(
            recipe,
            posterior,
            self.probes,
            len(sample),
            stage.evidence,
            root_mean_square(left_out * np.sqrt(sample.weights)),
            cut_short=recipe.n_layers > 1 and self._steps_left <= 0,
        )
