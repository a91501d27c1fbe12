"""Scores a translator with sacreBLEU and chrF, or a language model on plain text.

t2t-evaluate --model=model --source=test.en --target=test.de
t2t-evaluate --hypotheses=old.out --hypotheses=new.out --target=test.de --target=other.de
t2t-evaluate --model=bard --text=test.txt

With at most one --source, each --target is another reference for the same sentences.
"""

import dataclasses
import json
import os
from typing import Any, NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, corpus_flags, model_flags
from t2t_keras.data.corpus import direction_of, read_pairs
from t2t_keras.data.monolingual import read_text
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.data.readers.lines import read_lines

FLAGS = flags.FlagValues()
model_flags.define(FLAGS)
corpus_flags.define(FLAGS)
flags.DEFINE_multi_string(
    "hypotheses",
    [],
    "Score this UTF-8 file of translations in place of a --model. Several files are compared "
    "with the first, or with --baseline.",
    FLAGS,
)
flags.DEFINE_string(
    "baseline",
    None,
    "A model or a file of translations to compare with, by a paired significance test.",
    FLAGS,
)
flags.DEFINE_bool("json", False, "Print the scores as JSON.", FLAGS)


def _evaluate() -> None:
    if bool(FLAGS.model) == bool(FLAGS.hypotheses):
        raise t2t_keras.UserError("give either --model or --hypotheses; see --help")
    if FLAGS.checkpoint and not FLAGS.model:
        raise t2t_keras.UserError("--checkpoint chooses the weights of --model; leave it out")
    references: list[str] = []
    if FLAGS.target and len(FLAGS.source or ()) <= 1:
        FLAGS.target, references = FLAGS.target[:1], FLAGS.target[1:]
    has_model = FLAGS.model or (FLAGS.baseline and not _has_baseline_file())
    has_sources = bool(has_model or FLAGS.source or not FLAGS.target)
    if not has_sources:
        FLAGS.source = FLAGS.target  # Scoring files needs only the references.
    if FLAGS.tfds and not FLAGS.split:
        FLAGS.split = "test"
    corpus = corpus_flags.corpus(FLAGS)
    if corpus is None:
        raise t2t_keras.UserError(
            "there is nothing to score; give --source and --target, or --corpus, or --text"
        )
    if corpus.text:
        _evaluate_text(corpus)
    else:
        _evaluate_pairs(corpus, references, has_sources)


def _evaluate_text(corpus: t2t_keras.Corpus) -> None:
    if FLAGS.hypotheses or FLAGS.baseline:
        raise t2t_keras.UserError("--hypotheses and --baseline go with pairs, not with --text")
    text = "".join(read_text(corpus))
    scores = model_flags.load_generator(FLAGS, needs_float32=True).score(text)
    if FLAGS.json:
        print(json.dumps(dataclasses.asdict(scores)))
    else:
        print(f"{scores.bits_per_byte:.3f} bits per byte, over {scores.bytes:,} bytes")
        print(f"perplexity {scores.perplexity:.2f}, over {scores.tokens:,} tokens")


def _evaluate_pairs(corpus: t2t_keras.Corpus, references: list[str], has_sources: bool) -> None:
    """Scores or compares the systems. Every file is read before any model is loaded."""
    with buffer_pipes():
        pairs = [(x if has_sources else "-", y) for x, y in read_pairs(corpus)]
    options = model_flags.options(FLAGS) | direction_of(corpus).options
    options["more_references"] = [
        _read(name, FLAGS.encoding, len(pairs), "references") for name in references
    ]
    chosen = f", checkpoint {','.join(FLAGS.checkpoint)}" if FLAGS.checkpoint else ""
    names = [FLAGS.baseline] * bool(FLAGS.baseline) + (FLAGS.hypotheses or [FLAGS.model + chosen])
    systems: list[Any] = [
        _read(name, "utf-8", len(pairs), "hypotheses")
        for name in [FLAGS.baseline] * _has_baseline_file() + FLAGS.hypotheses
    ]
    if FLAGS.model:
        systems.append(model_flags.load(FLAGS))
    if len(systems) < len(names):
        systems.insert(0, model_flags.load(FLAGS, FLAGS.baseline))
    if systems[1:]:
        _print_comparisons(names, t2t_keras.compare_many(systems[1:], systems[0], pairs, **options))
        return
    scores = t2t_keras.evaluate(systems[0], pairs, **options)
    if FLAGS.json:
        print(json.dumps(dataclasses.asdict(scores)))
    else:
        print(f"BLEU {scores.bleu:.2f}  {scores.signature}")
        print(f"chrF {scores.chrf:.2f}  {scores.chrf_signature}")


def _has_baseline_file() -> bool:
    """Returns whether --baseline names translations, which may come through a pipe."""
    name = FLAGS.baseline or ""
    return os.path.exists(name) and not (os.path.isdir(name) or name.endswith(".tflite"))


def _read(path: str, encoding: str, pairs: int, kind: str) -> list[str]:
    from t2t_keras.translation.evaluation import check_line_count  # It imports sacreBLEU.

    return check_line_count(read_lines(path, encoding), pairs, f"{kind} in {path}")


def _print_comparisons(names: list[str], found: "list[t2t_keras.Comparison]") -> None:
    """Prints each system's scores beside those of the baseline, which has the first name."""
    if FLAGS.json:
        records = [_as_record(name, names[0], x) for name, x in zip(names[1:], found, strict=True)]
        print(json.dumps(records if records[1:] else records[0], ensure_ascii=False))
        return
    first, baseline = found[0], found[0].baseline
    print(f"{names[0]} (the baseline)")
    print(f"  BLEU {baseline.bleu:.2f} ± {first.baseline_interval:.2f}  {baseline.signature}")
    print(
        f"  chrF {baseline.chrf:.2f} ± {first.baseline_chrf_interval:.2f}  "
        f"{baseline.chrf_signature}"
    )
    for name, x in zip(names[1:], found, strict=True):
        print(name)
        for metric, own, other, interval, p_value, is_significant in (
            ("BLEU", x.scores.bleu, baseline.bleu, x.interval, x.p_value, x.significant),
            (
                "chrF",
                x.scores.chrf,
                baseline.chrf,
                x.chrf_interval,
                x.chrf_p_value,
                x.chrf_significant,
            ),
        ):
            print(
                f"  {metric} {own:.2f} ± {interval:.2f}  the difference of {own - other:+.2f} is "
                f"{'' if is_significant else 'not '}significant (p = {p_value:.4f})"
            )


def _as_record(name: str, baseline: str, found: "t2t_keras.Comparison") -> dict[str, Any]:
    fields = dataclasses.asdict(found)
    fields["baseline"]["name"] = baseline
    verdicts = {"significant": found.significant, "chrf_significant": found.chrf_significant}
    return {"name": name, **fields.pop("scores"), **fields, **verdicts}


def main() -> NoReturn:
    command.run(_evaluate, FLAGS, __doc__, "Evaluating")


if __name__ == "__main__":
    main()
