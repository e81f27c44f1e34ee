"""What was measured, in any form that users have it, as ``Readings``."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from kerode._base.checks import Array, as_floats
from kerode.data.arrays import as_gappy_floats
from kerode.data.fitted import input_names

_LABELLED = Mapping, pd.Series, pd.DataFrame
_NOISE_FORMS = "a std of 0 or more, a share such as '2%', or 'auto'"


@dataclass(frozen=True, eq=False)
class Readings:
    """Measured values that share the model's doubt: of an output, or of one field."""

    name: str
    experiments: np.ndarray  # Of each value, counted from 0.
    known: Array  # (n, inputs): its experiment's own inputs, and NaN for the others.
    points: Array  # (n, dimension): its place in a field.
    values: Array
    stds: Array | None  # None is to be estimated.

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: part[rows] for name, part in self.arrays.items()})

    @property
    def arrays(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}

    @property
    def places(self) -> Array:
        """What repeated measurements have in common."""
        return np.hstack([np.nan_to_num(self.known), self.points])


def of_outputs(measured: Any, noise: Any, known: Any, model: Any) -> list[Readings]:
    """A row for each experiment, with outputs and any inputs of its own."""
    schema, names = model.schema_, input_names(model)
    table = _table("measured", _named(measured, schema.outputs))
    labels = [label for label in table if label in schema.outputs or label not in names]
    outputs = {label: label for label in labels if label in schema.outputs}
    if not (outputs or schema.names_outputs) and len(labels) == len(schema.outputs):
        outputs = dict(zip(labels, schema.outputs, strict=True))
    if strange := [label for label in labels if label not in outputs]:
        raise ValueError(
            f"measured names {strange[0]!r}, which the model does not have. Its "
            f"outputs are {', '.join(schema.outputs)[:400]}."
        )
    own = {**_table("known", {} if known is None else known)}
    own |= {name: table[name] for name in table if name not in labels}
    settings = _settings(own, len(table), model)
    noises, found = _each_noise(noise, labels), []
    for label, name in outputs.items():
        values = _values(f"measured {label!r}", table[label])
        stds, rows = _stds(noises[label], values), np.arange(len(values))
        found.append(Readings(str(name), rows, settings, settings[:, :0], values, stds))
    return _measured(found)


def of_field(
    measured: Any, noise: Any, known: Any, points: Any, field: Any
) -> list[Readings]:
    """One curve or a list of them, on the same ``points`` or each on its own."""
    if points is None and (cells := field.target_names_):
        measured, noise = _by_cells(measured, cells), _by_cells(noise, cells)
    if isinstance(measured, Mapping) and len(measured) == 1:  # Under the field's name.
        (measured,) = measured.values()
    if points is None:  # Cells without a position go by their number.
        own = field.coordinates_
        points = np.arange(len(field.seen_cells_)) if own is None else own
    elif field.coordinates_ is None:
        field.at(points)  # Raises.
    is_several = _depth(measured) > 1
    curves = [
        _values("measured", c) for c in _rows(measured if is_several else [measured])
    ]
    n, name, found = len(curves), field.field_name_ or "field", []
    settings = _settings({**_table("known", {} if known is None else known)}, n, field)
    meshes = _rows(points) if is_several else []
    if [np.shape(own)[:1] for own in meshes] != [curve.shape for curve in curves]:
        meshes = [points] * n
    noises = _rows(noise) if _depth(noise) > 1 else [noise] * n
    if len(noises) != n:
        raise ValueError(f"noise has {len(noises)} rows for {n} experiments.")
    for i, (values, mesh, stds) in enumerate(zip(curves, meshes, noises, strict=True)):
        mesh, rows = (
            np.atleast_1d(as_floats("coordinates", mesh)),
            np.full(len(values), i),
        )
        if len(mesh) != len(values) or not np.isfinite(mesh).all():
            raise ValueError(
                f"measured has {len(values):,} values for {len(mesh):,} points. Pass "
                "coordinates, with a finite position for each value."
            )
        mesh, stds = np.column_stack([mesh]), _stds(stds, values)
        if field.coordinates_ is None:
            values = np.where(field.seen_cells_, values, np.nan)
        found.append(Readings(name, rows, settings[rows], mesh, values, stds))
    groups: dict[bytes, list[Readings]] = {}
    for each in _measured(found):
        groups.setdefault(each.known[0].tobytes(), []).append(each)
    return [_joined(group) for group in groups.values()]


def _joined(group: Sequence[Readings]) -> Readings:
    parts = {k: np.concatenate([r.arrays[k] for r in group]) for k in group[0].arrays}
    return replace(group[0], **parts)  # type: ignore[arg-type]


def _by_cells(given: Any, cells: list[str]) -> Any:
    """Values under the names of some cells, as rows of all the cells."""
    if not (isinstance(given, _LABELLED) and {*given.keys()} & {*cells}):
        return given
    table = _table("measured", given)
    if strange := [name for name in table if name not in cells]:
        raise ValueError(f"The field has no cell {strange[0]!r}.")
    return table.reindex(columns=cells)


def _named(measured: Any, outputs: list[str]) -> Any:
    """Bare numbers are the outputs in order, or repeats of the only one."""
    if isinstance(measured, pd.Series) and not {*measured.index} & {*outputs}:
        measured = measured.to_numpy()
    first = next(iter(measured), None) if isinstance(measured, list) else measured
    if isinstance(first, _LABELLED):
        return measured
    values = as_floats("measured", measured)
    if len(outputs) > 1 and values.shape[-1:] != (len(outputs),):
        raise ValueError(
            f"measured must map outputs to values, such as {{{outputs[0]!r}: 0.5}}, or "
            f"have a column for each of the {len(outputs)}; got shape {values.shape}."
        )
    return pd.DataFrame(values.reshape(-1, len(outputs)), columns=outputs)


def _table(what: str, given: Any) -> pd.DataFrame:
    if isinstance(given, Mapping | pd.Series):
        columns = {k: list(v) if is_list_like(v) else v for k, v in given.items()}
        lengths = {len(v) for v in columns.values() if isinstance(v, list)} or {1}
        if len(lengths) > 1:
            raise ValueError(
                f"{what} has lists of {min(lengths)} and {max(lengths)} values. Each "
                "needs one for each experiment, with NaN where nothing was measured."
            )
        return pd.DataFrame(columns, range(max(lengths)))
    if not isinstance(given, pd.DataFrame | list):
        raise TypeError(f"{what} must map names to values; got {given!r:.100}.")
    if (table := pd.DataFrame(given)).columns.has_duplicates:
        raise ValueError(f"{what} has two columns of one name.")
    return table


def _settings(own: dict[Any, Any], n: int, model: Any) -> Array:
    names = input_names(model)
    settings = np.full((n, len(names)), np.nan)
    for name, cells in own.items():
        if name not in names:
            raise ValueError(
                f"The model has no input {name!r}. Its inputs are {', '.join(names)}."
            )
        kind = [*model.schema_.unbounded.values()][names.index(name)]
        codes = kind.coded(cells)
        if len(codes) not in (1, n) or np.isnan(codes).any():
            raise ValueError(
                f"{name!r} must be {kind.wanted} in each of the {n} experiments; got "
                f"{str(cells.tolist())[:200]}."
            )
        settings[:, names.index(name)] = codes
    return settings


def _each_noise(noise: Any, outputs: list[Any]) -> dict[Any, Any]:
    if isinstance(noise, pd.Series) and not {*noise.index} & {*outputs}:
        noise = noise.to_numpy()
    if isinstance(noise, _LABELLED):
        if strange := [name for name in noise.keys() if name not in outputs]:  # noqa: SIM118
            raise ValueError(f"noise names {strange[0]!r}, which was not measured.")
        return {name: noise.get(name, "auto") for name in outputs}
    if not is_list_like(noise) or (len(outputs) == 1 and np.ndim(noise) == 1):
        return dict.fromkeys(outputs, noise)
    if (stds := as_floats("noise", noise)).shape[-1:] != (len(outputs),):
        raise ValueError(f"noise needs a std for each of the {len(outputs)} outputs.")
    return dict(zip(outputs, stds.T, strict=True))


def _stds(noise: Any, values: Array) -> Array | None:
    if noise is None or (isinstance(noise, str) and noise == "auto"):
        return None
    try:
        is_share = isinstance(noise, str) and noise.endswith("%")
        stds = float(noise[:-1]) / 100 * abs(values) if is_share else noise
        stds = np.broadcast_to(as_floats("noise", stds), values.shape)
        if np.all((stds >= 0) & (stds < math.inf) | np.isnan(values)):
            return stds
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"noise must be {_NOISE_FORMS}, or a std for each measured value; got "
        f"{noise!r:.200}."
    )


def _values(what: str, given: Any) -> Array:
    values = as_gappy_floats(what, given)
    if values.ndim != 1 or np.isinf(values).any():
        raise ValueError(
            f"{what} must be finite numbers, with NaN where nothing was measured, in "
            f"one dimension; got shape {values.shape}."
        )
    return values


def _measured(found: list[Readings]) -> list[Readings]:
    kept = [each.take(~np.isnan(each.values)) for each in found]
    if not (kept := [each for each in kept if len(each.values)]):
        raise ValueError("measured holds no value of the model's outputs.")
    return kept


def _depth(given: Any) -> int:
    first = next(iter(given), 0) if isinstance(given, list | tuple) else None
    return np.ndim(given) if first is None else 1 + np.ndim(first)


def _rows(given: Any) -> list[Any]:
    return list(given.to_numpy() if isinstance(given, pd.DataFrame) else given)
