"""A fitted surrogate as C99, ONNX or an FMU, for other programs; docs/export.md."""

import os
import re
from pathlib import Path
from typing import Any

from kerode._base.files import require_own
from kerode.io.export.c99 import write_c
from kerode.io.export.fmu import write_fmu
from kerode.io.export.plan import plan_of

__all__ = ["export"]

# In the first line of C, an FMU's closing comment, and ONNX's field for the producer.
_MARK = re.compile(rb"exported by kerode|^\x08.\x12\x06kerode")


def export(
    estimator: Any, path: str | os.PathLike[str], *, force: bool = False
) -> list[Path]:
    """Write a model as ``name.c`` with ``name.h``, ``name.fmu`` or ``name.onnx``.

    Returns the files written, which reveal the runs' inputs and results. A model that
    cannot be exported raises ``ValueError`` with the reason, and leaves earlier files
    as they were. Only ``force`` replaces a file that is no earlier export.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"export takes an estimator and then a path; got {type(path).__name__} "
            "for the path."
        )
    target = Path(path)
    header = [target.with_suffix(".h")] if target.suffix == ".c" else []
    if not header and target.suffix.lower() not in (".fmu", ".onnx"):
        raise ValueError(
            f"The file's name must end in .c, .fmu or .onnx, got {str(path)!r}."
        )
    for file in [] if force else [target, *header]:
        require_own(file, _is_export)
    if header:
        return write_c(plan_of(estimator), target)
    if target.suffix.lower() == ".fmu":
        return write_fmu(plan_of(estimator, takes_position=True), target)
    from kerode.io.export.onnx_model import write_onnx

    return write_onnx(plan_of(estimator), target)


def _is_export(path: Path) -> bool:
    content = path.read_bytes()
    return bool(_MARK.search(content[:80] + content[-80:]))
