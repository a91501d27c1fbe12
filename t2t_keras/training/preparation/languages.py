"""Works out a new model's languages from its corpora, and adds the language tags that it needs."""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Sequence
from typing import Any

from t2t_keras.config import Corpus
from t2t_keras.data.corpus import DirectedCorpus, name_of
from t2t_keras.data.store import Store
from t2t_keras.errors import UserError
from t2t_keras.text.directions import UNSPECIFIED, Direction, Language, Languages
from t2t_keras.text.languages import best_match, code_of, standard_tag
from t2t_keras.text.tokenizer import Tokenizer


def with_model_names(corpora: Sequence[DirectedCorpus], known: Languages) -> list[DirectedCorpus]:
    """Gives each corpus the names that the model has, or will have, for its languages."""
    given = list(map(_standardised, corpora))
    targets = {each.target for each in given} - {""}
    for corpus, (_, target) in zip(corpora, given, strict=True):
        if len(targets) > 1 and not (target or known.default.target):
            raise UserError(
                f"{name_of(corpus)} has pairs with no target language, and the others have "
                f"{', '.join(sorted(targets))}; give it a target_lang"
            )
    source_names = _names({each.source for each in given}, known.source_names)
    target_names = _names(targets, known.target_names)
    only_target = target_names[min(targets)] if len(targets) == 1 else known.default.target
    directions = [Direction(source_names[x], target_names.get(y, only_target)) for x, y in given]
    if known.reads_tags:
        directions = [_completed(each, known) for each in directions]
    return [dataclasses.replace(x, direction=y) for x, y in zip(corpora, directions, strict=True)]


def with_languages(
    tokenizer: Tokenizer, corpora: Sequence[DirectedCorpus], keeps_known: bool
) -> Tokenizer:
    """Returns `tokenizer` with the directions of `corpora`. New tags get ids after the old ones.

    With `keeps_known`, the tokenizer's own directions stay too. Otherwise only its tags are reused.
    """
    known, directions = tokenizer.languages, [each.direction for each in corpora]
    kept = known if keeps_known else Languages()
    sources = [*kept.source_names, *(each.source for each in directions)]
    targets = [*kept.target_names, *(each.target for each in directions)]
    knows_sources = "" not in sources and (kept.sources or not kept)
    sources, targets = (
        [*dict.fromkeys(sources * bool(knows_sources))],
        [*dict.fromkeys(filter(None, targets))],
    )

    has_tags = any(known.target_names.values()) or any(x.tag is not None for x in corpora)
    tagged = [x for x in targets if x not in known.target_names and (has_tags or targets[1:])]
    marked = [
        x for x in sources if x not in known.source_names and any(known.source_names.values())
    ]
    new = {x: (n,) for n, x in enumerate(dict.fromkeys(tagged + marked), tokenizer.vocab_size)}
    has_all = not sources or not targets or (kept and not kept.directions)
    languages = Languages(
        tuple(
            Language(x, new[x] if x in marked else known.source_names.get(x, ())) for x in sources
        ),
        tuple(
            Language(x, new[x] if x in tagged else known.target_names.get(x, ())) for x in targets
        ),
        () if has_all else tuple(dict.fromkeys([*kept.directions, *directions])),
        _default(known, targets),
        kept.length_ratios,
    )
    return dataclasses.replace(
        tokenizer,
        languages=languages,
        vocab_size=tokenizer.vocab_size + len(new),
        banned_ids=(*tokenizer.banned_ids, *itertools.chain(*new.values())),
    )


def with_length_ratios(tokenizer: Tokenizer, store: Store) -> Tokenizer:
    """Records each direction's target tokens for each source token, if there are several."""
    languages = tokenizer.languages
    tokens = collections.defaultdict[Direction, Any](float)
    for direction, rows in zip(store.directions, store.corpora, strict=True):
        tokens[direction] += store.lengths[rows.start : rows.stop].sum(axis=0, dtype=float)
    ratios = dict(languages.length_ratios) | {x: length_ratio(*own) for x, own in tokens.items()}
    languages = dataclasses.replace(languages, length_ratios=tuple(ratios.items()))
    return (
        dataclasses.replace(tokenizer, languages=languages) if languages.reads_tags else tokenizer
    )


def length_ratio(source_tokens: float, target_tokens: float) -> float:
    """Returns the target tokens for each source token, within the range that a config allows."""
    return float(min(100, max(0.01, round(target_tokens / source_tokens, 2))))


def _standardised(corpus: DirectedCorpus) -> Direction:
    """Returns a corpus's languages as BCP 47 codes. A name in a language tag stays as it is."""
    is_tfds = isinstance(corpus.corpus, Corpus) and corpus.corpus.tfds
    convert = code_of if is_tfds else standard_tag
    sides = zip(corpus.direction, corpus.tag or UNSPECIFIED, strict=True)
    return Direction(*(tagged or (code and convert(code)) for code, tagged in sides))


def _names(codes: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Maps each code to the known name of its language, or to itself if that language is new.

    Two codes such as pt-BR and pt-PT never share a name.
    """
    found = {code: best_match(code, list(known)) or code for code in codes}
    return {
        code: name if code_of(name) == code_of(code) or [*found.values()].count(name) == 1 else code
        for code, name in found.items()
    }


def _completed(direction: Direction, known: Languages) -> Direction:
    """Fills in a corpus's missing languages as translating with the model would."""
    source, target = direction
    if source and target:
        return direction
    if not target:
        usual = known.resolve(source if source in known.source_names else None)
    else:  # A new target is taken to have the same source as the others.
        usual = known.resolve(
            None, target if target in known.target_names else known.examples[0].target
        )
    return Direction(source or usual.source, target or usual.target)


def _default(known: Languages, targets: Sequence[str]) -> Direction:
    """Returns the direction that the model took unasked before, if it still has that target."""
    before = known.default if known.needs_choice else known.resolve()
    return before if before.target in targets else UNSPECIFIED
