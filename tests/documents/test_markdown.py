import re

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from tests.documents.doubles import ATTACKING, COPYING, HOSTILE, SHOUTING, answering, shown, through

# What is to be translated is in Greek letters.
PAGE = """---
title: kept
---
# α `code` ##

β
=

γ **δ [ε](http://a.org/x_(y) "title")** <kbd>Ctrl</kbd> <http://b.org> ![ζ](i.png)[^1] $x$

> [!NOTE]
> η\x20\x20
> θ

1. ι
   - [ ] κ [λ][ref]

| μ | `a\\|b` ν |
|---|--:|
| ξ | ξ |

```sh
echo code
```

    indented

<p align="center"><img alt="π"> ρ</p>

!!! note
σ

[^1]: τ

[ref]: /kept
"""


def rendered(text):
    return MarkdownIt("js-default", {"html": True}).use(footnote_plugin).render(text)


def test_text_changes_and_all_else_stays_to_the_letter():
    assert through(SHOUTING, "a.md", PAGE) == re.sub("[α-ω]", lambda x: x[0].upper(), PAGE)
    assert through(COPYING, "a.md", PAGE) == PAGE


def test_a_wrapped_sentence_is_whole():
    assert shown("a.md", "- the *big\n  dog* runs `ls`.\n") == ["the <g1>big dog</g1> runs &w7;."]


def test_a_link_whose_text_was_its_label_keeps_its_target():
    text = through(answering("<g0>Hilfe</g0>"), "a.md", "[help]\n\n[help]: /h\n")
    assert text == "[Hilfe][help]\n\n[help]: /h\n"


def test_emphasis_that_stars_cannot_mark_gets_tags():
    text = through(answering("a<g1>„b“</g1>c"), "a.md", "a **b** c")
    assert rendered(text) == "<p>a<strong>„b“</strong>c</p>\n"


@pytest.mark.parametrize(
    "written", [HOSTILE, "1. Mai", "# a", "- a", "> a", "---", "```", "[a]: b"]
)
def test_what_the_model_writes_stays_text(written):
    text = through(answering(written), "a.md", "word")
    escaped = written.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert rendered(text) == f"<p>{escaped.replace(chr(34), '&quot;')}</p>\n"


def test_no_structure_gives_way_to_what_the_model_writes():
    before, after = (
        re.findall(r"</?\w+", rendered(x)) for x in (PAGE, through(ATTACKING, "a.md", PAGE))
    )
    assert after == before
