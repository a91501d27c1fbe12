"""Detects fine-tuning data in a language, or for a task, that the original model does not know."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from t2t_keras.data.corpus import Pair, direction_of
from t2t_keras.data.monolingual import read_text
from t2t_keras.data.validation_split import sample_pairs
from t2t_keras.text import words
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.training.original import Original

_SENTENCES = 64
# t5-small shares about 0.65 of its words with German references, and at most 0.06 with others.
# Languages as close as Spanish and Portuguese share 0.24.
_LEAST_OVERLAP = 0.3
# The 100 commonest words of a language make up about half of any text in it.
_COMMON_WORDS, _LEAST_COMMON_SHARE = 100, 0.15
_TEXT_BLOCKS, _GENERATED_TEXTS, _GENERATED_TOKENS = 8, 4, 100


class Probe:
    """Compares the words that the original model writes with the words of each corpus."""

    def __init__(self, original: Original, corpora: Sequence[Any]) -> None:
        self._original, self._corpora = original, corpora
        self._samples: list[list[Any]] = []

    def sample(self) -> list[list[Any]]:
        """Reads a few pairs, or blocks of text, from each corpus. A later call reuses them."""
        if not self._samples:
            self._samples = [
                list(itertools.islice(read_text(each), _TEXT_BLOCKS))
                if self._original.is_language_model
                else sample_pairs(each, _SENTENCES, seed=0)[0]
                for each in self._corpora
            ]
        return self._samples

    def knows_all(self) -> bool:
        """Returns whether the original already writes the language of every corpus."""
        if not self._original.is_language_model:
            return not self.unknown_samples()
        written = [
            self._original.generator.generate(max_tokens=_GENERATED_TOKENS, seed=n)
            for n in range(_GENERATED_TEXTS)
        ]
        return all(shares_common_words(written, head) for head in self.sample())

    def translate(self, sources: Sequence[str], asked: Direction = UNSPECIFIED) -> list[str]:
        """Translates the first few `sources` greedily, or gives blanks for an unknown language."""
        return self._original.translate(sources[:_SENTENCES], asked, beam_size=1)

    def unknown_samples(self) -> list[list[Pair]]:
        """Returns a sample of each corpus whose targets are unlike the model's translations."""
        return [
            pairs
            for pairs, asked in zip(self.sample(), map(direction_of, self._corpora), strict=True)
            if word_overlap(pairs, self.translate([x for x, _ in pairs], asked)) < _LEAST_OVERLAP
        ]


def word_overlap(pairs: Sequence[Pair], translations: Sequence[str]) -> float:
    """Returns the Dice overlap of the words of `translations` and of the targets of `pairs`.

    Words that are copied from the source, such as names, are left out.
    """
    written, wanted = collections.Counter[str](), collections.Counter[str]()
    for (source, target), translation in zip(pairs, translations, strict=True):
        copied = _count_words([source])
        written += _count_words([translation]) - copied
        wanted += _count_words([target]) - copied
    total = written.total() + wanted.total()
    return 2 * (written & wanted).total() / total if total else 1.0


def shares_common_words(written: Iterable[str], corpus: Iterable[str]) -> bool:
    """Returns whether the commonest words of `corpus` are common in the `written` texts too."""
    counts, common = _count_words(written), _count_words(corpus).most_common(_COMMON_WORDS)
    return sum(counts[word] for word, _ in common) >= _LEAST_COMMON_SHARE * counts.total()


def _count_words(texts: Iterable[str]) -> collections.Counter[str]:
    keys = (words.key(unit) for text in texts for unit in words.split_words(text))
    return collections.Counter(key for key in keys if key[:1].isalpha())
