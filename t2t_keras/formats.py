"""The version of what model directories and exports store. docs/formats.md describes it."""

from typing import Any

from t2t_keras.errors import UserError

FORMAT_VERSION = 1


def check_format(stored: Any, origin: str) -> None:
    """Refuses a parsed file that is not ours, or that a later release wrote."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise UserError(f"{origin} has no format_version; give a model that t2t-keras wrote")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{origin} is in format {version}, newer than this release's format "
            f"{FORMAT_VERSION}; upgrade t2t-keras"
        )
