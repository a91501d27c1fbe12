"""Reads sentence pairs from a translation dataset of tensorflow-datasets."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds

from t2t_keras.config import Corpus
from t2t_keras.errors import UserError, near_spelling, one_line

_EXAMPLES_AT_ONCE = 4096


def read_tfds(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yields the pairs of `corpus.split`, first downloading the dataset if it is not on disk."""
    builder = _builder(corpus)
    split = corpus.split or "train"
    try:
        dataset = builder.as_dataset(split=split, shuffle_files=False)
    except (ValueError, AssertionError):
        known = ", ".join(builder.info.splits)
        raise UserError(f"{corpus.tfds} has no split {split}; it has {known}") from None
    if _is_multilingual(builder):
        yield from _multilingual_pairs(dataset, corpus)
        return
    for batch in dataset.batch(_EXAMPLES_AT_ONCE).as_numpy_iterator():
        for source, target in zip(
            batch[corpus.source_lang], batch[corpus.target_lang], strict=True
        ):
            yield source.decode(errors="replace"), target.decode(errors="replace")


def validation_of(corpus: Corpus) -> Corpus | None:
    """Returns the dataset's validation split as a Corpus, or None if it has none."""
    splits = _builder(corpus).info.splits
    name = next((name for name in ("validation", "dev") if name in splits), None)
    return corpus.model_copy(update={"split": name}) if name else None


def _is_multilingual(builder: Any) -> bool:
    return "translations" in builder.info.features


def _multilingual_pairs(dataset: Any, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """Yields pairs from a dataset like `ted_multi_translate`, whose examples list languages."""
    for example in dataset.as_numpy_iterator():
        listed = example["translations"]
        texts = {
            language.decode(): text.decode(errors="replace")
            for language, text in zip(listed["language"], listed["translation"], strict=True)
        }
        yield texts.get(corpus.source_lang, ""), texts.get(corpus.target_lang, "")


def _builder(corpus: Corpus) -> Any:
    name = str(corpus.tfds)
    try:
        builder = tfds.builder(name)
    except tfds.core.DatasetNotFoundError:
        known = tfds.list_builders(with_community_datasets=False)
        guess = near_spelling(name.partition("/")[0], known)
        remedy = f"did you mean {guess}?" if guess else "see its catalogue for the names"
        raise UserError(f"tensorflow-datasets has no {name}; {remedy}") from None
    except (ValueError, AssertionError, TypeError) as error:
        raise UserError(f"cannot open {name}: {one_line(error)}") from None
    _check_languages(builder, corpus)
    if not builder.is_prepared():
        try:
            with contextlib.redirect_stdout(sys.stderr):
                builder.download_and_prepare()
        except Exception as error:  # Downloaders and dataset scripts raise errors of every kind.
            raise UserError(
                f"cannot download {name}: {one_line(error)}; "
                "check the network, or point TFDS_DATA_DIR at a prepared copy"
            ) from None
    return builder


def _check_languages(builder: Any, corpus: Corpus) -> None:
    features = builder.info.features
    languages = (
        features["translations"].languages
        if _is_multilingual(builder)
        else [name for name, feature in features.items() if feature.np_dtype in (str, object)]
    )
    for language in (corpus.source_lang, corpus.target_lang):
        if languages is not None and language not in languages:
            known = ", ".join(languages) or "no text"
            raise UserError(f"{corpus.tfds} has no language {language}; it has {known}")
