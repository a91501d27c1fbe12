"""Holds the commands, each of which defines flags and makes one call into the library."""

import gc
import sys
from typing import Any


def _quiet_when_interrupted(kind: type[BaseException], *details: Any) -> None:
    """Suppresses the traceback of a Ctrl-C that arrives while a command is still importing."""
    if not issubclass(kind, KeyboardInterrupt):
        _usual_hook(kind, *details)


# Importing makes many objects and little garbage. Fewer collections save a tenth of the start-up.
gc.set_threshold(20_000)
_usual_hook, sys.excepthook = sys.excepthook, _quiet_when_interrupted
