"""Imports mBART-50 (Tang et al., 2020), M2M-100 (Fan et al., 2021) and NLLB-200 (NLLB Team, 2022).

Each reads the source language's tag before the source, and starts its output with the target's.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from t2t_keras.config import ModelConfig
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.added_tokens import unwritable_ids, with_added_tokens
from t2t_keras.pretrained.bart_layers import BartLike, read_tensors, take_weights
from t2t_keras.pretrained.description import unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.vocabularies import (
    added_tokens,
    read_sentencepiece,
    read_separate_ids,
    read_with_ids,
)
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.tokenizer import Tokenizer

_PIECES = "sentencepiece.bpe.model"
# These tags follow the last piece in this order, which the published files need not record.
_MBART_50 = (
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT "
    "lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL "
    "hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN "
    "th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI"
)
_M2M_100 = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl "
        "gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml "
        "mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th "
        "tl tn tr uk ur uz vi wo xh yi yo zh zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}
_TAG = re.compile(r"[a-z]{2,3}_(?:[A-Z]{2}|[A-Z][a-z]{3})|__[a-z]{2,3}__")


class _MBart(BartLike):
    decoder_start_token_id: int | None = 2


class _M2M100(_MBart):
    activation_function: str = "relu"
    scale_embedding: bool = True


def read_network(files: Files) -> tuple[ModelConfig, Arrays]:
    if files.json("config.json")["model_type"] == "mbart":
        theirs = _MBart.of(files)
        shape = theirs.shape(files, norm="pre", positions="learned", embedding_norm=True)
    else:
        theirs = _M2M100.of(files)
        if theirs.pad_token_id != 1:  # The positions are counted from it.
            raise unsupported(files, f"pad_token_id={theirs.pad_token_id}")
        shape = theirs.shape(files, norm="pre", positions="fairseq_sinusoids", output="tied")
    return shape, take_weights(files, read_tensors(files), shape, theirs.vocab_size)


def read_tokenizer(files: Files, prefix: str) -> Tokenizer:
    if prefix:
        raise UserError(
            f"{files.name} takes language tags and no prefix; give --source_lang and --target_lang"
        )
    theirs = _MBart.of(files)
    settings = files.json("special_tokens_map.json", optional=True)
    settings |= files.json("tokenizer_config.json", optional=True)
    model, ids, tags = _vocabulary(files, settings, theirs.vocab_size)
    added = {token: n for token, n in added_tokens(files).items() if n < theirs.vocab_size}
    tags = {token: n for token, n in added.items() if _TAG.fullmatch(token)} | tags
    if not tags:
        raise unsupported(files, "a tokenizer without language tags")
    if max([*ids, *tags.values()]) >= theirs.vocab_size:
        raise unsupported(files, "a tokenizer with ids beyond vocab_size")
    words = {x: n for x, n in added.items() if x not in tags and n not in tags.values()}
    side = with_added_tokens(model, ids, words, controls=tags)

    names = {token: tag.strip("_") for tag, token in sorted(tags.items())}
    languages = tuple(Language(name, (token,)) for token, name in names.items())
    source, target = (str(settings.get(key)) for key in ("src_lang", "tgt_lang"))
    target = names.get(theirs.forced_bos_token_id or -1, target)
    default = Direction(*(x if x in names.values() else "" for x in (source, target)))
    special = theirs.special_ids(files, unwritable_ids(side, theirs.vocab_size))
    special |= {"leading_ids": (), "forces_first_token": True}
    return Tokenizer(
        side, side, languages=Languages(languages, languages, default=default), **special
    )


def _vocabulary(
    files: Files, settings: Mapping[str, Any], vocab_size: int
) -> tuple[Any, list[int], dict[str, int]]:
    """Returns the parsed SentencePiece model, its pieces' ids, and the language tags' ids."""
    config = files.json("config.json")
    kind = str(settings.get("tokenizer_class") or config.get("tokenizer_class"))
    is_mbart = config["model_type"] == "mbart"
    if is_mbart and not (kind.startswith("MBart50") or settings.get("language_codes") == "ML50"):
        raise unsupported(files, "an mBART other than mBART-50, such as mbart-large-cc25,")
    if settings.get("legacy_behaviour"):
        raise unsupported(files, "legacy_behaviour=True, which puts the language tag last,")
    if kind.startswith("SMALL100") or files.find("tokenization_small100.py"):
        raise unsupported(files, "SMaLL-100, which reads the target's tag with the source,")

    if not (is_mbart or kind.startswith("Nllb")):
        vocabulary = read_separate_ids(files, vocab_size)
        codes = _M2M_100[settings.get("language_codes", "m2m100")].split()
        tags = _numbered([f"__{code}__" for code in codes], len(vocabulary))
        return *read_with_ids(files, _PIECES, vocabulary), tags

    model = read_sentencepiece(files, _PIECES)
    tags = {each.piece: n for n, each in enumerate(model.pieces) if _TAG.fullmatch(each.piece)}
    if not files.find("tokenizer.json"):
        _number_as_fairseq(model)
        listed = settings.get("additional_special_tokens") or settings.get("extra_special_tokens")
        own = [x for x in listed or () if isinstance(x, str) and _TAG.fullmatch(x)]
        tags = _numbered(_MBART_50.split() if is_mbart else own, len(model.pieces))
        tags |= {tag: n for tag, n in added_tokens(files).items() if tag in tags}
    return model, list(range(len(model.pieces))), tags


def _numbered(tags: Sequence[str], first: int) -> dict[str, int]:
    return {tag: token for token, tag in enumerate(tags, first)}


def _number_as_fairseq(model: Any) -> None:
    """Replaces SentencePiece's three special pieces with fairseq's four, so all ids rise by 1."""
    ordinary = [(each.piece, each.score, each.type) for each in model.pieces[3:]]
    special = [(piece, 0, model_proto.CONTROL) for piece in ("<s>", "<pad>", "</s>")]
    del model.pieces[:]
    for piece, score, kind in (*special, ("<unk>", 0, model_proto.UNKNOWN), *ordinary):
        model.pieces.add(piece=piece, score=score, type=kind)
