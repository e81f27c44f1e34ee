"""A progress bar on stderr that costs nothing when it is off."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[str], None]


@contextmanager
def progress_bar(title: str, total: int | None, *, shown: bool) -> Iterator[Advance]:
    """Yield a function that advances the bar by one and sets its caption."""
    if not shown:
        yield lambda caption: None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[caption]}", markup=False),
        console=console.Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(title, total=total, caption="")
        yield lambda caption: bar.update(task, advance=1, caption=caption)
