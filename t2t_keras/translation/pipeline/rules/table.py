"""Lists the text rules in the order that the Python, graph and TFLite pipelines all apply them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from t2t_keras.text.patterns import CASED, CUT, SPAN, TAG, TERM, Rewrites
from t2t_keras.text.punctuation import FULL_STOPS, SPACED_COMMAS, TIGHT_COMMAS

_Value = TypeVar("_Value")

NEEDS_MODEL = rf"[\p{{L}}\p{{N}}{TERM}]"  # A sentence without a match is copied.
# Adjacent spans share one placeholder token. Without word alignment, a tag is a span too.
SPANS, SPANS_AND_TAGS = (f"[{kinds}](?: *[{kinds}])*" for kinds in (SPAN, SPAN + TAG))
MAX_REPAIRS = 2  # Masking one number may make a model change another.
# A clause ends at a mark or before a dash, once it is longer than most items of a list.
_CLAUSE_END = (
    f"(.{{12,}}?)(?:([:{SPACED_COMMAS}]) |([：{TIGHT_COMMAS}]) ?| ([-–—] ))(.)",
    f"\\1\\2\\3{CUT}\\4\\5",
)
# Thai, Lao and Khmer have a space in place of a comma.
_PHRASE_END = (
    rf"([^{CUT}]{{30,}}?[\p{{Thai}}\p{{Lao}}\p{{Khmer}}]) ([\p{{Thai}}\p{{Lao}}\p{{Khmer}}])",
    f"\\1{CUT}\\2",
)
# Each script's full stop becomes its comma. Khmer parts its clauses with a space alone.
_STOPS_TO_COMMAS = (
    (r"(\p{Arabic}\p{M}*)[.۔]$", "\\1،"),
    (r"([\p{Hiragana}\p{Katakana}])。$", "\\1、"),
    ("。$", "，"),
    ("။$", "၊"),
    ("(?:።|፡፡)$", "፣"),
    (" ?។$", ""),
    (r"([\p{L}\p{M}\p{N}])[.।։]$", "\\1,"),
)


class Rule(NamedTuple):
    """Names one step of the text pipeline, and the runtimes that apply it."""

    stage: str
    name: str
    runtimes: tuple[str, ...] = ("python", "graph", "lite")
    with_prefix: bool = True  # Whether the rule also applies when there is a target prefix.
    rewrites: Rewrites = ()  # If given, the rule applies these to the model's output...
    if_source: str = ""  # ...when the source matches this pattern.


RULES = (
    # A whole text, before it is split into sentences.
    Rule("text", "mask_markup"),
    Rule("text", "mask_direction_marks"),
    Rule("text", "mask_trailing_hashtags", with_prefix=False),
    Rule("text", "mask_literals"),
    # Each sentence, once.
    Rule("sentence", "extract_accelerator", with_prefix=False),
    Rule("sentence", "detect_all_caps", with_prefix=False),
    Rule("sentence", "mark_glossary_terms", ("python", "graph"), with_prefix=False),
    Rule("sentence", "mask_unknown_words"),
    Rule("sentence", "merge_adjacent_spans"),
    # The source that the model reads in each attempt.
    Rule("source", "simplify_characters"),
    Rule("source", "lowercase_all_caps"),
    Rule("source", "lowercase_emphasis", ("python", "graph"), with_prefix=False),
    # Each hypothesis that the search returns, once it is detokenised.
    Rule("hypothesis", "restore_unknown_capitals"),
    Rule("hypothesis", "remove_markers"),
    Rule("hypothesis", "normalize_output", with_prefix=False),
    Rule("hypothesis", "trim_repetition", ("python", "graph"), with_prefix=False),
    Rule(
        "hypothesis",
        "strip_leading_punctuation",
        with_prefix=False,
        rewrites=[(r"^[-–—,;:.]+ ?(\p{L})", "\\1")],
        if_source=r"^[\p{L}\p{N}]",
    ),
    # Whether to retry a sentence. Every runtime also retries a copy, and an implausible length.
    Rule("retry", "flag_changed_numbers_and_repeats"),
    # A sentence that still loses or repeats words. Its clauses are then translated one by one.
    Rule("clauses", "split_clauses", ("python", "graph"), rewrites=[_CLAUSE_END, _PHRASE_END]),
    # A translated sentence, which is translated again if these mask more of it.
    Rule("repair", "mask_expanded_acronyms", ("python", "graph"), with_prefix=False),
    Rule("repair", "mask_changed_numbers", ("python", "graph"), with_prefix=False),
    # Each clause of a retry or fragment of the fallback. A model may take one for a sentence.
    Rule(
        "fragment",
        "strip_final_stop",
        rewrites=[(rf"([\p{{L}}\p{{M}}])(?:[.。{FULL_STOPS}]|፡፡)$", "\\1")],
        if_source=r"[\p{L}\p{M}\p{N}]$",
    ),
    Rule(
        "fragment",
        "end_with_comma",
        ("python", "graph"),
        rewrites=_STOPS_TO_COMMAS,
        if_source=f"[{SPACED_COMMAS}{TIGHT_COMMAS}]$",
    ),
    # The fallback's whole translation. A source without spaces leaves its spans none.
    Rule(
        "fallback",
        "space_spans",
        rewrites=[(f"({CASED}|[,.:;!?])({SPAN})", "\\1 \\2"), (f"({SPAN})({CASED})", "\\1 \\2")],
        if_source=rf"[\p{{Lo}}\p{{M}}：{TIGHT_COMMAS}]{SPAN}|{SPAN}\p{{Lo}}",
    ),
    # Each sentence's translation, before its spans are unmasked.
    Rule("translation", "place_tags", ("python",)),
    Rule("translation", "restore_all_caps"),
    Rule("translation", "insert_accelerator"),
)


class Runtime(NamedTuple):
    """Applies the rules for one runtime, given its name in the table and its functions by name."""

    name: str
    functions: Mapping[str, Any]

    def apply(self, stage: str, value: _Value, has_prefix: Any = False, **context: Any) -> _Value:
        """Passes `value` through the rules of `stage` in order. Each rule also gets `context`."""
        for rule in RULES:
            if rule.stage != stage:
                continue
            if self.name in rule.runtimes and (rule.with_prefix or not has_prefix):
                function = self.functions["apply_rewrites" if rule.rewrites else rule.name]
                value = function(value, rule=rule, **context)
        return value
