"""A report's section on which inputs move the outputs, and how."""

import numpy as np

from kerode.estimators.regressor import KerODERegressor
from kerode.plots.surrogate import draw_slices
from kerode.reports.blocks import Bar, Blocks, Picture, Table, Text, listed, panel
from kerode.reports.subject import Subject

_MOST_ROWS = 15
_MOST_SLICES = 8  # Over all outputs.
_LEAST_SHARE = 0.01


def effects(about: Subject) -> Blocks:
    if not about.model or about.model.n_features_in_ < 2:
        return
    names, outputs = about.model.schema_.names, about.pictured
    shares, first = about.shares[outputs], about.outputs[outputs[0]]
    order = about.strongest(outputs[0], 3)
    leaders = [
        j for j in order if shares[0, j] >= max(shares[0].max() / 4, _LEAST_SHARE)
    ]
    said = listed([names[j] for j in leaders])
    yield Text(
        f"What moves {first} most: {said}." if said else f"No input moves {first}.",
        "lead",
    )
    rows = np.argsort(-shares.max(axis=0), kind="stable")[:_MOST_ROWS]
    yield Table(
        ["Input", *(about.outputs[k] for k in outputs)],
        [[names[j], *(Bar(round(share, 4)) for share in shares[:, j])] for j in rows],
    )
    yield Text(
        "Each bar is the share of an output's variation that involves the input. Where "
        "inputs act together, the shares add up to more than 100%."
        + f" The other {len(names) - len(rows)} inputs matter less."
        * (len(names) > len(rows))
    )
    if isinstance(about.model, KerODERegressor):
        for output in outputs:
            yield from _slices(about, output, min(_MOST_SLICES // len(outputs), 4))


def _slices(about: Subject, output: int, n: int) -> Blocks:
    model, best = about.model, about.best
    columns = [
        j for j in about.strongest(output, n) if about.shares[output, j] >= _LEAST_SHARE
    ]
    if not columns:
        return
    panels = [panel(2.5) for _ in columns]
    draw_slices(panels, model, output, columns, best)
    goal = about.campaign and about.campaign.goal
    limits = getattr(goal, "constraints", {}).get(about.outputs[output], ())
    ends = np.ravel([axes.get_ylim() for axes in panels])
    others = (
        "at their medians"
        if best is None
        else "as in the best design, which is the dashed line"
    )
    for axes, j in zip(panels, columns, strict=True):
        axes.set_ylim(ends.min(), ends.max())
        for limit in limits:
            if limit is not None:
                axes.axhline(limit, color="C3", linewidth=1)
        if best is not None:
            axes.axvline(best[j], color="C1", linestyle="--")
        yield Picture.of(
            axes,
            f"{about.outputs[output]} along {model.schema_.names[j]}, with its 95% "
            f"band. The other inputs are {others}."
            + " A red line is a limit."
            * bool(limits),
        )
