"""Translates each branch of an ICU `plural` or `select` argument within its whole sentence."""

import collections
import contextlib
import dataclasses
import re
from collections.abc import Callable

from t2t_keras.text import icu
from t2t_keras.text.patterns import contains
from t2t_keras.translation.capabilities import Translate
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline import segmentation
from t2t_keras.translation.results import Translation, TranslationResult

MAX_VARIANTS = 64  # A sentence with more combinations of branches is kept, and flagged.
# A model inflects a noun for a number, but not for a placeholder, so `#` is shown as an example.
_EXAMPLES = {"zero": "0", "one": "1", "two": "2", "few": "3", "many": "5", "other": "7"}
_PLACEHOLDER_OR_NUMBER = re.compile(r"(\{icu[0-9]+\}|[0-9]+)")


def translate_messages(
    translate: Translate, texts: list[str], request: Request
) -> list[TranslationResult]:
    """Translates `texts`, in which an ICU message becomes one sentence for each of its variants."""
    plans: dict[int, _Plan] = {}
    for row, text in enumerate(texts if request.protect and not request.target_prefix else ()):
        if "{" in text and contains(text, icu.BRANCHING_ARGUMENT):
            with contextlib.suppress(icu.UnsupportedMessageError):
                plans[row] = _Plan(text, request)
    if not plans:
        return translate(texts, request)
    variants = list(dict.fromkeys(text for plan in plans.values() for text in plan.variants))
    found = dict(zip(variants, translate(variants, request), strict=True))
    results = {}
    for row, plan in plans.items():
        with contextlib.suppress(icu.UnsupportedMessageError):
            results[row] = plan.assemble(found.__getitem__)
    others = iter(translate([x for row, x in enumerate(texts) if row not in results], request))
    return [results.get(row) or next(others) for row in range(len(texts))]


class _Plan:
    """Splits a message into sentences, and lists the plain texts that a model must translate."""

    def __init__(self, text: str, request: Request) -> None:
        flat, nodes = _as_text(icu.parse(text))
        # An argument inside code or an untranslatable element stays as it is.
        visible = segmentation.mask_text(flat, request.model_copy(update={"protect": False})).text
        spans = {span.lstrip("$%#") for span in segmentation.mask_text(flat, request).spans}
        for name in nodes.keys() - spans.intersection(_PLACEHOLDER_OR_NUMBER.findall(visible)):
            nodes[name] = icu.Verbatim(icu.write((nodes[name],)))
        sentences = (each.unmask() for each in segmentation.split_sentences(flat, request))
        self._sentences = [_as_message(sentence, nodes) for sentence in sentences]
        self.variants = [text for each in self._sentences for text in _variants(each)]

    def assemble(self, result_of: Callable[[str], TranslationResult]) -> TranslationResult:
        """Builds the translated message, which has the score and the flags of all its variants."""

        def translated(variant: icu.Message) -> icu.Message:
            text, nodes = _as_text(variant)
            translation = result_of(text).hypotheses[0].translation
            found = collections.Counter(_PLACEHOLDER_OR_NUMBER.findall(translation))
            if any(found[name] != 1 for name in nodes):
                raise icu.UnsupportedMessageError
            return _as_message(translation, nodes)

        written = (icu.write(icu.map_variants(each, translated)) for each in self._sentences)
        text = segmentation.join_results([TranslationResult([Translation(x, 0)]) for x in written])
        whole = TranslationResult.concatenate(list(map(result_of, self.variants)))
        best = dataclasses.replace(text.hypotheses[0], score=whole.hypotheses[0].score)
        return whole._replace(hypotheses=[best], quotes={}, sentences=())


def _variants(sentence: icu.Message) -> list[str]:
    texts: list[str] = []

    def add(variant: icu.Message) -> icu.Message:
        texts.append(_as_text(variant)[0])
        if len(texts) > MAX_VARIANTS:
            raise icu.UnsupportedMessageError
        return ()

    icu.map_variants(sentence, add)
    return texts


def _as_text(message: icu.Message) -> tuple[str, dict[str, icu.Node]]:
    """Returns the message as plain text, and the node that each placeholder or example replaces."""
    nodes: dict[str, icu.Node] = {}
    parts, literal = [], "".join(x for x in message if isinstance(x, str))
    for n, node in enumerate(message):
        name = node if isinstance(node, str) else f"{{icu{n}}}"
        if isinstance(node, icu.Count):
            example = _EXAMPLES.get(node.selector, node.selector.lstrip("="))
            is_distinct = example not in nodes and not re.search("[0-9]", literal)
            is_apart = all(
                isinstance(x, str) for x in message[max(0, n - 1) : n + 2] if x is not node
            )
            name = example if example.isdigit() and is_distinct and is_apart else name
        if not isinstance(node, str):
            nodes[name] = node
        parts.append(name)
    return "".join(parts), nodes


def _as_message(text: str, nodes: dict[str, icu.Node]) -> icu.Message:
    return tuple(nodes.get(part, part) for part in _PLACEHOLDER_OR_NUMBER.split(text) if part)
