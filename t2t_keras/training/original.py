"""Runs the model that fine-tuning starts from, which is in memory only while it is needed."""

import functools
from collections.abc import Sequence

from t2t_keras.errors import NoSuchLanguageError
from t2t_keras.generation.api import Generator
from t2t_keras.generation.decoding import Functions
from t2t_keras.models.directory import ModelDirectory, Trained
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.training.memory import release
from t2t_keras.translation.api import Translator
from t2t_keras.translation.engines.keras_model import keras_pipeline


class Original:
    """Loads the `--init_from` model in float32 on first use, and remembers its translations."""

    def __init__(self, directory: ModelDirectory) -> None:
        self.directory, self.path = directory, directory.path
        self.is_language_model = directory.read_config().model.is_language_model
        self._translations: dict[tuple[tuple[str, ...], Direction, int | None], list[str]] = {}

    @functools.cached_property
    def _trained(self) -> Trained:
        return self.directory.load()

    @functools.cached_property
    def _translator(self) -> Translator:
        return Translator(keras_pipeline(self._trained))

    @functools.cached_property
    def generator(self) -> Generator:
        return Generator(Functions(self._trained).pipeline())

    def translate(
        self, texts: Sequence[str], direction: Direction = UNSPECIFIED, beam_size: int | None = None
    ) -> list[str]:
        """Translates `texts`, or gives blanks if the model is known to lack the direction."""
        if (key := (tuple(texts), direction, beam_size)) not in self._translations:
            try:
                found = self._translator.review(texts, beam_size=beam_size, **direction.options)
                self._translations[key] = [each.translation for each in found]
            except NoSuchLanguageError:
                self._translations[key] = [""] * len(texts)
        return self._translations[key]

    def unload(self) -> None:
        """Frees the model's weights. A later call that needs them loads them again."""
        if "_trained" in vars(self):
            release(self._trained.model.weights)
        for name in ("_trained", "_translator", "generator"):
            vars(self).pop(name, None)
