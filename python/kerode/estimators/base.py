"""What the regressor and the classifier share: the columns that they were fitted on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kerode._base.checks import Array, as_points, require_number
from kerode._base.deadline import Deadline
from kerode.data import arrays
from kerode.data.inputs import Levels
from kerode.data.levels import is_frame
from kerode.data.runs import Runs


class TableEstimator(BaseEstimator):
    @property
    def categories_(self) -> dict[int, list[Any]]:
        return self.schema_.categories

    @property
    def target_names_(self) -> list[str] | None:
        return self.schema_.outputs if self.schema_.names_outputs else None

    def coded(self, X: Any) -> Array:
        """X as models take it: a matrix, with the number of each level."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        # scikit-learn's validation takes longer than predicting one row.
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0
        if (
            is_plain
            and X.shape[1:] == (self.n_features_in_,)
            and "feature_names_in_" not in vars(self)
            and not self.schema_.categories
        ):
            return as_points("X", X)
        if masked := arrays.masked_rows(X):
            raise ValueError(
                f"X is masked in row {masked[0]}, so there is nothing to predict "
                "from. Leave out or fill in the masked rows."
            )
        if is_frame(X):  # Its names first, and then its levels.
            validate_data(self, X, reset=False, skip_check_array=True)
        levels = {j: Levels(tuple(own)) for j, own in self.categories_.items()}
        x = arrays.as_matrix(X, levels, self.n_features_in_)
        if not is_frame(X):
            validate_data(
                self,
                X if hasattr(X, "columns") else x,
                reset=False,
                skip_check_array=True,
            )
        return as_points("X", x)

    def _fit_or_keep(self, fit: Callable[[Deadline], None]) -> None:
        """A failed ``fit`` leaves the last whole. Ctrl-C is raised at its end."""
        if self.max_time is not None:
            require_number("max_time, unless None,", self.max_time)
        before, deadline = dict(vars(self)), Deadline.after(self.max_time)
        try:
            fit(deadline)
        except BaseException:
            self.__dict__ = before
            raise
        if deadline.interruption.is_set():
            raise KeyboardInterrupt

    def _check_columns(self, runs: Runs, X: Any, *, reset: bool) -> None:
        columns = X if is_frame(X) else runs.schema.queries(runs.x[:1])
        validate_data(self, columns, reset=reset, skip_check_array=True)

    def _describe(self, runs: Runs) -> None:
        x = runs.x[runs.counted.any(axis=1)]
        self.schema_, self.n_samples_ = runs.schema, len(x)
        self.data_min_, self.data_median_, self.data_max_ = np.quantile(
            x, [0, 0.5, 1], axis=0
        )
        for column in self.categories_:  # The commonest level stands for the median.
            self.data_median_[column] = np.bincount(x[:, column].astype(int)).argmax()


def seed_of(random_state: Any) -> int:
    # None asks for fresh randomness, which must not come from the global generator.
    state = np.random.RandomState() if random_state is None else random_state
    try:
        return int(check_random_state(state).randint(2**31 - 1))
    except ValueError:
        raise ValueError(
            "random_state must be None, a whole number from 0 to 2**32 - 1, or a "
            f"numpy.random.RandomState; got {random_state!r}."
        ) from None
