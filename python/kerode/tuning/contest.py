"""The state of one output's tuning, which can be asked for its best at any moment."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from kerode._native import no_time_limit
from kerode.tuning.candidate import Candidate, Recipe
from kerode.tuning.exact import ExactTrainer
from kerode.tuning.gaussian_process import Process
from kerode.tuning.landmarks import LandmarkTrainer
from kerode.tuning.pool import Pool
from kerode.tuning.probes import Probes
from kerode.tuning.processes import first_guess
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

SCOUT_ROWS = 400
MAX_EXACT_ROWS = 2000
MAX_LAYERS = 24


class Contest:
    def __init__(
        self, sample: Sample, settings: Settings, report: Callable[[str], None]
    ) -> None:
        self.sample, self.settings, self._report = sample, settings, report
        self.pool = Pool(settings.n_layers)
        self.uses_landmarks = len(sample) > (settings.n_landmarks or MAX_EXACT_ROWS)
        self._probes = Probes(sample, settings.seed)
        self._trainers: list[ExactTrainer | LandmarkTrainer] = []

    @property
    def n_steps(self) -> int:
        return sum(trainer.n_steps for trainer in self._trainers)

    def best(self) -> Candidate:
        with no_time_limit():
            if not self.pool.candidates:
                guess = first_guess(self.sample, self.settings)
                self.enter(self.process(self.exact(SCOUT_ROWS), guess))
            return self.pool.best()

    def enter(self, candidate: Candidate | None, *, new_round: bool = False) -> float:
        """Add a candidate and return its score. A new round is one on more rows."""
        if candidate is None:
            return inf
        if new_round:
            self.pool = self.pool.succeeded_by(candidate)
        else:
            self.pool.add(candidate)
        self._report(f"depth {candidate.recipe.n_layers} on {candidate.n_rows:,} rows")
        return candidate.score

    def exact(self, n_rows: int) -> ExactTrainer:
        rows = self.sample.thinned(n_rows, self.settings.seed)
        trainer = ExactTrainer(rows, self._probes, self.settings)
        self._trainers.append(trainer)
        return trainer

    def landmarks(self, n_rows: int) -> LandmarkTrainer:
        rows = self.sample.thinned(n_rows, self.settings.seed)
        trainer = LandmarkTrainer(rows, self._probes, self.settings, len(self.sample))
        self._trainers.append(trainer)
        return trainer

    def process(self, trainer: ExactTrainer, process: Process) -> Candidate:
        scale = float(self.settings.readout_scale or process.signal_std)
        recipe = Recipe(process.kernel, process.metric.input_map(), scale, 1)
        candidate = trainer.process(recipe, process.ridge)
        return replace(candidate, n_refinements=process.n_refinements)
