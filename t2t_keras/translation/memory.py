"""Looks up a whole text, and then its sentences, in a translation memory before using the model."""

import dataclasses
import html
import re

from t2t_keras.data.translation_memory import TranslationMemory
from t2t_keras.text import sentences
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import BLOCK, SPACES, TAG
from t2t_keras.translation.capabilities import Translate
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline import segmentation
from t2t_keras.translation.results import Translation, TranslationResult

_MARKUP = re.compile("<|&(?!amp;|lt;|gt;)")


@dataclasses.dataclass(frozen=True)
class MemoryLookup:
    """Answers exact matches from `memory`, and passes all other text to `translate`."""

    translate: Translate
    memory: TranslationMemory

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        plans = [self._plan(text, request) for text in texts]
        unknown = [part for plan in plans for part in plan if isinstance(part, str)]
        found = iter(self.translate(unknown, request))
        return [
            segmentation.join_results(
                [next(found) if isinstance(part, str) else part for part in plan]
            )
            for plan in plans
        ]

    def _plan(self, text: str, request: Request) -> list[TranslationResult | str]:
        """Splits `text` into results from the memory, and strings for the model to translate."""
        if whole := self._look_up(segmentation.mask_text(text, request), request):
            return [whole]
        plan = [
            self._look_up(x, request) or x.unmask()
            for x in segmentation.split_sentences(text, request)
        ]
        return plan if any(isinstance(part, TranslationResult) for part in plan) else [text]

    def _look_up(self, masked: MaskedText, request: Request) -> TranslationResult | None:
        """Returns the memory's translation of a text, keeping the tags and spaces around it.

        Returns None if there is no match. Markup with tags inside is left to the model.
        """
        for around in (SPACES, SPACES + TAG + BLOCK):
            edges = sentences.split_edges(masked.text, f"^[{around}]+", f"[{around}]+$")
            lead, core, trail = (part.unmask() for part in masked.split_into(edges))
            if masked.is_markup and _MARKUP.search(core):
                continue
            if found := self.memory.lookup(html.unescape(core) if masked.is_markup else core):
                found = html.escape(found, quote=False) if masked.is_markup else found
                result = TranslationResult([Translation(lead + found + trail, 0.0)])
                return result.as_one_sentence(masked.unmask(), request)
        return None
