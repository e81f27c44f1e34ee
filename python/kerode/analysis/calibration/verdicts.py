"""Reasons to distrust a calibration, in plain words."""

from collections.abc import Iterator

import numpy as np
from scipy import stats
from scipy.spatial import KDTree
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode.analysis.calibration.forecasts import settled
from kerode.analysis.calibration.likelihood import Term
from kerode.analysis.calibration.posterior import Posterior
from kerode.analysis.calibration.sampler import Chain
from kerode.data.fitted import trusted_range
from kerode.data.inputs import Levels, WholeNumbers

_PRESSES = "The posterior presses on the range of"
_MOST_SHARE = 0.05  # Of the samples, in a place that deserves a word.
_FALSE_ALARMS, _LEEWAY = 1e-3, 1.2  # Nobody knows a noise better than to a fifth.
# The mean distance from a bound, in stds, is 1 for a pile against it, 1.32 for a peak
# on it, and 1.73 for a posterior that the data have left flat.
_PILED = 1.5
_TOUCHING = 0.15  # Within so many stds of it lie 5% of such samples.


def unconverged(chain: Chain, is_late: bool) -> Iterator[str]:
    if chain.n_effective < chain.n_needed:
        remedy = "max_time" if is_late else "n_samples, or fix an unknown"
        yield (
            f"The sampler has not converged: its samples are worth "
            f"{chain.n_effective:,.0f} independent ones, and {chain.n_needed:,} are "
            f"needed. Raise {remedy}."
        )


def pressing(posterior: Posterior, u: Array, modes: np.ndarray) -> Iterator[str]:
    x, model = posterior.inputs(u), posterior.model
    low, high = trusted_range(model)
    ranks = dict(zip(posterior.unknowns, ndtr(posterior.scores(u)).T, strict=True))
    large = [
        modes == m for m in range(modes.max() + 1) if np.mean(modes == m) > _MOST_SHARE
    ]
    for j, (name, kind) in enumerate(posterior.priors.items()):
        values = settled(x[:, [j]], posterior.known[:, [j]])
        outside = np.mean((values < low[j]) | (values > high[j]))
        runs = f"the runs go from {model.data_min_[j]:.4g} to {model.data_max_[j]:.4g}"
        if name not in ranks and outside:
            yield f"{_PRESSES} the runs: the known {name!r} lies outside, as {runs}."
        elif outside > _MOST_SHARE:
            yield (
                f"{_PRESSES} the runs: {outside:.0%} of the samples of {name!r} lie "
                f"outside, as {runs}. Add runs there, or narrow its prior."
            )
        elif name in ranks and not isinstance(kind, Levels | WholeNumbers):
            ends = kind.from_normal(np.array([-np.inf, np.inf]))
            edges = np.array([model.data_min_[j], model.data_max_[j]])
            is_edge = abs(ends - edges) <= abs([low[j], high[j]] - edges)
            for rank, end in enumerate(ends):
                gaps = np.abs([x[:, j] - end, ranks[name] - rank])
                if any(_is_piled(gaps[:, own]) for own in large):
                    beyond = f"{name!r} may lie beyond {end:.4g}"
                    yield (
                        f"{_PRESSES} the runs: {beyond}, and {runs}. Add runs there."
                        if is_edge[rank]
                        else f"{_PRESSES} its prior: {beyond}. Widen the prior."
                    )
    if (mesh := getattr(model, "coordinates_", None)) is not None:
        points = np.vstack([term.readings.points for term in posterior.terms])
        gaps = abs(points - points.clip(mesh.min(axis=0), mesh.max(axis=0)))
        is_far = (gaps > _MOST_SHARE * np.ptp(mesh, axis=0).max()).any(axis=1)
        if count := is_far.sum():
            yield f"{_PRESSES} the runs: {count:,} measured points lie outside theirs."
    if (share := posterior.crash_chance(x).mean()) > _MOST_SHARE:
        yield f"{_PRESSES} the runs: the simulator would crash on {share:.0%} of it."


def unexplained(posterior: Posterior, best: Array) -> Iterator[str]:
    """A χ² test. Estimated noise would swallow any misfit, so it is held to a cap."""
    x, n_pairs = posterior.inputs(best), []

    def capped(u: Array, term: Term) -> Array:
        if term.readings.stds is not None:
            return np.ones(1)
        roughness, count = _roughness(term, x)
        n_pairs.append(count)
        return np.minimum(posterior.levels(u, term), roughness)

    squares, _, log_chance = posterior.misfit(best, capped)
    n = sum(len(term.readings.values) for term in posterior.terms)
    ratio = float((squares - 2 * log_chance + posterior.surprise(best))[0]) / n
    if not ratio / _LEEWAY**2 <= stats.f.isf(_FALSE_ALARMS, n, sum(n_pairs) or 1e6):
        yield (
            f"No inputs can explain the data: the best fit misses by {ratio**0.5:.3g} "
            "times what the noise and the model's doubt allow. Check the units, the "
            "noise, the priors and the known inputs; or the simulator lacks something."
        )


def vague_noise(posterior: Posterior) -> Iterator[str]:
    n = sum(len(term.readings.values) for term in posterior.terms)
    if posterior.noise_columns and n < posterior.dimension + 2:
        yield (
            f"The noise is a guess, and so are the intervals: {n} values are too few "
            "to tell it as well as the inputs. Give the noise."
        )


def _is_piled(gaps: Array) -> bool:
    """In the input's own units and in its prior's ranks, since a prior may be skew."""
    stds, nearest = gaps.std(axis=1), np.quantile(gaps, 0.05, axis=1)
    return bool(
        np.all((gaps.mean(axis=1) <= _PILED * stds) & (nearest <= _TOUCHING * stds))
    )


def _roughness(term: Term, x: Array) -> tuple[float, int]:
    """The noise that repeats or neighbours' residuals show, and from how many pairs.

    A lone value has none, and its noise is held to the output's own range.
    """
    places, count = term.pooled.places, len(term.places)
    if count == 1:
        return 1.0, 0
    if (repeats := count - len(places)) >= len(places) // 2:
        return float(np.sqrt(term.scatter / repeats)) + 1e-9, repeats
    residuals = (term.pooled.values - term.source.mean(x)[0]) / term.unit
    places = places / np.where(np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1)
    nearest = np.ravel(KDTree(places).query(places, [2])[1])
    roughness = np.sqrt(np.mean((residuals - residuals[nearest]) ** 2) / 2)
    return float(roughness) + 1e-9, len(places) // 2
