"""What `t2t_keras.load` returns: the same methods, whatever runs the model."""

import warnings
from collections.abc import Iterable
from typing import Any

from t2t_keras.backends.reopening import Reopenable
from t2t_keras.config.validation import validated
from t2t_keras.data.glossaries import Terms, read_glossary
from t2t_keras.data.memories import Translations, read_memory
from t2t_keras.errors import CutTranslationWarning, LongSentenceWarning
from t2t_keras.text.inputs import check_texts
from t2t_keras.translation.answers import Answer, Engine, Reviewed, Translation
from t2t_keras.translation.options import Request
from t2t_keras.translation.recall import Recalling


class Translator(Reopenable):
    """Translates text. Make one with `t2t_keras.load`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def translate(
        self,
        texts: Iterable[str],
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        max_length: int | None = None,
        split_sentences: bool = True,
        protect: bool = True,
        format: str = "text",
        glossary: Terms = None,
        memory: Translations = None,
        target_lang: str | None = None,
    ) -> list[str]:
        """The best translation of each text.

        Args:
            texts: Each may have many sentences and lines.
            beam_size: Unset, the model's own.
            length_penalty: Unset, the model's own.
            max_length: Caps the tokens of each sentence's translation.
            split_sentences: Translate a line sentence by sentence.
            protect: Keep placeholders, addresses, code and what the model cannot read as they are.
            format: `text`, or `html` or `xml` to take each text as a fragment of that.
            glossary: Terms and their translations: a mapping, a file of two columns, or a Corpus.
            memory: Your own translations, given likewise. An exact match needs no model.
            target_lang: Chooses among a model's target languages, and among a memory's.
        """
        answers = self._answers(
            texts,
            beam_size=beam_size,
            length_penalty=length_penalty,
            max_length=max_length,
            split_sentences=split_sentences,
            protect=protect,
            format=format,
            glossary=glossary,
            memory=memory,
            target_lang=target_lang,
        )
        return [answer.ranked[0].translation for answer in answers]

    def translate_n_best(
        self, texts: Iterable[str], n_best: int, **options: Any
    ) -> list[list[Translation]]:
        """Up to `n_best` translations of each text with their scores, best first.

        For a text of several sentences, the nth entry joins each sentence's nth best. The options
        are those of `translate`.
        """
        return [answer.ranked for answer in self._answers(texts, n_best=n_best, **options)]

    def review(self, texts: Iterable[str], **options: Any) -> list[Reviewed]:
        """Each text's translation, with any reasons to check it. The options are `translate`'s."""
        return [answer.reviewed() for answer in self._answers(texts, **options)]

    def _answers(
        self,
        texts: Iterable[str],
        *,
        glossary: Terms = None,
        memory: Translations = None,
        **options: Any,
    ) -> list[Answer]:
        texts = check_texts(texts)
        request = validated(Request, {**options, "glossary": read_glossary(glossary)})
        known = read_memory(memory, request.target_lang)
        answers = (Recalling(self._engine, known) if known else self._engine)(texts, request)
        for text, answer in zip(texts, answers, strict=True):
            _warn_of_limits(text, answer)
        return answers


def _warn_of_limits(text: str, answer: Answer) -> None:
    if "in_pieces" in answer.reasons:
        warnings.warn(
            f"a sentence is over this model's limit, so it is translated in pieces: {text[:40]!r}",
            LongSentenceWarning,
            stacklevel=1,
        )
    if "cut" in answer.reasons:
        warnings.warn(
            f"a sentence's translation reached its length limit and was cut: {text[:40]!r}; "
            "if it had more to say, raise max_length or decoding.length_ratio",
            CutTranslationWarning,
            stacklevel=1,
        )
