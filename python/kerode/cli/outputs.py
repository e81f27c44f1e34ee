"""A command replaces only a file that it could have written itself."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from kerode._base.files import atomic_write, require_own, require_writable
from kerode.cli.terminal import NO_MATPLOTLIB, can_plot, note
from kerode.tables import TableOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = "Drawn by kerode"
_MARKED = {
    ".png": {"metadata": {"Comment": _MARK}},
    ".pdf": {"metadata": {"Creator": _MARK}},
    ".svg": {"metadata": {"Creator": _MARK}},
    ".jpg": {"pil_kwargs": {"comment": _MARK}},
    ".jpeg": {"pil_kwargs": {"comment": _MARK}},
}


def require_output(
    output: Path, is_own: Callable[[Path], bool], force: bool, *sources: Path | None
) -> None:
    require_writable(output)
    for source in sources:
        if source and source.exists() and output.exists() and output.samefile(source):
            raise ValueError(f"The output would replace {source}. Name another file.")
    if not force:
        require_own(output, is_own)


def holds(member: str) -> Callable[[Path], bool]:
    """For an .npz archive with this array."""

    def is_own(path: Path) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return f"{member}.npy" in archive.namelist()
        return False

    return is_own


def has_header(fits: Callable[[list[str]], bool]) -> Callable[[Path], bool]:
    """For a table whose columns ``fits`` accepts, and that is no campaign's."""

    def is_own(path: Path) -> bool:
        from kerode.tables.reader import open_table
        from kerode.tables.settings import saved_schema

        with (
            suppress(ValueError),
            open_table(path, TableOptions(), [], lambda _: None) as table,
        ):
            return fits(table.columns) and not saved_schema(path)
        return False

    return is_own


is_prediction = has_header(
    lambda names: any(re.search(r"_pred(_\d+)?$", name) for name in names)
)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _MARKED


def require_picture(output: Path, force: bool, *sources: Path | None) -> None:
    if not can_plot():
        raise ImportError(NO_MATPLOTLIB)
    if not is_picture(output):
        raise ValueError(
            f"--output must end in .png, .pdf, .svg or .jpg, got {output}."
        )
    require_output(
        output, lambda path: _MARK.encode() in path.read_bytes(), force, *sources
    )


def save_picture(figure: "Figure", output: Path) -> None:
    with atomic_write(output) as temporary:
        figure.savefig(temporary, dpi=130, **_MARKED[output.suffix.lower()])  # type: ignore[arg-type]
    note(f"Saved {output}.")
