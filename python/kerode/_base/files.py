"""Writing a file so that a failure leaves the earlier one intact."""

import errno
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_ENDINGS = signal.SIGTERM, signal.SIGHUP


def require_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, in the target's name, rather than after a long computation."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Name a file to write.")
    if not is_replaced(target):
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


def require_own(path: Path, is_own: Callable[[Path], bool]) -> None:
    """Refuse to replace a file that something else has written."""
    if is_replaced(path) and path.exists() and path.stat().st_size and not is_own(path):
        raise FileExistsError(
            f"{path} exists, and was not written by this command. Name another file, "
            "or replace it with --force (in Python, force=True)."
        )


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path of the same name, whose content replaces ``path`` on success."""
    require_writable(path)
    target = Path(path)
    with naming_a_full_disk(str(path)):
        if _is_stream(target):
            yield target
        elif (descriptor := _descriptor(target)) is not None:
            # Opening it anew would truncate a log that the shell is appending to.
            with _scratch(None) as folder:
                yield folder / target.name
                with (
                    (folder / target.name).open("rb") as written,
                    open(descriptor, "wb", closefd=False) as file,
                ):
                    shutil.copyfileobj(written, file)
        else:
            real = target.resolve()  # Write through a symbolic link, not over it.
            with _scratch(real.parent) as folder:
                yield folder / target.name
                _replace(real, folder / target.name)


@contextmanager
def naming_a_full_disk(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), name) from None
        raise


def _replace(target: Path, temporary: Path) -> None:
    with temporary.open("rb") as written:
        os.fsync(written.fileno())
    if target.exists():
        shutil.copymode(target, temporary)
    temporary.replace(target)


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    """A folder that is removed even if SIGTERM or SIGHUP ends the process."""

    def clean_up_and_die(number: int, _: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set a handler, and a program's own must stay.
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [s for s in _ENDINGS if is_main and signal.getsignal(s) is signal.SIG_DFL]
    folder = Path(tempfile.mkdtemp(prefix=".kerode-", dir=parent))
    try:
        for number in fatal:
            signal.signal(number, clean_up_and_die)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def is_replaced(path: Path) -> bool:
    """Whether a second write takes the place of the first, rather than following it."""
    return not _is_stream(path) and _descriptor(path) is None


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, which must not be replaced."""
    return path.exists() and not path.is_file()


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    if numbered := re.fullmatch(r"/(dev|proc/self)/fd/(\d+)", str(path)):
        return int(numbered[2])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))
