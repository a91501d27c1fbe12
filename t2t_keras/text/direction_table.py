"""Tabulates a model's directions, so that an export can choose one with a lookup."""

import contextlib
import itertools
from typing import Any, NamedTuple, Self

import numpy as np

from t2t_keras.errors import UserError
from t2t_keras.text.languages import is_turkic
from t2t_keras.text.tokenizer import Tokenizer

NO_ID = -1


class DirectionTable(NamedTuple):
    """Holds a row for each choice of a source and a target, where "" leaves the choice open."""

    sources: list[str]
    targets: list[str]
    reads_tags: bool
    is_valid: Any  # Whether the model has the direction, and needs to know no more.
    prefix_ids: Any  # The ids that go before a source, padded with `NO_ID`.
    length_ratio: Any
    has_turkic_source: Any
    has_turkic_target: Any

    @classmethod
    def of(cls, tokenizer: Tokenizer, usual_ratio: float | None) -> Self:
        languages = tokenizer.languages
        sources, targets = ["", *languages.source_names], ["", *languages.target_names]
        found = {}
        for row, choice in enumerate(itertools.product(sources, targets)):
            with contextlib.suppress(UserError):
                found[row] = languages.resolve(*choice)
        rows = [found.get(n, languages.examples[0]) for n in range(len(sources) * len(targets))]
        prefixes = list(map(tokenizer.prefix_for, rows))
        width = max(map(len, prefixes)) + 1
        return cls(
            sources,
            targets,
            languages.reads_tags,
            np.isin(np.arange(len(rows)), list(found)),
            np.array([ids + [NO_ID] * (width - len(ids)) for ids in prefixes], np.int32),
            np.array(
                [languages.length_ratio(each) or usual_ratio or 1 for each in rows], np.float32
            ),
            np.array([is_turkic(each.source) for each in rows]),
            np.array([is_turkic(each.target) for each in rows]),
        )

    @property
    def in_tags(self) -> tuple[list[str], list[str]]:
        """Returns the sources and the targets as the two groups of `TAG_AT_START` spell them."""
        return [name and f"{name}:" for name in self.sources], self.targets

    def row(self, source: Any, target: Any) -> Any:
        """Returns the row for an index into `sources` and an index into `targets`."""
        return source * len(self.targets) + target
