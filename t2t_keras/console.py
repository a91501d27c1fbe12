"""Messages and progress bars. They go to standard error, which leaves the output to results."""

import logging
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn


class _Handler(logging.Handler):
    """Looks standard error up each time, since a progress bar or a notebook may replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


log = logging.getLogger("t2t_keras")
log.addHandler(_Handler())
log.setLevel(logging.INFO)
log.propagate = False


def progress_bar(*columns: "str | ProgressColumn") -> "Progress":
    """A bar that shows in a terminal or a notebook, and nowhere else."""
    from rich.console import Console  # Here, since a lone translation should not wait for it.
    from rich.progress import Progress

    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter
    return Progress(
        *columns, console=console, disable=not visible, transient=True, redirect_stdout=False
    )
