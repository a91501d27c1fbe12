"""Scores a translator with sacreBLEU and chrF, or a language model on plain text.

t2t-evaluate --model=model --source=test.en --target=test.de
t2t-evaluate --model=bard --text=test.txt
"""

import dataclasses
import json
from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, corpus_flags, model_flags
from t2t_keras.data.corpus import read_pairs
from t2t_keras.data.monolingual import read_text
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.data.readers.lines import read_lines

FLAGS = flags.FlagValues()
model_flags.define(FLAGS)
corpus_flags.define(FLAGS)
flags.DEFINE_string(
    "hypotheses", None, "Score this UTF-8 file of translations in place of a --model.", FLAGS
)
flags.DEFINE_string(
    "baseline",
    None,
    "Compare with this second model, and test whether the difference is significant.",
    FLAGS,
)
flags.DEFINE_bool("json", False, "Print the scores as one JSON object.", FLAGS)


def _evaluate() -> None:
    if bool(FLAGS.model) == bool(FLAGS.hypotheses):
        raise t2t_keras.UserError("give either --model or --hypotheses; see --help")
    if FLAGS.hypotheses and not (FLAGS.source or FLAGS.text or FLAGS.baseline):
        FLAGS.source = FLAGS.target  # Scoring needs only the references.
    if FLAGS.tfds and not FLAGS.split:
        FLAGS.split = "test"
    corpus = corpus_flags.corpus(FLAGS)
    if corpus is None:
        raise t2t_keras.UserError(
            "there is nothing to score; give --source and --target, or --corpus, or --text"
        )
    (_evaluate_text if corpus.text else _evaluate_pairs)(corpus)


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


def _evaluate_pairs(corpus: t2t_keras.Corpus) -> None:
    with buffer_pipes():  # Read the corpus first, so that its errors do not wait for the model.
        pairs = list(read_pairs(corpus))
    system = model_flags.load(FLAGS) if FLAGS.model else list(read_lines(FLAGS.hypotheses))
    options, more, verdict = model_flags.options(FLAGS), {}, ""
    options |= {"source_lang": corpus.source_lang, "target_lang": corpus.target_lang}
    if FLAGS.baseline:
        baseline = model_flags.load(FLAGS, FLAGS.baseline)
        found = t2t_keras.compare(system, baseline, pairs, **options)
        scores, more = found.scores, {**dataclasses.asdict(found), "significant": found.significant}
        del more["scores"]
        verdict = (
            f"BLEU {scores.bleu:.2f} ± {found.interval:.2f} against the baseline's "
            f"{found.baseline.bleu:.2f} ± {found.baseline_interval:.2f}: the difference is "
            f"{'' if found.significant else 'not '}significant (p = {found.p_value:.3f})\n"
        )
    else:
        scores = t2t_keras.evaluate(system, pairs, **options)
    if FLAGS.json:
        print(json.dumps(dataclasses.asdict(scores) | more))
    else:
        print(f"BLEU {scores.bleu:.2f}  {scores.signature}")
        print(f"chrF {scores.chrf:.2f}  {scores.chrf_signature}\n{verdict}", end="")


def main() -> NoReturn:
    command.run(_evaluate, FLAGS, __doc__)


if __name__ == "__main__":
    main()
