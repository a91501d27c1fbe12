"""Removes the noise from a parallel corpus, and reports what it removed and why.

t2t-clean --source=crawl.en --target=crawl.de --source_lang=en --target_lang=de --output=kept.tsv
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, corpus_flags

FLAGS = flags.FlagValues()
corpus_flags.define(FLAGS)
flags.DEFINE_string("output", None, "The TSV file to write the kept pairs to.", FLAGS)
flags.DEFINE_string(
    "rejected", None, "A TSV file to write the rejected pairs to, each with its reason.", FLAGS
)
flags.DEFINE_string(
    "scores", None, "A file to write each input pair's score to, in order. Higher is better.", FLAGS
)
_HELD_OUT = {"valid_": "validation", "test_": "test"}
for _prefix, _name in _HELD_OUT.items():
    for _flag, _meaning in {
        "source": f"The {_name} source sentences, which must not be among the kept pairs.",
        "target": f"The translations of --{_prefix}source, which must not be kept either.",
        "corpus": f"A file of {_name} pairs to keep out, which is read like --corpus.",
    }.items():
        flags.DEFINE_multi_string(_prefix + _flag, [], _meaning, FLAGS)
flags.DEFINE_string(
    "model", None, "The directory of a translator whose log-probabilities add to the scores.", FLAGS
)
command.define_threads(FLAGS)
command.define_plugin(FLAGS)


def _clean() -> None:
    if not (corpus := corpus_flags.corpus(FLAGS)):
        raise t2t_keras.UserError(
            "there is nothing to clean; give --source and --target, or --corpus"
        )
    held_out = [
        corpus_flags.corpus(FLAGS, prefix, files)
        for prefix in _HELD_OUT
        for files in (["source", "target"], ["corpus"])
    ]
    t2t_keras.clean(
        corpus,
        FLAGS.output,
        rejected=FLAGS.rejected,
        scores=FLAGS.scores,
        exclude=list(filter(None, held_out)),
        model=FLAGS.model,
        threads=FLAGS.threads,
    )


def main() -> NoReturn:
    command.run(_clean, FLAGS, __doc__)


if __name__ == "__main__":
    main()
