"""Writes a tokenizer for `transformers`: tokenizer.json, or Marian's two SentencePiece models."""

import base64
import re
from pathlib import Path
from typing import Any

from t2t_keras.config import ModelConfig
from t2t_keras.export.libraries.new_folder import write_json
from t2t_keras.export.libraries.tokens import Tokens
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.byte_pairs import BytePairModel
from t2t_keras.text.subwords.model import WORD_MARK, SubwordModel

_CHARACTERS = 4  # SentencePiece's type of model in which every piece is one character.
_NEVER_CHOSEN = -1e4  # `tokenizers` reads any piece of a unigram model, so some need this score.
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": True,
}
_SPACES = [
    {"type": "Replace", "pattern": {"Regex": r"[\s\x1c-\x1f]+"}, "content": " "},
    {"type": "Strip", "strip_left": True, "strip_right": True},
]


def write_tokenizer(folder: Path, tokens: Tokens, shape: ModelConfig) -> None:
    """Writes the files that `AutoTokenizer` reads."""
    own = tokens.tokenizer
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "model_max_length": shape.max_length,
        "clean_up_tokenization_spaces": False,
        "padding_side": "left" if shape.is_language_model else "right",
        **{name: tokens.names[token] for name, token in _special_ids(tokens).items()},
    }
    if has_two_subword_models(tokens):
        (folder / "source.spm").write_bytes(own.source.proto)
        (folder / "target.spm").write_bytes(own.target.proto)
        write_json(folder / "vocab.json", {name: n for n, name in enumerate(tokens.names)})
        settings["tokenizer_class"] = "MarianTokenizer"
    else:
        write_json(folder / "tokenizer.json", tokenizer_json(tokens, shape), indent=None)
    write_json(folder / "tokenizer_config.json", settings)


def has_two_subword_models(tokens: Tokens) -> bool:
    """Returns whether the sides differ in more than the characters that fine-tuning added."""
    source, target = (
        {name: x.score for name, x in _pieces(side).items() if name[1:]}
        for side in (tokens.tokenizer.source, tokens.tokenizer.target)
    )
    return source != target


def adds_prefix(tokens: Tokens) -> bool:
    """Returns whether the tokenizer puts the encoder's prefix before a text by itself."""
    return tokens.fixed_prefix is not None and not has_two_subword_models(tokens)


def tokenizer_json(tokens: Tokens, shape: ModelConfig) -> dict[str, Any]:
    """Returns the tokenizer in the format of Hugging Face's `tokenizers`."""
    own, names = tokens.tokenizer, list(tokens.names)
    parsed = model_proto.parse_model(own.source.proto)
    pieces = _pieces(own.target) | _pieces(own.source)
    special = {*_special_ids(tokens).values(), *tokens.forced_ids.values(), *own.leading_ids}
    tags = [x.ids for x in (*own.languages.sources, *own.languages.targets) if x.ids]
    if tokens.fixed_prefix is None:
        special |= {ids[0] for ids in tags if not ids[1:]}
    # A token that was added to an imported model is a word of its own, wherever it stands.
    words, taken = {}, set(names)
    for token, name in enumerate(names):
        word = name[1:].replace(WORD_MARK, " ")
        is_added = name in pieces and pieces[name].type == model_proto.USER_DEFINED
        if is_added and name.startswith(WORD_MARK) and word not in taken:
            names[token] = words[token] = word

    readable = (model_proto.NORMAL, model_proto.USER_DEFINED)
    scores = {name: x.score for name, x in pieces.items() if x.type in readable}
    scores |= {names[ids[-1]]: 0 for ids in tags if ids[1:]}  # MADLAD's tags follow a word mark.
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": token, "content": names[token], **flags, "special": token in special}
            for token in sorted({*special, *words})
        ],
        "normalizer": None if shape.is_language_model else _normalizer(tokens, parsed),
        **_splitting(own.source, parsed, list(words.values())),
        "post_processor": _template(tokens, shape),
        "model": _model(own.source, parsed, names, scores),
    }


def _pieces(side: SubwordModel) -> dict[str, Any]:
    return {each.piece: each for each in model_proto.parse_model(side.proto).pieces}


def _special_ids(tokens: Tokens) -> dict[str, int]:
    own = tokens.tokenizer
    ids = {"pad_token": own.pad_id, "eos_token": own.end_id, "bos_token": own.start_id}
    has_unknown = own.source.unknown_id < own.vocab_size
    return ids | ({"unk_token": own.source.unknown_id} if has_unknown else {})


def _normalizer(tokens: Tokens, parsed: Any) -> dict[str, Any]:
    steps = [{"type": "NFC"}, *_SPACES]
    if tokens.fixed_prefix and (typed := tokens.typed_prefix(min(tokens.prefixes))):
        # The template adds the prefix, so a text that already has it must not get it twice.
        steps.append(_replacing({"Regex": f"^{_escaped(typed)} "}, ""))
    if table := parsed.normalizer_spec.precompiled_charsmap:
        encoded = base64.b64encode(table).decode()
        steps += [{"type": "Precompiled", "precompiled_charsmap": encoded}, *_SPACES]
    return {"type": "Sequence", "normalizers": steps}


def _splitting(side: SubwordModel, parsed: Any, words: list[str]) -> dict[str, Any]:
    """Returns the pre-tokenizer, and the decoder that undoes it."""
    if isinstance(side, BytePairModel):
        return {"pre_tokenizer": _BYTE_LEVEL, "decoder": _BYTE_LEVEL}
    splitter, steps = None, [{"type": "ByteFallback"}, {"type": "Fuse"}]
    if parsed.normalizer_spec.escape_whitespaces:  # A language model's pieces have real spaces.
        splitter = {"type": "Metaspace", "replacement": WORD_MARK, "prepend_scheme": "always"}
        steps = [
            *(_replacing({"Regex": f"^{_escaped(word)}$"}, f" {word}") for word in words),
            _replacing({"String": WORD_MARK}, " "),
            *steps,
            _replacing({"Regex": " {2,}"}, " "),  # A model may write a word mark twice.
            {"type": "Strip", "content": " ", "start": 1, "stop": 0},
        ]
    return {"pre_tokenizer": splitter, "decoder": {"type": "Sequence", "decoders": steps}}


def _replacing(pattern: dict[str, str], content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": pattern, "content": content}


def _escaped(text: str) -> str:
    """Escapes only the syntax characters, since JavaScript refuses other escapes."""
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", text)


def _template(tokens: Tokens, shape: ModelConfig) -> dict[str, Any]:
    """Returns the post-processor that puts the model's own tokens around a text."""
    own = tokens.tokenizer
    before, after = tokens.fixed_prefix or [], [own.end_id]
    if shape.is_language_model:
        before, after = [own.start_id] * own.starts_prompts, []
    start, end = (
        [{"SpecialToken": {"id": name, "type_id": 0}} for name in tokens.named(ids)]
        for ids in (before, after)
    )
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": "TemplateProcessing",
        "single": [*start, first, *end],
        "pair": [*start, first, second, *end],
        "special_tokens": {
            name: {"id": name, "ids": [token], "tokens": [name]}
            for token, name in zip(before + after, tokens.named(before + after), strict=True)
        },
    }


def _model(
    side: SubwordModel, parsed: Any, names: list[str], scores: dict[str, float]
) -> dict[str, Any]:
    fallback = {"byte_fallback": parsed.trainer_spec.byte_fallback}
    if parsed.trainer_spec.model_type not in (model_proto.BPE, _CHARACTERS):
        vocabulary = [[name, scores.get(name, _NEVER_CHOSEN)] for name in names]
        return {"type": "Unigram", "unk_id": side.unknown_id, "vocab": vocabulary, **fallback}
    # SentencePiece merges any two neighbours that make a piece, the piece of highest score first.
    ids = {name: token for token, name in enumerate(names)}
    merges = [
        [name[:cut], name[cut:]]
        for name in sorted(scores.keys() & ids.keys(), key=lambda x: (-scores[x], ids[x]))
        for cut in range(1, len(name))
        if name[:cut] in ids and name[cut:] in ids
    ]
    unknown = names[side.unknown_id] if side.unknown_id < len(names) else None
    settings = {"unk_token": unknown, "fuse_unk": True, **fallback}
    return {"type": "BPE", **settings, "vocab": ids, "merges": merges}
