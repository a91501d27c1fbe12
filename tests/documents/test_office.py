"""DOCX and PPTX. Their output is read with lxml, which their module does not use."""

from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.documents.archives import (
    BODY,
    MARKING,
    NAMESPACES,
    SLIDE,
    docx,
    part,
    pptx,
    texts_of,
    translated,
    unzipped,
)
from tests.documents.doubles import ATTACKING, COPYING, HOSTILE, SHOUTING, answering

BOLD, ITALIC, RAISED = "<w:b/>", "<w:i/>", '<w:vertAlign w:val="superscript"/>'


def run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def slide_run(text, properties=""):
    return f"<a:r><a:rPr {properties}/><a:t>{escape(text)}</a:t></a:r>"


def paragraph(*content):
    return f'<w:p><w:pPr><w:pStyle w:val="Body"/></w:pPr>{"".join(content)}</w:p>'


def field(instruction, result, is_closed=True):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    code = f"<w:r><w:instrText> {instruction} </w:instrText></w:r>"
    return begin + code + separate + result + end * is_closed


def link(*content):
    return f'<w:hyperlink w:anchor="a">{"".join(content)}</w:hyperlink>'


def text_box(*content):
    inside = f"<w:txbxContent>{''.join(content)}</w:txbxContent>"
    return f"<w:r><w:drawing>{inside}</w:drawing></w:r>"


START, END = '<w:bookmarkStart w:id="1" w:name="a"/>', '<w:bookmarkEnd w:id="1"/>'
NOTE = '<w:r><w:footnoteReference w:id="2"/></w:r>'
DELETED = "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>"

WORDS = st.text("eeeab Ü我&<>'1.", min_size=1, max_size=6)
RUNS = st.builds(run, WORDS, st.sampled_from(["", BOLD, ITALIC, BOLD + ITALIC]))
OTHERS = [START, END, NOTE, DELETED, "<w:r/>", "<w:r><w:tab/></w:r>", field("PAGE", run("7"))]
CONTENT = st.recursive(
    RUNS | st.sampled_from(OTHERS),
    lambda inner: st.builds(
        lambda wrap, content: wrap("".join(content)),
        st.sampled_from(
            [
                link,
                "<w:ins>{}</w:ins>".format,
                "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>".format,
                lambda x: text_box(paragraph(x)),
                lambda x: field("REF a", x),
            ]
        ),
        st.lists(inner, max_size=3),
    ),
    max_leaves=6,
)
DOCUMENTS = st.lists(st.lists(CONTENT, max_size=5).map(lambda x: paragraph(*x)), max_size=3).map(
    lambda x: ("a.docx", BODY, docx("\n".join(x)))
)
SLIDE_CONTENT = st.builds(slide_run, WORDS, st.sampled_from(["", "b='1'"])) | st.just("<a:br/>")
SLIDES = st.lists(SLIDE_CONTENT, max_size=6).map(
    lambda x: ("a.pptx", SLIDE, pptx(f"<a:p>{''.join(x)}<a:endParaRPr/></a:p>"))
)


def as_shown(member):
    """Lists each letter with its formatting and ancestors, and counts the other elements."""
    letters, others = [], []
    for element in etree.fromstring(member.decode().replace("ə", "e").encode()).iter():
        path = [etree.QName(x).localname for x in (element, *element.iterancestors())]
        if path[0] == "t":
            own = element.getparent().iterfind("{*}rPr")
            formatting = [(x.tag, *x.items()) for each in own for x in each.iter()]
            letters += [(x, path, x != " " and formatting) for x in element.text]
        elif path[0] != "r" and "rPr" not in path:
            others.append((path, element.items(), element.text))
    return letters, others


def body_after(translator, *content):
    members, doubts = translated(translator, "a.docx", docx("".join(content)))
    return members[BODY].decode().partition("<w:body>")[2].partition("</w:body>")[0], doubts


@settings(max_examples=60)
@given(DOCUMENTS | SLIDES)
def test_a_copy_keeps_each_byte_and_a_change_keeps_each_letters_formatting(file):
    name, main, content = file
    original = unzipped(content)
    assert translated(COPYING, name, content) == (original, [])
    marked, doubts = translated(MARKING, name, content)
    assert (as_shown(marked[main]), doubts) == (as_shown(original[main]), [])
    assert list((marked | {main: original[main]}).items()) == list(original.items())


def test_only_the_text_of_a_plain_paragraph_changes():
    body = "<w:tc>\r\n<w:p w:rsidR='00A1' ><!-- {} --><w:r ><w:t>{}</w:t></w:r></w:p></w:tc>"
    assert body_after(SHOUTING, body.format("a", "a dog"))[0] == body.format("a", "A DOG")


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (
            [run("A d"), "<w:proofErr/>", run("og", '<w:lang w:val="fr"/>'), run(" runs.")],
            ["A dog runs."],
        ),
        ([run("A "), run("dog", BOLD), run(" runs.")], ["A <g1>dog</g1> runs."]),
        ([run("A", BOLD), run(" "), run("dog", BOLD), run(" runs.")], ["<g0>A dog</g0> runs."]),
        ([START, link(run("A heading", BOLD)), END], ["A heading"]),
        ([run("See "), link(run("this", ITALIC)), NOTE], ["See <g1>this</g1>"]),
        ([run("A sta"), START, END, DELETED, run("tion.")], ["A station<g1></g1><x3/>."]),
        ([run("Page "), field("PAGE", run("iv")), run(" of it")], ["Page &w1; of it"]),
        ([run("See "), field("HYPERLINK x", run("this")), run(".")], ["See <g1>this</g1>."]),
        ([field("TOC", link(run("One")), is_closed=False)], ["One"]),
        ([run("As shown"), field("CITATION", run("[1]", RAISED)), run(".")], ["As shown<x1/>."]),
        ([run("The 1"), run("st", RAISED), run(" m"), run("2", RAISED)], ["The 1st &w1;"]),
        ([run("A claim"), run("12", RAISED), run(" holds.")], ["A claim<x1/> holds."]),
        ([run("At "), run("2", RAISED), run("Kings")], ["At <x1/>Kings"]),
        (
            [run("мос"), DELETED, run("т "), run("كت"), DELETED, run("اب.")],
            ["мост<x1/> كتاب<x3/>."],
        ),
        ([run("Name:      Date:")], ['Name:<br id="1"/>Date:']),
        ([run("Out "), text_box(paragraph(run("In"))), run("side")], ["In", "Out <x1/>side"]),
        (
            [
                f"<w:r><w:ruby><w:rt>{run('いぬ')}</w:rt><w:rubyBase>{run('犬')}</w:rubyBase></w:ruby></w:r>"
            ],
            ["犬"],
        ),
        (
            ["<w:r><w:t>trans</w:t><w:softHyphen/><w:t>late e</w:t><w:noBreakHyphen/></w:r>"],
            ["translate e-"],
        ),
    ],
)
def test_the_translator_sees_whole_sentences(content, texts):
    assert texts_of("a.docx", docx(paragraph(*content))) == texts
    assert body_after(SHOUTING, paragraph(*content))[1] == []


def test_a_bibliography_keeps_its_titles():
    first = paragraph(field("ADDIN EN.REFLIST", run("A title"), is_closed=False))
    second = paragraph(run("On page "), field("PAGE", run("7")), run(" of another"))
    last = paragraph('<w:r><w:fldChar w:fldCharType="end"/></w:r>', run("Appendix"))
    content = docx(paragraph(run("Sources")) + first + second + last)
    assert texts_of("a.docx", content) == ["Sources", "Appendix"]


def test_formatting_and_links_move_with_their_words():
    source = paragraph(
        run("I have "), run("read", BOLD), run(" the "), link(run("book", ITALIC)), run(".")
    )
    body, _ = body_after(answering("Ich habe das <g5>Buch</g5> <g1>gelesen</g1>."), source)
    assert body == paragraph(
        run("Ich habe das "), link(run("Buch", ITALIC)), run(" "), run("gelesen", BOLD), run(".")
    )


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ([run("A "), run("b", BOLD), run(" c")], "x y z"),
        ([run("A "), link(run("b")), run(" c")], "x <g1></g1> z"),
        ([run("A "), field("HYPERLINK x", run("b")), run(" c")], "x <g1></g1> z"),
        (
            [run("A "), START, run("b "), link(run("c "), END, run("d"))],
            "<g3>w <x5/>x</g3> y <x1/>z",
        ),
    ],
)
def test_a_translation_that_would_break_the_paragraph_is_flagged(content, answer):
    first = paragraph(run("One"))
    body, [doubt] = body_after(answering("Eins", answer), first, paragraph(*content))
    assert body == paragraph(run("Eins")) + paragraph(*content)
    assert (doubt.member, doubt.line, doubt.reasons) == (BODY, 2, ("untranslated",))


def test_text_stays_text_in_runs_and_in_alt_text():
    picture = "<w:r><w:drawing><wp:docPr name='a descr=\"b\"' descr='A dog'/></w:drawing></w:r>"
    members, _ = translated(ATTACKING, "a.docx", docx(paragraph(run("A cat"), picture)))
    found = etree.fromstring(members[BODY]).xpath("//w:t/text() | //@descr", namespaces=NAMESPACES)
    assert found == [f"A cat {HOSTILE}", f"A dog {HOSTILE}"]


@pytest.mark.parametrize(
    ("language", "declared"),
    [
        ("de", 'w:val="de-DE" w:eastAsia="ko-KR"'),
        ("pt-PT", 'w:val="pt-PT" w:eastAsia="ko-KR"'),
        ("sr-Latn", 'w:val="sr-Latn-RS" w:eastAsia="ko-KR"'),
        ("zh-Hant", 'w:val="en-US" w:eastAsia="zh-TW"'),
    ],
)
def test_headers_notes_and_the_language_for_spelling_are_translated(language, declared):
    english = '<w:lang w:val="en-US" w:eastAsia="ko-KR"/>'
    others = {
        "word/styles.xml": part("w:styles", english),
        "word/header1.xml": part("w:hdr", paragraph(run("Top"))),
        "word/footnotes.xml": part("w:footnotes", paragraph(run("Note"))),
    }
    content = docx(paragraph(run("Text", english)), others)
    members, _ = translated(SHOUTING, "a.docx", content, language)
    assert declared in members["word/styles.xml"].decode()
    assert declared in members[BODY].decode()
    assert b">TOP<" in members["word/header1.xml"]
    assert b">NOTE<" in members["word/footnotes.xml"]


def test_slides_come_in_order_and_a_layouts_prompts_are_left_alone():
    def shape(text, kind=""):
        return (
            f"<p:sp><p:nvPr>{kind}</p:nvPr><p:txBody><a:p>{slide_run(text)}</a:p></p:txBody></p:sp>"
        )

    others = {
        "ppt/slideLayouts/slideLayout1.xml": part(
            "p:sldLayout", shape("Click", "<p:ph/>") + shape("Motto")
        ),
        "ppt/slides/slide10.xml": part("p:sld", shape("Ten", "<p:ph/>")),
        "ppt/slides/slide2.xml": part("p:sld", shape("Two")),
    }
    number = "<a:fld type='slidenum'><a:t>‹Nr.›</a:t></a:fld>"
    runs = slide_run("Sli", 'lang="en-GB" err="1"') + slide_run("de ", 'dirty="0"') + number
    content = pptx(f"<a:p>{runs}</a:p>", others)
    assert texts_of("a.pptx", content) == ["Slide &w1;", "Two", "Ten", "Motto"]
    expected = slide_run("SLIDE ", 'lang="de-DE" err="1"') + number
    assert expected in translated(SHOUTING, "a.pptx", content)[0][SLIDE].decode()


@pytest.mark.filterwarnings("error")
def test_what_is_left_undone_gets_a_warning():
    translated(SHOUTING, "a.docx", docx(paragraph(run("كلب كبير a"))), "he")
    for text, language in (("A dog", "ar"), ("كلب كبير a", "de")):
        with pytest.warns(UserWarning, match="keeps its paragraphs' direction"):
            translated(SHOUTING, "a.docx", docx(paragraph(run(text))), language)
    with pytest.warns(UserWarning, match="includes a file that is not translated"):
        body_after(SHOUTING, "<w:altChunk/>")
