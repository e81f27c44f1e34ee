"""Input maps for a warp."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from kerode._base.checks import Array
from kerode.model import Model
from kerode.model.input_map import InputMap
from kerode.tuning.axes import IGNORED, Axes
from kerode.tuning.job import Job


def spread_to(job: Job, inputs: InputMap, spread: float) -> InputMap:
    """The same map, scaled until the rows lie about that far from their center."""
    varying, matrix = job.axes.varying, inputs.matrix.copy()
    spreads, reaches = (
        inputs(x)[:, varying].std(axis=0) for x in (job.data.x, job.probes.nearby)
    )
    least = job.policy.least_rate / np.maximum(spreads, reaches)
    least[spreads < 1e10 * IGNORED] = 0
    matrix[:, varying] *= np.maximum(spread / np.linalg.norm(spreads), least)
    return replace(inputs, matrix=matrix)


def by_places(job: Job, inputs: InputMap) -> InputMap:
    """The same map, in which nothing but their places tells many levels apart."""
    matrix = inputs.matrix.copy()
    matrix[:, job.axes.varying[job.rare_indicators[1:]]] *= IGNORED
    return replace(inputs, matrix=matrix)


def aligned(
    job: Job, axes: Axes, model: Model, observed: Array | None = None
) -> InputMap:
    """A map that stretches each direction by how steeply ``model`` changes along it.

    Its metric is a power of Σ ∇f ∇fᵀ over the rows. That turns a front across the axes
    in any dimension, for the price of one pass. ``observed`` gradients come first.
    """
    x, varying = job.data.x, axes.varying
    straight = axes.input_map(np.eye(len(varying)))
    spreads = straight(x)[:, varying].std(axis=0).clip(1e-3)
    per_x = straight.chain(np.ones((len(x), 1, x.shape[1])), x)[:, 0, varying]
    gradients = replace(model, output_scale=1.0).predict_gradient(x)[:, varying]
    if observed is not None:
        known = observed[:, varying]
        gradients = np.where(np.isnan(known), gradients, known)
    gradients = np.nan_to_num(gradients / per_x * spreads)
    rates, directions = steepness(gradients, job.policy.alignment)
    rates = rates.clip(job.policy.least_rate)
    rates[: len(job.rare_indicators[1:])] = IGNORED  # The model saw only their places.
    # A coordinate for each direction keeps the digits of the slight ones, which the
    # inverse needs. Each takes the place and the sense of the input nearest to it.
    order = linear_sum_assignment(-np.abs(directions))[1]
    matrix = (directions * rates)[:, order]
    matrix *= np.where(matrix.diagonal() < 0, -1, 1)
    return axes.input_map(matrix / spreads[:, None])


def steepness(gradients: Array, power: float) -> tuple[Array, Array]:
    """The principal directions of Σ ∇f ∇fᵀ, each with its relative slope to a power."""
    squares, directions = np.linalg.eigh(gradients.T @ gradients)
    return (squares.clip(0) / (squares.max() or 1.0)) ** (power / 2), directions
