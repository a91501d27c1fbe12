"""Writes a model card from a model's settings and logged scores. It quotes no corpus."""

import collections
import contextlib
import json
import os
import re
from typing import Any

import tensorflow as tf
import yaml

from t2t_keras.config import Config
from t2t_keras.export.libraries.tokenizer_files import adds_prefix
from t2t_keras.export.libraries.tokens import Tokens
from t2t_keras.files import storage
from t2t_keras.models.checkpoint_files import CheckpointFiles, describe
from t2t_keras.pretrained.architectures import Architecture
from t2t_keras.text.directions import Languages
from t2t_keras.text.languages import code_of

_METRICS = {"bleu": "BLEU", "loss": "Loss per token", "bits_per_byte": "Bits per byte"}
_SCORE = re.compile(rf"valid/({'|'.join(_METRICS)})(/.+)?")
_EXAMPLE = """```python
from transformers import {model_class}, AutoTokenizer

path = "."  # The folder of this file, or the model's name on the Hub.
tokenizer = AutoTokenizer.from_pretrained(path)
model = {model_class}.from_pretrained(path)
inputs = tokenizer([{text}], return_tensors="pt", padding=True)
outputs = model.generate(**inputs{options})
print(tokenizer.batch_decode(outputs, skip_special_tokens=True))
```"""
_LEFT_BEHIND = (
    "Give the model one sentence at a time. Sentence splitting, placeholder masking, glossaries, "
    "retries and review flags belong to t2t-keras, and are not part of these files."
)


def model_card(config: Config, tokens: Tokens, theirs: Architecture, model_dir: str) -> str:
    """Returns the README.md of an export, with the metadata that the Hub reads."""
    languages, is_generator = tokens.tokenizer.languages, config.model.is_language_model
    task = "text-generation" if is_generator else config.decoding.task
    metadata = {"library_name": "transformers", "pipeline_tag": task, "tags": ["t2t-keras"]}
    if codes := sorted({code_of(x.name) for x in (*languages.sources, *languages.targets)}):
        metadata["language"] = sorted({code.partition("-")[0] for code in codes})
    kept = CheckpointFiles(model_dir).kept_steps()
    scores = _validation(model_dir, kept)
    settings = config.model_dump(mode="json", include={"model", "decoding"})
    settings |= config.model_dump(mode="json", include={"training"} if scores else set())
    parts = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---",
        f"# A Transformer for {task.replace('-', ' ')}",
        f"This model was exported from t2t-keras as a `{theirs.class_name}`. `t2t-import` turns it "
        "back into a model directory, for which it needs the folder `original`.",
        *([] if is_generator else ["## Languages", _directions(languages)]),
        "## Use",
        *_usage(config, tokens),
        "## Scores",
        *_scores(scores, kept),
        "## Settings",
        "These are the settings in t2t-keras. `generation_config.json` has the search that "
        "`transformers` uses.",
        f"```yaml\n{yaml.safe_dump(settings, sort_keys=False)}```",
    ]
    return "\n\n".join(parts) + "\n"


def _directions(languages: Languages) -> str:
    if languages.directions:
        return f"The model translates {', '.join(map(str, languages.directions))}."
    sides = {"from": languages.source_names, "into": languages.target_names}
    known = [f"{word} {', '.join(names)}" for word, names in sides.items() if names]
    return f"The model translates {' '.join(known)}." if known else "They were not recorded."


def _usage(config: Config, tokens: Tokens) -> list[str]:
    if config.model.is_language_model:
        example = _EXAMPLE.format(model_class="AutoModelForCausalLM", text='"The"', options="")
        return [
            example,
            f"A prompt and its continuation may have {config.model.max_length} tokens.",
        ]
    typed = {} if adds_prefix(tokens) else {x: tokens.typed_prefix(x) for x in tokens.prefixes}
    first = tokens.tokenizer.languages.examples[0]
    text = f"{typed.get(getattr(first, tokens.prefix_side), '')} A sentence.".lstrip()
    options, notes = "", []
    if any(typed.values()):
        listed = ", ".join(f"`{prefix}` for {name}" for name, prefix in typed.items() if prefix)
        notes.append(
            f"Begin each text with the prefix of its {tokens.prefix_side} language: {listed}."
        )
    if len(set(tokens.forced_ids.values())) > 1:
        options = f", forced_bos_token_id={tokens.forced_ids[first.target]}"
        listed = ", ".join(f"{token} for {name}" for name, token in tokens.forced_ids.items())
        notes.append(f"Choose the target language with `forced_bos_token_id`: {listed}.")
    fields = {"text": json.dumps(text, ensure_ascii=False), "options": options}
    example = _EXAMPLE.format(model_class="AutoModelForSeq2SeqLM", **fields)
    return [example, *notes, *[_LEFT_BEHIND] * (config.decoding.task == "translation")]


def _scores(scores: dict[str, float], kept: list[int]) -> list[str]:
    if not scores:
        return ["The model directory has no logs of validation, so no scores are known."]
    rows = [
        f"| {name} | {value:,.{0 if name == 'Step' else 2}f} |" for name, value in scores.items()
    ]
    averaged = f" The model's weights are {describe(kept)}." * (len(kept) > 1)
    return [
        "These are one checkpoint's scores on the run's own validation data, as t2t-keras "
        f"measured them. They are not test scores.{averaged}",
        "\n".join(["| Measure | Value |", "|---|---|", *rows]),
    ]


def _validation(model_dir: str, kept: list[int]) -> dict[str, float]:
    """Returns the step and the scores of the last `kept` step in a run's TensorBoard logs.

    Where the kept steps are not known, it takes the step with the best scores.
    """
    logs = os.path.join(model_dir, "logs")
    by_step: dict[int, dict[str, Any]] = collections.defaultdict(dict)
    for name in storage.names_in(logs):
        with contextlib.suppress(tf.errors.OpError):  # A killed run leaves half of a record.
            for record in tf.data.TFRecordDataset(os.path.join(logs, name)).as_numpy_iterator():
                event = tf.compat.v1.Event.FromString(record)
                for value in event.summary.value:
                    if found := _SCORE.fullmatch(value.tag):
                        label = _METRICS[found[1]] + (found[2] or "").replace("/", ", ")
                        by_step[event.step][label] = float(tf.make_ndarray(value.tensor))

    def rank(step: int) -> tuple[float, float]:
        return by_step[step].get("BLEU", 0), -by_step[step].get(_METRICS["loss"], 0)

    best = max(by_step.keys() & kept, default=max(by_step, key=rank, default=None))
    return {} if best is None else {"Step": best, **by_step[best]}
