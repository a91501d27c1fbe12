"""Takes a text apart at its sentences, so that they can be answered separately."""

import re
from collections.abc import Sequence

from t2t_keras.text import literals, markup, sentences
from t2t_keras.text.masked import Masked
from t2t_keras.translation.answers import Answer, Translation
from t2t_keras.translation.options import Request

_LANGUAGE_TAG = re.compile(r">>[\w-]+<< ?")


def sentences_of(text: str, request: Request) -> list[Masked]:
    """Filled, they add up to `text`. One that asks for a language stays whole."""
    if _LANGUAGE_TAG.match(text):
        return [Masked.of(text)]
    masked = protected(text, request)
    return masked.divided(sentences.split(masked.text, request.split_sentences))


def protected(text: str, request: Request) -> Masked:
    """With its tags, placeholders, addresses and code kept aside."""
    masked = Masked.of(text)
    if request.protect or request.format != "text":
        masked = markup.hidden(masked, request.format)
    return literals.hidden(masked) if request.protect else masked


def in_parts(text: str, request: Request, size: int) -> list[str]:
    """Runs of whole sentences, of about `size` characters."""
    if len(text) <= size:
        return [text]
    parts = [""]
    for sentence in sentences_of(text, request):
        parts += [""] * (len(parts[-1]) >= size)
        parts[-1] += sentence.filled()
    return parts


def rejoined(answers: Sequence[Answer]) -> Answer:
    """With the spaces between the parts that the target's script wants."""

    def spaced(found: Translation) -> Translation:
        text = found.translation.rstrip()
        trail = found.translation[len(text) :]
        trail = trail if text.endswith(">") else sentences.spaced(text, trail)
        return Translation(text + trail, found.score)

    inner = [each._replace(ranked=list(map(spaced, each.ranked))) for each in answers[:-1]]
    return Answer.joining([*inner, answers[-1]])
