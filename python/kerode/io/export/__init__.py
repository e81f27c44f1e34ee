"""A fitted surrogate as C99 or ONNX, for other programs; docs/export.md."""

import os
from pathlib import Path
from typing import Any

from kerode._base.files import require_own
from kerode.io.export.c99 import write_c
from kerode.io.export.plan import plan_of

__all__ = ["export"]


def export(
    estimator: Any, path: str | os.PathLike[str], *, force: bool = False
) -> list[Path]:
    """Write the estimator's prediction as ``name.c`` with ``name.h``, or ``name.onnx``.

    Returns the files written. A model that cannot be exported raises ``ValueError``
    with the reason, and leaves earlier files as they were. Only ``force`` replaces a
    file that is no earlier export.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"export takes an estimator and then a path; got {type(path).__name__} "
            "for the path."
        )
    target = Path(path)
    header = [target.with_suffix(".h")] if target.suffix == ".c" else []
    for file in [] if force else [target, *header]:
        require_own(file, lambda found: b"kerode" in found.read_bytes()[:80])
    if header:
        return write_c(plan_of(estimator), target)
    if target.suffix.lower() == ".onnx":
        from kerode.io.export.onnx_graph import write_onnx

        return write_onnx(plan_of(estimator), target)
    raise ValueError(f"The file's name must end in .c or .onnx, got {str(path)!r}.")
