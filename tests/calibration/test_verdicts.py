"""What a calibration says against itself, and what it refuses."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kerode
from kerode.analysis import calibrate
from kerode.errors import TooLarge

ONE = {"a": (0, 1), "b": 0.5, "load": 0.5}  # The sag is a + 0.25.
LOADS = np.r_[np.linspace(0, 1, 20), 1]  # One repeat says little of the noise.


def warned(*arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = calibrate(*arguments, n_samples=1000, **options)
    assert tuple(str(each.message) for each in caught) == found.warnings
    return found


@pytest.mark.parametrize(
    ("sag", "inputs", "words"),
    [
        (1.27, {}, "range of the runs: .*'a' may lie beyond 1"),
        (0.23, {}, "range of the runs: .*'a' may lie beyond 0,"),
        (0.77, {"a": (0, 0.5)}, "range of its prior: 'a' may lie beyond 0.5"),
        (1.45, {"a": (0, 2)}, "range of the runs: .*samples of 'a' lie outside"),
        (1.2, {"load": 1.5}, "known 'load' lies outside"),
    ],
)
def test_a_posterior_that_presses_says_on_what(spring, sag, inputs, words):
    found = warned(spring, {"sag": sag}, ONE | inputs, 0.02)
    assert (found.presses, found.explains) == (True, True)
    assert pd.Series(found.warnings).str.contains(words).all()


def test_an_idle_input_and_a_peak_near_a_bound_do_not_press(spring):
    found = warned(spring, {"strain": 47}, ONE | {"load": (0, 1)}, 1)
    assert not found.warnings
    assert found.narrowing.tolist() == pytest.approx([0.035, 1], rel=0.15)


@pytest.mark.parametrize(
    ("measured", "inputs", "noise"),
    [
        ({"sag": 0.5, "strain": 30}, ONE, "1%"),
        ({"sag": 500}, ONE, "auto"),
        ({"sag": 1.1}, ONE | {"a": stats.norm(0.2, 0.02)}, 0.001),
        (
            {"sag": 0.5 + 0.3 * np.sin(6 * LOADS), "load": LOADS},
            {"a": (0, 1), "b": 0},
            "auto",
        ),
        ({"sag": [0.5, 0.51] * 4, "strain": [30, 31] * 4}, ONE, "auto"),
    ],
    ids=[
        "in conflict",
        "other units",
        "far from the prior",
        "another shape",
        "repeats",
    ],
)
def test_data_that_no_inputs_explain(spring, measured, inputs, noise):
    found = warned(spring, measured, inputs, noise)
    assert not found.explains
    assert "No inputs can explain the data" in str(found)


def test_sampling_that_is_cut_short_has_not_converged(spring):
    found = warned(spring, {"sag": 0.5}, ONE, 1e-4, max_time=1e-9)
    assert not found.converged
    assert "Raise max_time" in found.warnings[0]


def test_one_value_cannot_tell_its_noise(spring):
    assert "Give the noise" in warned(spring, {"sag": 0.7}, ONE).warnings[0]


def test_a_seed_repeats_the_samples(spring):
    a, b, c = (
        warned(spring, {"sag": 0.7}, ONE, 0.2, random_state=seed) for seed in (1, 1, 2)
    )
    assert a.samples.equals(b.samples)
    assert not a.samples.equals(c.samples)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"measured": {"sagg": 1}}, "names 'sagg'.*sag, strain"),
        ({"measured": {"sag": np.nan}}, "no value"),
        ({"measured": {"sag": np.inf}}, "must be finite"),
        ({"measured": {"sag": "high"}}, "real numbers"),
        ({"measured": {"sag": [1, 2], "strain": [1]}}, "lists of 1 and 2"),
        ({"measured": [1, 2, 3]}, "a column for each of the 2"),
        ({"measured": {"sag": 1, "load": 1}}, "'load' is given for each experiment"),
        ({"known": {"lode": 1}}, "no input 'lode'"),
        ({"known": {"load": [0, 1]}}, "in each of the 1 experiments"),
        ({"inputs": {"a": (0, 1)}}, "says nothing of b, load"),
        ({"inputs": ONE | {"a": 0.3}}, "Every input is known"),
        ({"noise": -1}, "noise must be a std"),
        ({"noise": "loud"}, "noise must be a std"),
        ({"noise": [1, 2, 3]}, "for each measured value"),
        ({"noise": {"strain": 1}}, "'strain', which was not measured"),
        ({"coordinates": [0]}, "FieldRegressor only"),
        ({"model": kerode.KerODERegressor()}, "not fitted"),
        ({"confidence": 90}, "confidence"),
    ],
)
def test_bad_input_is_named(spring, changes, words):
    given = {"model": spring, "measured": {"sag": 1}, "inputs": ONE, "noise": 0.1}
    with pytest.raises(ValueError, match=words):
        calibrate(**given | changes)


def test_a_field_needs_a_position_for_each_value(decay):
    inputs = {"k": (0, 1), "rate": 0.5}
    with pytest.raises(ValueError, match="3 values for 25 points"):
        calibrate(decay, [1, 2, 3], inputs)
    with pytest.raises(ValueError, match="a finite position"):
        calibrate(decay, [1, 2], inputs, coordinates=[0, np.nan])
    found = warned(decay, [0.5, 0.07], inputs, 0.1, coordinates=[0, 60])
    assert "points lie outside" in str(found)


def test_too_much_is_refused_at_once(spring, decay):
    many = {"sag": 1, "load": np.linspace(0, 1, 201)}
    with pytest.raises(TooLarge, match="200 different experiments"):
        calibrate(spring, many, {"a": (0, 1), "b": 0})
    t = np.linspace(0, 1, 10_001)
    with pytest.raises(TooLarge, match="10,000 values"):
        calibrate(decay, t, {"k": (0, 1), "rate": 0}, coordinates=t)
