"""Prints docs/config.md from the schema: python -m docs.config_reference > docs/config.md"""

import ast
import inspect
import itertools
import json
import typing

from t2t_keras import Corpus, load_config

_OPENING = """# Settings

Change one with `--set=model.dropout=0.2`, or in a YAML file that `extends` a preset. The defaults
are the paper's base model. This page is generated from `t2t_keras/config/schema.py`.
"""


def page() -> str:
    tiny = load_config("tiny")
    parts = [_OPENING, *(_section(name, type(values), values) for name, values in tiny)]
    return "\n".join([*parts, _section("A corpus", Corpus, None)])


def _section(title: str, schema: typing.Any, tiny: object) -> str:
    lines = [
        f"## {title}",
        "",
        schema.__doc__,
        "",
        "| Setting | Default | Meaning |",
        "|---|---|---|",
    ]
    meanings = _meanings(schema)
    for name, field in schema.model_fields.items():
        default, meaning = f"`{json.dumps(field.default)}`", " ".join(meanings[name].split())
        if (in_tiny := getattr(tiny, name, field.default)) != field.default:
            default += f"; in `tiny`, `{json.dumps(in_tiny)}`"
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if typing.get_origin(kind) is typing.Literal:
                meaning += f" One of `{'`, `'.join(typing.get_args(kind))}`."
        lines.append(f"| `{name}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def _meanings(schema: type) -> dict[str, str]:
    """The string under each field. pydantic could read them, but would at every start."""
    statements = ast.parse(inspect.getsource(schema)).body[0].body
    return {
        field.target.id: text.value.value
        for field, text in itertools.pairwise(statements)
        if isinstance(field, ast.AnnAssign)
    }


if __name__ == "__main__":
    print(page(), end="")
