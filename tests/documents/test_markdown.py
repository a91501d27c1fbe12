import re

import markdown
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from t2t_keras import UserError
from tests.documents.doubles import (
    ATTACKING,
    COPYING,
    HOSTILE,
    SHOUTING,
    answering,
    greek_shouted,
    rewriting,
    shown,
    through,
)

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
    assert through(SHOUTING, "a.md", PAGE) == greek_shouted(PAGE)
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


@pytest.mark.parametrize(
    "page",
    [
        "α\nβ\n: γ\n: δ\nε\n:   ζ\n\n    η\n\n        code\n",
        '!!! note "α"\n    β\n\n    ???+ tip inline\n        γ\n\n            code\n\nδ\n',
        '- α\n\n    === "β"\n\n        γ\n',
        "/// note | α\n    open: true\n\nβ\n///\n\n::: a.module\n  options:\n    a: b\n",
        ":::tip[α]\nβ\n:::\n\n::: warning γ\nδ\n:::\n\n> [!TIP] ε\n> ζ\n\n> NOTE: η\n",
        "α\n{: .warning }\n\n> β\n{:.note}\n\n## γ {#kept}\n\n[δ](a){ .button } ε\n",
        "{% highlight c %}\nan_int *a;\n\n```\nreturn a;\n{% endhighlight %}\nα\n",
        "{{< code file=a >}}\nsome code\n{{< /code >}}\n{{% note\n  a=b %}}\nα\n{{% /note %}}\n",
        'α [β]({{< relref "a b" >}}) {{< gh 1 >}} [γ]({{ site.url }}/a) {{< b >}}δ{{< /b >}}\n',
        "| α |\n|---|\n{% for a in b %}\n| β {{ a | upper }} `a|b` |\n| γ \\| δ |\n{% endfor %}\n",
        "α [[Garden Tools]] ![[a picture]] ++ctrl+c++ ==β== [γ][a.Class] [δ] [b]\n\n[b]: c\n",
        '[TOC]\n\n*[HTML]: kept words\n\n--8<-- "a file.md"\n\nα\n$$\na\n\nb\n$$\nβ\n',
        "title: kept\nauthor: kept\n\nα &copy; \\* &lt;β\\\nγ<br>\nδ\n",
        '<div markdown="1">\n- α\n- β\n</div>\n\n> <p>α\n> <p>\n> β\n',
        '<div translate="no">\n\nkept\n\n</div>\n\nα <i lang="fr">oui</i>\n',
        "[![α](a)](b)\n[![β](c)](d)\n",
        "".join(f"{'  ' * depth}- α\n" for depth in range(60)) + "\nβ\n",
    ],
    ids=lambda page: ascii(page[:20]),
)
def test_only_the_prose_of_a_site_changes(page):
    assert through(SHOUTING, "a.md", page) == greek_shouted(page)


MDX = """import Tabs from '@theme/Tabs';
export const Box = ({children}) => {
  const text = "a } brace";

  return <b>{children} and more</b>;
};

# α {/* #kept */}

<Tabs groupId="os" items={[{label: "a > b"}]}
  other='kept'>
    <Tab>
        β {year + 1} <Icon name="a" /> <Box>γ</Box> `{`.
    </Tab>
    <Tab>δ</Tab>
    <Tab>ε <code>kept</code></Tab>
</Tabs>

{/* a remark

of two paragraphs */}

```js
if (a) { b
```
"""


def test_only_the_prose_of_mdx_changes():
    assert through(SHOUTING, "a.mdx", MDX) == greek_shouted(MDX)
    assert through(answering("{a} <B>"), "a.mdx", "word") == r"\{a\} &lt;B>"


@pytest.mark.parametrize("explicit", ["", "## Other {#other}\n"])
def test_links_still_find_their_headings(explicit):
    page = "# Café & `tea`\n## Use\nUse\n---\n## Not linked\n\n[a](#cafe-tea) [b](#use_1)\n\n"
    text = through(rewriting(lambda text: text.replace("e", "i")), "a.md", page + explicit)
    html = markdown.markdown(text, extensions=["toc", "attr_list"])
    assert re.search(r'id="cafe-tea".*tea</code>.*<h2 id="usi">.*id="use_1".*Not', html, re.DOTALL)
    assert "## Not linkid\n" in text


def test_github_s_anchors_are_kept_too():
    text = through(answering("Q und A", "<g0>da</g0>"), "a.md", "# Q & Ä\n[it](#q--%C3%A4)")
    assert text == '# <a id="q--ä"></a>Q und A\n[da](#q--%C3%A4)'


@pytest.mark.parametrize(
    ("name", "page", "message"),
    [
        ("a.md", f"a\n\n{'> ' * 300}b", "line 3: lists or quotations are nested over 100 deep"),
        ("a.mdx", "a\n\nb {c", "line 3: a tag or a brace is never closed"),
        (
            "a.md",
            "a\n\nb" + "\u0301\xad\u0323" * 251,
            "line 3: a text has over 500 combining marks",
        ),
    ],
    ids=range(3),
)
def test_a_page_past_a_limit_is_refused(name, page, message):
    with pytest.raises(UserError, match=message):
        through(COPYING, name, page)
