"""Reads a config from a preset or a YAML file, and applies overrides to it."""

import os
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from t2t_keras.config.schema import Config
from t2t_keras.config.validation import validated
from t2t_keras.console import log
from t2t_keras.errors import UserError, hint

Settings = dict[str, Any]

_RUN_LENGTHS = ("steps", "epochs", "minutes")


def load_config(
    config: str | os.PathLike[str] | Config, overrides: Mapping[str, Any] | None = None
) -> Config:
    """Returns the Config for a preset's name, a YAML file or a Config, with overrides applied.

    The `overrides` have dotted keys, as in `{"model.heads": 4}`.
    """
    if isinstance(config, Config):
        settings = config.model_dump(exclude_unset=True)
    else:
        settings = _read(os.fspath(config))
        validated(Config, settings, origin=os.fspath(config))
    return validated(Config, _extended(settings, _nested(overrides or {})))


def preset_names() -> list[str]:
    files = resources.files("t2t_keras.configs").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def parse_overrides(assignments: Iterable[str]) -> Settings:
    """Parses `--set` assignments, turning `["model.heads=4"]` into `{"model.heads": 4}`."""
    overrides: Settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set={assignment} has no value; write --set=model.dropout=0.2")
        key, parsed = key.strip(), parse_yaml(value, origin=f"--set={assignment}")
        if key in overrides and overrides[key] != parsed:
            log.warning(f"--set={assignment} replaces the earlier value, {overrides[key]}")
        overrides[key] = parsed
    return overrides


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{origin}{line}: {error.problem}; correct the YAML") from None
    except ValueError as error:
        raise UserError(f"{origin}: {error}; put a value that is not a date in quotes") from None
    except yaml.YAMLError:
        raise UserError(f"{origin} is not UTF-8 text; save it as UTF-8") from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would silently drop the first one's settings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _read(name: str, extended_by: tuple[str, ...] = ()) -> Settings:
    if name in extended_by:
        raise UserError(f"{name} extends itself; remove one `extends` to break the cycle")
    if name in preset_names():
        text = (resources.files("t2t_keras.configs") / f"{name}.yaml").read_bytes()
    elif os.path.isfile(name):
        text = Path(name).read_bytes()
    else:
        raise UserError(f"{name} is neither a preset nor a file; {hint(name, preset_names())}")
    settings = parse_yaml(text, origin=name) or {}
    if not isinstance(settings, dict):
        raise UserError(f"{name} should hold sections such as `model:`, with settings under them")
    settings.pop("format_version", None)  # A model directory's config.yaml is a config too.
    parent = str(settings.pop("extends", ""))
    if parent and parent not in preset_names():
        parent = os.path.normpath(os.path.join(os.path.dirname(name), parent))
    return _extended(_read(parent, (*extended_by, name)) if parent else {}, _nested(settings))


def _nested(dotted: Mapping[str, Any]) -> Settings:
    settings: Settings = {}
    for key, value in dotted.items():
        for name in reversed(str(key).split(".")):
            value = {name: value}
        settings = _merged(settings, value)
    return settings


def _extended(base: Settings, changes: Settings) -> Settings:
    """Applies `changes` to `base`. A new run length replaces the old one, in any unit."""
    training = changes.get("training")
    if isinstance(training, dict) and any(training.get(unit) for unit in _RUN_LENGTHS):
        base = _merged(base, {"training": dict.fromkeys(_RUN_LENGTHS)})
    return _merged(base, changes)


def _merged(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_sections else value
    return merged
