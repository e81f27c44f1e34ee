"""Which inputs match a measurement: the public function."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kerode._base.checks import require_count, require_flag, require_number
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode._base.progress import progress_bar
from kerode.analysis.calibration import readings, result, verdicts
from kerode.analysis.calibration.mixture import Mixture
from kerode.analysis.calibration.posterior import Posterior
from kerode.analysis.calibration.result import Calibration
from kerode.analysis.calibration.sampler import Sampler
from kerode.analysis.inputs import Correlation, Inputs
from kerode.analysis.question import interval_ends
from kerode.errors import TooLarge
from kerode.estimators.field import FieldRegressor
from kerode.estimators.regressor import KerODERegressor

MAX_SAMPLES = 100_000
_FEW_SAMPLES, _USUAL_SAMPLES = 1000, 4000
_USUAL_WORK = 10**6  # Samples times measured values.


def calibrate(
    model: KerODERegressor | FieldRegressor,
    measured: Any,
    inputs: Inputs,
    noise: Any = "auto",
    *,
    known: Any = None,
    coordinates: Any = None,
    correlation: Correlation | None = None,
    confidence: float = 0.9,
    n_samples: int | None = None,
    max_time: float | None = None,
    random_state: int | None = 0,
    progress: bool = False,
) -> Calibration:
    """The posterior of the unknown inputs, under the noise and the model's own doubt.

    Args:
        measured: maps outputs to values, or is a table with a row for each experiment,
            which may hold its known inputs too. For a field: its values, or a list of
            them for several experiments. NaN was not measured.
        inputs: for each name, a prior as for ``distribution``, or a known number.
        noise: the measurement's std, a share such as "2%", a std for each value, or
            any of these for each output. "auto" estimates it.
        known: maps inputs to a value for each experiment.
        coordinates: where a field was measured, or a list with each experiment's own.
        correlation: of the priors, as {("a", "b"): 0.8}.
        confidence: of the intervals.
        n_samples: by default 4,000, and down to 1,000 for a large field. More also make
            the search for modes finer, and the sampler more patient.
        max_time: seconds, after which the samples so far are returned.
        progress: show a bar on stderr.
    """
    interval_ends(confidence)
    if n_samples is not None:
        require_count("n_samples, unless None,", n_samples, minimum=2)
        if n_samples > MAX_SAMPLES:
            raise TooLarge(f"n_samples is at most {MAX_SAMPLES:,}; got {n_samples:,}.")
    if max_time is not None:
        require_number("max_time, unless None,", max_time)
    if random_state is not None:
        require_count("random_state, unless None,", random_state, minimum=0)
    require_flag("progress", progress)
    deadline, rng = Deadline.after(max_time), np.random.default_rng(random_state)
    found = _readings(model, measured, noise, known, coordinates)
    posterior = Posterior.checked(model, found, inputs, correlation)
    affordable = _USUAL_WORK // sum(len(term.variances) for term in posterior.terms)
    count = max(n_samples or min(affordable, _USUAL_SAMPLES), _FEW_SAMPLES)
    with progress_bar("sampling", None, shown=progress) as advance, serial_blas:
        target = posterior.log_likelihood, posterior.dimension
        chain = Sampler(*target, count, rng, deadline, advance).run()
        is_late = deadline.seconds_left < 0
        best = posterior.best(chain.u, chain.log_likelihood)
    u, logs = chain.u[:_USUAL_SAMPLES], chain.log_likelihood[:_USUAL_SAMPLES]
    scores = posterior.scores(u)
    modes = Mixture.fitted(scores).modes(scores)
    unconverged = [*verdicts.unconverged(chain, is_late)]
    pressing = [*verdicts.pressing(posterior, u, modes)]
    unexplained = [*verdicts.unexplained(posterior, best)] if chain.n_effective else []
    messages = *unexplained, *unconverged, *pressing, *verdicts.vague_noise(posterior)
    for message in messages:
        warnings.warn(message, stacklevel=2)
    samples, fittest = (
        posterior.table(posterior.inputs(own))[posterior.unknowns]
        for own in (chain.u, best)
    )
    return Calibration(
        samples=samples[:n_samples],
        log_likelihood=chain.log_likelihood[:n_samples],
        best={str(name): own.tolist()[0] for name, own in fittest.items()},
        noise={
            term.readings.name: term.unit * float(np.median(posterior.levels(u, term)))
            for term in posterior.terms
            if term.readings.stds is None
        },
        modes=result.modes_of(samples, modes, logs),
        narrowing=pd.Series(12**0.5 * ndtr(scores).std(axis=0), posterior.unknowns),
        fit=result.fit_of(posterior, best, u, confidence, rng),
        confidence=confidence,
        n_effective=chain.n_effective,
        converged=not unconverged,
        presses=bool(pressing),
        explains=not unexplained,
        warnings=messages,
    )


def _readings(
    model: Any, measured: Any, noise: Any, known: Any, coordinates: Any
) -> list[readings.Readings]:
    if not isinstance(model, KerODERegressor | FieldRegressor):
        raise TypeError(
            "model must be a KerODERegressor or a FieldRegressor, got "
            f"{type(model).__name__}."
        )
    if not model.__sklearn_is_fitted__():
        raise ValueError("This model is not fitted. Call fit first.")
    if isinstance(model, FieldRegressor):
        return readings.of_field(measured, noise, known, coordinates, model)
    if coordinates is not None:
        raise ValueError("coordinates go with a FieldRegressor only.")
    return readings.of_outputs(measured, noise, known, model)
