"""Text that tells one object of a study from any other, in any process.

A class's name is not enough: a notebook redefines it, and a factory makes many. So
whatever is not kerode's own is also known by its code.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from numbers import Number
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_CONSTANTS = (type(None), Number, str, bytes)
# Where the wrappers of functions keep what matters.
_WRAPPED = {
    partial: ("func", "args", "keywords"),
    cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    MethodType: ("__func__", "__self__"),
    CodeType: ("co_code", "co_consts", "co_names"),
    ModuleType: ("__name__",),
    np.ufunc: ("__name__",),
}


def is_ours(kind: type) -> bool:
    return kind.__module__.startswith("kerode.")


def state(value: Any) -> dict[str, Any]:
    """An object's fields and other attributes, without those that it caches."""
    names = [field.name for field in fields(value)] if is_dataclass(value) else []
    names += [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return {
        name: getattr(value, name, None)
        for name in names
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


def recorded(value: Any) -> Any:
    """What a results file holds for a value: itself if JSON can, or else a name."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(recorded, value))
    parts = state(value)
    if not is_ours(type(value)):
        shown = [f"{k}={v}" for k, v in parts.items() if isinstance(v, Number)]
        name = getattr(value, "__name__", type(value).__name__)
        return f"{name}({', '.join(shown)}) #{digest(value)}"
    is_plain = all(isinstance(part, _CONSTANTS) for part in parts.values())
    return repr(value) if is_plain else f"{value!r} #{digest(value)}"


def digest(value: Any) -> str:
    return hashlib.sha256(repr(_content(value, {})).encode()).hexdigest()[:10]


def _content(value: Any, seen: dict[int, Any]) -> Any:
    """Nested lists of constants, free of addresses and line numbers."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, _CONSTANTS):
        return value
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, set | frozenset):
        return sorted(repr(_content(item, seen)) for item in value)
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, tuple | list):
        return [_content(item, seen) for item in value]
    if id(value) in seen:  # Such as the class of a method that calls super().
        return ["again", list(seen).index(id(value))]
    seen[id(value)] = value
    return _content(_parts(value), seen)


def _parts(value: Any) -> Any:
    for kind, names in _WRAPPED.items():
        if isinstance(value, kind):
            return [getattr(value, name) for name in names]
    if isinstance(value, type):
        own = [kind for kind in value.__mro__ if not is_ours(kind)]
        return [[kind.__name__ for kind in value.__mro__], *map(_members, own)]
    if isinstance(value, FunctionType):
        named = [value.__globals__.get(name) for name in _names(value.__code__)]
        beside = [each for each in named if _is_beside(each, value.__module__)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, beside]
    return [type(value), state(value)] if hasattr(value, "__dict__") else repr(value)


def _members(kind: type) -> dict[str, Any]:
    """Methods and class attributes, without what Python and dataclasses add."""
    return {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith(("__", "_abc_")) or name in ("__call__", "__post_init__")
    }


def _names(code: CodeType) -> list[str]:
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_beside(value: Any, module: str) -> bool:
    """Whether this global is code from the same file, or a constant: not a log."""
    if isinstance(value, FunctionType | type):
        return value.__module__ == module
    return isinstance(value, (*_CONSTANTS, tuple, np.ndarray)) or is_dataclass(value)
