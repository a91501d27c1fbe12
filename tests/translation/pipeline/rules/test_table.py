"""Every runtime implements its rules of the table, and all give the same on one set of cases."""

import dataclasses
import functools
import inspect
import itertools

import numpy as np
import pytest
import tensorflow as tf

from benchmarks.lite import converted
from t2t_keras.config.schema import MAX_LENGTH
from t2t_keras.data.vocabulary import learn_tokenizer
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.text.graph import review
from t2t_keras.text.graph.directions import choose_directions
from t2t_keras.text.lite.vectors import first, joined, when
from t2t_keras.text.masking.glossary import Glossary
from t2t_keras.text.patterns import CUT
from t2t_keras.translation.engines.tflite_text import Status
from t2t_keras.translation.inference.batching import BatchedSearch, pad_batch
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline import stages
from t2t_keras.translation.pipeline.graph import stages as graph_stages
from t2t_keras.translation.pipeline.lite import stages as lite_stages
from t2t_keras.translation.pipeline.rules import graph, lite, python, table
from tests.support import PAIRS, in_a_graph, without_lengths

RUNTIMES = {"python": python.PYTHON, "graph": graph.GRAPH, "lite": lite.LITE}
ROOM = 128
TWO_CLAUSES = "the cow sees the king, the mouse hears"

# What the scripted model writes for each source. It copies any other.
MODEL = {
    "X1 sees X2": "X2 sieht X1",
    "the X1 sees": "der X1 sieht",
    "the dog": "der Hund",
    "the dog sees": "der Hund sieht",
    "The dog sees": "Der Hund sieht",
    "the dog sees the cat": "der Hund sieht die Katze",
    "the Kater": "der Kater",
    "the dog.": "Hotel " * 6,
    "a cat.": "die Katze die Katze Katze",
    "a cat": "die Katze",
    "a king": "ein König",
    "the king": "der\ufdd4 König",
    "a mouse": "eine\u2028Maus",
    "the cat": "-die Katze",
    "a cow": "eine Kuh " * 9,
    "a goat": "我看见一只山羊。",
    "the goat": "Коза",
    "The goat sees": "Коза видит",
    "sees X1": "a",
    "sees [1]": "[1] [1]",
    "sees Z1": "Z2",
    "sees": "sieht.",
    "the dog X1": "der Hund X1",
    "The king": "Der König",
    "The cat": "Die Mieze",
    "A goat": "山羊",
    "DER and KAT": "DER und KATZEN",
    "X1 and X2": "X1 und X2",
    "the dog 21": "der Hund 12",
    TWO_CLAUSES: "die Kuh sieht den König",
    "the cow sees the king,": "die Kuh sieht den König.",
    "the mouse hears": "die Maus hört",
    "the king hears the cow": "der König",
    "看 X1": "a",
    "看 [1]": "a",
    "看 Z1": "a",
    "看": "sieht",
    "看看 X1 看": "sieht X1 an",
    "a dog X1": "X1을 본다",
    "a dog.": "狗.",
    "看。": "Sieh.",
    "Kıral sees": "der König sieht",
    "Kiral sees": "Kiral sieht",
    "Ως οδος": "wie ein Weg",
    "The mouse": "το ποντίκι",
    "hears": "सुनता है।",
    "hears X1": "a",
    "hears [1]": "a",
    "hears Z1": "a",
    "a cow 看看看看看看看、看看看": "بقرة",
    "a cow 看看看看看看看、": "بقرة ترى.",
    "看看看": "وترى",
}
NEVER_ENDED = {"a cow"}
OMITTING = {TWO_CLAUSES, "a cow 看看看看看看看、看看看", "the king hears the cow"}

# Each case is a text, its translation, and the rule that a runtime needs for it.
CASES = [
    ("the &amp; sees", "der &amp; sieht", "mask_markup"),
    ("{a} sees {b}", "{b} sieht {a}", "mask_literals"),
    ("the \u2067 sees", "der \u2067 sieht", "mask_direction_marks"),
    ("the goat #a #東京\nthe dog", "Коза #a #東京\nder Hund", "mask_trailing_hashtags"),
    ("The &king", "Der &König", "extract_accelerator"),
    ("The _cat", "_Die Mieze", "insert_accelerator"),
    ("the &Иван sees", "&der Иван sieht", None),  # The mark is no part of a masked word.
    ("A &goat", "山羊(&G)", None),
    ("DER and KAT", "DER und KAT", "mask_expanded_acronyms"),
    ("the dog 21", "der Hund 21", "mask_changed_numbers"),
    (TWO_CLAUSES, "die Kuh sieht den König, die Maus hört", "split_clauses"),
    (TWO_CLAUSES, "die Kuh sieht den König, die Maus hört", "end_with_comma"),
    ("THE DOG SEES", "DER HUND SIEHT", "detect_all_caps"),
    ("THE GOAT SEES", "КОЗА ВИДИТ", "restore_all_caps"),
    (" THE DOG SEES\t", " DER HUND SIEHT\t", "lowercase_all_caps"),
    ("the toy box", "der Kater", "mark_glossary_terms"),
    ("李明 sees Иван", "Иван sieht 李明", "mask_unknown_words"),
    ("the محمد sees", "der محمد sieht", "mask_unknown_words"),
    ("the %s {b} sees", "der %s {b} sieht", "merge_adjacent_spans"),
    ("the d\xadog", "der Hund", "simplify_characters"),
    ("the dog SEES THE cat", "der Hund sieht die Katze", "lowercase_emphasis"),
    ("the king", "der König", "remove_markers"),
    ("a mouse", "eine Maus", "normalize_output"),
    ("a cow", "eine Kuh", "trim_repetition"),
    ("the cat", "die Katze", "strip_leading_punctuation"),
    ("a cat.", "die Katze.", "flag_changed_numbers_and_repeats"),
    ("sees {a}", "sieht {a}", "strip_final_stop"),
    ("hears {a}", "सुनता है {a}", None),
    ("看{a}", "sieht {a}", "space_spans"),
    ("看看{a}看", "sieht {a} an", None),
    ("a dog {a}", "{a}을 본다", None),
    ("看。看。", "Sieh. Sieh.", None),
    ("a dog. A goat", "狗.山羊", None),
    ("ΩΣ ΟΔΟΣ", "WIE EIN WEG", None),
    ("THE MOUSE", "ΤΟ ΠΟΝΤΙΚΙ", None),
    (">>tr:de<< KIRAL SEES", "DER KÖNIG SIEHT", None),
    (">>en:tr<< KIRAL SEES", "KİRAL SİEHT", None),
    ("the dog.", "der Hund.", None),  # The first try is too long.
    ("a king.", "ein König.", None),  # The first try is a copy.
    ("a goat\nthe goat", "我看见一只山羊。\nКоза", None),
    ("我爱喝可乐。नमस्ते 😀", "我爱喝可乐。नमस्ते 😀", None),
]
# These need a vocabulary without some capitals, and an aligner, so they have tests of their own.
TESTED_ELSEWHERE = {"restore_unknown_capitals", "place_tags"}
REPAIRS = {"mask_changed_numbers": "number_changed", "split_clauses": "omission"}
GLOSSARY = Glossary([("toy box", "Kater")])


def scripted_ids(tokenizer, source_ids):
    """Returns the scripted model's ids [B, 1, T], and the other fields of `Decoded`."""
    sources = list(map(tokenizer.source.decode, source_ids.tolist()))
    rows = tokenizer.target.encode([MODEL.get(text, text) for text in sources])
    for row, text in zip(rows, sources, strict=True):
        row += [tokenizer.end_id] * (text not in NEVER_ENDED)
    lengths = np.int32([[len(row)] for row in rows])
    uncovered = np.int32([[2, 4, 20] if text in OMITTING else [0, 0, 0] for text in sources])
    scores = -np.ones((len(rows), 1), "f")
    return pad_batch(rows, tokenizer.pad_id)[:, None], lengths, scores, uncovered


@pytest.fixture(scope="module")
def trained(trained):
    """The vocabulary also has the cases' digits and punctuation, which would else be masked."""
    sentences = [*itertools.chain(*PAIRS), *["DER KAT, 12 & _ 看、。ıΩωοδςσ"] * 30]
    tokenizer = learn_tokenizer(sentences, trained.config.tokenizer)
    sources, targets = (tuple(map(Language, names)) for names in (["en", "tr"], ["de", "tr"]))
    languages = Languages(sources, targets, default=Direction("en", "de"))
    return trained._replace(tokenizer=dataclasses.replace(tokenizer, languages=languages))


@pytest.fixture(scope="module")
def in_python(trained):
    config, tokenizer, _ = trained
    searcher = BatchedSearch(
        lambda ids, _: without_lengths(*scripted_ids(tokenizer, ids)), tokenizer.pad_id
    )
    pipeline = stages.Pipeline(tokenizer, searcher, config.decoding, config.model.max_length)

    def translate(text):
        found = pipeline([text], Request(glossary=GLOSSARY))[0].to_reviewed(text)
        return found.translation, set(found.reasons)

    return translate


@pytest.fixture(scope="module")
def in_graph(trained):
    def search(source_ids, options):
        return in_a_graph(functools.partial(scripted_ids, trained.tokenizer), source_ids)

    pipeline = graph_stages.Pipeline(trained, search, GLOSSARY)

    @tf.function(autograph=False)
    def traced(texts):
        requests = graph.Requests(*map(tf.constant, ([True], [True], ["text"], [""])))
        options = SearchOptions(*[tf.constant([1])] * 6)
        options = options._replace(max_length=tf.constant([MAX_LENGTH]))
        rows, texts, _ = choose_directions(pipeline.directions, texts, *[tf.constant([""])] * 2)
        found = pipeline(texts, rows, requests, options)
        return found.translations[0, 0], review.join_names(found.reasons)[0]

    def translate(text):
        translation, reasons = (x.numpy().decode() for x in traced(tf.constant([text])))
        return translation, set(reasons.split(","))

    return translate


@pytest.fixture(scope="module")
def in_lite(trained):
    """LiteRT cannot call Python, so the scripted model is a table in the converted file."""
    tokenizer = trained.tokenizer
    sources = pad_batch(tokenizer.encode_sources(list(MODEL)), tokenizer.pad_id)
    targets, lengths, _, uncovered = scripted_ids(tokenizer, sources)

    def search(source_ids, options):
        row, padding = tf.reshape(source_ids, [-1]), 0 * sources[0] + tokenizer.pad_id
        is_listed = tf.reduce_all(tf.equal(sources, joined(row, padding)[: len(padding)]), axis=1)
        n = first(is_listed)
        ids = when(
            n < len(sources),
            lambda: tf.gather(targets[:, 0], n)[: tf.gather(lengths[:, 0], n)],
            row,
        )
        return Decoded(ids, None, None, tf.gather(np.pad(uncovered, [(0, 1), (0, 0)]), n))

    pipeline = lite_stages.Pipeline(trained, search)
    run = converted(lambda x: pipeline(tf.reshape(x[1:], [ROOM]), x[:1]))

    def translate(text):
        data = text.encode()
        found = run([len(data), *data.ljust(ROOM)])
        translation = bytes(found["translation"][: found["translation_length"][0]]).decode()
        return translation, {bit.name.lower() for bit in Status(found["status"][0])}

    return translate


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_runtime_implements_exactly_the_rules_that_the_table_gives_it(name):
    functions = RUNTIMES[name].functions
    own = {
        key
        for key, value in functions.items()
        if inspect.isfunction(value) and value.__module__ == functions["__name__"] and key[0] != "_"
    }
    wanted = {rule.name for rule in table.RULES if name in rule.runtimes and not rule.rewrites}
    assert own == wanted | {"apply_rewrites"}


def test_every_rule_names_real_runtimes_and_has_a_case():
    assert {name for rule in table.RULES for name in rule.runtimes} == RUNTIMES.keys()
    tested = {rule for _, _, rule in CASES if rule} | TESTED_ELSEWHERE
    assert sorted(rule.name for rule in table.RULES) == sorted(tested)


@pytest.mark.parametrize("name", ["python", "graph", pytest.param("lite", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("text", "expected", "needed"), CASES)
def test_a_runtime_gives_the_translation_if_it_has_the_rule(request, name, text, expected, needed):
    has_rule = all(name in rule.runtimes for rule in table.RULES if rule.name == needed)
    found, _ = request.getfixturevalue(f"in_{name}")(text)
    assert (found == expected) == has_rule, found


@pytest.mark.parametrize("name", ["python", "graph", pytest.param("lite", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("text", "expected", "needed"), [x for x in CASES if x[2] in REPAIRS])
def test_damage_is_either_repaired_or_flagged(request, name, text, expected, needed):
    found, reasons = request.getfixturevalue(f"in_{name}")(text)
    assert (found == expected) != (REPAIRS[needed] in reasons)


@pytest.mark.parametrize("name", ["python", "graph", pytest.param("lite", marks=pytest.mark.slow)])
def test_an_omission_that_remains_is_flagged(request, name):
    translate = request.getfixturevalue(f"in_{name}")
    assert "omission" in translate("the dog\nthe king hears the cow")[1]
    assert "omission" not in translate("the dog\nthe dog sees the cat")[1]


@pytest.mark.parametrize("name", ["python", "graph"])
def test_a_clause_ends_at_its_own_comma_and_gets_the_targets(request, name):
    assert (
        request.getfixturevalue(f"in_{name}")("a cow 看看看看看看看、看看看")[0] == "بقرة ترى، وترى"
    )


@pytest.mark.parametrize(
    "clauses",
    [
        ["ውሻው በሜዳው ላይ ይሮጣል፣", "ድመቷ ተኛች"],
        ["ခွေးက ကွင်းထဲမှာ ပြေးသည်၊", "ကြောင် အိပ်သည်"],
        ["ο σκύλος τρέχει·", "η γάτα κοιμάται"],
        ["วันนี้ อากาศดีมากและพวกเราไปเที่ยวทะเล", "แต่ฝนตก"],
    ],
)
def test_each_script_has_its_own_end_of_a_clause(clauses):
    assert python.PYTHON.apply("clauses", " ".join(clauses), source="").split(CUT) == clauses


@pytest.mark.parametrize(("text", "expected", "needed"), [case for case in CASES if case[2]])
def test_a_case_fails_without_its_rule(in_python, monkeypatch, text, expected, needed):
    monkeypatch.setattr(table, "RULES", [rule for rule in table.RULES if rule.name != needed])
    assert in_python(text)[0] != expected
