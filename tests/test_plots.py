"""The pictures of histories and flows show the numbers that they claim to."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from kerode import Gaussian, Polynomial, Problem, datasets, plots, solve


def run(d, max_iter=5):
    x = datasets.halton(20, d)
    problem = Problem(x, datasets.arctan(x), kernel=Gaussian(5), head=Polynomial(1))
    return solve(problem, "rdn", max_iter=max_iter), x


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def test_a_history_against_seconds_keeps_its_labels_as_text(ax):
    result, label = run(1)[0], r"_cost $\in$ euros, $\nonsense$"
    assert plots.history({label: result}, y="residual", x="seconds", ax=ax) is ax
    expected = [(record.seconds, record.residual) for record in result.history]
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), expected)
    assert [text.get_text().strip() for text in ax.get_legend().texts] == [label]


def test_the_fitted_order_is_in_the_legend(ax):
    n = np.array([10, 20, 40])
    plots.convergence(n, {"a": 3 * n**-2.5, "b": 1 / n}, ax=ax)
    labels = [text.get_text().strip() for text in ax.get_legend().texts]
    assert labels == ["a: order -2.50", "b: order -1.00"]


def test_trajectories_run_from_x_to_its_warp(ax):
    result, x = run(1)
    plots.trajectories(result, x, ax=ax)
    ends = np.array([line.get_ydata()[[0, -1]] for line in ax.lines])
    np.testing.assert_allclose(ends, np.hstack([x, result.model.warp(x)]))


def test_the_last_curve_is_the_warp(ax):
    result, x = run(1)
    curve = plots.warp(result, x, ax=ax).collections[0].get_segments()[-1]
    np.testing.assert_allclose(curve[:, 1:], result.model.warp(curve[:, :1]))


def test_the_density_keeps_its_mass(ax):
    mesh = plots.density(*run(1), ax=ax).collections[0]
    widths = np.diff(mesh.get_coordinates()[..., 1], axis=0)
    masses = mesh.get_array() * (widths[:, 1:] + widths[:, :-1]) / 2
    np.testing.assert_allclose(masses.sum(axis=0), 1)


def test_the_panels_show_the_field_and_the_head_of_their_time():
    (result, x), axes = run(2), Figure().subplots(2, 2)
    plots.over_time(result, x, [0, 0.6], axes=axes)
    arrows = axes[1, 1].collections[1]
    expected = result.model.velocity(arrows.XY, 0.6)
    np.testing.assert_allclose(np.column_stack([arrows.U, arrows.V]), expected)
    corner = np.column_stack([x.min(axis=0), x.max(axis=0)])
    corners = np.stack(np.meshgrid(*corner), axis=-1).reshape(-1, 2)
    highest = result.model.cut(0).predict(corners).max()
    assert axes[0, 0].collections[0].zmax == pytest.approx(highest)


@pytest.mark.parametrize(
    "name", ["trajectories", "warp", "density", "prediction", "vector_field"]
)
def test_a_model_without_layers_can_be_drawn(name, ax):
    d = 2 if name in ("prediction", "vector_field") else 1
    assert getattr(plots, name)(*run(d, max_iter=0), ax=ax).has_data()


def test_what_cannot_be_drawn_is_refused(ax):
    result, x = run(2)
    with pytest.raises(ValueError, match="1-D flow"):
        plots.density(result, x, ax=ax)
    with pytest.raises(ValueError, match="time must"):
        plots.prediction(result, x, 2.0, ax=ax)
    with pytest.raises(ValueError, match="needs a Problem with validation"):
        plots.history(result, y="validation_loss", ax=ax)
    with pytest.raises(ValueError, match="positive and finite"):
        plots.convergence([1, 2], [1, 0], ax=ax)
