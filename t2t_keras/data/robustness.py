"""Implements augmentation for robustness, which makes a noisy variant of a sentence pair."""

import random
from collections.abc import Callable, Sequence

import regex

from t2t_keras.data import noise
from t2t_keras.data.augmentation import split_tags
from t2t_keras.data.corpus import Pair
from t2t_keras.data.dictionary import Dictionary
from t2t_keras.text import case_mapping, casing, words
from t2t_keras.text.masking.literals import mask_literals
from t2t_keras.text.masking.markup import mask_markup
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES
from t2t_keras.text.patterns import UNSPACED, contains
from t2t_keras.text.sentences import normalize, separator_after

# Each variant draws its extent and its case by these weights, and then the other changes.
_EXTENTS = {"whole": 0.88, "fragment": 0.08, "joined": 0.04}
_CASES = {"same": 0.53, "title": 0.22, "lower": 0.18, "sentence": 0.03, "emphasis": 0.04}
_NO_STOP, _NO_STOP_IF_INFORMAL = 0.15, 0.6
_TYPOS, _TYPOS_IN_OTHER_CASE = 0.9, 0.35
_MOST_FRAGMENT_LINKS, _MOST_UNLINKED = 4, 2

_PLACEHOLDER_TOKEN = "|".join(style.pattern for style in PLACEHOLDER_STYLES)
_CASELESS = regex.compile(r"\p{Lo}")
_ONLY_SPACED_WORDS = regex.compile(rf"(?:[^\P{{L}}{UNSPACED}]|[\p{{M}}\p{{Cf}} ])+")


class NoiseAugmenter:
    """Makes noisy variants of the pairs of one corpus, of which `sample` teaches a dictionary."""

    def __init__(self, sample: Sequence[Pair], draw: random.Random, is_turkic: bool) -> None:
        self._dictionary = Dictionary((split_tags(x)[1], y) for x, y in sample)
        self._draw, self._is_turkic = draw, is_turkic

    def __call__(self, pair: Pair, another: Callable[[], Pair]) -> Pair:
        """Returns a variant of `pair`, which may be joined to the pair that `another` returns."""
        extent = self._choose(_EXTENTS)
        pair = _joined(pair, another()) if extent == "joined" else pair
        (tags, source), target = split_tags(pair[0]), pair[1]
        tags, masked = tags + " " * source.startswith(" "), _masked(source.lstrip())
        text = masked.text
        if extent == "fragment" and not masked.spans:
            text, target = self._fragment(text, target)
        case = self._choose(_CASES)
        # A heading's translation has no stop either. But chat and transcripts, which lack capitals
        # too, still get a whole sentence.
        is_informal = case == "lower" and text != text.lower() and not _CASELESS.search(text)
        if self._draw.random() < (_NO_STOP_IF_INFORMAL if is_informal else _NO_STOP):
            text, bare = noise.without_final_stop((text, target))
            target = target if is_informal else bare
        has_typos = self._draw.random() < (_TYPOS if case == "same" else _TYPOS_IN_OTHER_CASE)
        if has_typos and extent != "fragment":  # A fragment has no context to read a typo by.
            text = noise.with_typos(text, target, self._draw)
        text = self._in_case(case, text, target)
        return normalize(tags + masked._replace(text=text).unmask()), target

    def _choose(self, weights: dict[str, float]) -> str:
        return self._draw.choices(list(weights), list(weights.values()))[0]

    def _in_case(self, case: str, text: str, target: str) -> str:
        match case:
            case "title":
                return noise.title_case(text, self._draw, self._is_turkic)
            case "lower":
                return case_mapping.lower(text, self._is_turkic)
            case "sentence":  # This is how a sentence in capitals reaches a model.
                return casing.to_sentence_case(text, self._is_turkic)
            case "emphasis":
                return noise.upper_case(text, target, self._draw, self._is_turkic)
        return text

    def _fragment(self, text: str, translation: str) -> Pair:
        """Returns a few words and their translation, or the whole pair if no phrase aligns.

        Text without spaces stays whole, since a cut could fall inside a word.
        """
        source, target = words.split_words(text), words.split_words(translation)
        links = [
            (link.source[0], link.target[0])
            for link in self._dictionary.links(source, target)
            if self._dictionary.is_sure(source[link.source[0]], target[link.target[0]])
        ]
        for first in self._draw.sample(range(len(links)), len(links)):
            own = links[first : first + self._draw.randint(1, _MOST_FRAGMENT_LINKS)]
            (start, target_start), (last, target_last) = own[0], own[-1]
            if start == target_start == 1:  # This takes in an article.
                start = target_start = 0
            sides = source[start : last + 1], target[target_start : target_last + 1]
            pair = "".join(sides[0]).strip(), "".join(sides[1]).strip()
            if (
                len(sides[0]) == len(sides[1]) <= len(own) + _MOST_UNLINKED
                and all((target_start <= y <= target_last) == ((x, y) in own) for x, y in links)
                and all(map(_ONLY_SPACED_WORDS.fullmatch, pair))
            ):
                return pair
        return text, translation


def _masked(source: str) -> MaskedText:
    """Masks what a model must copy: tags, placeholders, addresses, code and placeholder tokens."""
    masked = mask_literals(mask_markup(MaskedText.of(source), "text"))
    return masked.mask_matches(_PLACEHOLDER_TOKEN)


def _joined(first: Pair, second: Pair) -> Pair:
    """Returns two pairs as one, or `first` if their tags differ or nothing would part them."""
    tags, source = split_tags(second[0])
    if (
        tags != split_tags(first[0])[0]
        or not any(map(noise.ENDS_IN_STOP.search, first))
        or contains(source, _PLACEHOLDER_TOKEN)  # Both pairs could have the same token.
    ):
        return first
    sides = zip(first, (source.lstrip(), second[1]), strict=True)
    source, target = (one + separator_after(one, " ") + other for one, other in sides)
    return source, target
