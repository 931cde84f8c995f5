"""A progress bar on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(shown: bool | None) -> Iterator[Callable[[str, float], None]]:
    """Yield a function of a label and the fraction done. By default only a terminal sees it."""
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda *_: None
        return

    from rich import console, progress  # Slow to import, and most runs do without it.

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )
    task = bar.add_task("preparing", total=None)

    def show(label: str, fraction: float) -> None:
        if bar.tasks[0].description != label:
            bar.reset(task, total=1, description=label)
        bar.update(task, completed=fraction)

    with bar:
        yield show
        bar.update(task, total=1, completed=1)
