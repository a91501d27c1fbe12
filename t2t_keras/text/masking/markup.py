"""Masks the tags and decodes the entities in a fragment of HTML or XML.

A fragment is read as a sequence of tags and text, not as a tree. So even a malformed fragment, as a
sentence cut from a page often is, gets each tag back unchanged.
"""

import collections
import html.entities
from collections.abc import Iterator, Sequence

from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import BLOCK, MARKERS, SPAN, TAG, compiled, contains, split_by_pattern

_NAME = r"[\p{L}_][\p{L}\p{N}_:.\-]*"
ANY_TAG = "|".join(
    (
        r"(?s:<!--.*?-->|<!\[CDATA\[.*?\]\]>)|<[?!][A-Za-z][^<>]*>",
        r"(?is:<script\b[^<>]*>.*?</script\s*>|<style\b[^<>]*>.*?</style\s*>)",
        rf"</?{_NAME}(?:[\s/](?:=\s*\"[^\"]*\"|=\s*'[^']*'|[^<>])*)?>",
    )
)
# Plain text encloses titles in angle brackets, as in Korean's <기생충>, so its tags are in ASCII.
LIKE_TITLE = r"</?[^\x00-\x7f]"
NAMED = rf"(?s)^</?({_NAME}).*"
OPENING, CLOSING = r"(?s)^<[^/!?](?:.*[^/])?>$", "^</"
BLOCK_TAG = (
    r"(?i)^</?(?:address|article|aside|blockquote|body|br|button|caption|dd|details|div|dl|dt|"
    r"fieldset|figcaption|figure|footer|form|h[1-6]|head|header|hr|html|legend|li|link|main|meta|"
    r"nav|ol|option|p|pre|script|section|select|style|summary|table|tbody|td|textarea|tfoot|th|"
    r"thead|title|tr|ul)[\s/>]"
)
# Matches the opening tag of an element whose content is not translated. `ph`, `bpt` and `ept` hold
# native code in XLIFF.
UNTRANSLATABLE_TAG = r"(?i)^<(?:code|kbd|pre|samp|var|ph|bpt|ept)[\s>]|\stranslate\s*=\s*[\"']?no\b"

ENTITY = "&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]*);"
_XML_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
ENTITIES = {
    "xml": _XML_ENTITIES,
    "html": {f"&{name}": text for name, text in html.entities.html5.items() if name[-1] == ";"},
}
# Numeric entities in these ranges are decoded. Any other, such as a line break's, is kept as it is
# written.
READ_NUMBERS = (
    (0x20, 0x7E),
    (0xA0, 0xD7FF),
    (0xE000, ord(min(MARKERS)) - 1),
    (0xFDF0, 0xFFFD),
    (0x10000, 0x10FFFF),
)


def mask_markup(masked: MaskedText, format: str) -> MaskedText:
    """Masks the tags and decodes the entities. In the `text` format, entities are masked too."""
    if "<" not in masked.text and "&" not in masked.text:
        return masked._replace(is_markup=format != "text")
    return _read_entities(_mask_tags(masked, format), format)._replace(is_markup=format != "text")


def name_of(tag: str) -> str:
    """Returns a tag's element name in lower case, or "" if the tag has none, as for a comment."""
    found = compiled(NAMED).match(tag)
    return str(found[1]).lower() if found else ""


def _mask_tags(masked: MaskedText, format: str) -> MaskedText:
    """Replaces each tag with a TAG or BLOCK marker, and untranslatable content with SPAN markers.

    The tags of an untranslatable element also become spans, unless they are block tags.
    """
    parts, depth, markers = split_by_pattern(masked.text, ANY_TAG), 0, []
    tags = [part * (n % 2) for n, part in enumerate(parts)]
    tags = ["" if x and format == "text" and contains(x, f"^{LIKE_TITLE}") else x for x in tags]
    elements = _untranslatable_elements(tags)
    changes = {n: by for pair in elements for n, by in zip(pair, (1, -1), strict=True)}
    for n, tag in enumerate(tags):
        around = depth, (depth := depth + changes.get(n, 0))
        is_block = tag and not min(around) and contains(tag, BLOCK_TAG)
        markers.append(BLOCK if is_block else SPAN if max(around) else TAG * bool(tag))
    return masked.mask_parts(parts, markers) if parts[1:] else masked


def _untranslatable_elements(parts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yields the indices of the opening and the closing tag of each untranslatable element."""
    open_tags = collections.defaultdict[str, list[int]](list)
    for index in range(1, len(parts), 2):
        alike = open_tags[name_of(parts[index])]
        if contains(parts[index], OPENING):
            alike.append(index)
        elif contains(parts[index], CLOSING) and alike:
            start = alike.pop()
            if contains(parts[start], UNTRANSLATABLE_TAG):
                yield start, index


def _read_entities(masked: MaskedText, format: str) -> MaskedText:
    parts = split_by_pattern(masked.text, ENTITY)
    read = [_read(part, format) if n % 2 else part for n, part in enumerate(parts)]
    markers = [SPAN * (text is None) for text in read]
    texts = [part if text is None else text for part, text in zip(parts, read, strict=True)]
    return masked.mask_parts(texts, markers) if parts[1:] else masked


def _read(entity: str, format: str) -> str | None:
    """Returns the text that `entity` stands for, or None if the entity is to be masked."""
    if format == "text":
        return None
    if entity[1] != "#":
        return ENTITIES[format].get(entity)
    number = int(entity[3:-1], 16) if entity[2] in "xX" else int(entity[2:-1])
    return chr(number) if any(low <= number <= high for low, high in READ_NUMBERS) else None
