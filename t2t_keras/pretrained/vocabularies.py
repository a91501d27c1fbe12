"""Reads a pretrained model's subword vocabulary, from tokenizer.json or from the older files."""

import base64
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from t2t_keras.errors import UserError
from t2t_keras.pretrained.description import unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.byte_pairs import CODE_OF_BYTE, BytePairModel, build_byte_pair_model
from t2t_keras.text.subwords.model import WORD_MARK

UNKNOWN = "<unk>"
_CONTROLS = {"<s>", "</s>", "<pad>", "<mask>"}
_BYTES = {f"<0x{byte:02X}>" for byte in range(256)}
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
# Valid models lack a few rare pieces, so this share of the commonest may be missing.
_COMMONEST, _MOST_MISSING = 2000, 0.2


@contextlib.contextmanager
def reading_tokenizer(files: Files) -> Iterator[None]:
    """Reports tokenizer files whose JSON has the wrong structure as damaged."""
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError):
        raise files.damaged("the tokenizer") from None


def read_sentencepiece(files: Files, name: str) -> Any:
    """Returns a parsed SentencePiece model, rebuilt from tokenizer.json or else read from `name`.

    tokenizer.json comes first, as in `transformers`, since only it shows a changed vocabulary.
    """
    whole = files.json("tokenizer.json", optional=True)
    if not whole:
        return model_proto.parse_model(files.sentencepiece(name))
    model, theirs = model_proto.parse_model(b""), whole["model"]
    model.normalizer_spec.precompiled_charsmap = _character_map(files, whole)
    if "merges" in theirs:
        model.trainer_spec.model_type, ranks = model_proto.BPE, _ranks(theirs["merges"])
        by_id = {number: token for token, number in theirs["vocab"].items()}
        tokens = (by_id.get(n, spare_piece(n)) for n in range(max(by_id) + 1))
        scored = [(token, -ranks.get(token, len(theirs["merges"]))) for token in tokens]
    else:
        scored = theirs["vocab"]
    if UNKNOWN not in dict(scored):
        raise unsupported(files, f"a vocabulary without {UNKNOWN}")
    kinds = {UNKNOWN: model_proto.UNKNOWN, **dict.fromkeys(_CONTROLS, model_proto.CONTROL)}
    if dict(scored).keys() >= _BYTES:
        model.trainer_spec.byte_fallback = True
        kinds |= dict.fromkeys(_BYTES, model_proto.BYTE)
    for piece, score in scored:
        model.pieces.add(piece=piece, score=score, type=kinds.get(piece, model_proto.NORMAL))
    return model


def spare_piece(token: int) -> str:
    """Returns a name for an id that has an embedding but no token."""
    return f"<spare {token}>"


def _character_map(files: Files, whole: Mapping[str, Any]) -> bytes:
    """Returns SentencePiece's normalisation rules, and refuses steps that it cannot reproduce."""
    table = b""
    for step in _steps(whole.get("normalizer"), "normalizers"):
        joins_spaces = step.get("pattern") == {"Regex": " {2,}"}
        if step["type"] == "Precompiled":
            table = base64.b64decode(step["precompiled_charsmap"] or "")
        elif not (step["type"] == "Strip" or (joins_spaces and step["content"] in " " + WORD_MARK)):
            raise unsupported(files, f"a tokenizer with the normalizer {step['type']}")
    steps = _steps(whole.get("pre_tokenizer"), "pretokenizers")
    steps = [step for step in steps if step["type"] != "WhitespaceSplit"]
    if [step["type"] for step in steps] != ["Metaspace"] or (
        steps[0].get("prepend_scheme") == "never" or steps[0].get("add_prefix_space") is False
    ):
        raise unsupported(files, "a tokenizer that splits text unlike SentencePiece")
    return table


def _steps(part: Any, key: str) -> list[Any]:
    return [] if part is None else part.get(key, [part])


def _ranks(merges: list[Any]) -> dict[str, int]:
    """Maps each token that a merge makes to the place of the first such merge."""
    return {"".join(x).replace(" ", ""): rank for rank, x in reversed([*enumerate(merges)])}


def read_byte_pairs(files: Files, vocab_size: int) -> BytePairModel:
    """Returns the byte-level BPE of GPT-2 or BART. Added tokens become special tokens."""
    if whole := files.json("tokenizer.json", optional=True):
        splitting = whole["pre_tokenizer"] or {"type": None}
        if whole.get("normalizer") or any(splitting.get(k, x) != x for k, x in _BYTE_LEVEL.items()):
            raise unsupported(files, "a tokenizer that splits or normalises text unlike GPT-2's")
        ids, merges = whole["model"]["vocab"], whole["model"]["merges"]
    else:
        if files.json("tokenizer_config.json", optional=True).get("add_prefix_space"):
            raise unsupported(files, "add_prefix_space=True")
        lines = files.read("merges.txt").decode().splitlines()
        ids, merges = files.json("vocab.json"), [x for x in lines if x and x[:8] != "#version"]
    by_id = {number: token for token, number in (ids | added_tokens(files)).items()}
    # bart-large-cnn has no embedding for its <mask>.
    if not all(0 <= n < vocab_size or token in _CONTROLS for n, token in by_id.items()):
        raise unsupported(files, "a token id beyond its vocab_size")
    if not ids.keys() >= set(map(chr, CODE_OF_BYTE)):
        raise unsupported(files, "a vocabulary that lacks some bytes")
    tokens = [by_id.get(n, spare_piece(n)) for n in range(vocab_size)]
    return build_byte_pair_model(tokens, _ranks(merges))


def added_tokens(files: Files) -> dict[str, int]:
    """Returns the id of each token that `transformers` finds in a text before it cuts subwords."""
    if whole := files.json("tokenizer.json", optional=True):
        ids = {each["content"]: each["id"] for each in whole.get("added_tokens", ())}
    else:
        listed = files.json("tokenizer_config.json", optional=True).get("added_tokens_decoder", {})
        ids = files.json("added_tokens.json", optional=True)
        ids |= {each["content"]: int(number) for number, each in listed.items()}
    return {token: n for token, n in ids.items() if token not in {UNKNOWN, *_CONTROLS}}


def read_separate_ids(files: Files, vocab_size: int) -> dict[str, int]:
    """Returns vocab.json, in which Marian and M2M-100 give each SentencePiece piece its id."""
    vocabulary = files.json("vocab.json")
    if UNKNOWN not in vocabulary or not all(isinstance(n, int) for n in vocabulary.values()):
        raise files.damaged("vocab.json")
    if not all(0 <= n < vocab_size for n in vocabulary.values()):
        raise unsupported(files, "a vocab.json with ids beyond vocab_size")
    return vocabulary


def read_with_ids(files: Files, name: str, vocabulary: Mapping[str, int]) -> tuple[Any, list[int]]:
    """Returns a SentencePiece model that is extended to all of `vocabulary`, and its pieces' ids.

    The model can write the other language's pieces, as when it copies a name, so they are added
    as pieces that are only decoded. A lone character is read too, in place of `<unk>`.
    """
    model = model_proto.parse_model(files.sentencepiece(name))
    ordinary = (each for each in model.pieces if each.type == model_proto.NORMAL)
    common = sorted(ordinary, key=lambda each: -each.score)[:_COMMONEST]
    missing = sum(each.piece not in vocabulary for each in common) / max(1, len(common))
    if missing > _MOST_MISSING:
        raise UserError(
            f"{files.name}: vocab.json lacks {missing:.0%} of the commonest pieces of {name}, so "
            "most text would be <unk>; the files are of different models, so fetch another copy"
        )
    known = {"", "</s>", "<pad>", UNKNOWN, *(piece.piece for piece in model.pieces)}
    lowest = min(piece.score for piece in model.pieces)
    for token in (token for token in vocabulary if token not in known):
        kind = model_proto.NORMAL if len(token) == 1 else model_proto.UNUSED
        model.pieces.add(piece=token, score=lowest - 1, type=kind)
    return model, [vocabulary.get(piece.piece, vocabulary[UNKNOWN]) for piece in model.pieces]
