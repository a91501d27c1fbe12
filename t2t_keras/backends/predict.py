"""Defines the interface for calling a SavedModel, in this process or in TensorFlow Serving."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from t2t_keras.errors import UserError

# Takes the name of a signature and a list for each input, and gives a list for each output.
Predict: TypeAlias = Callable[[str, dict[str, list[Any]]], Mapping[str, Sequence[Any]]]

OLD_EXPORT = (
    "this export is from before protection, glossaries, markup and review, and may lose "
    "placeholders and rare characters; export the model again"
)
OLD_TAGGED_EXPORT = (
    "this export is too old to be told a language; export the model again, or leave out the "
    "language and begin each text with its tag"
)


class NoSignatureError(UserError):
    """Reports that an export lacks a signature which a later format added."""
