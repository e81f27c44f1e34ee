"""The tuner: Gaussian processes first, then warps around them, then more rows."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from kerode._native import no_time_limit
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.tuning import lattice, processes
from kerode.tuning.candidate import Candidate, Recipe
from kerode.tuning.exact import ExactTrainer
from kerode.tuning.gaussian_process import Process
from kerode.tuning.landmarks import LandmarkTrainer
from kerode.tuning.pool import Pool
from kerode.tuning.probes import Probes
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

MAX_EXACT_ROWS = 2000
_SCOUT_ROWS = 400  # The search's sample; twice this for a table beyond MAX_EXACT_ROWS.
_CONTEST_ROWS = 12_000  # The most rows on which a warp and a process meet again.
_CLOSE_SCORE = 0.05
_MOST_LAYERS, _MOST_RETRAININGS = 24, 4


class Search:
    """``run`` may be cancelled at any point; ``best`` is then the best so far."""

    def __init__(
        self, sample: Sample, settings: Settings, report: Callable[[str], None]
    ) -> None:
        self.sample, self.settings, self._report = sample, settings, report
        self.pool = Pool(settings.n_layers)
        self._probes = Probes(sample, settings.seed)
        self._trainers: list[ExactTrainer | LandmarkTrainer] = []
        self._uses_landmarks = len(sample) > (settings.n_landmarks or MAX_EXACT_ROWS)

    @property
    def n_steps(self) -> int:
        return sum(trainer.n_steps for trainer in self._trainers)

    def best(self) -> Candidate:
        with no_time_limit():
            if not self.pool.candidates:
                guess = processes.first_guess(self.sample, self.settings)
                self._add(self._process(self._exact(_SCOUT_ROWS), guess))
            return self.pool.best()

    def run(self) -> None:
        is_large = len(self.sample) > MAX_EXACT_ROWS
        scout = self._exact(2 * _SCOUT_ROWS if is_large else _SCOUT_ROWS)
        found: dict[Candidate, Process] = {}
        for process in processes.candidates(scout.sample, self.settings):
            self._add(candidate := self._process(scout, process))
            found[candidate] = process
        is_last = len(scout.sample) == len(self.sample) and not self._uses_landmarks
        if self.settings.n_layers != 1:
            # More rows favour a warp, but each one that is tried costs more too.
            bar = min(c.score for c in found if not c.n_refinements) + (
                0.4 if is_last else 0.0
            )
            lattice.walk(
                [*found.values()],
                bar,
                self.settings,
                lambda r: self._add(scout.warp(r)),
            )
            self._deepen(scout, always=is_last)
        if not is_last:
            ranked = [found[c] for c in self.pool.ranked() if c in found]
            plain = [process for process in ranked[1:] if not process.n_refinements]
            self._scale_up(ranked[:1] if is_large else ranked[:1] + plain)

    def resume(self, model: Model, ridge: float, floor: Posterior | None) -> bool:
        """Go on from an earlier fit. False if that folds, and a new search is needed."""
        if floor is not None:
            recipe = Recipe.of(floor.model)
            refit = self._exact(MAX_EXACT_ROWS).process(
                recipe, floor.penalty / recipe.readout_scale**2
            )
            self.pool.floor = refit
        found = self._continue(model, ridge, len(self.sample))
        if found is None or self.pool.folds(found):
            return False
        self._add(found)
        return True

    def _deepen(self, scout: ExactTrainer, *, always: bool) -> None:
        """Retrain the leading warp with twice the layers, while the leader folds."""
        for count in range(_MOST_RETRAININGS):
            leader, fixed = self.pool.ranked()[0], self.settings.n_layers
            folds = self.pool.folds(leader)
            if leader.recipe.n_layers == 1 or not (folds or (count == 0 and always)):
                return
            depth = fixed or 2 * leader.recipe.n_layers
            if fixed or depth <= _MOST_LAYERS:
                self._add(
                    scout.warp(replace(leader.recipe, n_layers=depth), polish=True)
                )
            if fixed:
                return
            if folds:
                self.pool.candidates.remove(leader)

    def _scale_up(self, finalists: list[Process]) -> None:
        """Refit the best processes on more rows, and the best warp if it came close."""
        warp, rival = self.pool.best_warp(), self.pool.best_process()
        if (
            warp
            and rival
            and not self.settings.n_layers
            and warp.score > rival.score + _CLOSE_SCORE
        ):
            warp = None
        exact = self._exact(
            MAX_EXACT_ROWS if self._uses_landmarks else len(self.sample)
        )
        for index, process in enumerate(finalists):
            refit = processes.refitted(process, exact.sample, self.settings)
            self._add(self._process(exact, refit), first=index == 0)

        n_rows = _CONTEST_ROWS if self._uses_landmarks else len(self.sample)
        if self._uses_landmarks and (rival := self.pool.best_process()):
            self._add(self._continue(rival.model, rival.ridge, n_rows), first=True)
            self._shorten_scales(n_rows)
        if warp is not None:
            self._add(self._continue(warp.model, warp.ridge, n_rows))
        while n_rows < len(self.sample):
            leader = self.pool.best()
            n_rows = len(self.sample) if 20 * n_rows > len(self.sample) else 8 * n_rows
            self._add(
                self._continue(leader.model, leader.ridge, n_rows, keep_landmarks=True),
                first=True,
            )

    def _shorten_scales(self, n_rows: int) -> None:
        """More rows resolve finer detail than the process was fitted to, so try for it."""
        while self.settings.input_map is None:
            leader = self.pool.ranked()[0]
            inputs = replace(
                leader.recipe.input_map, matrix=2 * leader.recipe.input_map.matrix
            )
            start = self._exact(_SCOUT_ROWS).process(
                replace(leader.recipe, input_map=inputs), leader.ridge
            )
            if (
                not self._add(self._continue(start.model, leader.ridge, n_rows))
                < leader.score
            ):
                return

    def _continue(
        self, model: Model, ridge: float, n_rows: int, *, keep_landmarks: bool = False
    ) -> Candidate | None:
        """Train on more rows from ``model``, with twice the layers while that folds."""
        recipe, found = Recipe.of(model), None
        while found is None or self.pool.folds(found):
            if self._uses_landmarks:
                found = self._landmarks(n_rows).train(
                    model,
                    ridge,
                    n_layers=recipe.n_layers,
                    keep_landmarks=keep_landmarks,
                )
            else:
                found = self._exact(n_rows).warp(
                    recipe, start=model, ridge=10 * ridge, polish=True
                )
            recipe = replace(recipe, n_layers=2 * recipe.n_layers)
            if self.settings.n_layers or recipe.n_layers > _MOST_LAYERS:
                break
        return found

    def _exact(self, n_rows: int) -> ExactTrainer:
        rows = self.sample.thinned(n_rows, self.settings.seed)
        self._trainers.append(
            trainer := ExactTrainer(rows, self._probes, self.settings)
        )
        return trainer

    def _landmarks(self, n_rows: int) -> LandmarkTrainer:
        rows = self.sample.thinned(n_rows, self.settings.seed)
        trainer = LandmarkTrainer(rows, self._probes, self.settings, len(self.sample))
        self._trainers.append(trainer)
        return trainer

    def _process(self, trainer: ExactTrainer, process: Process) -> Candidate:
        scale = float(self.settings.readout_scale or process.signal_std)
        recipe = Recipe(process.kernel, process.metric.input_map(), scale, 1)
        return replace(
            trainer.process(recipe, process.ridge), n_refinements=process.n_refinements
        )

    def _add(self, candidate: Candidate | None, *, first: bool = False) -> float:
        """Enter a candidate and return its score; ``first`` opens a round on more rows."""
        if candidate is None:
            return inf
        if first:
            self.pool = self.pool.succeeded_by(candidate)
        else:
            self.pool.add(candidate)
        self._report(
            f"{candidate.recipe.n_layers} layers, leave-one-out error {candidate.leave_one_out:.1e}"
        )
        return candidate.score
