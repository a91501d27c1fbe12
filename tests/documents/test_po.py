import shutil
import subprocess

import pytest
from translate.storage.pypo import pofile

from t2t_keras import UserError
from t2t_keras.documents.run import Document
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
    [
        ("ja", "-"),
        ("fr", "1-"),
        ("pt_BR", "1-"),
        ("pl", "1--"),
        ("ru", "---"),
        ("ar", "-1----"),
        ("de-AT", "1-"),
        ("es-419", "1-"),
        ("sr-Latn", "---"),
        ("zh-Hant", "-"),
        ("no", "1-"),
    ],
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
    document = Document("a.po", percent.encode(), "utf-8", "de")
    [doubt] = document.translate(answering("%(n)d %s"), lambda done: None)
    assert (doubt.line, doubt.reasons) == (1, ("untranslated",))
    assert check(document.written().decode())[0].target == "%(n)d percent"


@pytest.mark.parametrize(
    ("flag", "original", "answer", "expected"),
    [
        ("c++", "{0:>4} files", "{0:>4} Dateien :}", "{0:>4} Dateien :}}"),
        ("awk", "%d percent", "%d % davon", "%d %% davon"),
        ("c", "%s has %d", "%d hat %s", "%s has %d"),
        ("java", "The user {0}", "L'utilisateur {0}", "L''utilisateur {0}"),
        ("java", "Don''t type '{' in {0}", "N'écris &w1; en {0}", "N''écris '{' en {0}"),
        ("no-c", "Run this::", "Führe das aus.", "Führe das aus::"),
        ("no-c", "Read `a guide <http://a.org>`_.", "<g1>Buch</g1>s", "`Buch <http://a.org>`_\\ s"),
        ("no-c", "See `Setup`_", "<g1>Aufbau</g1> *", "`Aufbau <Setup_>`_ \\*"),
        ("no-c", ":ref:`this <a>` ``b``", "&w5; <g1>das</g1>", "``b`` :ref:`das <a>`"),
        ("no-c", "**a** :func:`b`", "<g1>c &w5;</g1>", "**a** :func:`b`"),
    ],
)
def test_directives_and_restructured_text_survive(flag, original, answer, expected):
    content = f'#, {flag}-format\nmsgid "{original}"\nmsgstr ""\n'
    assert check(through(answering(answer), "a.po", content))[0].target == expected


def test_the_translations_and_the_header_s_fields_are_the_only_changes():
    expected = (
        TEMPLATE.replace("Language: ", "Language: de")
        .replace("CHARSET", "UTF-8")
        .replace("INTEGER; plural=EXPRESSION", "2; plural=(n != 1)")
        .replace("msgctxt", "#, fuzzy\nmsgctxt")
        .replace('\\n"\nmsgstr ""', '\\n"\nmsgstr "Open \\"it\\"\\n"')
        .replace("#, c-format", "#, fuzzy, c-format")
        .replace('[0] ""\nmsgstr[1] ""', '[0] "One file"\nmsgstr[1] "%d files"')
    )
    assert through(COPYING, "a.pot", TEMPLATE) == expected


def test_a_file_for_one_script_is_not_filled_in_another():
    content = 'msgid ""\nmsgstr "Language: zh_TW\\n"\n\nmsgid "a"\nmsgstr ""\n'
    with pytest.raises(UserError, match="is for zh_TW, not zh-CN"):
        through(COPYING, "a.po", content, "zh-CN")


def test_another_charset_gives_the_same_file_and_crlf_stays():
    clean = TEMPLATE.replace("Fertig", "Готово").replace("A title", "Заголовок")
    saved = clean.replace("CHARSET", "KOI8-R").replace("\n", "\r\n").encode("koi8-r")
    assert through(COPYING, "a.po", saved) == through(COPYING, "a.po", clean).replace("\n", "\r\n")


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
