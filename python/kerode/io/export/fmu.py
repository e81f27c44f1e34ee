"""The exported C in a Functional Mock-up Unit, by version 2.0 of the FMI standard."""

import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
import warnings
import zipfile
from pathlib import Path

import kerode
from kerode._base.files import atomic_write, require_writable
from kerode.io.export.c99 import filled, identifier, model_source
from kerode.io.export.fields import Curve
from kerode.io.export.fmu_description import model_description
from kerode.io.export.plan import Plan

# By a word of the compiler's target: FMI's name for the system, and a library's suffix.
_SYSTEMS = {
    "mingw": ("win", "dll"),
    "windows": ("win", "dll"),
    "darwin": ("darwin", "dylib"),
    "": ("linux", "so"),
}
_FLAGS = "-std=c99 -O2 -shared -fPIC -DKERODE_WITHOUT_FMI_HEADERS"


def write_fmu(plan: Plan, path: Path) -> list[Path]:
    require_writable(path)
    name = identifier(path)
    source = model_source(plan, name)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, source)}}}"
    source += filled(
        "fmu.c.in",
        name=name,
        NAME=name.upper(),
        guid=guid,
        starts=", ".join(map(repr, plan.medians.tolist())),
        can_end=int(isinstance(plan.field, Curve) and bool(plan.field.ends)),
    )
    members = {
        "modelDescription.xml": model_description(plan, name, guid),
        f"sources/{name}.c": source.encode("ascii"),
        "documentation/index.html": filled(
            "fmu.html.in", name=name, flags=_FLAGS
        ).encode("ascii"),
        **_binary(source, name),
    }
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.comment = f"exported by kerode {kerode.__version__}".encode()
        for member, content in members.items():
            entry = zipfile.ZipInfo(member)  # Undated, so that equal models are equal.
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return [path]


def _binary(source: str, name: str) -> dict[str, bytes]:
    """For the system that the compiler targets, which need not be this one."""
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(compiler[0]):
        warnings.warn(
            f"There is no C compiler {compiler[0]!r}, so the FMU holds only its "
            "source, which not every simulator compiles. Install one, or name it in "
            "the variable CC.",
            stacklevel=4,
        )
        return {}
    target = _printed([*compiler, "-dumpmachine"])
    system, suffix = next(own for word, own in _SYSTEMS.items() if word in target)
    bits = 64 if "64" in target.partition("-")[0] else 32
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, f"{name}.c"), Path(folder, f"{name}.{suffix}")
        code.write_text(source, "ascii")
        _printed([*compiler, *_FLAGS.split(), str(code), "-o", str(library), "-lm"])
        return {f"binaries/{system}{bits}/{library.name}": library.read_bytes()}


def _printed(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(
            f"{command[0]} could not compile the FMU. Name GCC or Clang in the "
            f"variable CC, or set CC=none for the source alone.\n{done.stderr[-1000:]}"
        )
    return done.stdout
