"""A smooth boundary between two classes: a process fitted to signs by its evidence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode._base.native import core
from kerode.kernels import Kernel
from kerode.model import Model
from kerode.model.flow import Field, Flow, Layer
from kerode.model.heads import PaddedReadout
from kerode.predictors import Laplace
from kerode.predictors.gate import Surface
from kerode.predictors.posterior import ExactPosterior
from kerode.tuning.axes import Axes
from kerode.tuning.metric import Metric
from kerode.tuning.quasi_newton import descent, settled
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.settings import KERNELS

_BIAS = 0.3  # The variance of the process's constant part.
_RATE_STD = 1.4  # Of the prior on a log rate. Bends and tilts have 1.
_TOLERANCE = 1e-2  # Of expectation propagation, in stds.
_LEAST_SLACK = 1e-8
# Exact signs leave lighter tails than the normal posterior that stands for them. On
# eight maps it put 1.2% and 0.3% of points on the wrong side where 0.3% and 0.09% were.
_SHARPENING = 0.025
_NOISE_BOUNDS = np.log([(1e-6, 30), (1e-4, 0.45), (1e-4, 0.45)])


@dataclass(frozen=True, eq=False)
class SignFit:
    x: Array
    signs: Array
    kernel: Kernel
    metric: Metric
    # With noise: the logarithms of its variance, and of the shares of wrong labels on
    # the negative and on the positive side.
    log_noise: Array
    sites: Array  # Each row's precision and shift, (2, n).
    weights: Array
    margins: Array  # Of each row, given the others.
    surprise: float = np.inf  # Minus the log of the evidence times the prior.

    @classmethod
    def guess(cls, x: Array, signs: Array, axes: Axes) -> Self:
        metric = Metric(axes, np.full(len(axes.varying), _usual_log_rate(axes)))
        sites, blank = np.zeros((2, len(x))), np.zeros(len(x))
        return cls(
            x, signs, KERNELS["gaussian"], metric, np.empty(0), sites, blank, blank
        )

    @classmethod
    def lenient(cls, x: Array, signs: Array, axes: Axes) -> Self:
        """A sharp boundary that sees past a few wrong labels."""
        guess = cls.guess(x, signs, axes)
        return replace(guess, log_noise=np.log([1e-4, 0.05, 0.05])).at_best_scale()

    @property
    def noise(self) -> tuple[float, float, float]:
        """The slack, the floor and the ceiling."""
        if not len(self.log_noise):
            return _LEAST_SLACK, 0.0, 1.0
        slack, floor, rest = np.exp(self.log_noise).tolist()
        return slack, floor, 1 - rest

    def on(self, x: Array, signs: Array) -> Self:
        """The same process on other rows."""
        return replace(self, x=x, signs=signs, sites=np.zeros((2, len(x)))).solved()[0]

    def with_signs(self, signs: Array) -> Self:
        sites = self.sites * (signs == self.signs)
        return replace(self, signs=signs, sites=sites).solved()[0]

    def at_best_scale(self) -> Self:
        """The evidence has several maxima, so a scan of the scales picks the start."""
        best = self.solved()[0]
        for step in 1.2, 2.4:
            metric = self.metric.with_parameters(self.metric.parameters + step)
            finer = replace(self, metric=metric).solved()[0]
            if finer.surprise > best.surprise + POLICY.price:
                break
            best = finer if finer.surprise < best.surprise else best
        return best

    def solved(self) -> tuple[Self, Array]:
        """With its sites, and the surprise's gradient in (*log_noise, *parameters)."""
        (slack, floor, ceiling), u = self.noise, self.metric.unit(self.x)
        (z, chain), is_positive = self.metric.linearised(u), self.signs > 0
        right = np.where(is_positive, ceiling, 1 - floor)
        wrong = np.where(is_positive, floor, 1 - ceiling)
        kernel, odds = self.kernel.native(z.shape[1]), wrong / right
        precisions, shifts = self.sites
        found = core.sign_evidence(
            kernel, z, self.signs, odds, _BIAS, slack, precisions, shifts, _TOLERANCE
        )
        value, precisions, shifts, weights, margins, by_z, by_slack = found
        price, gradient = _price(self.metric)
        gradient += chain(by_z)
        price += POLICY.price * (len(self.metric.mixing) + self.metric.bends_freely)
        price += POLICY.price * len(self.log_noise)
        if len(self.log_noise):
            above = ndtr(margins)
            chance = floor + (ceiling - floor) * above
            pulls = self.signs / np.where(is_positive, chance, 1 - chance)
            by_noise = [by_slack, -pulls @ (1 - above), pulls @ above]
            gradient = np.append(np.exp(self.log_noise) * by_noise, gradient)
        return replace(
            self,
            sites=np.array([precisions, shifts]),
            weights=weights,
            margins=margins,
            surprise=value - float(np.log(right).sum()) + price,
        ), gradient

    def optimised(self, deadline: Deadline) -> Self:
        """The best fit that BFGS meets."""
        best, k = replace(self, surprise=np.inf), len(self.log_noise)
        scale = np.sqrt(len(self.x))  # Gives the first step a sensible length.

        def objective(values: Array) -> tuple[float, Array]:
            nonlocal best
            if best.surprise < np.inf and deadline.seconds_left < 0:
                return best.surprise / scale, 0 * values
            metric = self.metric.with_parameters(values[k:])
            fit, gradient = replace(best, metric=metric, log_noise=values[:k]).solved()
            best = fit if fit.surprise < best.surprise else best
            return fit.surprise / scale, gradient / scale

        limits = self.metric.bounds(self.metric.unit(self.x))
        bounds = np.vstack([_NOISE_BOUNDS[:k], limits]).T
        start = np.append(self.log_noise, self.metric.parameters)
        settled(descent(objective, start, bounds, POLICY.evaluations), 1e-3)
        return best

    def surface(self) -> Surface:
        """A flow of one layer, whose posterior has the sites for observations."""
        (slack, floor, ceiling), inputs = self.noise, self.metric.input_map()
        precisions = self.sites[0].clip(1e-12)
        kept = (self.sites[0] > 0) | (self.weights != 0)
        kept[0] |= not kept.any()
        centers = inputs(self.x[kept])
        weights = np.zeros_like(centers)
        weights[:, -1] = self.weights[kept]
        flow = Flow(
            self.kernel, centers.shape[1], (Layer(1.0, (Field(centers, weights),)),)
        )
        offset = np.full((1, 1, 1), _BIAS * self.weights.sum())
        model = Model(inputs, flow, PaddedReadout(), offset)
        row_weights = slack / (slack + 1 / precisions[kept])
        posterior = ExactPosterior(model, self.x[kept], slack, 1.0, row_weights)
        sharpening = 0.0 if len(self.log_noise) else _SHARPENING
        return Surface(Laplace(posterior), sharpening, floor=floor, ceiling=ceiling)


def _usual_log_rate(axes: Axes) -> float:
    return float(np.log(1.3 / np.sqrt(len(axes.varying))))


def _price(metric: Metric) -> tuple[float, Array]:
    """Minus the log prior of a map, and its gradient."""
    d, axes = len(metric.log_rates), metric.axes
    stds, offsets = np.ones(len(metric.parameters)), metric.parameters
    offsets[:d] -= _usual_log_rate(axes)
    stds[:d] = _RATE_STD
    if metric.bends_freely:
        offsets[d : 2 * d] = metric.excess_curvatures()
    return float(np.sum((offsets / stds) ** 2) / 2), offsets / stds**2
