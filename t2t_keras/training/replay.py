"""Limits forgetting in fine-tuning by replaying the original model's general translations."""

import dataclasses
import functools
import itertools
import math
from typing import Any

from t2t_keras.config import Config
from t2t_keras.console import heartbeat, log
from t2t_keras.data.corpus import DirectedCorpus, direction_of, read_pairs
from t2t_keras.errors import NoSuchLanguageError, UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import REHEARSAL
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.runtimes.loading import load
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.training import resume_checks, verdict
from t2t_keras.training.new_language import Probe, shares_common_words
from t2t_keras.training.original import Original
from t2t_keras.training.preparation.stored import Inputs
from t2t_keras.training.preparation.valid_pairs import validation_pairs
from t2t_keras.training.teacher import FEWEST_PAIRS, TeacherTranslation, checked_text, sentences_in
from t2t_keras.translation.evaluation import compare, score

_SHARE = 0.5  # Characters of general text for each source character of the user's corpora.
_TEACHER_TIME_SHARE = 0.25  # Translating may add this share to the minutes of training.
_HELD_OUT = 200


class Replay:
    """Mixes general data into fine-tuning, and reports how general quality changed.

    The `text` is general source text to replay, and `valid` holds general pairs to score. Either
    may be None.
    """

    def __init__(
        self, config: Config, original: Original, probe: Probe, text: Any, valid: Any
    ) -> None:
        self._config, self._original, self._probe = config, original, probe
        self._origin = original.directory
        self._text = None if text is None else checked_text(text)
        self._valid = [] if valid is None else validation_pairs(valid)
        self._held_out: list[str] = []
        self._direction = UNSPECIFIED

    def mix_into(self, inputs: Inputs, directory: ModelDirectory) -> Inputs:
        """Returns `inputs` plus a corpus of the original model's translations of the text."""
        self._direction = self._replayed_direction(inputs)
        if self._text is None:
            return inputs
        if storage.is_remote(directory.path):
            raise UserError(f"{directory.path} is not on this machine, as --general_text needs")
        texts = sentences_in(self._text, self._origin.read_tokenizer())
        is_settled = directory.has(REHEARSAL) or self._direction.target
        if not is_settled and self._would_mix_languages(texts):
            log.warning(
                f"--general_text is not replayed: {self._origin.path} translates it into another "
                "language than your targets', and the model would learn to mix the two"
            )
            return inputs
        if not directory.has(REHEARSAL) and resume_checks.stored_run_config(directory):
            raise UserError(f"{directory.path} began without --general_text; leave it out")
        translated = TeacherTranslation.of(
            self._origin, self._text, ModelDirectory(directory / REHEARSAL), self._direction
        )
        self._held_out = texts[: min(_HELD_OUT, len(texts) // 10)]
        if not translated.progress.is_finished:
            # The config marks the folder as belonging to a run.
            directory.write_config(self._config)
            wanted = _SHARE * sum(len(x) for each in inputs.train for x, _ in read_pairs(each))
            texts = texts[len(self._held_out) :]
            count = sum(size <= wanted for size in itertools.accumulate(map(len, texts)))
            seconds = 60 * _TEACHER_TIME_SHARE * (self._config.training.minutes or math.inf)
            translated.run(
                texts[: max(count, 2 * FEWEST_PAIRS)],
                functools.partial(load(self._origin.path).review, **self._direction.options),
                seconds,
            )
        replayed = DirectedCorpus(translated.corpus, self._direction)
        return dataclasses.replace(inputs, train=[*inputs.train, replayed])

    def _replayed_direction(self, inputs: Inputs) -> Direction:
        """Returns the first corpus's direction if the original has it, and else its default one.

        The result is unspecified unless both the corpus and the original name their languages.
        """
        known, first = self._origin.read_tokenizer().languages, direction_of(inputs.train[0])
        if not (known.targets and first.target):
            return UNSPECIFIED
        try:
            return known.resolve(*first)
        except NoSuchLanguageError:
            return known.examples[0]

    def _would_mix_languages(self, texts: list[str]) -> bool:
        """Returns whether a corpus has a new target language that nothing in its sources selects.

        Sources that all begin alike have a language tag or a task prefix, which does select it.
        """
        return any(
            len({source[:2] for source, _ in pairs}) > 1
            and not shares_common_words(self._probe.translate(texts), [x for _, x in pairs])
            for pairs in self._probe.unknown_samples()
        )

    @property
    def _sources(self) -> list[str]:
        return [source for source, _ in self._valid] or self._held_out

    def translate_with_original(self) -> list[str]:
        """Returns the original's translations of the general pairs, or else of held-out text."""
        return self._original.translate(self._sources, self._direction) if self._sources else []

    @heartbeat("Translating the general data")
    def report(self, directory: ModelDirectory) -> None:
        """Logs how fine-tuning has changed the translations of general data."""
        before, direction = self.translate_with_original(), self._direction
        self._original.unload()
        if not any(before):
            return
        try:
            found = load(directory.path, precision="float32").review(
                self._sources, **direction.options
            )
        except NoSuchLanguageError:
            log.info(f"The general data is not scored, since the model no longer has {direction}")
            return
        after = [each.translation for each in found]
        if self._valid:
            test = compare(after, before, self._valid, target_lang=direction.target)
            log.info(f"BLEU on general pairs is {verdict.difference(test)}")
        else:
            log.info(
                "On general text it agrees with the original at "
                f"{score(after, before, direction.target).bleu:.2f} BLEU, where 100 is identical. "
                "To measure quality, give --general_source and --general_target"
            )
