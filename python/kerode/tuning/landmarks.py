"""Training one recipe on a large table, with the kernels on a few of its rows."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg.lapack import dpstrf

from kerode._checks import Array, require_memory
from kerode.errors import Stall
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.problems import ControlProblem
from kerode.problems.warm_start import initial_weights
from kerode.tuning.candidate import Candidate, Recipe
from kerode.tuning.landmark_system import LandmarkSystem, Rows, Solution
from kerode.tuning.probes import Probes
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

_POOL_ROWS = 3000
_LEAST_RIDGE = 1e-11
_MAX_STEPS = 30


def landmark_budget(n_rows: int, n_layers: int) -> int:
    """The most that "auto" takes: fewer as a pass over the rows gets dearer."""
    most = 2000 if n_layers == 1 else 1000
    return int(np.clip(most * np.sqrt(10_000 / n_rows), 300, most))


def _has_settled(
    system: LandmarkSystem, penalty: float, solution: Solution, gain: float
) -> bool:
    """Whether the last ``gain`` in evidence, and what is left to gain, are both small.

    Both count because a step moves the centers, which can make the evidence dip. On
    many noisy rows the misfit is nearly all noise, and the fit's own error is only
    the share (parameters / rows) of it, so that share sets the scale.
    """
    left = 1 - (solution.misfit + penalty * solution.norm) / system.objective(penalty)
    share = solution.n_used / len(system.rows.y)
    return gain < min(2e-3, share / 40) and left < min(0.02, share)


@dataclass
class LandmarkTrainer:
    sample: Sample
    probes: Probes
    settings: Settings
    total_rows: int  # Of the table that ``sample`` is drawn from.
    n_steps: int = field(default=0, init=False)

    def train(
        self, recipe: Recipe, start: Model, ridge: float, keep_landmarks: bool
    ) -> Candidate:
        """Go on from ``start``, moving the ridge to where the evidence is greatest."""
        sample = self.sample
        if keep_landmarks:
            points = start.input_map.invert(start.flow.layers[0].stages[0].centers)
        else:
            points = self._choose_landmarks(start, ridge)
        marks = replace(sample.take(np.zeros(len(points), dtype=int)), x=points)
        problem = recipe.problem(marks, 1.0)
        rows = Rows(recipe.input_map(sample.x), sample.y, sample.weights)
        system = LandmarkSystem(
            problem, problem.sweep(initial_weights(problem, start)), rows
        )

        unit = recipe.readout_scale**2
        penalty = (self.settings.ridge or max(ridge, _LEAST_RIDGE)) * unit
        best, limit = None, self.settings.max_iter or _MAX_STEPS
        for step in range(limit + 1):
            solution = system.solve(penalty)
            now = self._candidate(recipe, problem, points, system, penalty, solution)
            gain = np.inf if best is None else best.evidence - now.evidence
            if best is None or gain > 0:
                best = now
            if _has_settled(system, penalty, solution, gain) or (
                recipe.n_layers == 1 and step == 1
            ):
                return best
            if step == limit:
                break
            # One layer is linear in its weights, so λ can settle without another pass.
            for _ in range(
                0 if self.settings.ridge else 1 if recipe.n_layers > 1 else 6
            ):
                before = penalty
                penalty = max(self._balanced(penalty, solution), _LEAST_RIDGE * unit)
                solution = system.solve(penalty)
                if 0.8 < penalty / before < 1.25:
                    break
            self.n_steps += 1
            try:
                system = system.step(penalty)
            except Stall:
                return best
        assert best is not None
        return replace(best, cut_short=self.settings.max_iter is not None)

    def _choose_landmarks(self, start: Model, ridge: float) -> Array:
        """Greedily, the rows that those chosen explain least; they crowd at fronts."""
        asked = self.settings.n_landmarks
        budget = asked or landmark_budget(self.total_rows, start.n_layers)
        require_memory(
            12 * budget**2, f"A fit with {budget:,} landmarks", "Lower n_landmarks."
        )
        pool = self.sample.thinned(max(_POOL_ROWS, budget), self.settings.seed).x
        theta = replace(start, output_scale=1.0).tangent_kernel(pool)
        # What is left unexplained need only be small beside the error of the whole fit.
        enough = ridge * Recipe.of(start).readout_scale ** 2 / self.total_rows
        _, order, rank, _ = dpstrf(
            theta.T, tol=0.0 if asked else enough, overwrite_a=True
        )
        return pool[order[: budget if asked else min(max(rank, 100), budget)] - 1]

    def _balanced(self, penalty: float, solution: Solution) -> float:
        return self.sample.balanced_penalty(
            penalty, solution.misfit, solution.norm, solution.n_used
        )

    def _candidate(
        self,
        recipe: Recipe,
        problem: ControlProblem,
        points: Array,
        system: LandmarkSystem,
        penalty: float,
        solution: Solution,
    ) -> Candidate:
        sample, (centers, weights, energy, _) = self.sample, system.trajectory
        evidence, amplitude = sample.neg_log_evidence(
            system.misfit / penalty + energy,
            solution.log_determinant + len(sample) * np.log(penalty),
            penalty,
        )
        model = problem.assemble(
            problem.layers(centers, weights), [np.array([[system.bias]])]
        )
        posterior = Posterior(
            recipe.in_user_units(model, sample),
            points,
            np.ones(len(points)),
            float(penalty),
            float(amplitude),
            system.information,
        )
        # Generalised cross-validation stands in for leave-one-out.
        spare = max(1 - solution.n_used / len(sample), 1e-3)
        left_out = np.sqrt(system.misfit / len(sample)) / spare
        return Candidate(
            recipe,
            posterior,
            self.probes,
            len(sample),
            evidence / sample.n_observations,
            left_out,
        )
