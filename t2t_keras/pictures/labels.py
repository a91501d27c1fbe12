"""Labels the tokens in a picture of attention."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from t2t_keras.text.tokenizer import Tokenizer

START, END = "⟨start⟩", "⟨end⟩"
_VISIBLE = {
    **{code: f"\\x{code:02x}" for code in (*range(32), 127)},
    **str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"}),
}


class Labelled(NamedTuple):
    title: str
    queries: list[str]
    keys: list[str]
    weights: Any  # [layers, H, Q, L]


def visible(text: str) -> str:
    return text.translate(_VISIBLE)


def labels_of(
    ids: Sequence[int], tokenizer: Tokenizer, side_name: Literal["source", "target"]
) -> list[str]:
    """Returns each token's label. A byte token shows its character and its place, as in `½ 1/2`."""
    side = getattr(tokenizer, side_name)
    pieces = [None if token == tokenizer.end_id else side.piece_of_id.get(token) for token in ids]
    languages = (*tokenizer.languages.sources, *tokenizer.languages.targets)
    tags = {each.ids[-1]: f">>{each.name}<<" for each in languages if each.ids}
    labels: list[str] = []
    for in_bytes, run in itertools.groupby(pieces, lambda n: n and side.processor.is_byte(n)):
        texts = [END if piece is None else side.processor.id_to_piece(piece) for piece in run]
        if in_bytes:
            labels += _spelt(bytes(int(text[1:-1], 16) for text in texts))
        else:
            labels += [text.replace(side.word_mark, " ") for text in texts]
    labels = [tags.get(token, label) for token, label in zip(ids, labels, strict=True)]
    return [visible(label).strip(" ") or "␣" * len(label) for label in labels]


def _spelt(content: bytes) -> Iterator[str]:
    for char in content.decode(errors="surrogateescape"):
        if "\udc80" <= char <= "\udcff":
            yield "\ufffd"
        elif (size := len(char.encode())) == 1:
            yield char
        else:
            yield from (f"{char} {part}/{size}" for part in range(1, size + 1))
