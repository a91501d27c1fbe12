"""Exports a model for TensorFlow Serving, phones or other libraries, and prints where it is.

t2t-export --model=model --output=exports/translator
t2t-export --model=model --output=exports/phone --format=tflite_text --precision=int8
t2t-export --model=model --output=exports/hub --format=transformers
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, model_flags

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "The model directory to export.", FLAGS)
flags.DEFINE_string("output", None, "The folder to export into.", FLAGS)
flags.DEFINE_string(
    "format",
    "saved_model",
    "The export format: saved_model, tflite_text, tflite, ctranslate2 or transformers.",
    FLAGS,
)
flags.DEFINE_string(
    "precision",
    "float32",
    "The precision of the export: float32, bfloat16 (SavedModel) or int8 (TFLite, CTranslate2).",
    FLAGS,
)
model_flags.define_ensemble(FLAGS)
model_flags.define_checkpoint(FLAGS)
model_flags.define_search(FLAGS)
model_flags.define_max_tokens(FLAGS)
model_flags.define_glossary(FLAGS)
command.define_encoding(FLAGS)
flags.DEFINE_string("source_lang", None, "Fix the export's source language, such as en.", FLAGS)
flags.DEFINE_string("target_lang", None, "Fix the export's target language, such as fr.", FLAGS)
flags.DEFINE_integer(
    "max_bytes",
    None,
    "The longest text that the export accepts, in bytes. The default is a million, or 1,024"
    " for tflite_text.",
    flag_values=FLAGS,
)
command.define_plugin(FLAGS)


def _export() -> None:
    command.require(FLAGS, "model", "output")
    path = t2t_keras.export_model(
        FLAGS.model,
        FLAGS.output,
        format=FLAGS.format,
        precision=FLAGS.precision,
        beam_size=FLAGS.beam_size,
        length_penalty=FLAGS.length_penalty,
        max_bytes=FLAGS.max_bytes,
        max_tokens=FLAGS.max_tokens,
        exact=FLAGS.exact,
        ensemble=FLAGS.ensemble,
        checkpoint=FLAGS.checkpoint,
        glossary=model_flags.glossary(FLAGS),
        source_lang=FLAGS.source_lang,
        target_lang=FLAGS.target_lang,
    )
    print(path)


def main() -> NoReturn:
    command.run(_export, FLAGS, __doc__, "Exporting")


if __name__ == "__main__":
    main()
