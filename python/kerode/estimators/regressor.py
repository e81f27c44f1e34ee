"""The self-tuning surrogate, with scikit-learn's conventions and the user's units."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kerode._base.checks import (
    Array,
    as_points,
    require_count,
    require_flag,
    require_memory,
    require_number,
)
from kerode._base.deadline import Deadline
from kerode.data import arrays
from kerode.data.runs import Runs
from kerode.data.screening import as_failure_codes
from kerode.estimators import intake
from kerode.estimators.assessment import Assessment
from kerode.estimators.base import TableEstimator, seed_of
from kerode.kernels import Kernel
from kerode.model import Model
from kerode.model.input_map import InputMap
from kerode.predictors import Predictor
from kerode.predictors.crashes import CrashMap
from kerode.predictors.posterior.joint import require_joint_size
from kerode.solvers import Solver
from kerode.tuning import Policy, Settings, fit_outputs
from kerode.tuning.regimes.crashes import map_crashes
from kerode.tuning.regimes.fit import TunedRegimes


class KerODERegressor(
    ClassNamePrefixFeaturesOutMixin, RegressorMixin, TransformerMixin, TableEstimator
):
    """A Gaussian process that warps its inputs where that explains the data better.

    Each output gets a model of its own. Every "auto" is tuned, and reported in
    ``tuning_``.

    Args:
        noise: 0 for a deterministic simulator, the noise's std in the units of y, one
            for each row, or "varying" to learn how it depends on the inputs.
        target_transform: "log" fits the logarithm, so that predictions and intervals
            stay positive. "auto" takes it where it lowers the error in y's own units.
        n_regimes: "auto" finds where the response jumps, and fits each side apart,
            unless n_layers, ridge or the like describe one model. 1 never splits.
        failure_codes: the values of y that mark a failed run, as NaN does. "auto" finds
            codes such as -9999, penalties such as 1e6, and values that have run away.
        kernel: "gaussian", "matern52", or a kernel on inputs divided by
            ``length_scale``.
        length_scale: one number, or one for each column, in the units of X.
        input_map: an earlier fit's, in place of ``length_scale``. The tuner may also
            rotate the inputs and shorten their tails, and this fixes those too.
        readout_scale: in standard deviations of y. The smaller, the more the flow
            warps.
        ridge: the noise's variance over ``readout_scale`` squared.
        n_layers: the flow's depth; 1 gives a Gaussian process.
        solver: any solver or its name. Gauss-Newton tunes; another then trains afresh.
        n_landmarks: how many rows carry the kernels. By default all, up to 2,000 rows.
        max_iter: a limit on the solver's iterations for each candidate.
        max_time: seconds, after which the best model so far is kept.
        warm_start: go on from the last fit's tuning and warp, until the rows have
            doubled, or the data or the options no longer suit that tuning.
        random_state: seeds the choice of subsamples and landmarks.
        progress: show a bar on stderr.

    Attributes:
        models_: a ``Model`` for each output, in the user's units.
        tuning_: for each output, the options that would fix what was chosen.
        noise_std_: the estimated noise: a number, or one for each output.
        min_determinant_: the least determinant of any layer at the training points and
            at probes between them. It is positive unless the warp folds.
        crash_map_: the region where runs failed, or None if there is none.
        assessment_: what ``kerode.validation.assess`` found, or None.
        categories_: the levels of each categorical column, by its place in X. Models
            and the ranges below hold the number of a level, counted from 0.
        fidelities_: the levels of ``fidelity``, or None.
        data_min_, data_median_, data_max_: of each column of the training rows.
    """

    def __init__(
        self,
        *,
        noise: ArrayLike | str = "auto",
        target_transform: str | None = "auto",
        n_regimes: int | str = "auto",
        failure_codes: ArrayLike | str = "auto",
        kernel: Kernel | str = "auto",
        length_scale: ArrayLike | str = "auto",
        input_map: InputMap | str = "auto",
        readout_scale: float | str = "auto",
        ridge: float | str = "auto",
        n_layers: int | str = "auto",
        solver: Solver | str = "gauss-newton",
        n_landmarks: int | str = "auto",
        max_iter: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        progress: bool = False,
    ) -> None:
        self.noise = noise
        self.target_transform = target_transform
        self.n_regimes = n_regimes
        self.failure_codes = failure_codes
        self.kernel = kernel
        self.length_scale = length_scale
        self.input_map = input_map
        self.readout_scale = readout_scale
        self.ridge = ridge
        self.n_layers = n_layers
        self.solver = solver
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.max_time = max_time
        self.warm_start = warm_start
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: ArrayLike | Runs,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        gradients: ArrayLike | None = None,
        fidelity: ArrayLike | None = None,
        regime: ArrayLike | None = None,
    ) -> Self:
        """Tune and train. After Ctrl-C the estimator holds the best model so far.

        Args:
            X: numbers, or a DataFrame that may have categorical and text columns; or
                ``read_runs``'s result, which holds all the other arguments.
            y: NaN marks a run that failed.
            gradients: shaped like ``predict_gradient``'s, with NaN where unknown. A
                DataFrame's columns go by name: INPUT, or d_TARGET_d_INPUT.
            fidelity: each row's level. The highest is the one that is predicted.
            regime: each row's regime, by any label, or None where unknown.
        """
        more = {"gradients": gradients, "fidelity": fidelity, "regime": regime}
        runs = self._runs(X, y, sample_weight, more)
        self._fit_or_keep(lambda deadline: self._fit(runs, deadline, X, y))
        for message in dict.fromkeys(t for o in self.outputs_ for t in o.warnings):
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        include_noise: bool = True,
        return_cov: bool = False,
    ) -> Array | tuple[Array, Array]:
        """The mean, and its std if asked: each (n,), or (n, q), like y.

        The covariance, in place of the std, is (n, n) or (n, n, q).
        """
        if return_std and return_cov:
            raise ValueError(
                "Ask for return_std or return_cov, not both. The std is the square "
                "root of the covariance's diagonal."
            )
        x = self.coded(X)
        mean = self._joined([each.mean(x) for each in self._predictors])
        if return_cov:
            require_joint_size(len(x), self.n_outputs_, "return_cov")
            matrices = [
                p.joint_covariance(x, include_noise=include_noise)
                for p in self._predictors
            ]
            return mean, self._joined(matrices, axis=2)
        if not return_std:
            return mean
        stds = [p.spread(x, include_noise=include_noise) for p in self._predictors]
        return mean, self._joined(stds)

    def predict_interval(
        self, X: ArrayLike, level: float = 0.9, include_noise: bool = True
    ) -> tuple[Array, Array]:
        """The low and high ends that hold a new run with probability ``level``."""
        require_number("level, a probability such as 0.9,", level, below=1)
        x, n_stds = self.coded(X), -float(ndtri((1 - level) / 2))
        ends = [
            p.interval(x, n_stds, include_noise=include_noise) for p in self._predictors
        ]
        low, high = (self._joined(list(end)) for end in zip(*ends, strict=True))
        return low, high

    def predict_gradient(self, X: ArrayLike) -> Array:
        """The mean's gradient in the units of X and y: (n, d), or (n, q, d)."""
        x = self.coded(X)
        return self._joined([each.gradient(x) for each in self._predictors])

    def predict_std_gradient(self, X: ArrayLike, include_noise: bool = True) -> Array:
        """The gradient of ``predict``'s std, shaped like ``predict_gradient``."""
        x = self.coded(X)
        return self._joined(
            [
                p.spread_gradient(x, include_noise=include_noise)
                for p in self._predictors
            ]
        )

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = 0,
        include_noise: bool = True,
    ) -> Array:
        """Joint draws from the posterior: (n, n_samples), or (n, q, n_samples)."""
        require_count("n_samples", n_samples)
        x, rng = self.coded(X), np.random.default_rng(seed_of(random_state))
        require_joint_size(len(x), 1, "sample_y")
        require_memory(
            (2 * self.n_outputs_ + 2) * len(x) * int(n_samples),
            f"Drawing {n_samples:,} samples of {len(x):,} rows",
            "Draw fewer at a time.",
        )
        return self._joined(
            [
                p.sample(x, n_samples, rng, include_noise=include_noise)
                for p in self._predictors
            ]
        )

    def predict_regime(self, X: ArrayLike) -> np.ndarray:
        """The likeliest regime, shaped like ``predict``: its label, or its number.

        Regimes are numbered from the one with most rows. An unsplit output has only 0.
        """
        x = self.coded(X)
        return self._joined(
            [
                own.regimes(x)
                if isinstance(own, TunedRegimes)
                else np.zeros(len(x), int)
                for own in self.outputs_
            ]
        )

    def failure_probability(self, X: ArrayLike) -> Array:
        """That the simulator gives no result, (n,); 0 without a ``crash_map_``."""
        x = self.coded(X)
        return self.crash_map_.probability(x) if self.crash_map_ else np.zeros(len(x))

    def transform(self, X: ArrayLike) -> Array:
        """Each output's d + 1 warped coordinates, side by side, in the warp's units."""
        x = self.coded(X)
        return np.hstack([model.warp(x) for model in self.models_])

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The inputs that ``transform`` maps to X, by the first output's warp."""
        check_is_fitted(self)
        z = as_points("X", X, self._n_features_out)
        return self.models_[0].inverse(z[:, : self.models_[0].flow.dimension])

    @property
    def models_(self) -> list[Model]:
        return [predictor.model for predictor in self._predictors]

    @property
    def tuning_(self) -> list[dict[str, Any]]:
        return [output.summary() for output in self.outputs_]

    @property
    def fidelities_(self) -> list[Any] | None:
        return self.schema_.fidelity.stored() if self.schema_.fidelity else None

    @property
    def n_outputs_(self) -> int:
        return len(self.outputs_)

    @property
    def n_iter_(self) -> int:
        return sum(output.n_iter for output in self.outputs_)

    @property
    def noise_std_(self) -> float | Array:
        levels = [predictor.noise_std for predictor in self._predictors]
        return levels[0] if self.flat_output_ else np.array(levels)

    @property
    def min_determinant_(self) -> float:
        return min(output.min_determinant for output in self.outputs_)

    @property
    def _predictors(self) -> list[Predictor]:
        return [output.predictor for output in self.outputs_]

    @property
    def _n_features_out(self) -> int:
        return sum(model.flow.dimension for model in self.models_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "outputs_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _runs(self, X: Any, y: Any, sample_weight: Any, more: dict[str, Any]) -> Runs:
        if isinstance(X, Runs):
            if any(part is not None for part in (y, sample_weight, *more.values())):
                raise ValueError("Runs hold their own results. Pass them alone.")
            if np.ndim(self.noise):
                raise ValueError("With Runs, read each run's std with noise_column=.")
            runs = X
        elif y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        else:
            runs = arrays.runs_of(X, y, sample_weight, noise=self.noise, **more)
        if runs.schema.classes:
            raise ValueError(
                f"{runs.schema.outputs[0]!r} holds text, and no numbers. Use "
                "KerODEClassifier."
            )
        if (codes := as_failure_codes(self.failure_codes)) is not None:
            runs = replace(runs, schema=replace(runs.schema, failure_codes=codes))
        return intake.trainable(runs, needs_positive=self.target_transform == "log")

    def _fit(self, runs: Runs, deadline: Deadline, X: Any, y: Any) -> None:
        """X and y are as given, for their form alone."""
        require_flag("warm_start", self.warm_start)
        require_flag("progress", self.progress)
        policy, schema = Policy(), runs.schema
        earlier = getattr(self, "outputs_", None) if self.warm_start else None
        self._check_columns(runs, X, reset=earlier is None)
        if earlier is not None and len(earlier) != len(schema.outputs):
            raise ValueError(
                f"warm_start needs the last fit's {len(earlier)} outputs, but y has "
                f"shape {runs.values.shape}. Set warm_start=False."
            )
        encoding = intake.encoding_of(schema)
        seen = intake.observations_of(runs, encoding, policy)
        seed = seed_of(self.random_state)
        settings = Settings.checked(self.get_params(), seen[0].x, seed, encoding)
        places = np.searchsorted(encoding.sources, [*schema.logarithmic]).tolist()
        declared = dict(zip(places, schema.logarithmic.values(), strict=True))
        is_same = earlier is not None and self.categories_ == schema.categories
        self.crash_map_: CrashMap | None = map_crashes(
            *intake.fates(runs, encoding), encoding, deadline.share(4)
        )
        self.outputs_ = fit_outputs(
            seen,
            encoding,
            settings=replace(settings, logarithmic=declared),
            policy=policy,
            earlier=earlier if is_same else None,
            deadline=deadline,
            progress=self.progress,
        )
        self._describe(runs)
        self.flat_output_ = len(seen) == 1 and (y is None or np.asarray(y).ndim == 1)
        self.assessment_: Assessment | None = None

    def _joined(self, outputs: list[Array], axis: int = 1) -> Array:
        return outputs[0] if self.flat_output_ else np.stack(outputs, axis=axis)
