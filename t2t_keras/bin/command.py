"""Runs a command: parses its flags, and ends on bad input with one line and no traceback."""

import collections
import contextlib
import errno
import functools
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

from t2t_keras.backends.plugins import import_plugins
from t2t_keras.backends.process import claim_process
from t2t_keras.console import heartbeat, log
from t2t_keras.errors import UserError, hint, one_line

_HOME = re.compile(r"^(--?(?!prompt=|translation=|\w+_prefix=)\w+=|--set=[\w.]+=)~/")


def run(
    main: Callable[[], None],
    values: flags.FlagValues,
    usage: str | None,
    activity: str | None = "Working",
) -> NoReturn:
    """Parses the flags, runs `main` and exits, showing a UserError as one line.

    Each command keeps its flags in its own `values`, apart from TensorFlow's global flags. A long
    silence in the log is broken with the `activity`, unless that is None.
    """
    warnings.showwarning = lambda message, *details, **more: log.warning(str(message))
    claim_process()
    arguments = sys.argv[1:]
    try:
        if {"-h", "--help", "--helpshort", "--helpfull"} & set(arguments):
            listed = values.get_help(include_special_flags=False).strip().split("\n")
            print(usage, *(line for line in listed if line.startswith(" ")), sep="\n")
        else:
            _parse(values)
            with heartbeat(activity) if activity else contextlib.nullcontext():
                import_plugins(values.plugin if "plugin" in values else ())
                main()
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        # The reader has gone. Without this, Python fails again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(f"error: cannot write the output: {error.strerror}; free some space")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    sys.exit(0)


def require(values: flags.FlagValues, *names: str) -> None:
    for name in names:
        if not values[name].value:
            raise UserError(f"--{name} is missing; see --help")


def define_encoding(values: flags.FlagValues) -> None:
    flags.DEFINE_string("encoding", "utf-8", "The encoding of the input files.", values)


def define_plugin(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string(
        "plugin", [], "Import this module, which registers custom layers.", values
    )


def define_threads(values: flags.FlagValues) -> None:
    meaning = "How many cores to use. The default is all of them."
    flags.DEFINE_integer("threads", None, meaning, flag_values=values)


def _parse(values: flags.FlagValues) -> None:
    given = _record_values(values)
    try:
        # A shell leaves the tilde of --name=~/path as it is.
        words = [_HOME.sub(lambda m: f"{m[1]}{Path.home()}/", word) for word in sys.argv]
        extra = values(words)[1:]
    except flags.UnrecognizedFlagError as error:
        remedy = hint(error.flagname, sorted(values), "--")
        raise UserError(f"there is no flag --{error.flagname}; {remedy}") from None
    except flags.Error as error:
        raise UserError(f"{one_line(error)}; see --help") from None
    if extra:
        raise UserError(f"{extra[0]} belongs to no flag; write each argument as --name=value")
    for name, own in given.items():
        if any(each != own[-1] for each in own):
            _report_repeated(values[name], own)


def _record_values(values: flags.FlagValues) -> dict[str, list[Any]]:
    """Returns a record that parsing fills with every value of each flag that keeps only one."""
    given = collections.defaultdict[str, list[Any]](list)

    def parse(flag: flags.Flag[Any], argument: str) -> None:
        type(flag).parse(flag, argument)
        given[flag.name].append(flag.value)

    for name in values:
        if not isinstance(flag := values[name], flags.MultiFlag):
            flag.parse = functools.partial(parse, flag)
    return given


def _report_repeated(flag: flags.Flag[Any], given: list[Any]) -> None:
    """Refuses to drop a file or a name. Scripts override numbers and switches, so those warn."""
    said = f"--{flag.name} is given as {' and as '.join(map(repr, given))}"
    if isinstance(flag.value, list):
        raise UserError(f"{said}; give it once, with commas between its values")
    if isinstance(flag.value, str):
        raise UserError(f"{said}, but takes one value; give it once")
    log.warning(f"{said}; using the last")
