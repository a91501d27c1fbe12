"""Scores sentence pairs with a translator, writing one natural log-probability on each line.

t2t-score --model=model --source=crawl.en --target=crawl.de --mean > scores.txt
"""

import dataclasses
import itertools
import json
import math
import sys
from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, corpus_flags, model_flags
from t2t_keras.console import counter, log
from t2t_keras.data.corpus import read_pairs
from t2t_keras.data.readers.archives import buffer_pipes

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "The model directory of the translator to score with.", FLAGS)
model_flags.define_ensemble(FLAGS)
corpus_flags.define(FLAGS)
flags.DEFINE_bool(
    "mean",
    False,
    "Divide each score by its number of tokens, to compare pairs of any length.",
    FLAGS,
)
flags.DEFINE_bool("json", False, "Write JSON that also has each token's log-probability.", FLAGS)
flags.DEFINE_string(
    "precision", "float32", "The precision to compute in: float32 or bfloat16.", FLAGS
)
command.define_threads(FLAGS)
command.define_plugin(FLAGS)

_PAIRS_AT_ONCE = 1024


def _score() -> None:
    command.require(FLAGS, "model")
    if not (corpus := corpus_flags.corpus(FLAGS)):
        raise t2t_keras.UserError(
            "there is nothing to score; give --source and --target, or --corpus"
        )
    with buffer_pipes():
        # Any error in the corpus is raised here, before any output.
        total = sum(1 for _ in read_pairs(corpus))
        runtime = {name: FLAGS[name].value for name in ("precision", "threads", "ensemble")}
        translator, pairs = t2t_keras.load(FLAGS.model, **runtime), read_pairs(corpus)
        done = unscored = 0
        with counter(total, "pairs") as show:
            while chunk := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
                scores = translator.score(
                    chunk, source_lang=corpus.source_lang, target_lang=corpus.target_lang
                )
                sys.stdout.buffer.write("".join(f"{_format_score(x)}\n" for x in scores).encode())
                unscored += sum(not each.tokens for each in scores)
                show(done := done + len(chunk))
    if unscored:
        log.warning(f"{unscored:,} of {total:,} pairs are too long or have a blank side: -inf")


def _format_score(score: t2t_keras.PairScore) -> str:
    value = score.log_prob / (max(1, len(score.tokens)) if FLAGS.mean else 1)
    if not FLAGS.json:
        return f"{value:.4f}"
    log_prob = value if math.isfinite(value) else None
    return json.dumps({**dataclasses.asdict(score), "log_prob": log_prob}, ensure_ascii=False)


def main() -> NoReturn:
    command.run(_score, FLAGS, __doc__, "Scoring")


if __name__ == "__main__":
    main()
