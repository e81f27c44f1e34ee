"""Codecs: how each kind of object is stored, under a name that belongs to the file."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from kerode.io.archive import Entry, Reader, Writer
from kerode.model import Model

T = TypeVar("T")


class Codec(NamedTuple):
    """The object's ``model`` is stored beside it, and handed to ``read``."""

    name: str  # In the file. It must never change.
    kind: type
    write: Callable[[Any, Writer, str], Entry]  # With a prefix for its arrays' names.
    read: Callable[[Entry, Reader, Model], Any]


class Family(Generic[T]):
    """The codecs of all types that can stand in one place of the file."""

    def __init__(self, place: str, *codecs: Codec) -> None:
        self._place = place
        self._by_kind = {codec.kind: codec for codec in codecs}
        self._by_name = {codec.name: codec for codec in codecs}

    def write(self, value: T, out: Writer, prefix: str) -> Entry:
        codec = self._by_kind[type(value)]
        return {"type": codec.name, **codec.write(value, out, prefix)}

    def read(self, entry: Entry, source: Reader, model: Model) -> T:
        if entry["type"] not in self._by_name:
            raise ValueError(
                f"its {self._place} has the unknown type {entry['type']!r}"
            )
        return self._by_name[entry["type"]].read(entry, source, model)
