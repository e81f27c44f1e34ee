"""What a calibration found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode._base.text import printable
from kerode.analysis.calibration.posterior import Posterior
from kerode.analysis.calibration.readings import Readings
from kerode.analysis.question import interval_ends

_N_CURVES = 128  # The samples behind the band about the fit.
_LEAST_SHARE = 0.01  # Of a mode. Less may be a walker that strayed.


@dataclass(frozen=True, eq=False)
class Calibration:
    """The posterior of the unknown inputs.

    Attributes:
        samples: a column for each unknown, and a ``log_likelihood`` for each row.
        best: the unknowns that fit best.
        noise: the std of each output whose noise was estimated.
        modes: the "share" of each separate solution, and its most likely sample.
        narrowing: each unknown's width over its prior's. Near 1, the data say nothing.
        fit: each "measured" value with its "noise", the "best" fit with the model's
            "doubt", and a band from "low" to "high" for the simulator's value.
        converged, presses, explains: whether the sampler has converged, the posterior
            presses on the range of the runs or the prior, and any inputs fit the data.
        warnings: the same in words. It is empty if all is well.
        n_effective: how many independent samples the sampler's work is worth.
    """

    samples: pd.DataFrame = field(repr=False)
    log_likelihood: Array = field(repr=False)
    best: dict[str, Any]
    noise: dict[str, float]
    modes: pd.DataFrame = field(repr=False)
    narrowing: "pd.Series[float]" = field(repr=False)
    fit: pd.DataFrame = field(repr=False)
    confidence: float
    n_effective: float
    converged: bool
    presses: bool
    explains: bool
    warnings: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """A row for each unknown. A level's, NAME=LEVEL, has its share for a "mean"."""
        table, best = (
            pd.get_dummies(rows.astype(self.samples.dtypes), prefix_sep="=").astype(
                float
            )
            for rows in (self.samples, pd.DataFrame([self.best]))
        )
        ends = table.quantile([0.5, *interval_ends(self.confidence)])
        ends = ends.set_axis(["median", "low", "high"]).T
        units = table.abs().max().replace(0, 1)  # A variance overflows long before x.
        moments = (table / units).agg(["mean", "std"]).mul(units).T
        return pd.concat([moments, ends], axis=1).assign(best=best.iloc[0])

    def __str__(self) -> str:
        summary = self.summary()
        rows = {name: _rounded(row) for name, row in summary.iterrows()}
        parts = [pd.DataFrame(rows, summary.columns).T.to_string()]
        if len(self.modes) > 1:
            modes = self.modes.to_string(float_format="{:.5g}".format, index=False)
            parts.append(f"{len(self.modes)} separate solutions:\n{modes}")
        parts += [f"Noise of {name}: {std:.3g}." for name, std in self.noise.items()]
        well = "Converged, inside the runs, on inputs that explain the data."
        return printable("\n".join([*parts, *(self.warnings or [well])]))


def _rounded(row: "pd.Series[float]") -> list[str]:
    """To about two digits of the std, however narrow the posterior is."""
    ratio = row.abs().max() / row["std"] if row["std"] else 1
    digits = int(np.clip(np.log10(ratio) + 2.5, 3, 15))
    return [f"{value:.{2 if key == 'std' else digits}g}" for key, value in row.items()]


def modes_of(samples: pd.DataFrame, modes: np.ndarray, logs: Array) -> pd.DataFrame:
    shares = pd.Series(modes).value_counts(normalize=True)
    shares = shares[shares >= _LEAST_SHARE]
    table = samples.loc[pd.Series(logs).groupby(modes).idxmax()[shares.index]]
    table.insert(0, "share", shares.to_numpy(), allow_duplicates=True)
    return table.reset_index(drop=True)


def fit_of(
    posterior: Posterior,
    best: Array,
    u: Array,
    confidence: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    u, tables = np.vstack([best, u[:_N_CURVES]]), []
    dimension = posterior.terms[0].readings.points.shape[1]
    unnamed = ["position"] if dimension == 1 else [*"xyz"[:dimension]]
    axes = getattr(posterior.model, "coordinate_names_", None) or unnamed
    for term in posterior.terms:
        readings, levels = term.readings, posterior.levels(u, term)
        means, stds = term.predictions(posterior.inputs(u), levels)
        draws = means[1:] + stds[1:] * rng.standard_normal(stds[1:].shape)
        low, high = np.quantile(draws, interval_ends(confidence), axis=0)
        noise = levels[0] * term.unit if readings.stds is None else readings.stds
        columns = {"measured": readings.values, "noise": noise, "best": means[0]}
        columns |= {"doubt": stds[0], "low": low, "high": high}
        tables.append(pd.DataFrame(columns, _places(posterior, readings, axes)))
    fit = pd.concat(tables)
    fit.attrs["is_curve"] = len(axes) == 1
    return fit


def _places(posterior: Posterior, readings: Readings, axes: list[str]) -> pd.MultiIndex:
    known = posterior.table(np.nan_to_num(readings.known))
    known = known.loc[:, ~np.isnan(readings.known[0])]
    names = np.full(len(known), readings.name)
    return pd.MultiIndex.from_arrays(
        [names, readings.experiments, *(known[n] for n in known), *readings.points.T],
        names=["output", "experiment", *known, *axes],
    )
