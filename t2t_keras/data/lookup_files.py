"""Reads the pairs of a glossary's or a translation memory's file, into the target language."""

from t2t_keras.config import Corpus
from t2t_keras.data.corpus import Pair, corpus_languages, name_of, prefer_utf8, read_pairs
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.data.readers.direction import wrong_language
from t2t_keras.data.readers.headers import columns_by_role
from t2t_keras.errors import UserError
from t2t_keras.text.languages import declared_tag, same_language


def read_entries(corpus: Corpus, target_lang: str | None) -> tuple[Pair, ...]:
    """Returns the pairs of `corpus`, and refuses a file that declares another target language."""
    with buffer_pipes():
        corpus = prefer_utf8(corpus)
        if corpus.source_column or not corpus.path:
            return tuple(read_pairs(corpus))
        settings = {"target_lang": target_lang or corpus.target_lang}
        files = (corpus.model_copy(update={**settings, "path": (x,)}) for x in corpus.path)
        return tuple(pair for file in files for pair in read_pairs(_choose_direction(file)))


def _choose_direction(corpus: Corpus) -> Corpus:
    """Returns `corpus` with its source and target columns set, if its records name languages."""
    declared, names = corpus_languages(corpus)
    if not names:
        return corpus
    if roles := columns_by_role(names):
        return corpus.model_copy(
            update={"source_column": names[roles[0]], "target_column": names[roles[1]]}
        )
    names = [name for name in names if name.lower() != "id"]
    sources = same_language(declared, names) if declared_tag(declared) else []
    others = [name for name in names if name not in sources]
    targets = same_language(corpus.target_lang, names) if corpus.target_lang else others
    if corpus.target_lang and not targets and any(map(declared_tag, names)):
        raise wrong_language(name_of(corpus), names, corpus.target_lang)
    sources = [x for x in sources if x not in targets] or [x for x in names if x not in targets]
    if len(sources) != 1 or len(targets) != 1:
        raise UserError(
            f"{name_of(corpus)} has {', '.join(names):.200}, and it is unclear which is the "
            "translation; name that one with --target_lang, or keep just two"
        )
    return corpus.model_copy(update={"source_column": sources[0], "target_column": targets[0]})
