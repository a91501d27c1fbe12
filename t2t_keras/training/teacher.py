"""Translates text with a teacher model, for sequence-level distillation and for replay.

The translations are saved in parts, so that a restart loses little work.
"""

import collections
import json
import os
import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from rich.progress import BarColumn, TaskProgressColumn

from t2t_keras.config import Corpus
from t2t_keras.console import duration, heartbeat, log, progress_bar
from t2t_keras.data.corpus import Pair, fingerprint, name_of
from t2t_keras.data.monolingual import Text
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.data.sampling import reservoir_sample
from t2t_keras.errors import DamagedFileError, UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import model_digest
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text import sentences
from t2t_keras.text.directions import Direction
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.patterns import contains
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.results import Reviewed

MOST_SENTENCES = 5_000_000  # A longer text is sampled down to this many.
FEWEST_PAIRS = 100
_PART = 2000  # Sentences.
_PROGRESS = "progress.json"
_Teacher = Callable[[list[str]], list[Reviewed]]


class Progress(BaseModel):
    """Records how far the teacher has translated, so that an interrupted run can resume."""

    fingerprint: str  # Identifies the teacher and the text.
    sentences: int = 0  # How many have been translated.
    parts: int = 0
    seconds: float = 0.0
    dropped: collections.Counter[str] = collections.Counter()
    is_finished: bool = False


class TeacherTranslation:
    """Builds a corpus of the teacher's translations, dropping those with a review flag."""

    def __init__(self, folder: ModelDirectory, fingerprint: str) -> None:
        self._folder, self.progress = folder, Progress(fingerprint=fingerprint)
        if folder.has(_PROGRESS):
            try:
                stored = Progress.model_validate_json(storage.read_bytes(folder / _PROGRESS))
            except ValidationError:
                raise DamagedFileError(folder / _PROGRESS) from None
            if stored.fingerprint != fingerprint:
                raise UserError(
                    f"{folder.path} was made from another teacher or text; "
                    "give the same ones to resume, or choose another --model_dir"
                )
            self.progress = stored

    @classmethod
    def of(
        cls, teacher: ModelDirectory, text: Text, folder: ModelDirectory, direction: Direction
    ) -> "TeacherTranslation":
        languages = teacher.read_tokenizer().languages
        is_usual = not any(direction) or (
            not languages.needs_choice and direction == languages.resolve()
        )
        chosen = "" if is_usual else f" {direction}"
        return cls(folder, f"{model_digest(teacher.path)} {fingerprint(text)}{chosen}")

    @property
    def corpus(self) -> Corpus:
        paths = tuple(map(self._path, range(self.progress.parts)))
        return Corpus(path=paths, source_column="source", target_column="target")

    def run(self, texts: list[str], teacher: _Teacher, seconds: float) -> None:
        """Translates until all `texts` are done, or until `seconds` have been spent in total."""
        progress = self.progress
        line = f"The teacher is translating {len(texts):,} sentences"
        columns = BarColumn(16), TaskProgressColumn(), "{task.description}"
        with progress_bar(*columns) as bar, heartbeat(lambda: line):
            task = bar.add_task(line, total=1)
            while progress.sentences < len(texts) and progress.seconds < seconds:
                self._translate(teacher, texts[progress.sentences : progress.sentences + _PART])
                share = min(1, max(progress.sentences / len(texts), progress.seconds / seconds))
                left = duration(progress.seconds * (1 / share - 1))
                line = f"translated {progress.sentences:,} of {len(texts):,} sentences  {left} left"
                bar.update(task, completed=share, description=line)
                if bar.disable:
                    log.info(line)
        self._report(len(texts))
        progress.is_finished = True
        self._save()

    def _translate(self, teacher: _Teacher, texts: list[str]) -> None:
        progress, started = self.progress, time.monotonic()
        reviewed = teacher(texts)
        pairs = [(s, r.translation) for s, r in zip(texts, reviewed, strict=True) if not r.reasons]
        if pairs:
            storage.write_bytes(self._path(progress.parts), _as_json_lines(pairs))
            progress.parts += 1
        progress.dropped.update(each.reasons[0] for each in reviewed if each.reasons)
        progress.sentences += len(texts)
        progress.seconds += time.monotonic() - started
        self._save()

    def _report(self, given: int) -> None:
        done, dropped = self.progress.sentences, self.progress.dropped
        if done < given:
            log.warning(f"--minutes leaves time to translate {done:,} of the {given:,} sentences")
        why = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        log.info(
            f"Dropped {dropped.total():,} of {done:,} translations as doubtful{why and ': '}{why}"
        )
        if done - dropped.total() < FEWEST_PAIRS:
            raise UserError(
                f"the teacher made under {FEWEST_PAIRS} usable translations ({why}); "
                "check that the text is in its source language"
            )

    def _save(self) -> None:
        storage.write_bytes(self._folder / _PROGRESS, self.progress.model_dump_json().encode())

    def _path(self, part: int) -> str:
        return self._folder / f"pairs-{part:05d}.jsonl"


def checked_text(text: Any) -> Text:
    if isinstance(text, str | os.PathLike) or (isinstance(text, Corpus) and not text.text):
        raise UserError("give the text as Corpus(text=...), or as a list of lines")
    return text if isinstance(text, Corpus) else check_texts(text)


def sentences_in(text: Text, tokenizer: Tokenizer) -> list[str]:
    if not isinstance(text, Corpus):
        return sentences_of(text, tokenizer, "the text")
    lines = (line for path in text.text for line in read_lines(path, text.encoding))
    return sentences_of(lines, tokenizer, name_of(text))


def sentences_of(lines: Iterable[str], tokenizer: Tokenizer, origin: str) -> list[str]:
    """Returns the distinct sentences of `lines`, as the teacher reads them, in a fixed shuffle.

    A sentence with a character that the teacher lacks is left out, since masking keeps such
    characters from ever reaching a network.
    """
    alphabet, draw = Alphabet(tokenizer.source), random.Random(0)

    def simplify() -> Iterator[str]:
        for direction, line in map(tokenizer.languages.split_tag, lines):
            for text in map(alphabet.simplify, sentences.split(line)):
                if sentences.has_letter_or_digit(text):
                    yield f"{direction.tag} {text}" if direction.target else text

    sample, count = reservoir_sample(simplify(), MOST_SENTENCES, draw)
    distinct = dict.fromkeys(sample)
    texts = [
        x for x in distinct if not contains(tokenizer.languages.split_tag(x)[1], alphabet.unknown)
    ]
    found = (
        f"{origin} has {count:,} sentences, of which {len(texts):,} are usable: "
        f"{len(sample) - len(distinct):,} are repeats, {len(distinct) - len(texts):,} have "
        f"characters that the teacher lacks, and {count - len(sample):,} are past the limit"
    )
    if len(texts) < FEWEST_PAIRS:
        raise UserError(f"{found}; give thousands of sentences in the teacher's source language")
    log.info(found)
    draw.shuffle(texts)
    return texts


def _as_json_lines(pairs: list[Pair]) -> bytes:
    records = ({"source": source, "target": target} for source, target in pairs)
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode()
