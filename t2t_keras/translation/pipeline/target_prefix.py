"""Implements prefix-constrained decoding, where the output starts with the caller's exact text."""

from t2t_keras.errors import UserError
from t2t_keras.text import casing, review
from t2t_keras.text.masking import glossary, placeholders
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.masking.sentence import MaskedSentence
from t2t_keras.text.patterns import CUT, contains, rewrite
from t2t_keras.text.sentences import normalize
from t2t_keras.text.subwords.prefix_automaton import build_prefix_automaton
from t2t_keras.translation.pipeline.attempts import FALLBACK, Attempt, Attempts, MaskedResult
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.results import Translation, TranslationResult


class PrefixAttempts(Attempts):
    """Makes the usual attempts, but the model writes only the continuation of a target prefix."""

    def translate(
        self, waiting: dict[int, MaskedSentence], sources: dict[int, MaskedText], attempt: Attempt
    ) -> dict[int, TranslationResult]:
        texts = {n: self._model_input(source, attempt) for n, source in sources.items()}
        usable = {n: text for n, text in texts.items() if text is not None}
        return {n: self._continue(x, waiting[n], sources[n], attempt) for n, x in usable.items()}

    def restore(
        self, text: str, sentence: MaskedSentence, source: MaskedText, attempt: Attempt
    ) -> MaskedText | None:
        whole = self._masked_prefix(source, attempt) + CUT + text
        found = placeholders.restore_placeholders(whole, source, attempt.style)
        if found is None or casing.UNKNOWN.strip() in text:
            return None
        rest = found.split_into(found.text.split(CUT))[-1].unmask()
        return MaskedText.of(self._prefix(source) + rest)

    def flags(self, source: MaskedText, output: MaskedText) -> set[str]:
        """Returns the review flags, including `term_missing` for an absent glossary term.

        Terms are checked but not forced, since the prefix may already have another word.
        """
        text, best = source.unmask(), output.unmask()
        targets = [term.target for term in self.request.glossary.mark_terms(text)[1]]
        is_missing = not glossary.contains_terms(targets, best)
        return {*review.text_flags(text, best), *["term_missing"] * is_missing}

    def fallback(self, waiting: dict[int, MaskedSentence]) -> dict[int, MaskedResult]:
        """Drops the placeholder tokens from the last attempt, and appends the spans it lost."""
        done = {}
        for n, sentence in waiting.items():
            source = self.source(sentence, FALLBACK)
            text = self._model_input(source, FALLBACK)
            result = self._continue(text, sentence, source, FALLBACK)
            best, tokens = result.hypotheses[0], [(f" ?{FALLBACK.style.pattern}", "")]
            whole = self._prefix(source) + rewrite(best.translation, tokens * (text is not None))
            output = MaskedText.of(" ".join([whole, *(x for x in source.spans if x not in whole)]))
            reasons = {"fallback", *result.reasons, *self.flags(source, output)}
            done[n] = MaskedResult([(output, best.score)], reasons, result.omission)
        return done

    def _prefix(self, source: MaskedText) -> str:
        """Returns the target prefix, completed if it stops inside a placeholder or an address."""
        prefix = self.request.target_prefix
        last = "" if prefix[-1].isspace() else prefix.split()[-1]
        begun = [span for span in source.spans if span.startswith(last) and span not in prefix]
        return prefix + begun[0][len(last) :] if begun and last and not last.isalpha() else prefix

    def _masked_prefix(self, source: MaskedText, attempt: Attempt) -> str:
        prefix = self._prefix(source)
        for number, span in enumerate(source.spans, start=1):
            prefix = prefix.replace(span, attempt.style.token(number), 1)
        return prefix

    def _model_input(self, source: MaskedText, attempt: Attempt) -> str | None:
        """Returns the source with placeholder tokens in place of its spans.

        Returns None if the source or the prefix already contains something like such a token.
        """
        if source.spans and contains(self._prefix(source), attempt.style.pattern):
            return None
        return placeholders.insert_placeholders(source, attempt.style)

    def _continue(
        self, text: str | None, sentence: MaskedSentence, source: MaskedText, attempt: Attempt
    ) -> TranslationResult:
        """Returns the continuations for the source `text`, or else for the unmasked sentence."""
        text, translator = text or normalize(sentence.masked.unmask()), self.translator
        tokenizer, typed = translator.tokenizer, self._masked_prefix(source, attempt)
        subwords = tokenizer.target
        max_tokens = tokenizer.max_sentence_tokens(translator.max_source_length)
        [ids], [begun] = tokenizer.source.encode([text]), subwords.encode([normalize(typed)])
        if max(len(ids), len(begun)) > max_tokens:
            raise UserError(
                f"{text[:40]!r} or its target prefix is over {max_tokens} tokens; "
                "complete one sentence at a time"
            )
        options = self.options._replace(may_write_unknown=int(attempt.may_write_unknown))
        inputs = tokenizer.source_ids(ids, sentence.direction)
        transitions = build_prefix_automaton(typed, tokenizer)
        [found] = translator.searcher([inputs], options, transitions=transitions)

        def continuation(output: list[int]) -> str:
            rest = subwords.decode(output)[len(subwords.decode(begun)) :]
            rest = PYTHON.apply("hypothesis", rest, has_prefix=True, source=text, subwords=subwords)
            return " " * (rest[:1].isspace() and not typed[-1].isspace()) + normalize(rest)

        hypotheses = [Translation(continuation(each.ids), each.score) for each in found]
        return TranslationResult(hypotheses, *translator.flags(ids, inputs, found[0], options))
