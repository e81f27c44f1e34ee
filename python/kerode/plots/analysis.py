"""Pictures of the answers that ``kerode.analysis`` gives."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kerode._base.text import printable
from kerode.data.fitted import looks_logarithmic
from kerode.plots._canvas import Figure, FigureBase, label
from kerode.plots._ticks import name_levels

if TYPE_CHECKING:
    from kerode.analysis import Distribution, Exceedance

_PANEL = 9.5, 3.8
_MOST_BARS = 20


def exceedance(found: "Exceedance") -> Figure:
    """Where the level is passed, and how far the probability is in doubt."""
    return page(found)


def sobol_indices(indices: pd.DataFrame) -> Figure:
    """Each input's share of the variance, alone and with its interactions."""
    return page(indices)


def distribution(found: "Distribution") -> Figure:
    """The output's histogram, and its cumulative distribution with the model's band."""
    return page(found)


def page(*answers: Any) -> Figure:
    """A row for each answer."""
    from kerode.analysis import Distribution, Exceedance

    figure = Figure((_PANEL[0], _PANEL[1] * len(answers)), layout="constrained")
    rows = figure.subfigures(len(answers), squeeze=False)
    for row, answer in zip(rows.flat, answers, strict=True):
        if isinstance(answer, Exceedance):
            _draw_exceedance(row, answer)
        elif isinstance(answer, Distribution):
            _draw_distribution(row, answer)
        elif {"first", "total", "total_low"} <= set(getattr(answer, "columns", ())):
            _draw_indices(row, answer)
        else:
            raise TypeError(
                "Pass what the function of the same name in kerode.analysis returns; "
                f"got {type(answer).__name__}."
            )
    return figure


def _title(figure: FigureBase, text: str) -> None:
    figure.suptitle(printable(text), fontsize="medium", parse_math=False)


def _draw_exceedance(figure: FigureBase, found: "Exceedance") -> None:
    left, right = figure.subplots(1, 2)
    ordinary, examples = _as_numbers(found.ordinary), _as_numbers(found.examples)
    varying = [name for name, values in found.ordinary.items() if values.nunique() > 1]
    names = _telling_inputs(ordinary[varying], examples) or [ordinary.columns[0]]
    both = pd.concat([ordinary, examples])
    is_log = [
        looks_logarithmic(*ordinary[name].quantile([0, 0.5, 1])) for name in names
    ]
    for side, own in zip("xy", is_log, strict=False):
        left.set(**{f"{side}scale": "log" if own else "linear"})
    spaced = np.geomspace if is_log[0] else np.linspace
    edges = spaced(both[names[0]].min(), both[names[0]].max(), 41).tolist()
    for rows, color, text in (
        (ordinary, "0.7", "typical inputs"),
        (examples, "C3", "past the level"),
    ):
        if len(names) > 1:
            left.plot(*(rows[n] for n in names), ".", ms=3, color=color, label=text)
        elif len(rows):
            share = np.full(len(rows), 1 / len(rows))
            left.hist(
                rows[names[0]], edges, weights=share, color=color, alpha=0.7, label=text
            )
    label(left, *[*names, "share"][:2])
    for axis, name in zip((left.xaxis, left.yaxis), names, strict=False):
        if found.ordinary[name].dtype == "category":
            name_levels(axis, list(found.ordinary[name].cat.categories))
    left.legend(fontsize="small", markerscale=2)

    low, high = np.quantile([*found.draws, found.probability], [0.005, 0.995])
    low, high = min(low, found.low), max(high, found.high)
    right.hist(found.draws, np.linspace(low, high, 41).tolist() if low < high else 1)
    right.axvspan(found.low, found.high, color="0.9", zorder=0, label="interval")
    right.axvline(found.probability, color="C3", label="by the prediction")
    right.legend(fontsize="small")
    label(right, "probability", "functions that the model allows")
    right.ticklabel_format(axis="x", scilimits=(-2, 2), useOffset=found.low > 0.99)
    _title(figure, str(found))


def _as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Levels become their numbers, scattered so that the dots show how many."""
    table, rng = table.copy(), np.random.default_rng(0)
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.codes + rng.uniform(-0.3, 0.3, len(table))
    return table


def _telling_inputs(ordinary: pd.DataFrame, examples: pd.DataFrame) -> list[str]:
    """The two whose distribution changes most once the level is passed."""
    from scipy.stats import ks_2samp

    varying = list(ordinary.columns)

    def change(name: str) -> float:
        return ks_2samp(ordinary[name], examples[name], method="asymp").statistic

    most = sorted(varying, key=change)[-2:] if len(examples) else varying[:2]
    return [name for name in varying if name in most]


def _draw_indices(figure: FigureBase, indices: pd.DataFrame) -> None:
    axes = figure.subplots()
    shown = indices.sort_values("total").tail(_MOST_BARS)
    places = np.arange(len(shown))
    axes.barh(places, shown["total"], color="lightsteelblue", label="with interactions")
    axes.barh(places, shown["first"], color="C0", label="alone")
    axes.hlines(
        places, shown["total_low"], shown["total_high"], "black", label="interval"
    )
    axes.set_yticks(places, [printable(str(n)) for n in shown.index], parse_math=False)
    axes.set(xlim=(0, 1), xlabel="share of the variance")
    axes.legend(fontsize="small", loc="lower right")
    hidden = f": the strongest {len(shown)} of {len(indices)} inputs"
    title = f"What matters for {indices.attrs.get('target', 'the output')}"
    _title(figure, title + hidden * (len(shown) < len(indices)))


def _draw_distribution(figure: FigureBase, found: "Distribution") -> None:
    left, right = figure.subplots(1, 2, sharex=True)
    curve = found.quantiles(np.linspace(0.002, 0.998, 250))
    low, high = curve["value"].iloc[[0, -1]]
    is_wide = found.is_logarithmic and high > 10 * low
    edges = (np.geomspace if is_wide else np.linspace)(low, high, 61)
    share = np.full(len(found.samples), 1 / len(found.samples))
    left.hist(found.samples, edges if low < high else 1, weights=share)
    left.set_xscale("log" if is_wide else "linear")
    label(left, found.target, "share")
    band = f"the model's {100 * found.confidence:g}% interval"
    right.fill_betweenx(
        curve.index, curve["low"], curve["high"], alpha=0.25, label=band
    )
    right.plot(curve["value"], curve.index)
    right.legend(fontsize="small", loc="lower right")
    label(right, found.target, "probability of a lower value")
    _title(figure, f"{found.target} has mean {found.mean:.4g} and std {found.std:.3g}")
