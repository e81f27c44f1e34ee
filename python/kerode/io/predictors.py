"""The codecs of posteriors and predictors."""

from dataclasses import replace

import numpy as np

from kerode._base.checks import Array, require_number
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.codecs import Codec, Family
from kerode.io.models import read_model, write_model
from kerode.model import Model
from kerode.predictors import (
    BetweenLevels,
    Encoded,
    Floored,
    KnownNoise,
    Laplace,
    Logarithmic,
    Predictor,
    VaryingNoise,
    WithGaps,
    WithoutErrorBars,
)
from kerode.predictors.levels import Span
from kerode.predictors.posterior import ExactPosterior, LandmarkPosterior, Posterior
from kerode.predictors.predictor import Wrapper


def _write_shared(posterior: Posterior, out: Writer, prefix: str) -> Entry:
    return {
        "points": out.add(f"{prefix}.points", posterior.points),
        "penalty": posterior.penalty,
        "amplitude": posterior.amplitude,
    }


def _read_shared(
    entry: Entry, source: Reader, model: Model
) -> tuple[Array, float, float]:
    require_number("penalty", entry["penalty"])
    require_number("amplitude", entry["amplitude"], zero_ok=True)
    points = source.array(entry["points"], None, model.n_features)
    return points, entry["penalty"], entry["amplitude"]


def _write_exact(posterior: ExactPosterior, out: Writer, prefix: str) -> Entry:
    weights = out.add(f"{prefix}.row_weights", posterior.row_weights)
    return _write_shared(posterior, out, prefix) | {"row_weights": weights}


def _read_exact(entry: Entry, source: Reader, model: Model) -> ExactPosterior:
    shared = _read_shared(entry, source, model)
    weights = source.array(entry["row_weights"], None)
    if not len(shared[0]) / 2 < len(weights) <= len(shared[0]):
        raise ValueError("its row_weights do not match its points")
    return ExactPosterior(model, *shared, weights)


def _write_landmarks(posterior: LandmarkPosterior, out: Writer, prefix: str) -> Entry:
    upper = posterior.information[np.triu_indices(len(posterior.points))]
    packed = out.add(f"{prefix}.information", upper)
    return _write_shared(posterior, out, prefix) | {"information": packed}


def _read_landmarks(entry: Entry, source: Reader, model: Model) -> LandmarkPosterior:
    shared = _read_shared(entry, source, model)
    m = len(shared[0])
    upper = source.array(entry["information"], m * (m + 1) // 2)
    information = np.zeros((m, m))
    information[np.triu_indices(m)] = upper
    return LandmarkPosterior(model, *shared, information)


POSTERIORS = Family[Posterior](
    "posterior",
    Codec("exact", ExactPosterior, _write_exact, _read_exact),
    Codec("landmarks", LandmarkPosterior, _write_landmarks, _read_landmarks),
)


def _write_laplace(predictor: Laplace, out: Writer, prefix: str) -> Entry:
    return {"posterior": POSTERIORS.write(predictor.posterior, out, prefix)}


def _read_laplace(entry: Entry, source: Reader, model: Model) -> Laplace:
    return Laplace(POSTERIORS.read(entry["posterior"], source, model))


def _write_bare(predictor: WithoutErrorBars, out: Writer, prefix: str) -> Entry:
    return {"noise_std": predictor.noise}


def _read_bare(entry: Entry, source: Reader, model: Model) -> WithoutErrorBars:
    require_number("noise_std", entry["noise_std"], zero_ok=True)
    return WithoutErrorBars(model, entry["noise_std"])


def write_process(process: Posterior, out: Writer, prefix: str) -> Entry:
    return {
        "model": write_model(process.model, out, prefix),
        "posterior": POSTERIORS.write(process, out, prefix),
    }


def read_process(entry: Entry, source: Reader) -> Posterior:
    model = read_model(entry["model"], source)
    return POSTERIORS.read(entry["posterior"], source, model)


def _write_inner(predictor: Wrapper, out: Writer, prefix: str) -> Entry:
    return {"inner": PREDICTORS.write(predictor.inner, out, prefix)}


def _write_floored(predictor: Floored, out: Writer, prefix: str) -> Entry:
    process = write_process(predictor.process, out, f"{prefix}.floor")
    return _write_inner(predictor, out, prefix) | process


def _read_floored(entry: Entry, source: Reader, model: Model) -> Floored:
    inner = PREDICTORS.read(entry["inner"], source, model)
    return Floored(inner, read_process(entry, source))


def _write_gaps(predictor: WithGaps, out: Writer, prefix: str) -> Entry:
    sceptic = write_process(predictor.sceptic, out, f"{prefix}.sceptic")
    numbers = {"tested": predictor.tested, "distrust": predictor.distrust}
    return _write_inner(predictor, out, prefix) | sceptic | numbers


def _read_gaps(entry: Entry, source: Reader, model: Model) -> WithGaps:
    tested, distrust = entry["tested"], entry.get("distrust", 0.0)
    require_number("tested", tested, zero_ok=True)
    require_number("distrust", distrust, zero_ok=True)
    inner = PREDICTORS.read(entry["inner"], source, model)
    return WithGaps(inner, read_process(entry, source), tested, distrust)


def _write_levels(predictor: BetweenLevels, out: Writer, prefix: str) -> Entry:
    spans = out.add(f"{prefix}.spans", predictor.spans)
    return _write_inner(predictor, out, prefix) | {"spans": spans}


def _read_levels(entry: Entry, source: Reader, model: Model) -> BetweenLevels:
    spans = []
    for column, low, high, std in source.array(entry["spans"], None, 4).tolist():
        require_number("a span's column", column, zero_ok=True, below=model.n_features)
        require_number("a span's width", high - low)
        spans.append(Span(int(column), low, high, std))
    return BetweenLevels(PREDICTORS.read(entry["inner"], source, model), tuple(spans))


def _write_noise(
    predictor: KnownNoise | Logarithmic, out: Writer, prefix: str
) -> Entry:
    return _write_inner(predictor, out, prefix) | {"noise_std": predictor.noise}


def _read_known_noise(entry: Entry, source: Reader, model: Model) -> KnownNoise:
    require_number("noise_std", entry["noise_std"], zero_ok=True)
    inner = PREDICTORS.read(entry["inner"], source, model)
    return KnownNoise(inner, entry["noise_std"])


def _read_logarithmic(entry: Entry, source: Reader, model: Model) -> Logarithmic:
    if entry["noise_std"] is not None:
        require_number("noise_std", entry["noise_std"])
    bare = replace(model, log_output=False, negative_output=False)
    inner = PREDICTORS.read(entry["inner"], source, bare)
    return Logarithmic(inner, entry["noise_std"], model.negative_output)


def _read_encoded(entry: Entry, source: Reader, model: Model) -> Encoded:
    if (encoding := model.input_map.encoding) is None:
        raise ValueError("its predictor needs an encoding that its model lacks")
    bare = replace(model, input_map=replace(model.input_map, encoding=None))
    return Encoded(PREDICTORS.read(entry["inner"], source, bare), encoding)


def _write_varying(predictor: VaryingNoise, out: Writer, prefix: str) -> Entry:
    loudness = write_model(predictor.loudness, out, f"{prefix}.loudness")
    return _write_inner(predictor, out, prefix) | {"loudness": loudness}


def _read_varying(entry: Entry, source: Reader, model: Model) -> VaryingNoise:
    inner = PREDICTORS.read(entry["inner"], source, model)
    return VaryingNoise(inner, read_model(entry["loudness"], source))


PREDICTORS: Family[Predictor] = Family(
    "predictor",
    Codec("laplace", Laplace, _write_laplace, _read_laplace),
    Codec("bare", WithoutErrorBars, _write_bare, _read_bare),
    Codec("floored", Floored, _write_floored, _read_floored),
    Codec("gaps", WithGaps, _write_gaps, _read_gaps),
    Codec("levels", BetweenLevels, _write_levels, _read_levels),
    Codec("known-noise", KnownNoise, _write_noise, _read_known_noise),
    Codec("varying-noise", VaryingNoise, _write_varying, _read_varying),
    Codec("encoded", Encoded, _write_inner, _read_encoded),
    Codec("log", Logarithmic, _write_noise, _read_logarithmic),
)
