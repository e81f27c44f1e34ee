import numpy as np
import pytest

from kerode import datasets


def test_halton_starts_after_the_corner():
    expected = 2 * np.array([[1 / 2, 1 / 3], [1 / 4, 2 / 3], [3 / 4, 1 / 9]]) - 1
    np.testing.assert_allclose(datasets.halton(3, 2), expected, atol=1e-15)


@pytest.mark.parametrize("name", datasets.FRONTS)
def test_only_training_targets_are_noisy(name):
    front, data = datasets.FRONTS[name], datasets.load_front(name)

    assert data.x.shape == (front.n_train, front.dimension)
    np.testing.assert_array_equal(data.y_test, front.function(data.x_test))
    assert np.std(data.y - front.function(data.x)) == pytest.approx(
        front.noise, rel=0.15
    )


def test_an_unknown_front_lists_the_known():
    with pytest.raises(ValueError, match="step1, step2"):
        datasets.load_front("cliff")
