"""Chooses the student's beam size, and compares the student with its teacher."""

import math
import time
from typing import NamedTuple

from t2t_keras.config import load_config
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.runtimes.loading import load
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.translation.api import Translator
from t2t_keras.translation.evaluation import score

_BEAM_SIZES, _MOST_TO_CHOOSE_ON = (1, 2, 4), 1200
# The BLEU that a wider beam must gain, with and without references. BLEU against the teacher varies
# more than BLEU against references does.
_MIN_BLEU_GAIN = {True: 0.5, False: 1.5}


class _Trial(NamedTuple):
    bleu: float
    rate: float


class Comparison(NamedTuple):
    """Measures the BLEU and the speed of a student and its teacher on held-out pairs."""

    pairs: list[Pair]  # The student was not trained on these.
    has_references: bool  # If not, the targets are the teacher's own translations.
    direction: Direction = UNSPECIFIED

    def choose_search(self, student: ModelDirectory) -> None:
        """Stores the smallest beam size whose BLEU is close to the best in the student's config."""
        translator = load(student.path)
        some = self._replace(pairs=self.pairs[:: math.ceil(len(self.pairs) / _MOST_TO_CHOOSE_ON)])
        bleus = {size: some._trial(translator, size).bleu for size in _BEAM_SIZES}
        enough = max(bleus.values()) - _MIN_BLEU_GAIN[self.has_references]
        chosen = min(size for size, bleu in bleus.items() if bleu >= enough)
        figures = ", ".join(f"{bleu:.2f} with {size}" for size, bleu in bleus.items())
        log.info(f"Chose a beam of {chosen}: {self._measure} is {figures}")
        student.write_config(load_config(student.read_config(), {"decoding.beam_size": chosen}))

    def table(self, **models: ModelDirectory) -> str:
        """Returns a text table of each model's size, beam, speed and BLEU."""
        rows = [["", "Layers", "Pieces", "Parameters", "Beam", "Sentences/s", self._measure]]
        for name, model in models.items():
            config, trial = model.read_config(), self._trial(load(model.path))
            layers = f"{config.model.encoder_layers}+{config.model.decoder_layers}"
            size = sum(array.size for array in model.read_arrays().values())
            counts = model.read_tokenizer().vocab_size, size, config.decoding.beam_size
            figures = *(f"{n:,}" for n in counts), f"{trial.rate:,.1f}", f"{trial.bleu:.2f}"
            rows.append([name.capitalize(), layers, *figures])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)

    @property
    def _measure(self) -> str:
        return "BLEU" if self.has_references else "BLEU against the teacher"

    def _trial(self, translator: Translator, beam_size: int | None = None) -> _Trial:
        sources, targets = zip(*self.pairs, strict=True)
        options = {"beam_size": beam_size, **self.direction.options}
        translator.review(sources[:32], **options)  # Warm up before timing.
        started = time.perf_counter()
        translations = [x.translation for x in translator.review(sources, **options)]
        rate = len(sources) / (time.perf_counter() - started)
        return _Trial(score(translations, targets, self.direction.target).bleu, rate)
