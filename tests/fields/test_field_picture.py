import copy
from dataclasses import replace

import numpy as np
import pytest

import kerode


def wander(ax):
    """How far the front moves, over its width."""
    sheet = ax.collections[0]
    along, values = sheet.get_coordinates()[:, :, 0], sheet.get_array()
    width = np.ma.masked_where(abs(values - 3) > 0.8, along).ptp(axis=1).mean()
    return np.ptp(ax.lines[0].get_xdata()) / width


def test_the_picture_shows_the_worst_run_and_a_straighter_front(tube, fitted):
    truth = tube.truth.copy()
    truth[11] += 1
    snapshots, errors, before, after, _ = kerode.plots.field(
        fitted, tube.new, truth
    ).axes
    np.testing.assert_array_equal(snapshots.lines[1].get_ydata(), truth[11])
    assert errors.lines[0].get_ydata().mean() == pytest.approx(-1, abs=0.05)
    assert wander(before) > 5
    assert wander(after) < 1


def test_a_mesh_of_two_or_three_dimensions_is_drawn_as_maps(tube):
    for dimension in 2, 3:
        points = kerode.datasets.halton(90, dimension)
        field = kerode.FieldRegressor(points).fit(tube.x[:2], tube.y[:2])
        figure = kerode.plots.field(field, tube.new, tube.truth)
        assert [ax.get_title() for ax in figure.axes[:3]] == [
            "True",
            "Predicted",
            "Error",
        ]


def test_snapshots_of_another_mesh_are_refused(tube, fitted):
    with pytest.raises(ValueError, match=r"\(30, 5\).*\(30, 90\)"):
        kerode.plots.field(fitted, tube.new, tube.truth[:, :5])


def test_a_flow_over_a_smooth_field_shows_no_front(tube, fitted):
    rows = kerode.datasets.halton(40, 3)
    smooth = kerode.KerODERegressor(n_layers=1).fit(rows, np.sin(rows @ [1, 0.5, 2]))
    field, front = copy.copy(fitted), replace(fitted.front_, model=smooth.models_[0])
    field.field_ = replace(fitted.field_, front=front)
    assert len(kerode.plots.field(field).axes) == 2
