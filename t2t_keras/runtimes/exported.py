"""Calls an export's `translate_with_options` signature, wherever it runs."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from t2t_keras.errors import LongSentenceWarning, UserError
from t2t_keras.translator import Request, Translation

SIGNATURE = "translate_with_options"


@dataclasses.dataclass(frozen=True)
class ExportedEngine:
    """`predict` takes and gives one list for each input and output."""

    predict: Callable[[dict[str, list[Any]]], Mapping[str, Sequence[Any]]]
    batch_size: int

    def __call__(self, texts: list[str], request: Request) -> list[list[Translation]]:
        options = {name: -1 if value is None else value for name, value in request}
        options["length_penalty"] = float(options["length_penalty"])
        results: list[list[Translation]] = [[] for _ in texts]
        by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        for start in range(0, len(texts), self.batch_size):
            rows = by_length[start : start + self.batch_size]
            inputs = {name: [value] * len(rows) for name, value in options.items()}
            outputs = self.predict({**inputs, "text": [texts[row] for row in rows]})
            for index, row in enumerate(rows):
                results[row] = _ranked({name: outputs[name][index] for name in outputs}, texts[row])
        return results


def _ranked(output: Mapping[str, Any], text: str) -> list[Translation]:
    if output["error"]:
        raise UserError(f"cannot translate {text[:40]!r}: {output['error']}")
    if output["was_cut"]:
        warnings.warn(
            f"a sentence is over this model's limit, so it is translated in pieces: {text[:40]!r}",
            LongSentenceWarning,
            stacklevel=1,
        )
    return list(map(Translation, output["translations"], output["scores"]))[: output["count"]]
