"""Checks settings against the schema, and reports the first error in one line."""

import math
import re
import typing
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from t2t_keras.errors import UserError, hint, near_spelling

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _SectionMeta(ModelMetaclass):
    """Makes a section's constructor raise the same one-line UserError as `validated` does."""

    def __call__(cls: Any, *arguments: Any, **settings: Any) -> Any:
        if arguments:
            raise UserError(f"{cls.__name__} takes named settings, as in Corpus(path=...)")
        try:
            return super().__call__(**settings)
        except ValidationError as error:
            raise UserError(f"{cls.__name__}: {_describe(cls, error.errors()[0])}") from None


class Section(BaseModel, metaclass=_SectionMeta):
    """Holds a frozen, validated group of settings, and refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,  # Most commands need only a few of the sections.
    )


S = TypeVar("S", bound=Section)


def validated(schema: type[S], settings: Mapping[str, Any], origin: str = "") -> S:
    """Validates `settings` against `schema`, or raises a UserError that begins with `origin`."""
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        fault = _describe(schema, error.errors()[0])
        raise UserError(f"{origin}: {fault}" if origin else fault) from None


def dotted_keys(schema: type[Section]) -> Iterator[str]:
    """Yields the full name of every section and setting in `schema`, such as `model.dropout`."""
    for name, field in schema.model_fields.items():
        yield name
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from (f"{name}.{key}" for key in dotted_keys(kind))


def _describe(schema: type[Section], fault: Mapping[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    value, bounds = fault["input"], fault.get("ctx", {})
    if fault["type"] == "extra_forbidden":
        return f"there is no setting {key}; {_hint_for_key(schema, key)}"
    if fault["type"] == "model_type":
        return f"{key} is a section and holds settings, not the value {value!r}"
    cause = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(value, Mapping):
        return f"{key}: {cause}" if key else cause
    remedy = ""
    if fault["type"] == "literal_error":
        guess = near_spelling(str(value), re.findall(r"'(\w+)'", bounds["expected"]))
        remedy = f"; did you mean {guess}?" if guess else ""  # The cause lists the choices.
    elif fault["type"] in ("greater_than_equal", "less_than_equal"):
        remedy = f"; the nearest allowed is {bounds.get('ge', bounds.get('le'))}"
    elif fault["type"] == "int_from_float" and math.isfinite(value):
        remedy = f"; the nearest is {round(value)}"
    return f"{key}={value!r} {cause}{remedy}"


def _hint_for_key(schema: type[Section], key: str) -> str:
    """Suggests a setting of the same name in another section, or one in the key's own section."""
    keys, name = list(dotted_keys(schema)), key.rpartition(".")[2]
    if same_name := [known for known in keys if known.rpartition(".")[2] == name]:
        return f"did you mean {' or '.join(same_name)}?"
    section = key.removesuffix(name)
    inside = (known.removeprefix(section) for known in keys if known.startswith(section))
    return hint(name, [each for each in inside if "." not in each], section)
