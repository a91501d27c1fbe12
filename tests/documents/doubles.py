"""Translators whose output is known, and documents put through them."""

import re
import warnings
from xml.sax.saxutils import escape

from t2t_keras import Translation, Translator
from t2t_keras.documents.run import Document
from t2t_keras.translation.capabilities import Capabilities
from t2t_keras.translation.results import TranslationResult

MARK = re.compile(r"(<[^<>]*>|&\w+;)")
HOSTILE = "<b> </p> &amp; *a* _b_ `c` [d](e) | --> ]]> \"f\" 'g' {\\an8} \\ # $h$ 1."


def around(engine):
    """Returns a translator for a function from texts and a request to their results."""
    engine.capabilities = Capabilities("a test double")
    return Translator(engine)


def rewriting(change, seen=None):
    """Changes each run of text between two marks."""

    def translated(text, format):
        if format == "text":
            return change(text)
        parts = MARK.split(text)
        return "".join(x if n % 2 else escape(change(x)) for n, x in enumerate(parts))

    def engine(texts, request):
        if seen is not None:
            seen.extend(texts)
        return [
            TranslationResult([Translation(translated(text, request.format), -1.0)])
            for text in texts
        ]

    return around(engine)


def answering(*translations):
    """Gives these, in turn."""
    waiting = iter(translations)
    return around(
        lambda texts, _: [TranslationResult([Translation(next(waiting), -1.0)]) for _ in texts]
    )


def greek_shouted(text):
    """Tests write the prose of a document in Greek letters, and its code in Latin ones."""
    return re.sub("[α-ω]", lambda letter: letter[0].upper(), text)


SHOUTING_GREEK = rewriting(greek_shouted)
COPYING, SHOUTING = rewriting(str), rewriting(str.upper)
ATTACKING = rewriting(lambda text: f"{text} {HOSTILE}" if text.strip() else text)


def through(translator, name, content, target_lang="de", encoding="utf-8", **options):
    content = content if isinstance(content, bytes) else content.encode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*has no text that")
        document = Document(name, content, encoding, target_lang)
    document.translate(translator, lambda done: None, **options)
    return document.written().decode()


def shown(name, content):
    """What the translator is given."""
    seen = []
    through(rewriting(str, seen), name, content)
    return seen
