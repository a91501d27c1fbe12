"""Trains a translator or a language model. Run the same command again to resume.

t2t-train --config=tiny --model_dir=model --source=train.en --target=train.de --epochs=10
t2t-train --config=lm_tiny --model_dir=bard --text=plays.txt
t2t-train --init_from=t5 --model_dir=tuned --source=train.en --target=train.de
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, corpus_flags
from t2t_keras.config.presets import parse_overrides

FLAGS = flags.FlagValues()
flags.DEFINE_string("config", None, "The settings: a preset, such as tiny, or a YAML file.", FLAGS)
flags.DEFINE_string("model_dir", None, "The folder to train into.", FLAGS)
corpus_flags.define(FLAGS)
flags.DEFINE_multi_string("valid_source", [], "The source sentences to validate on.", FLAGS)
flags.DEFINE_multi_string("valid_target", [], "The translations of --valid_source.", FLAGS)
flags.DEFINE_multi_string(
    "valid_corpus",
    [],
    "A file of sentence pairs to validate on, which is read like --corpus.",
    FLAGS,
)
flags.DEFINE_multi_string("valid_text", [], "The text to validate a language model on.", FLAGS)
flags.DEFINE_integer("steps", None, "Stop after this many updates.", flag_values=FLAGS)
flags.DEFINE_float("epochs", None, "Stop after this many passes over the data.", flag_values=FLAGS)
flags.DEFINE_float("minutes", None, "Stop after this many minutes of training.", flag_values=FLAGS)
flags.DEFINE_integer("seed", None, "The random seed of the run.", flag_values=FLAGS)
flags.DEFINE_multi_string("set", [], "Change a setting, as in --set=model.dropout=0.2.", FLAGS)
flags.DEFINE_string("tokenizer_from", None, "Reuse the vocabulary of this model directory.", FLAGS)
flags.DEFINE_string("init_from", None, "Fine-tune the model in this directory.", FLAGS)
flags.DEFINE_multi_string(
    "general_text",
    [],
    "General source text to replay during fine-tuning, to limit forgetting.",
    FLAGS,
)
flags.DEFINE_multi_string(
    "general_source", [], "General source sentences to score before and after fine-tuning.", FLAGS
)
flags.DEFINE_multi_string("general_target", [], "The translations of --general_source.", FLAGS)
command.define_threads(FLAGS)
flags.DEFINE_string(
    "strategy", "auto", "The distribution strategy: auto, mirrored, multi_worker or tpu.", FLAGS
)
flags.DEFINE_string("tpu", None, "The TPU's name, which is `local` on a TPU VM.", FLAGS)
command.define_plugin(FLAGS)


def _train() -> None:
    if FLAGS.init_from and not FLAGS.config:
        FLAGS.config = "finetune"
    command.require(FLAGS, "config", "model_dir")
    overrides = parse_overrides(FLAGS.set)
    t2t_keras.load_config(FLAGS.config, overrides)  # A typo should not wait for TensorFlow.
    data, valid = corpus_flags.corpus(FLAGS), corpus_flags.corpus(FLAGS, prefix="valid_")
    t2t_keras.train(
        FLAGS.config,
        FLAGS.model_dir,
        data,
        valid,
        steps=FLAGS.steps,
        epochs=FLAGS.epochs,
        minutes=FLAGS.minutes,
        seed=FLAGS.seed,
        overrides=overrides,
        tokenizer_from=FLAGS.tokenizer_from,
        strategy=FLAGS.strategy,
        tpu=FLAGS.tpu,
        init_from=FLAGS.init_from,
        threads=FLAGS.threads,
        general_text=corpus_flags.corpus(FLAGS, "general_", ["text"]),
        general_valid=corpus_flags.corpus(FLAGS, "general_", ["source", "target"]),
    )


def main() -> NoReturn:
    command.run(_train, FLAGS, __doc__, "Starting")


if __name__ == "__main__":
    main()
