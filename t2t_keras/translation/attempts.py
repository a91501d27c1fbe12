"""The guarantee: translate, check, try another way, and end in a fallback that cannot fail."""

import dataclasses
import math
from collections.abc import Sequence, Set
from typing import NamedTuple

from t2t_keras.text import capitals, repairs, review, stand_ins
from t2t_keras.text.alphabet import Alphabet
from t2t_keras.text.glossary import Term, are_used
from t2t_keras.text.masked import Masked
from t2t_keras.text.patterns import SPAN
from t2t_keras.text.sentences import edges, has_letter_or_digit
from t2t_keras.text.sides import Side
from t2t_keras.text.stand_ins import STYLES, Style
from t2t_keras.translation.answers import Answer
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.plain import Translate


class Attempt(NamedTuple):
    style: Style
    terms: str  # How the model is shown a term: see `stand_ins.with_terms`.
    may_write_unknown: bool  # For `capitals.restoring_rules`.


# A model most often uses a term unasked, and then inflects it best. Shown the target's term in
# the source, it copies that and may still inflect it.
ATTEMPTS = (
    Attempt(STYLES[0], "source", True),
    Attempt(STYLES[1], "target", True),
    Attempt(STYLES[2], "span", False),
)
FALLBACK = ATTEMPTS[-1]  # But with no stand-ins.


class Guarded(NamedTuple):
    """A sentence, and what its translation must have."""

    masked: Masked
    terms: Sequence[Term]
    is_shouted: bool
    tag: str


class Outcome(NamedTuple):
    ranked: list[tuple[Masked, float]]  # One that failed its check scores minus infinity.
    reasons: Set[str] = frozenset()


@dataclasses.dataclass(frozen=True)
class Attempts:
    plain: Translate
    alphabet: Alphabet
    side: Side

    def __call__(self, sentences: Sequence[Guarded], options: SearchOptions) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        for attempt in ATTEMPTS:
            waiting = {n: each for n, each in enumerate(sentences) if n not in outcomes}
            outcomes |= self.attempt(waiting, attempt, options)
        waiting = {n: each for n, each in enumerate(sentences) if n not in outcomes}
        outcomes |= self.fallback(waiting, options)
        return [outcomes[n] for n in range(len(sentences))]

    def attempt(
        self, waiting: dict[int, Guarded], attempt: Attempt, options: SearchOptions
    ) -> dict[int, Outcome]:
        """The outcomes of those whose best translation passes the check."""
        sources = {n: self.source(each, attempt.terms) for n, each in waiting.items()}
        texts = {n: stand_ins.swapped_in(source, attempt.style) for n, source in sources.items()}
        usable = {
            n: text for n, text in texts.items() if text and has_letter_or_digit(sources[n].text)
        }
        options = options._replace(may_write_unknown=int(attempt.may_write_unknown))
        answers = self.plain(list(usable.values()), [waiting[n].tag for n in usable], options)
        outcomes = {
            n: self.check(answer, waiting[n], sources[n], attempt)
            for n, answer in zip(usable, answers, strict=True)
        }
        return {n: outcome for n, outcome in outcomes.items() if outcome}

    def source(self, sentence: Guarded, terms: str) -> Masked:
        masked = stand_ins.with_terms(sentence.masked, sentence.terms, terms)
        text = self.alphabet.cleaned(masked.text)
        if sentence.is_shouted:
            return masked._replace(text=capitals.calmed(text))
        return masked._replace(text=capitals.unstressed(text, self.side))

    def check(
        self, answer: Answer, sentence: Guarded, source: Masked, attempt: Attempt
    ) -> Outcome | None:
        wanted = [] if attempt.terms == "span" else [term.target for term in sentence.terms]

        def checked(text: str) -> Masked | None:
            if attempt.may_write_unknown and capitals.UNKNOWN.strip() in text:
                return None
            has_terms = not wanted or are_used(wanted, text)
            return stand_ins.swapped_back(text, source, attempt.style) if has_terms else None

        outputs = [checked(each.translation) for each in answer.ranked]
        if outputs[0] is None:
            return None
        ranked = [
            (output, each.score) if output else (source, -math.inf)
            for output, each in zip(outputs, answer.ranked, strict=True)
        ]
        reasons = {*answer.reasons, *review.of_text(source.text, outputs[0].text)}
        return Outcome(ranked, reasons)

    def fallback(self, waiting: dict[int, Guarded], options: SearchOptions) -> dict[int, Outcome]:
        """Translates the runs of text between the spans, and leaves the spans where they are."""
        sources = {n: self.source(each, FALLBACK.terms) for n, each in waiting.items()}
        runs = {n: list(map(edges, source.text.split(SPAN))) for n, source in sources.items()}
        places = [
            (n, k) for n in runs for k, run in enumerate(runs[n]) if has_letter_or_digit(run[1])
        ]
        texts, tags = [runs[n][k][1] for n, k in places], [waiting[n].tag for n, _ in places]
        answers: dict[int, dict[int, Answer]] = {n: {} for n in waiting}
        for (n, k), answer in zip(places, self.plain(texts, tags, options), strict=True):
            answers[n][k] = answer
        return {
            n: _reassembled(waiting[n], sources[n], runs[n], answers[n], options.n_best)
            for n in waiting
        }


def _reassembled(
    sentence: Guarded,
    source: Masked,
    runs: Sequence[tuple[str, str, str]],
    answers: dict[int, Answer],
    n_best: int,
) -> Outcome:
    def translated(k: int, rank: int) -> str:
        lead, text, trail = runs[k]
        if k in answers:
            text = repairs.without_stray_stop(answers[k].ranked[rank].translation, text)
        return lead + text + trail

    ranked = [
        (
            source._replace(text=SPAN.join(translated(k, rank) for k in range(len(runs)))),
            sum(answer.ranked[rank].score for answer in answers.values()),
        )
        for rank in range(n_best)
    ]
    reasons = {why for answer in answers.values() for why in answer.reasons}
    reasons |= {*review.of_text(source.text, ranked[0][0].text)}
    if answers:  # Otherwise it was all spans and terms, and nothing is in doubt.
        reasons |= {"fallback", *["term_missing"] * bool(sentence.terms)}
    return Outcome(ranked, reasons)
