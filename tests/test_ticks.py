"""A picture's axes suit its inputs, and its tick labels stay apart."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import kerode
from kerode import plots
from kerode.plots._canvas import label
from kerode.plots._ticks import name_levels

U = (kerode.datasets.halton(30, 3) + 1) / 2
RUNS = pd.DataFrame(
    {"r": 10 ** (2 + 3 * U[:, 0]), "t": 1 + 19 * U[:, 1], "c": 1e-9 * 4 ** U[:, 2]}
)


def require_room(figure, least=2):
    figure.draw_without_rendering()
    for axis in (each for ax in figure.axes for each in (ax.xaxis, ax.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = axis.get_major_ticks() + axis.get_minor_ticks()
        labels = [
            label
            for tick in sorted(ticks, key=lambda tick: tick.get_loc())
            for label in (tick.label1, tick.label2)
            if low <= tick.get_loc() <= high
            and label.get_visible()
            and label.get_text()
        ]
        boxes = [label.get_window_extent() for label in labels]
        assert not any(a.overlaps(b) for a, b in pairwise(boxes))
        assert not labels or len({label.get_text() for label in labels}) >= least


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(
    "ends", [(1.2e-4, 1.9e-4), (2e5, 9e5), (1e3, 4e4), (1e-40, 1e9), (1e6, 1e6 + 3)]
)
def test_numbers_have_room_in_a_small_panel(scale, ends):
    ax = Figure((2.4, 1.6), layout="constrained").subplots()
    ax.plot(ends, ends)
    ax.set(xscale=scale, yscale=scale)
    label(ax, "x", "y")
    require_room(ax.figure)


@pytest.mark.parametrize("n", [3, 100])
def test_levels_have_room_and_stay_text(n):
    ax = Figure((2.4, 2.4), layout="constrained").subplots()
    ax.plot(range(n))
    for axis in ax.xaxis, ax.yaxis:
        name_levels(axis, [rf"$\nonsense$ of grade {i}" for i in range(n)])
    require_room(ax.figure, least=3)


@pytest.mark.slow
def test_inputs_that_were_sampled_by_their_logarithm_get_such_axes():
    estimator = kerode.KerODERegressor(n_layers=1).fit(RUNS, U[:, 0] + U[:, 1])
    classifier = kerode.KerODEClassifier().fit(RUNS, U[:, 0] + U[:, 1] > 1)
    figure = plots.slices(estimator)
    assert [ax.get_xscale() for ax in figure.axes] == ["log", "linear", "linear"]
    np.testing.assert_allclose(
        np.diff(np.log(figure.axes[0].lines[0].get_xdata()), 2), 0, atol=1e-9
    )
    require_room(figure)
    inputs = {"r": (200, 5e4, "log"), "t": (3, 18), "c": 2e-9}
    found = kerode.analysis.exceedance(estimator, 1.2, inputs)
    for figure in plots.class_map(classifier), plots.exceedance(found):
        assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == (
            "log",
            "linear",
        )
        require_room(figure)


def test_a_declared_scale_holds_whatever_the_runs():
    campaign = kerode.Campaign({"r": (1, 1e5), "c": (1e-9, 4e-9, "log")})
    campaign.tell(RUNS[["r", "c"]], U[:, 0] + U[:, 2])
    figure = plots.warp_map(campaign.surrogate)
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == (
        "linear",
        "log",
    )
    require_room(figure)
