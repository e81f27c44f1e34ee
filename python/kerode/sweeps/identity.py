"""Text that tells one object of a study from any other, in any process.

A class's name is not enough: a notebook redefines it, and a factory makes many. So
whatever is not kerode's own is also known by its code.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_CONSTANTS = (type(None), bool, Real, str, bytes)
_MEMBERS = (*_CONSTANTS, FunctionType, property, staticmethod, classmethod)


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("kerode.")


def state(value: Any) -> dict[str, Any]:
    """An object's options: its fields, or else its attributes."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(getattr(value, "__dict__", {}))


def recorded(value: Any) -> Any:
    """What a results file holds for a value: itself if JSON can, or else a name."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(recorded, value))
    kind = type(value)
    if not is_ours(kind):
        shown = [f"{k}={v!r}" for k, v in state(value).items() if isinstance(v, Real)]
        name = getattr(value, "__name__", kind.__name__)
        return f"{name}({', '.join(shown)}) #{digest(value)}"
    is_plain = all(isinstance(part, _CONSTANTS) for part in state(value).values())
    return repr(value) if is_plain else f"{value!r} #{digest(value)}"


def digest(value: Any) -> str:
    return hashlib.sha256(repr(_content(value, ())).encode()).hexdigest()[:10]


def _content(value: Any, within: tuple[int, ...]) -> Any:
    """Nested lists of constants, free of addresses and line numbers."""
    if isinstance(value, _CONSTANTS):
        return value.item() if isinstance(value, np.generic) else value
    if id(value) in within:  # Such as a method that calls super().
        return within.index(id(value))
    of = partial(_content, within=(*within, id(value)))
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, tuple | list):
        return [of(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(of(item)) for item in value)
    if isinstance(value, Mapping):
        return sorted(repr(of(item)) for item in value.items())
    return of(_parts(value))


def _parts(value: Any) -> Any:
    if isinstance(value, type):
        own = [kind for kind in value.__mro__ if not is_ours(kind)]
        return [[kind.__name__ for kind in value.__mro__], *map(_members, own)]
    if isinstance(value, FunctionType):
        code = value.__code__
        named = [value.__globals__.get(name) for name in _names(code)]
        helpers = [each for each in named if _is_beside(each, value.__module__)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [code, value.__defaults__, value.__kwdefaults__, cells, helpers]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property | staticmethod | classmethod):
        return value.fget if isinstance(value, property) else value.__func__
    if isinstance(value, ModuleType | np.ufunc) or not hasattr(value, "__dict__"):
        return getattr(value, "__name__", None) or repr(value)
    return [type(value), state(value)]


def _members(kind: type) -> dict[str, Any]:
    """Methods and constants, without what Python and dataclasses add."""
    return {
        name: member
        for name, member in vars(kind).items()
        if (isinstance(member, (*_MEMBERS, tuple, np.ndarray)) or is_dataclass(member))
        and (not name.startswith("__") or name in ("__call__", "__post_init__"))
    }


def _names(code: CodeType) -> list[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_beside(value: Any, module: str) -> bool:
    """Whether this global is a constant, or code from the same file."""
    if isinstance(value, FunctionType | type):
        return value.__module__ == module
    return isinstance(value, (*_CONSTANTS, np.ndarray))
