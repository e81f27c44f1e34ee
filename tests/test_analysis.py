"""kerode.analysis against answers that are known in closed form."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kerode
from kerode import analysis, plots
from kerode.analysis import importance

NORMAL = {"a": stats.norm(), "b": stats.norm()}
UNIT = {"a": (0, 1), "b": (0, 1)}


def design(n, low=-6, high=6):
    unit = (kerode.datasets.halton(n, 2) + 1) / 2
    return pd.DataFrame(low + (high - low) * unit, columns=["a", "b"])


def fitted(x, y, **options):
    return kerode.KerODERegressor(n_layers=1, **options).fit(x, y)


@pytest.fixture(scope="module")
def exact():
    x = design(40)
    y = {"sum": x.a + x.b, "product": x.a * x.b, "bowl": x.a**2 + x.b**2}
    return fitted(x, pd.DataFrame(y), target_transform=None)


@pytest.fixture(scope="module")
def noisy():
    x = design(30, 0, 1)
    return fitted(x, x.a + 0.1 * np.random.default_rng(0).normal(size=30))


@pytest.fixture(scope="module")
def growth():
    x = design(30)
    return fitted(x, np.exp(x.a).rename("$\\rate$"), target_transform="log")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "level", "inputs", "below"),
    [
        ("sum", stats.norm(0, 2**0.5).isf(1e-5), NORMAL, False),  # A half-plane.
        ("bowl", stats.chi2(2).isf(1e-5), NORMAL, False),  # All around.
        ("sum", np.sqrt(2e-5), UNIT, True),  # A corner.
    ],
)
def test_a_probability_of_1e_5_is_found(exact, output, level, inputs, below):
    found = analysis.exceedance(exact, level, inputs, output=output, below=below)
    assert found.probability == pytest.approx(1e-5, rel=0.03)
    assert 0.5e-5 < found.low < 1e-5 < found.high < 2e-5


@pytest.mark.slow
def test_a_small_island_is_found(exact):
    bottom = exact.predict(pd.DataFrame({"a": [0.0], "b": [0.0]}))[0, 2]
    level, box = bottom + 1e-5 * 144 / np.pi, dict.fromkeys("ab", (-6, 6))
    found = analysis.exceedance(exact, level, box, output="bowl", below=True)
    assert found.probability == pytest.approx(1e-5, rel=0.03)


def test_ways_to_fail_on_different_scales_are_all_found():
    def margin(u):
        return ((u - 4.5) * [100, 1, 0.01]).max(axis=1)

    rng = np.random.default_rng(0)
    found = importance.search(margin, 0, 3, 2**14, rng)
    u, weights = importance.draw(found.mixture, 2**14, rng)
    assert weights @ (margin(u) > 0) == pytest.approx(3 * stats.norm.sf(4.5), rel=0.05)


def test_a_nearly_sure_event_is_as_sharp(exact):
    found = analysis.exceedance(exact, np.sqrt(2e-5), UNIT, output=0)
    assert 1 - found.probability == pytest.approx(1e-5, rel=0.03)
    assert "= 1 - " in str(found)


@pytest.mark.slow
def test_an_unseen_event_is_not_called_impossible(exact):
    found = analysis.exceedance(exact, 3, UNIT, output="sum")
    assert found.probability == found.low == 0 < found.high < 1e-8
    assert plots.exceedance(found).axes


@pytest.mark.slow
def test_the_interval_is_that_of_the_posteriors_functions(noisy):
    found = analysis.exceedance(noisy, 0.8, UNIT)
    draws = noisy.sample_y(design(1000, 0, 1), 2000, include_noise=False)
    expected = np.quantile((draws > 0.8).mean(axis=0), [0.025, 0.975])
    assert np.ptp(expected) > 0.05
    assert [found.low, found.high] == pytest.approx(
        expected, abs=0.15 * np.ptp(expected)
    )


@pytest.mark.slow
def test_a_level_that_only_the_doubt_reaches_has_an_interval(noisy):
    highest = noisy.predict(design(1000, 0, 1)).max()
    found = analysis.exceedance(noisy, highest + 0.02, UNIT)
    assert found.probability == 0
    assert found.high > 0.005


@pytest.mark.slow
def test_failures_beyond_the_runs_are_counted(noisy):
    inputs = {"a": stats.norm(0.5, 0.3), "b": 0.5}
    assert analysis.exceedance(noisy, 1.0, inputs, extrapolate=True).outside > 0.9
    with pytest.raises(ValueError, match=r"draws that pass 1\.02 lie outside"):
        analysis.exceedance(noisy, 1.02, {"a": stats.norm(0.5, 0.2), "b": 0.5})


@pytest.mark.parametrize("ask", ["exceedance", "distribution", "sobol_indices"])
def test_no_answer_rests_on_an_extrapolation_unasked(noisy, ask):
    arguments = [99] * (ask == "exceedance") + [{"a": (0, 1), "b": (0, 2)}]
    with pytest.raises(ValueError, match=r"4\d% of the draws .* 'b' goes from 0"):
        getattr(analysis, ask)(noisy, *arguments)


def test_the_mean_of_a_noisy_log_target_is_no_median():
    x = design(300, 0, 1)
    y = np.exp(3 * x.a + 0.7 * np.random.default_rng(0).normal(size=300))
    model = kerode.KerODERegressor(n_layers=1, target_transform="log").fit(x, y)
    slope, level = np.polyfit(x.a, np.log(y), 1)
    noise = np.var(np.log(y) - slope * x.a)  # Without it, the answer is 22% less.
    expected = np.exp(level + noise / 2) * np.expm1(slope) / slope
    assert analysis.distribution(model, UNIT).mean == pytest.approx(expected, rel=0.05)


def test_sobol_intervals_hold_under_heavy_tails():
    x = pd.DataFrame(np.exp(5 * kerode.datasets.halton(60, 3)), columns=[*"abc"])
    model = kerode.KerODERegressor(n_layers=1).fit(x, x.prod(axis=1))
    inputs = dict.fromkeys("abc", stats.lognorm(1))
    total = (np.e**3 - np.e**2) / (np.e**3 - 1)
    found = pd.concat(
        analysis.sobol_indices(model, inputs, random_state=s) for s in range(8)
    )
    assert ((found.total_low <= total) & (total <= found.total_high)).mean() >= 0.85
    assert (found.total - total).abs().median() < 0.1


def test_an_input_that_the_fit_dropped_is_not_surely_idle():
    x = design(30, 0, 1)
    y = x.a + 0.18 * np.sin(300 * x.b)  # b has 0.16 of the variance.
    model = kerode.KerODERegressor(n_layers=1, length_scale=[1, 1e4]).fit(x, y)
    found = analysis.sobol_indices(model, UNIT).loc["b"]
    assert found.total < 0.01 < 0.16 < found.total_high


@pytest.mark.slow
def test_a_log_target_has_lognormal_answers(growth):
    found = analysis.exceedance(growth, np.exp(3), NORMAL)
    assert found.probability == pytest.approx(stats.norm.sf(3), rel=0.02)
    spread = analysis.distribution(growth, NORMAL)
    assert spread.mean == pytest.approx(np.exp(0.5), rel=0.01)
    for figure in plots.exceedance(found), plots.distribution(spread):
        figure.draw_without_rendering()  # The target's name is no formula.
    assert figure.axes[0].get_xscale() == "log"


def test_the_distribution_of_a_sum(exact):
    inputs = {"b": stats.norm(1, 0.3), "a": stats.norm(0, 0.4)}
    summary = analysis.distribution(exact, inputs, output="sum").summary()
    expected = [1, 0.5, *stats.norm(1, 0.5).ppf([0.01, 0.5, 0.95])]
    rows = summary.loc[["mean", "std", "1%", "50%", "95%"]]
    for column in "value", "low", "high":
        np.testing.assert_allclose(rows[column], expected, atol=0.005)


def test_the_means_interval_is_the_posteriors(noisy):
    _, low, high = analysis.distribution(noisy, UNIT).summary().loc["mean"]
    _, cov = noisy.predict(design(500, 0, 1), include_noise=False, return_cov=True)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(cov.mean()), rel=0.15)


def test_sobol_indices_of_a_product(exact):
    # Var(ab) = 1 + 1 for a ~ N(1, 1) and b ~ N(0, 1); b alone causes half.
    inputs = {"b": stats.norm(), "a": stats.norm(1)}
    indices = analysis.sobol_indices(exact, inputs, output="product")
    assert [*indices.index, *indices.columns[:2]] == ["a", "b", "first", "total"]
    np.testing.assert_allclose(indices.iloc[:, :2], [[0, 0.5], [0.5, 1]], atol=0.02)
    assert (indices.total_high - indices.total_low).max() < 0.1
    widths = [bar.get_width() for bar in plots.sobol_indices(indices).axes[0].patches]
    assert widths == [*indices.total, *indices["first"]]


def test_fixed_and_discrete_inputs(exact):
    inputs = {"a": stats.randint(0, 4), "b": 1}
    assert analysis.sobol_indices(exact, inputs, output=0).total.round(2).tolist() == [
        1,
        0,
    ]
    found = analysis.exceedance(exact, 3.5, inputs, output=0)
    assert found.probability == pytest.approx(0.25, rel=0.01)
    assert not analysis.sobol_indices(exact, {"a": 0, "b": 1}, output=0).any(axis=None)


@pytest.fixture(scope="module")
def alloys():
    x, offsets = design(30, 0, 1)[["a"]], {"$\\tin$": 0, "zinc": 1, "lead": 2}
    x.insert(0, "metal", list(offsets) * 10)
    return fitted(x, x.a + x.metal.map(offsets))


def test_a_categorical_input_takes_levels(alloys):
    inputs = {"a": (0, 1), "metal": {"lead": 0.01, "zinc": 0.99}}
    found = analysis.exceedance(alloys, 2.5, inputs)
    assert found.probability == pytest.approx(0.005, rel=0.02)
    assert set(found.examples.metal) == {"lead"}
    # The offsets 1 and 2 have the variance 1/4, and a has 1/12.
    indices = analysis.sobol_indices(alloys, inputs | {"metal": ["zinc", "lead"]})
    np.testing.assert_allclose(indices.total, [0.75, 0.25], atol=0.01)
    for figure in plots.exceedance(found), plots.overview(alloys):
        figure.draw_without_rendering()
        assert any("zinc" in str(axes.get_xticklabels()) for axes in figure.axes)


@pytest.mark.parametrize(
    ("given", "message"),
    [("gold", "no level 'gold'"), ((0, 1), "no level 0"), ({"zinc": -1}, "negative")],
)
def test_bad_levels_are_named(alloys, given, message):
    with pytest.raises(ValueError, match=message):
        analysis.sobol_indices(alloys, {"a": 0, "metal": given})


@pytest.mark.parametrize("names", [("x2", "x1"), (1, 0), ("u", "v")])
def test_unnamed_columns_go_by_number_or_else_in_order(names):
    x = design(12).to_numpy()
    inputs = dict(zip(names, [(0, 1), 0], strict=True))
    total = analysis.sobol_indices(fitted(x, 1e200 * x.sum(axis=1)), inputs).total
    assert total.round(2).tolist() == ([1, 0] if "u" in names else [0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": {"a": (0, 1)}}, "says nothing of b"),
        ({"inputs": UNIT | {"c": 1}}, "no input 'c'"),
        ({"inputs": UNIT | {"a": (1, 0)}}, "'a' must be finite, with low below"),
        ({"inputs": UNIT | {"a": (0, np.inf)}}, "'a' must be finite"),
        ({"inputs": UNIT | {"a": "wide"}}, "'a' must be .low, high."),
        ({"inputs": UNIT | {"a": stats.norm(0, -1)}}, "'a' has the median nan"),
        ({"inputs": UNIT | {"a": stats.gamma}}, "'a' needs its parameters"),
        ({"inputs": [(0, 1), (0, 1)]}, "must map each name"),
        ({"level": np.nan}, "level must be a finite number"),
        ({"output": None}, "one of sum, product, bowl"),
        ({"confidence": 95}, "such as 0.95"),
        ({"estimator": kerode.KerODERegressor()}, "not fitted"),
        ({"estimator": Path("m.npz")}, "must be a KerODERegressor"),
    ],
)
def test_bad_input_is_named(exact, change, message):
    arguments = {"estimator": exact, "level": 0, "inputs": UNIT, "output": 0}
    with pytest.raises((ValueError, TypeError), match=message):
        analysis.exceedance(**arguments | change)


def test_a_campaigns_bounds_describe_inputs_and_a_crowded_end_is_watched():
    bounds = {"re": (1, 1e4, "log"), "ribs": (2, 5, "int")}
    campaign = kerode.Campaign(bounds).run(lambda re, ribs: np.log10(re) + ribs, 20)
    found = analysis.distribution(campaign.surrogate, bounds)
    # Uniform on [0, 4], plus one of four whole numbers.
    expected = [2 + 3.5, np.sqrt(16 / 12 + 15 / 12)]
    np.testing.assert_allclose([found.mean, found.std], expected, rtol=0.01)
    negative = {"re": (-300, -100), "ribs": 3}
    assert (
        analysis.distribution(campaign.surrogate, negative, extrapolate=True).outside
        == 1
    )
