"""Scores, stores and compares translations of a run's validation pairs."""

import statistics
from collections.abc import Sequence

from t2t_keras.data.corpus import Pair
from t2t_keras.files import storage
from t2t_keras.files.formats import TRANSLATIONS
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import UNSPECIFIED, Direction, Languages
from t2t_keras.translation.evaluation import Comparison, compare, score


class ValidationSet:
    """Holds the validation pairs by direction. Translations are given in the order of the pairs."""

    def __init__(self, pairs: Sequence[Pair], languages: Languages) -> None:
        self.rows: dict[Direction, list[int]] = {}
        self.untagged: list[Pair] = []
        for row, (source, target) in enumerate(pairs):
            direction, text = languages.direction_of(source, UNSPECIFIED)
            self.rows.setdefault(direction, []).append(row)
            self.untagged.append((text, target))

    def scores(self, translations: Sequence[str]) -> dict[str, float]:
        """Returns `bleu`, which of several directions is the mean of scores like `bleu/en→de`."""
        bleus = {
            f"bleu/{direction}": score(
                [translations[n] for n in rows],
                [self.untagged[n][1] for n in rows],
                direction.target,
            ).bleu
            for direction, rows in self.rows.items()
        }
        return {"bleu": statistics.fmean(bleus.values()), **(bleus if len(bleus) > 1 else {})}

    def compare(self, own: Sequence[str], baseline: Sequence[str]) -> dict[Direction, Comparison]:
        """Runs the paired bootstrap test on two systems' translations, for each direction."""
        return {
            direction: compare(
                [own[n] for n in rows],
                [baseline[n] for n in rows],
                [self.untagged[n] for n in rows],
                target_lang=direction.target,
            )
            for direction, rows in self.rows.items()
        }


def write_translations(directory: ModelDirectory, name: str, translations: Sequence[str]) -> None:
    lines = "".join(" ".join(text.split()) + "\n" for text in translations)
    storage.write_bytes(directory / f"{TRANSLATIONS}/{name}.txt", lines.encode())


def read_translations(directory: ModelDirectory, name: str, count: int) -> list[str]:
    """Returns the `count` translations stored under `name`, or none if any are missing."""
    if not directory.has(path := f"{TRANSLATIONS}/{name}.txt"):
        return []
    lines = storage.read_bytes(directory / path).decode(errors="replace").splitlines()
    return lines if len(lines) == count else []
