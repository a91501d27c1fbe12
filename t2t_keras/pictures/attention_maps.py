"""Records a model's attention weights for one text."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from t2t_keras.errors import UserError, check_choice
from t2t_keras.files import storage
from t2t_keras.layers.attention import record_attention
from t2t_keras.models.directory import ModelDirectory, Trained
from t2t_keras.pictures.figures import attention_figure, save_figure
from t2t_keras.pictures.labels import START, Labelled, labels_of
from t2t_keras.pictures.page import attention_page
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.sentences import normalize
from t2t_keras.translation.inference.decoding import decoding_function
from t2t_keras.translation.options import Request, SearchOptions

_MOST_TOKENS = 256  # A page grows with the square of this.


@dataclasses.dataclass(frozen=True)
class AttentionMaps:
    """Holds attention weights as arrays [layers, heads, queries, keys], whose rows sum to 1.

    Row t of `decoder` and `cross` is the step that writes `target_tokens[t]`. The keys of `decoder`
    are the start token and then the target, which begins with any forced token, such as NLLB's
    language tag. A language model has only `decoder`: its text is the target, and it has one more
    row, the step after the last token.
    """

    text: str
    translation: str | None
    source_tokens: list[str]
    target_tokens: list[str]
    encoder: Any | None
    decoder: Any
    cross: Any | None

    def save(
        self, path: str | os.PathLike[str], *, kind: str | None = None, layer: int | None = None
    ) -> None:
        """Writes an `.html` page with everything, or a `.png`, `.svg` or `.pdf` picture.

        A picture shows one `kind`: `cross`, `encoder` or `decoder`. It has each layer's mean over
        its heads, or each head of one `layer`, counted from 1. A page opens at that kind and layer.
        """
        path, maps = os.fspath(path), self._labelled()
        kind = kind or next(iter(maps))
        check_choice("kind", kind, maps)
        if layer is not None and not 1 <= layer <= len(maps[kind].weights):
            raise UserError(f"layer={layer} should be from 1 to {len(maps[kind].weights)}")
        lines = [line for line in (self.text, self.translation) if line]
        if path.lower().endswith((".html", ".htm")):
            storage.write_bytes(os.path.abspath(path), attention_page(lines, maps, kind, layer))
        else:
            save_figure(lambda: attention_figure(lines, maps[kind], layer), path, also=".html, ")

    def _labelled(self) -> dict[str, Labelled]:
        read = [START, *self.target_tokens][: self.decoder.shape[-1]]
        source, target = self.source_tokens, self.target_tokens
        maps = {
            "cross": Labelled("Encoder-decoder attention", target, source, self.cross),
            "encoder": Labelled("Encoder self-attention", source, source, self.encoder),
            "decoder": Labelled("Decoder self-attention", read, read, self.decoder),
        }
        return {kind: each for kind, each in maps.items() if each.weights is not None}


def attention_maps(
    model_dir: str | os.PathLike[str], text: str, translation: str | None = None
) -> AttentionMaps:
    """Returns the attention weights of the model in `model_dir` for `text`, as one sentence.

    A translator's weights are for its own translation, or for `translation` if that is given.
    """
    check_texts([text, translation or ""])
    trained = ModelDirectory(model_dir).load()
    if trained.config.model.is_language_model:
        if translation:
            raise UserError(f"{model_dir} is a language model; leave out the translation")
        return _of_language_model(trained, text)
    return _of_translator(trained, text, translation)


def _of_language_model(trained: Trained, text: str) -> AttentionMaps:
    config, tokenizer, model = trained
    ids = tokenizer.target.encode([text])[0]
    _check_length(trained, len(ids) + 1)
    with _record(model.decoder, "self_attention") as decoder:
        _run(model, [tokenizer.start_id, *ids])
    weights = _stacked(decoder, len(ids) + 1, config.model.attention_radius)
    return AttentionMaps(text, None, [], labels_of(ids, tokenizer, "target"), None, weights, None)


def _of_translator(trained: Trained, text: str, translation: str | None) -> AttentionMaps:
    config, tokenizer, model = trained
    if not normalize(text):
        raise UserError("the text is empty; give a sentence to translate")
    source = tokenizer.encode_sources([normalize(text)])[0]
    _check_length(trained, len(source))
    if translation:
        target = [*tokenizer.target.encode([normalize(translation)])[0], tokenizer.end_id]
        _check_length(trained, len(target) + tokenizer.forces_first_token)
    else:
        options = SearchOptions.of(Request(), config.decoding)
        target = decoding_function(trained)([source], options).ids[0, 0].numpy().tolist()
    source, target = tokenizer.with_forced_token(source, target)

    with (
        _record(model.encoder, "self_attention") as encoder,
        _record(model.decoder, "self_attention") as decoder,
        _record(model.decoder, "cross_attention") as cross,
    ):
        _run(model, source, [True] * len(source), [tokenizer.start_id, *target[:-1]])
    radius = config.model.attention_radius
    return AttentionMaps(
        text,
        normalize(translation or tokenizer.target.decode(target)),
        labels_of(source, tokenizer, "source"),
        labels_of(target, tokenizer, "target"),
        _stacked(encoder, len(source), radius),
        _stacked(decoder, len(target), radius),
        _stacked(cross, len(target), radius=None),
    )


def _check_length(trained: Trained, length: int) -> None:
    if length > (limit := min(_MOST_TOKENS, trained.config.model.max_length)):
        raise UserError(f"the text has {length:,} tokens, over the limit of {limit}; shorten it")


def _record(stack: Any, name: str) -> Any:
    return record_attention(getattr(block, name) for block in stack.blocks)


def _run(model: Any, *rows: Sequence[int]) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You are using a softmax")  # Over a single token.
        model.features(*(np.array([row]) for row in rows))


def _stacked(layers: Sequence[Any], length: int, radius: int | None) -> Any:
    """Stacks the layers' weights, laying local attention's blocks [N, H, Q, L] on the diagonal."""
    if not radius:
        return np.concatenate(layers)
    count, heads, size, span = layers[0].shape
    whole = np.zeros((len(layers), heads, count * size, (count + 2) * size), np.float32)
    for start, block in zip(range(0, count * size, size), np.stack(layers, 1), strict=True):
        whole[:, :, start : start + size, start : start + span] = block
    return whole[:, :, :length, size : size + length]
