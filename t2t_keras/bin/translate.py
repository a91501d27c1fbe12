"""Translates lines of text, one line out for each line in.

echo "A dog runs." | t2t-translate --model=model
"""

from typing import NoReturn

from absl import flags

from t2t_keras.bin import command, model_flags
from t2t_keras.bin.streaming import Files, translate_lines

FLAGS = flags.FlagValues()
model_flags.define(FLAGS)
flags.DEFINE_string("input", "-", "The file to translate, or - for standard input.", FLAGS)
flags.DEFINE_string("output", "-", "The file to write, or - for standard output.", FLAGS)
flags.DEFINE_integer(
    "n_best", None, "Write a JSON list of this many translations and scores.", flag_values=FLAGS
)
flags.DEFINE_string("review", None, "A file for the lines to check, and why, as JSON.", FLAGS)
command.define_encoding(FLAGS)


def _translate() -> None:
    command.require(FLAGS, "model")
    source, output = (None if name == "-" else name for name in (FLAGS.input, FLAGS.output))
    translate_lines(
        lambda: model_flags.load(FLAGS),
        Files(source, output, FLAGS.review, FLAGS.glossary, FLAGS.encoding),
        FLAGS.n_best,
        **model_flags.options(FLAGS),
    )


def main() -> NoReturn:
    command.run(_translate, FLAGS, __doc__)


if __name__ == "__main__":
    main()
