"""The probability that some limit is passed, and how well the model knows it."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode.analysis.importance import Mixture, blend, broad, draw, search
from kerode.analysis.inputs import normal_points
from kerode.analysis.question import (
    N_FUNCTIONS,
    N_JOINT_POINTS,
    Question,
    interval_ends,
)
from kerode.predictors import Predictor

_BATCH = 2**14
_N_BATCHES = 8  # Independent ones, whose scatter gives the sampling error.
_N_EXAMPLES = 500
_DOUBTFUL_STDS = 2.5


class Limit(NamedTuple):
    predictor: Predictor
    level: float
    sign: int  # 1 if it is passed from below.

    def excess(self, values: Array) -> Array:
        return self.sign * (values - self.level)

    def doubt(self, x: Array) -> Array:
        """The chance that the prediction is on the wrong side."""
        mean = self.predictor.mean(x)
        low, high = self.predictor.interval(x, 1.0, include_noise=False)
        std = np.where(mean < self.level, high - mean, mean - low)
        gap = np.abs(self.level - mean)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if self.predictor.is_logarithmic and (self.level * mean > 0).all():
                std, gap = np.abs(np.log([high / mean, self.level / mean]))
            return np.nan_to_num(ndtr(-gap / std))


class Estimate(NamedTuple):
    probability: float
    low: float
    high: float
    draws: Array  # The probability under each function that the model allows.
    by_limit: Array  # That of each alone, where the simulator does not crash.
    failed: float
    outside: float
    examples: Array
    ordinary: Array


@dataclass(frozen=True)
class Event:
    """Some limit is passed, or the simulator crashes."""

    question: Question
    limits: list[Limit]

    def estimate(self, confidence: float, wording: str) -> Estimate:
        """``wording`` says what its draws do, for a message."""
        question, ends, rng = (
            self.question,
            interval_ends(confidence),
            self.question.rng,
        )
        ordinary = question.at(normal_points(N_JOINT_POINTS, question.dimension, rng))
        question.require_inside(ordinary)
        # Sampling is aimed at the rarer side, so that 1 - 1e-5 is as sharp as 1e-5.
        is_likely = self._passed(ordinary).any(axis=0).mean() > 0.5
        mixture, bound = self._proposal(ordinary, -1 if is_likely else 1)

        batches = [draw(mixture, _BATCH, rng) for _ in range(_N_BATCHES)]
        x = np.vstack([question.at(u) for u, _ in batches])
        weights = np.concatenate([weights for _, weights in batches])
        passed, crashes = self._passed(x), question.crashes(x)
        is_passed = np.asarray(passed.any(axis=0))
        happens = is_passed | crashes
        rarer = (weights * (happens != is_likely)).reshape(_N_BATCHES, -1).sum(axis=1)
        probability = float(
            np.clip(1 - rarer.mean() if is_likely else rarer.mean(), 0, 1)
        )
        sampling = rarer.std(ddof=1) / math.sqrt(_N_BATCHES)
        draws = probability + sampling * rng.standard_t(_N_BATCHES - 1, N_FUNCTIONS)
        first, own = x[:_BATCH], weights[:_BATCH]
        draws += self._changes(first, own * ~crashes[:_BATCH])
        draws += self._shifts_of_the_crashes(first, own * ~is_passed[:_BATCH])
        low, high = np.quantile(draws := draws.clip(0, 1), ends)
        if not rarer.any():  # Never seen is not impossible.
            low, high = (min(low, 1 - bound), 1) if is_likely else (0, max(high, bound))

        shares = weights * happens / (weights @ happens or 1)
        picks = rng.choice(len(x), _N_EXAMPLES, p=shares) if shares.any() else slice(0)
        question.require_inside(x[picks], f"the draws that {wording}", most=0.5)
        return Estimate(
            probability,
            float(min(low, probability)),
            float(max(high, probability)),
            draws,
            probability * ((passed & ~crashes) @ shares),
            probability * float(crashes @ shares),
            question.outside(x, shares) if shares.any() else 0.0,
            x[picks],
            ordinary,
        )

    def _passed(self, x: Array) -> np.ndarray:
        return np.array(
            [each.excess(each.predictor.mean(x)) > 0 for each in self.limits]
        )

    def _proposal(self, ordinary: Array, sign: int) -> tuple[Mixture, float]:
        """Where the rarer side is and where it might be, and a bound on the first.

        Each limit has its own search, or the likeliest would hide the others.
        """
        question, parts, bound = self.question, [], 0.0
        d, rng = question.dimension, question.rng
        groups = [[limit] for limit in self.limits] if sign > 0 else [self.limits]
        for group in groups:
            units = [np.ptp(each.predictor.mean(ordinary)) or 1.0 for each in group]

            score = partial(self._score, group, units, sign)
            doubtful = search(partial(score, _DOUBTFUL_STDS), 0, d, _BATCH // 4, rng)
            sure = search(partial(score, 0), 0, d, _BATCH, rng)
            share = 1 / len(groups)
            parts += [(0.6 * share, sure.mixture), (0.25 * share, doubtful.mixture)]
            bound += sure.bound
        return blend(*parts, (0.15, broad(d))), bound

    def _score(
        self,
        limits: list[Limit],
        units: list[float],
        sign: int,
        n_stds: float,
        u: Array,
    ) -> Array:
        """Above 0 on the rarer side, for predictions moved towards it by ``n_stds``."""
        x, found = self.question.at(u), []
        for limit, unit in zip(limits, units, strict=True):
            if n_stds:
                ends = limit.predictor.interval(x, n_stds, include_noise=False)
                found.append(limit.excess(ends[sign * limit.sign > 0]) / unit)
            else:
                found.append(limit.excess(limit.predictor.mean(x)) / unit)
        return sign * np.max(found, axis=0)

    def _changes(self, x: Array, weights: Array) -> Array:
        """How far each posterior function's probability is from the prediction's.

        The functions are drawn at a weighted subsample of the points in doubt.
        """
        rng = self.question.rng
        doubt = weights * np.sqrt(
            np.max([each.doubt(x) for each in self.limits], axis=0)
        )
        if not doubt.any():
            return np.zeros(N_FUNCTIONS)
        # Systematic sampling: each pick stands for an equal part of all the doubt.
        marks = (np.arange(N_JOINT_POINTS) + rng.random()) / N_JOINT_POINTS
        running = np.cumsum(doubt)
        picks, counts = np.unique(
            np.searchsorted(running / running[-1], marks), return_counts=True
        )
        mass = weights[picks] * (counts * running[-1] / doubt[picks]) / N_JOINT_POINTS
        functions = {
            predictor: predictor.sample(x[picks], N_FUNCTIONS, rng, include_noise=False)
            for predictor in dict.fromkeys(limit.predictor for limit in self.limits)
        }
        drawn = np.any(
            [each.excess(functions[each.predictor]) > 0 for each in self.limits], axis=0
        )
        return mass @ (
            drawn.astype(float) - self._passed(x[picks]).T.any(axis=1, keepdims=True)
        )

    def _shifts_of_the_crashes(self, x: Array, weights: Array) -> Array:
        """For each draw, what moving the whole border of the crashes would change."""
        chances = [0.02, 0.16, 0.5, 0.84, 0.98]
        masses = np.array([weights @ self.question.crashes(x, p) for p in chances])
        draws = self.question.rng.random(N_FUNCTIONS)
        return np.interp(draws, chances, masses) - masses[2]


def spelled(probability: float) -> str:
    is_nearly_sure = 0.999 < probability < 1
    return f"1 - {1 - probability:.3g}" if is_nearly_sure else f"{probability:.3g}"
