"""Progress bars and warnings, on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("reid_bench")


class _Terminal(logging.Handler):
    """Looks up `sys.stderr` for each message, so that one lands above a live bar and not across it."""

    def __init__(self, bars: bool) -> None:
        super().__init__()
        self.bars = bars

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(f"{'warning: ' * (record.levelno == logging.WARNING)}{record.getMessage()}\n")


def log_to_stderr(*, bars: bool = True) -> None:
    """Shows progress as the command line does. Without it, Python's logging settings apply."""
    log.handlers = [handler for handler in log.handlers if not isinstance(handler, _Terminal)]
    log.addHandler(_Terminal(bars))
    log.setLevel(logging.INFO)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances a bar. The bar is drawn only on a terminal, and not in workers."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    wanted = log.isEnabledFor(logging.INFO) and all(
        getattr(handler, "bars", True) for handler in log.handlers
    )
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not (wanted and console.is_terminal),
    ) as bar:
        task = bar.add_task(description, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)
