"""Distils a teacher into a smaller, faster student translator, from source text alone.

Run the same command again to resume.

t2t-distill --teacher=t5 --model_dir=student --text=english.txt --minutes=150
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command
from t2t_keras.config.presets import parse_overrides
from t2t_keras.config.validation import validated

FLAGS = flags.FlagValues()
flags.DEFINE_string("teacher", None, "The model directory of the teacher.", FLAGS)
flags.DEFINE_string("model_dir", None, "The folder to train the student in.", FLAGS)
flags.DEFINE_multi_string(
    "text", [], "A plain or compressed text file in the source language.", FLAGS
)
flags.DEFINE_multi_string(
    "valid_source",
    [],
    "The source sentences on which to choose the student's beam size and score it.",
    FLAGS,
)
flags.DEFINE_multi_string("valid_target", [], "The translations of --valid_source.", FLAGS)
flags.DEFINE_float(
    "minutes",
    None,
    "The approximate time budget for the whole distillation, in minutes.",
    flag_values=FLAGS,
)
flags.DEFINE_string(
    "config",
    "student",
    "A preset or a YAML file. One that describes a network, such as tiny, is trained from scratch.",
    FLAGS,
)
flags.DEFINE_multi_string("set", [], "Change a setting, as in --set=model.decoder_layers=2.", FLAGS)
flags.DEFINE_string("source_lang", None, "The one source language to distil, such as en.", FLAGS)
flags.DEFINE_string("target_lang", None, "The one target language to distil, such as fr.", FLAGS)
command.define_encoding(FLAGS)
command.define_plugin(FLAGS)


def _distill() -> None:
    command.require(FLAGS, "teacher", "model_dir", "text")
    config = t2t_keras.load_config(FLAGS.config, parse_overrides(FLAGS.set))
    text, valid = t2t_keras.Corpus(text=FLAGS.text, encoding=FLAGS.encoding), None
    if FLAGS.valid_source or FLAGS.valid_target:
        files = {"source": FLAGS.valid_source, "target": FLAGS.valid_target}
        origin = "--valid_source and --valid_target"
        valid = validated(t2t_keras.Corpus, {**files, "encoding": FLAGS.encoding}, origin)
    options = {"minutes": FLAGS.minutes, "config": config}
    options |= {"source_lang": FLAGS.source_lang, "target_lang": FLAGS.target_lang}
    print(t2t_keras.distill(FLAGS.teacher, FLAGS.model_dir, text, valid, **options))


def main() -> NoReturn:
    command.run(_distill, FLAGS, __doc__, "Distilling")


if __name__ == "__main__":
    main()
