import shutil
import subprocess

import pytest
from translate.storage.pypo import pofile

from t2t_keras import UserError
from tests.documents.doubles import ATTACKING, COPYING, answering, rewriting, through

TEMPLATE = r"""# A title.
msgid ""
msgstr ""
"Project-Id-Version: demo\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#. For the menu.
#: app.c:1
msgctxt "menu"
msgid "Open \"it\"\n"
msgstr ""

msgid "Done"
msgstr "Fertig"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

#~ msgid "Old"
#~ msgstr ""
"""


def check(text):
    if shutil.which("msgfmt"):
        command = ["msgfmt", "--check", "--use-fuzzy", "--output-file=/dev/null", "-"]
        result = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr
    return list(pofile.parsestring(text.encode()).unit_iter())


def test_only_empty_entries_are_filled_and_marked_and_the_rest_stays():
    text = through(rewriting(lambda text: f"Ü {text}"), "a.pot", TEMPLATE)
    opened, done, files = check(text)
    assert (opened.target, opened.isfuzzy()) == ('Ü Open "it"\n', True)
    assert (done.target, done.isfuzzy()) == ("Fertig", False)
    assert files.target.strings == ["Ü One file", "Ü %d files"]
    for kept in ("# A title.", "#. For the menu.\n#: app.c:1", 'msgctxt "menu"', '#~ msgstr ""'):
        assert kept in text
    assert '"Language: de\\n"' in text


@pytest.mark.parametrize(
    ("language", "singular"),
    [("ja", "-"), ("fr", "1-"), ("pt_BR", "1-"), ("pl", "1--"), ("ru", "---"), ("ar", "-1----")],
)
def test_plurals_follow_the_language(language, singular):
    forms = check(through(COPYING, "a.pot", TEMPLATE, language))[2].target.strings
    assert "".join("1" if form == "One file" else "-" for form in forms) == singular


def test_what_the_model_writes_breaks_no_format_string():
    check(through(ATTACKING, "a.pot", TEMPLATE))
    entry = '#, {}-format\nmsgid "{}"\nmsgstr ""\n'.format
    percent, braces = entry("python", "%(n)d percent"), entry("python-brace", "{n} left")
    assert check(through(answering("%(n)d % davon"), "a.po", percent))[0].target == "%(n)d %% davon"
    assert check(through(answering("{n} übrig :}"), "a.po", braces))[0].target == "{n} übrig :}}"
    with pytest.warns(UserWarning, match="line 1: the translation would break"):
        assert check(through(answering("%(n)d %s"), "a.po", percent))[0].target == "%(n)d percent"


def test_another_charset_and_crlf_give_the_same_file():
    clean = TEMPLATE.replace("Fertig", "Готово").replace("A title", "Заголовок")
    saved = clean.replace("CHARSET", "KOI8-R").replace("\n", "\r\n").encode("koi8-r")
    assert through(COPYING, "a.po", saved) == through(COPYING, "a.po", "\ufeff" + clean)


@pytest.mark.parametrize(
    ("content", "language", "message"),
    [
        (TEMPLATE, None, "line 18: this plural needs .* --target_lang"),
        (TEMPLATE.replace("Language: ", "Language: fr_FR"), "de", "is for fr_FR, not de"),
        (TEMPLATE.replace('"Done"', '"Done'), "de", "line 15: .*end-of-line within string"),
        (TEMPLATE.partition('msgstr "Fertig"')[0], "de", "line 15: an entry lacks"),
        (TEMPLATE.replace("Fertig", "ß").encode("latin-1"), "de", "line 16: not UTF-8"),
        (TEMPLATE, "German!", "no language's code"),
    ],
    ids=range(6),
)
def test_a_fault_is_named(content, language, message):
    with pytest.raises(UserError, match=message):
        through(COPYING, "a.po", content, language)


def test_a_catalogue_with_no_translation_is_a_template_whatever_its_language():
    header = r'"Language: en\nPlural-Forms: nplurals=2; plural=(n != 1);\n"'
    entry = 'msgid "a dog"\nmsgid_plural "dogs"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    written = through(COPYING, "django.po", f'msgid ""\nmsgstr {header}\n\n{entry}', "pl")
    assert all(part in written for part in ("Language: pl", "nplurals=3", 'msgstr[2] "dogs"'))
