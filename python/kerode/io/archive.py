"""The container: an uncompressed .npz of float64 arrays, and a JSON manifest."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from kerode._base.checks import Array, require_memory
from kerode._base.files import atomic_write

FORMAT, VERSION = "kerode-model", 3

Entry = dict[str, Any]


class Writer:
    """Collects arrays, and hands out the names by which the manifest refers to them."""

    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}

    def add(self, name: str, array: Any) -> str:
        self._arrays[name] = np.ascontiguousarray(array, dtype="<f8")
        return name

    def write(self, path: Path, content: dict[str, Any]) -> None:
        manifest = json.dumps(
            {"format": FORMAT, "version": VERSION, **content},
            default=np.generic.item,  # Options are often drawn from NumPy arrays.
        )
        text = np.frombuffer(manifest.encode(), dtype=np.uint8)
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            np.savez(file, manifest=text, **self._arrays)


class Reader:
    """Reads nothing before its declared size is known to fit in the file."""

    def __init__(self, archive: zipfile.ZipFile, file_size: int) -> None:
        self._archive = archive
        self._cache: dict[str, Any] = {}
        if "manifest.npy" not in archive.namelist():
            raise ValueError("it has no manifest, so kerode.save did not write it")
        declared = sum(member.file_size for member in archive.infolist())
        if declared > file_size:
            raise ValueError(
                f"it declares {declared:,} bytes of arrays in a file of {file_size:,}; "
                "the arrays must be stored without compression"
            )
        require_memory(declared / 4, "This model", "Load it on a larger machine.")
        self.manifest = json.loads(self._read("manifest", "|u1").tobytes())
        if self.manifest["format"] != FORMAT:
            raise ValueError(f"its format is {self.manifest['format']!r}")
        if self.manifest["version"] not in range(1, VERSION + 1):
            raise ValueError(
                f"it has format version {self.manifest['version']}, and this kerode "
                f"reads up to version {VERSION}. Upgrade kerode to a newer release"
            )

    def array(self, name: str, *shape: int | None) -> Array:
        """A finite array of this shape, in which None stands for any size."""
        if name not in self._cache:
            self._cache[name] = self._read(name, "<f8")
        array = self._cache[name]
        sizes = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or any(
            want not in (None, got) for want, got in sizes
        ):
            raise ValueError(f"array {name!r} has shape {array.shape}, not {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"array {name!r} holds NaN or infinity")
        return array

    def derived(self, name: str, array: Array) -> str:
        """Let an older format's reader supply an array in the present form."""
        self._cache[name] = array
        return name

    def _read(self, name: str, expected_dtype: str) -> Any:
        member = self._archive.getinfo(f"{name}.npy")
        with self._archive.open(member) as file:
            npy.read_magic(file)
            shape, _, dtype = npy.read_array_header_1_0(file)
            if dtype.str != expected_dtype:
                raise ValueError(f"array {name!r} has type {dtype}")
            if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
                raise ValueError(
                    f"array {name!r} declares a shape {shape} that it lacks"
                )
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
