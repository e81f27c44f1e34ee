"""What the user has fixed by hand; the tuner chooses the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kerode._base.checks import Array, as_floats, require_count, require_number
from kerode.errors import TooLarge
from kerode.kernels import Gaussian, Kernel, Matern52
from kerode.model.encoding import Encoding
from kerode.model.input_map import InputMap
from kerode.solvers import SOLVERS, GaussNewton, Solver

MAX_REGIMES = 20
MAX_FEATURES = 500  # Every layer's Jacobian is a matrix of this size at each point.
# Less is lost beside the kernel's diagonal, and the std would divide rounding by it.
_LEAST_RIDGE = 1e-16

# Both have length scale 1, which is what the input map scales to.
KERNELS: dict[str, Kernel] = {"gaussian": Gaussian(0.5), "matern52": Matern52(0.5)}


@dataclass(frozen=True)
class Settings:
    """None stands for "auto"."""

    kernels: tuple[Kernel, ...]
    input_map: InputMap | None
    readout_scale: float | None
    ridge: float | None
    n_layers: int | None
    solver: Solver
    n_landmarks: int | None
    max_iter: int | None
    noise: float | None
    noise_varies: bool
    transforms: tuple[bool, ...]  # Whether to take the logarithm; both, to choose.
    seed: int
    n_regimes: int | None = None
    # By encoded column: whether its declared range is logarithmic.
    logarithmic: Mapping[int, bool] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        options: dict[str, Any],
        x: Array,
        seed: int,
        encoding: Encoding | None = None,
    ) -> Self:
        """From the estimator's parameters, for inputs x that are already encoded."""
        require_few_columns(x.shape[1])
        given = {name: value for name, value in options.items() if not _is_auto(value)}
        for name in given.keys() & {"readout_scale", "ridge"}:
            require_number(f"{name}, unless 'auto',", given[name], below=1e12)
        for name in given.keys() & {"n_layers", "n_landmarks", "n_regimes"}:
            require_count(f"{name}, unless 'auto',", given[name])
        if given.get("n_regimes", 1) > MAX_REGIMES:
            raise TooLarge(
                f"n_regimes is at most {MAX_REGIMES}; got {given['n_regimes']}."
            )
        noise: Any = given.get("noise")
        varies = isinstance(noise, str) and noise == "varying"
        if varies or np.ndim(noise):  # Stds for each row are among the observations.
            noise = None
        elif "noise" in given:
            require_number("noise, unless 'auto' or 'varying',", noise, zero_ok=True)
        if options["max_iter"] is not None:
            require_count("max_iter, unless None,", options["max_iter"])
        input_map, kernels = _input_map(given, x, encoding), (*KERNELS.values(),)
        if "kernel" in given:
            kernels = (_kernel(given["kernel"]),)
            _require_any_dimension(kernels[0], x.shape[1], input_map)
        return cls(
            kernels=kernels,
            input_map=input_map,
            readout_scale=given.get("readout_scale"),
            ridge=max(given["ridge"], _LEAST_RIDGE) if "ridge" in given else None,
            n_layers=given.get("n_layers"),
            solver=_solver(options["solver"]),
            n_landmarks=given.get("n_landmarks"),
            max_iter=options["max_iter"],
            noise=noise,
            noise_varies=varies,
            transforms=_transforms(given),
            seed=seed,
            n_regimes=given.get("n_regimes"),
        )

    @property
    def retrains(self) -> bool:
        """Whether another solver trains the problem that Gauss-Newton has tuned."""
        return self.solver.name != GaussNewton.name


def require_few_columns(n_columns: int) -> None:
    if n_columns > MAX_FEATURES:
        raise TooLarge(
            f"X has {n_columns:,} columns, counting each level of a category, and the "
            f"limit is {MAX_FEATURES}. Reduce them first, with PCA or a transformer "
            "from kerode.features."
        )


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _transforms(given: dict[str, Any]) -> tuple[bool, ...]:
    if "target_transform" not in given:
        # These options describe y itself, so they would not hold for its logarithm.
        is_bound = not np.array_equal(given.get("noise", 0), 0) or given.keys() & {
            "readout_scale",
            "ridge",
        }
        return (False,) if is_bound else (False, True)
    transform = given["target_transform"]
    if transform is None or (isinstance(transform, str) and transform == "log"):
        return (transform is not None,)
    raise ValueError(
        f"target_transform must be 'auto', 'log' or None; got {transform!r}."
    )


def _kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, str) and kernel in KERNELS:
        return KERNELS[kernel]
    if isinstance(kernel, Kernel) and kernel.is_scalar and kernel.is_continuous:
        return kernel
    raise ValueError(
        f"kernel must be 'auto', 'gaussian', 'matern52', or a kernel without matrices "
        f"or a nugget, since tuning starts from a Gaussian process; got {kernel!r}."
    )


def _require_any_dimension(kernel: Kernel, d: int, input_map: InputMap | None) -> None:
    try:
        for dimension in (d + 1,) if input_map else (d, d + 1):
            kernel.native(dimension)
    except ValueError as error:
        raise ValueError(
            f"kernel={kernel!r} does not suit the estimator, which rescales the "
            f"inputs as it tunes and adds a coordinate. {error} Use another kernel, "
            "or fit with kerode.solve on a Problem, which keeps your coordinates."
        ) from None


def _input_map(
    given: dict[str, Any], x: Array, encoding: Encoding | None
) -> InputMap | None:
    n_features = x.shape[1]
    if "input_map" in given:
        chosen = given["input_map"]
        if "length_scale" in given:
            raise ValueError(
                "Pass length_scale or input_map, not both: a map holds its scales."
            )
        if not isinstance(chosen, InputMap) or (chosen.n_features, chosen.pad) != (
            n_features,
            1,
        ):
            raise ValueError(
                "input_map must be 'auto', or tuning_[k]['input_map'] from a fit on "
                "the "
                f"same {n_features} columns."
            )
        return chosen
    if "length_scale" not in given:
        return None
    encoding = encoding or Encoding((0,) * n_features)
    lengths = np.ones(n_features)
    own = _lengths(given["length_scale"], len(encoding.n_levels))
    lengths[: len(encoding.sources)] = own[encoding.sources]
    return replace(
        InputMap.identity(n_features, pad=1), shift=np.median(x, axis=0), scale=lengths
    )


def _lengths(value: Any, n_features: int) -> Array:
    lengths = as_floats("length_scale", np.nan if isinstance(value, str) else value)
    if lengths.shape not in ((), (n_features,)) or not np.all(
        (lengths > 0) & (lengths < np.inf)
    ):
        raise ValueError(
            f"length_scale must be 'auto', a positive number, or one for each of the "
            f"{n_features} columns; got {value!r}."
        )
    return lengths * np.ones(n_features)


def _solver(solver: Any) -> Solver:
    if isinstance(solver, Solver):
        return solver
    if isinstance(solver, str) and solver in SOLVERS:
        return SOLVERS[solver]()
    raise ValueError(f"solver must be one of {', '.join(SOLVERS)}; got {solver!r}.")
