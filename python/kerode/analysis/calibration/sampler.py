"""Samples of a likelihood under a standard normal prior, by emcee.

Walkers start from the prior, and the likelihood is turned on by degrees, so that they
find every mode. Their moves come from a mixture, which lets them jump between modes.
"""

from collections.abc import Callable
from typing import NamedTuple

import emcee
import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax
from scipy.stats import rankdata

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode._base.progress import Advance
from kerode.analysis.calibration.mixture import Mixture
from kerode.analysis.inputs import normal_points

LogLikelihood = Callable[[Array], Array]

_MOST_WALKERS = 128
_LEAST_STEPS, _MOST_ROUNDS = 32, 12  # Each round adds half to the chain.
_ENOUGH = 8  # Independent samples from each walker: R-hat is then under 1.07.
# Scouts are the walkers that follow the degrees.
_SAMPLES_PER_SCOUT, _SCOUTS_PER_UNKNOWN = 8, 64
_FEW_SCOUTS, _MOST_SCOUTS = 256, 4096
_SURVIVORS = 0.75  # Effective points after a degree, for each scout. Fewer lose modes.
_MOST_DEGREES = 100


class Chain(NamedTuple):
    u: Array
    log_likelihood: Array
    n_effective: float  # 0 if the walkers never came to the posterior.
    n_needed: int


class Sampler(NamedTuple):
    log_likelihood: LogLikelihood
    dimension: int
    n_samples: int
    rng: np.random.Generator
    deadline: Deadline
    advance: Advance

    def run(self) -> Chain:
        u, logs, power = self._tempered()
        n_walkers = min(self.n_samples // _LEAST_STEPS, _MOST_WALKERS)
        n_steps, n_needed = -(-self.n_samples // n_walkers), _ENOUGH * n_walkers
        starts, n_effective = self._spread(len(u), n_walkers), 0.0
        walked = np.empty((0, self.dimension + 1))
        for _ in range(_MOST_ROUNDS if power == 1 else 0):
            some = u[self._spread(len(u), min(len(u), _MOST_SCOUTS))]
            mixture = Mixture.around(some, np.ones(len(some)))
            more = self._walk(u[starts], logs[starts], 1, mixture, n_steps)
            # What came early is burn-in, more so the longer the walkers need.
            early = len(walked) // n_walkers // 8 * n_walkers
            walked = np.vstack([walked[early:], np.column_stack(more)])
            u, logs, starts = walked[:, :-1], walked[:, -1], np.arange(-n_walkers, 0)
            n_effective = _n_effective(walked, n_walkers)
            self.advance(f"{n_effective:,.0f} independent samples")
            if n_effective >= n_needed or self.deadline.seconds_left < 0:
                break
            n_steps = len(walked) // n_walkers // 2
        kept = self._spread(len(u), self.n_samples)
        return Chain(u[kept], logs[kept], n_effective, n_needed)

    def _tempered(self) -> tuple[Array, Array, float]:
        """Sequential Monte Carlo: the scouts, and the likelihood's power at the end."""
        n = max(
            self.n_samples // _SAMPLES_PER_SCOUT, _SCOUTS_PER_UNKNOWN * self.dimension
        )
        n, power = min(max(n, _FEW_SCOUTS), _MOST_SCOUTS), 0.0
        u = normal_points(4 * n, self.dimension, self.rng)
        logs = self.log_likelihood(u)
        for _ in range(_MOST_DEGREES):
            rise = _rise(logs, 1 - power, min(_SURVIVORS * n, len(u) / 2))
            power = 1 if rise == 1 - power else power + rise
            weights = softmax(rise * logs)
            likely = np.argsort(weights)[-2 * n :]
            mixture = Mixture.around(u[likely], softmax(rise * logs[likely]))
            places = (np.arange(n) + self.rng.random()) / n
            drawn = np.searchsorted(np.cumsum(weights)[:-1], places)
            u, logs = self._scatter(u[drawn], logs[drawn], power, mixture)
            self.advance(f"{power:.2g} of the likelihood")
            if power == 1 or self.deadline.seconds_left < 0:
                break
        return u, logs, power

    def _scatter(
        self, start: Array, logs: Array, power: float, mixture: Mixture
    ) -> tuple[Array, Array]:
        """Steps until the copies that resampling made have parted; the last two."""
        u, steps = start, []
        for _ in range(8 + 2 * self.dimension):
            steps.append(self._walk(u, logs, power, mixture, 1))
            u, logs = steps[-1]
            moved = np.mean((u != start).any(axis=1))
            memory = np.corrcoef(u.T, start.T).diagonal(self.dimension)
            if moved > 0.7 and np.mean(memory) < 0.6:
                break
        u, logs = map(np.concatenate, zip(*steps[-2:], strict=True))
        return u, logs

    def _walk(
        self, u: Array, logs: Array, power: float, mixture: Mixture, n_steps: int
    ) -> tuple[Array, Array]:
        """Every step's walkers, one step under another, with their likelihoods."""

        def with_blob(u: Array) -> Array:
            logs = self.log_likelihood(u)
            return np.column_stack([power * logs + _log_prior(u), logs])

        move = emcee.moves.MHMove(mixture.proposal)
        sampler = emcee.EnsembleSampler(*u.shape, with_blob, moves=move, vectorize=True)
        random = np.random.RandomState(self.rng.integers(2**32)).get_state()
        start = emcee.State(u, power * logs + _log_prior(u), logs, random)
        steps = sampler.sample(start, iterations=n_steps, skip_initial_state_check=True)
        for _ in steps:
            if self.deadline.seconds_left < 0:
                break
        return sampler.get_chain(flat=True), sampler.get_blobs(flat=True)

    def _spread(self, n: int, count: int) -> np.ndarray:
        """``count`` places among n in random order, each as seldom as can be."""
        return np.resize(self.rng.permutation(n), count)


def _log_prior(u: Array) -> Array:
    return -np.sum(u**2, axis=1) / 2


def _rise(logs: Array, most: float, n_effective: float) -> float:
    """The further power of the likelihood that leaves so many effective points."""

    def surplus(log_rise: float) -> float:
        return 1 / np.sum(softmax(np.exp(log_rise) * logs) ** 2) - n_effective

    if surplus(np.log(most)) >= 0:
        return most
    least = -np.log(1e3 * np.ptp(logs))
    return float(np.exp(brentq(surplus, least, np.log(most), xtol=1e-3)))


def _n_effective(values: Array, n_walkers: int) -> float:
    """The least of any column, from how far the walkers' mean ranks differ."""
    ranks = rankdata(values, axis=0).reshape(-1, n_walkers, values.shape[1])
    between, total = ranks.mean(axis=0).var(axis=0), ranks.var(axis=(0, 1))
    return n_walkers / float(np.max(between / np.maximum(total, 1e-300)))
