"""Writing a file so that a failure leaves the earlier one intact."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def require_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, in the target's name, rather than after a long computation."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Name a file to write.")
    if _is_stream(target):
        return
    folder = target.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(
            f"Cannot write {target}: the folder {folder} does not exist. Create it."
        )
    if not os.access(folder, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise PermissionError(f"Cannot write {target}: it or its folder is read-only.")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path beside ``path``, with its suffix, that replaces it on success."""
    require_writable(path)
    if _is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()  # Write through a symbolic link, not over it.
    temporary = target.with_name(f".kerode-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, which must not be replaced."""
    return path.exists() and not path.is_file()
