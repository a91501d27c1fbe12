"""Runs a command: parses its flags, and ends on bad input with one line and no traceback."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import NoReturn

from absl import flags

from t2t_keras.console import log
from t2t_keras.errors import UserError, nearest


def run(main: Callable[[], None], values: flags.FlagValues, usage: str | None) -> NoReturn:
    """Each command keeps its flags in `values` of its own, apart from TensorFlow's."""
    warnings.showwarning = lambda message, *details, **more: log.warning(str(message))
    arguments = sys.argv[1:]
    try:
        if {"-h", "--help", "--helpshort", "--helpfull"} & set(arguments):
            listed = values.get_help(include_special_flags=False).strip().split("\n")
            print(usage, *(line for line in listed if line.startswith(" ")), sep="\n")
        else:
            _parse(values)
            main()
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        # The reader has gone. Without this, Python fails again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    sys.exit(0)


def required(*holders: flags.FlagHolder) -> None:
    for holder in holders:
        if not holder.value:
            raise UserError(f"--{holder.name} is missing; see --help")


def _parse(values: flags.FlagValues) -> None:
    try:
        extra = values(sys.argv)[1:]
    except flags.UnrecognizedFlagError as error:
        guess = nearest(error.flagname, values)
        raise UserError(f"there is no flag --{error.flagname}; did you mean --{guess}?") from None
    except flags.Error as error:
        raise UserError(f"{' '.join(str(error).split())}; see --help") from None
    if extra:
        raise UserError(f"{extra[0]} belongs to no flag; write each as --name=value")
