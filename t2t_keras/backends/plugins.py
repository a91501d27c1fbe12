"""Imports the modules that a user names with --plugin."""

import importlib
import os
import sys
from collections.abc import Iterable

from t2t_keras.backends.startup import import_tensorflow
from t2t_keras.errors import UserError


def import_plugins(names: Iterable[str]) -> None:
    """Each is a module that is installed or in the working folder, or the path of a .py file."""
    for name in names:
        folder, module = os.path.split(name.removesuffix(".py"))
        import_tensorflow()  # As we start it, before the plugin does.
        sys.path.append(os.path.abspath(folder))
        try:
            importlib.import_module(module)
        except (ImportError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"--plugin={name}: {error}; check the module and its name") from None
