"""The commands. Each defines flags and makes one call into the library."""

import sys
from typing import Any


def _quiet_when_interrupted(kind: type[BaseException], *details: Any) -> None:
    """For a Ctrl-C while a command's imports still run."""
    if not issubclass(kind, KeyboardInterrupt):
        _usual_hook(kind, *details)


_usual_hook, sys.excepthook = sys.excepthook, _quiet_when_interrupted
