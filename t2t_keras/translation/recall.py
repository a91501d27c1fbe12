"""Answers from the user's own translations first: a whole text, or else its sentences."""

import dataclasses
import html
import re

from t2t_keras.data.memories import Memory
from t2t_keras.text import sentences
from t2t_keras.text.masked import Masked
from t2t_keras.text.patterns import BLOCK, SPACES, TAG
from t2t_keras.translation import parts
from t2t_keras.translation.answers import Answer, Engine, Translation
from t2t_keras.translation.options import Request

_MARKUP = re.compile("<|&(?!amp;|lt;|gt;)")


@dataclasses.dataclass(frozen=True)
class Recalling:
    engine: Engine
    memory: Memory

    def __call__(self, texts: list[str], request: Request) -> list[Answer]:
        plans = [self._plan(text, request) for text in texts]
        unknown = [part for plan in plans for part in plan if isinstance(part, str)]
        found = iter(self.engine(unknown, request))
        return [
            parts.rejoined([next(found) if isinstance(part, str) else part for part in plan])
            for plan in plans
        ]

    def _plan(self, text: str, request: Request) -> list[Answer | str]:
        """The parts of `text`: answers, and what is left to the model."""
        if whole := self._recalled(parts.protected(text, request)):
            return [whole]
        plan = [self._recalled(x) or x.filled() for x in parts.sentences_of(text, request)]
        return plan if any(isinstance(part, Answer) for part in plan) else [text]

    def _recalled(self, masked: Masked) -> Answer | None:
        """Tags around a text stay around it. One with tags inside is left to the model."""
        for around in (SPACES, SPACES + TAG + BLOCK):
            edges = sentences.edges(masked.text, f"^[{around}]+", f"[{around}]+$")
            lead, core, trail = (part.filled() for part in masked.divided(edges))
            if masked.is_markup and _MARKUP.search(core):
                continue
            if found := self.memory.recall(html.unescape(core) if masked.is_markup else core):
                found = html.escape(found, quote=False) if masked.is_markup else found
                return Answer([Translation(lead + found + trail, 0.0)])
        return None
