"""Cleans a corpus in three passes, which sample it, judge every pair, and write the results."""

import collections
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from t2t_keras.backends.process import check_threads, cores
from t2t_keras.cleaning.duplicates import hash_sentences, reject_repeats
from t2t_keras.cleaning.judge import Judge, Verdicts
from t2t_keras.cleaning.language_checks import language_fault
from t2t_keras.cleaning.matching import MIN_PAIRS
from t2t_keras.cleaning.model_features import TranslatorFeatures
from t2t_keras.cleaning.report import CleaningReport, Example
from t2t_keras.cleaning.rules import Reason
from t2t_keras.cleaning.streaming import exactly, judge_all, sample_and_count
from t2t_keras.config import Corpus
from t2t_keras.console import heartbeat, log
from t2t_keras.data.corpus import (
    Pair,
    Pairs,
    corpora_in,
    direction_of,
    files_of,
    is_read_as_tsv,
    name_of,
    read_pairs,
)
from t2t_keras.data.readers.archives import buffer_pipes, file_on_disk
from t2t_keras.errors import NoPairsError, UserError
from t2t_keras.files.outputs import Output, check_outputs, open_outputs
from t2t_keras.runtimes.loading import load
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import standard_tag
from t2t_keras.translation.api import Translator

_Path = str | os.PathLike[str]

_MAX_LINKS = 16_000_000
_PAIRS_PER_WORKER = 50_000  # Fewer would not repay its start.
_MAX_DEFAULT_WORKERS = 3  # Each takes about 300 MB.
_EXAMPLES = 2
_BREAK = re.compile("[\t\n\r]")


def clean(
    data: Corpus | Iterable[Pair],
    output: _Path,
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    rejected: _Path | None = None,
    scores: _Path | None = None,
    exclude: Corpus | Iterable[Corpus] | Iterable[Pair] | None = None,
    model: _Path | Translator | None = None,
    threads: int | None = None,
) -> CleaningReport:
    """Writes the pairs of a corpus that are fit to train on, and returns what it rejected and why.

    Args:
        data: A Corpus, or a list of (source, target) pairs. It is never changed.
        output: The TSV file for the kept pairs, in their order.
        source_lang: The code of the sources' language, unless the Corpus has it.
        target_lang: The code of the targets' language, unless the Corpus has it.
        rejected: A TSV file for the other pairs, each with its reason.
        scores: A file for one score for each pair of `data`. Higher is better.
        exclude: Validation and test data. A pair that has one of their sentences is rejected.
        model: A translator, or its directory, whose log-probabilities add to the scores.
        threads: How many cores to use.
    """
    check_threads(threads)
    corpus, direction = _with_languages(data, source_lang, target_lang)
    held_out = [] if exclude is None else corpora_in(exclude)
    paths = _checked_paths([corpus, *held_out], output=output, rejected=rejected, scores=scores)
    with buffer_pipes(), open_outputs(*paths.values()) as outputs:
        with heartbeat("Reading the corpus"):
            unseen = hash_sentences(pair for each in held_out for pair in read_pairs(each))
            sample, count = sample_and_count(read_pairs(corpus))
        with heartbeat("Learning from a sample of the corpus"):
            judge = _learnt_judge(sample, name_of(corpus), direction, model, threads)
        del sample

        def pairs() -> Iterator[Pair]:
            return exactly(count, read_pairs(corpus), name_of(corpus))

        most = 1 if model else threads or min(cores(), _MAX_DEFAULT_WORKERS)
        workers = max(1, min(most, count // _PAIRS_PER_WORKER))
        with heartbeat("Judging the pairs"):
            verdicts, hashes = judge_all(judge, pairs(), count, workers)
            reject_repeats(verdicts, hashes, unseen)
        with heartbeat("Writing the results"):
            report = _write(pairs(), verdicts, dict(zip(paths, outputs, strict=True)))
        log.info(f"{name_of(corpus)}: {report}")
        if not report.kept:
            counts = ", ".join(f"{number:,} {why}" for why, number in report.rejected.items())
            raise UserError(
                f"{name_of(corpus)}: no pair is left ({counts}), so nothing was written; "
                "check the files, their columns and their languages"
            )
    return report


def _with_languages(data: Any, source: str | None, target: str | None) -> tuple[Pairs, Direction]:
    corpus, *others = corpora_in(data)
    if others:
        raise UserError("clean one corpus at a time; a Corpus may list several files")
    own = direction_of(corpus)
    direction = Direction(source or own.source, target or own.target)
    for side, code in zip(("source", "target"), direction, strict=True):
        if not code:
            raise UserError(f"--{side}_lang is missing; give the language's code, such as de")
        standard_tag(code)
    if isinstance(corpus, Corpus):  # The languages may choose its columns.
        update = {"source_lang": direction.source, "target_lang": direction.target}
        corpus = corpus.model_copy(update=update)
    return corpus, direction


def _checked_paths(corpora: Sequence[Pairs], **outputs: _Path | None) -> dict[str, str]:
    """Returns the outputs that are wanted, unless one would replace an input or be misread."""
    if not outputs["output"]:
        raise UserError("--output is missing; give a file for the kept pairs, such as kept.tsv")
    paths = {name: os.fspath(path) for name, path in outputs.items() if path}
    for name, path in paths.items():
        if name != "scores" and not is_read_as_tsv(path):
            raise UserError(f"--{name} is written as TSV, so {path} would be misread; use .tsv")
    for path in (path for each in corpora if isinstance(each, Corpus) for path in files_of(each)):
        check_outputs({"an input": file_on_disk(path)}, {f"--{x}": paths[x] for x in paths})
    check_outputs({}, {f"--{name}": path for name, path in paths.items()})
    return paths


def _learnt_judge(
    sample: Sequence[Pair],
    name: str,
    direction: Direction,
    model: _Path | Translator | None,
    threads: int | None,
) -> Judge:
    if not sample:
        raise NoPairsError(name)
    judge = Judge(sample, direction)
    if fault := language_fault(judge.languages, direction):
        raise UserError(f"{name}: {fault}")
    for side, code in zip(judge.languages, direction, strict=True):
        if side.label is None:
            warnings.warn(
                f"{code} is not among the languages that can be identified, "
                "so that side's language is not checked",
                stacklevel=3,
            )
    if model and not isinstance(model, Translator):
        model = load(model, precision="float32", threads=threads)
    features = TranslatorFeatures(model, direction) if isinstance(model, Translator) else None
    judge.learn_matching(sample, _MAX_LINKS, model=features)
    if not judge.scorer:
        warnings.warn(
            f"fewer than {MIN_PAIRS} distinct pairs pass the rules, which is too few to learn how "
            "well the sides match, so misaligned pairs are kept",
            stacklevel=3,
        )
    return judge


def _write(pairs: Iterable[Pair], verdicts: Verdicts, outputs: dict[str, Output]) -> CleaningReport:
    names = [reason.name.lower() for reason in Reason]
    counts, examples = [0] * len(names), collections.defaultdict[str, list[Example]](list)
    rows = zip(pairs, verdicts.reasons.data, verdicts.scores.data, strict=True)
    for number, ((source, target), reason, score) in enumerate(rows, start=1):
        counts[reason] += 1
        line = f"{_BREAK.sub(' ', source)}\t{_BREAK.sub(' ', target)}"
        if reason == Reason.KEPT:
            outputs["output"].write(f"{line}\n".encode())
        elif "rejected" in outputs:
            outputs["rejected"].write(f"{line}\t{names[reason]}\n".encode())
        if "scores" in outputs:
            outputs["scores"].write(f"{score:.4f}\n".encode())
        if reason != Reason.KEPT and counts[reason] <= _EXAMPLES:
            examples[names[reason]].append(Example(number, source, target))
    rejected = {name: count for name, count in zip(names, counts, strict=True) if name in examples}
    return CleaningReport(sum(counts), counts[Reason.KEPT], rejected, dict(examples))
