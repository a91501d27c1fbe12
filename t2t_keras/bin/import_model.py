"""Imports a pretrained model into a model directory.

It reads Marian (OPUS-MT), NLLB-200, M2M-100, mBART-50, BART, T5, Flan-T5, mT5, MADLAD and GPT-2.

t2t-import --pretrained=Helsinki-NLP/opus-mt-en-de --model_dir=opus
t2t-import --pretrained=facebook/nllb-200-distilled-600M --model_dir=nllb --source_lang=en
t2t-import --pretrained=openai-community/gpt2 --model_dir=gpt2
t2t-import --pretrained=google-t5/t5-small --model_dir=t5 \\
  --source_prefix="translate English to German: "
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "pretrained", None, "The model's name on Hugging Face, or its local folder.", FLAGS
)
flags.DEFINE_string("model_dir", None, "The new or empty folder to write the model into.", FLAGS)
flags.DEFINE_string(
    "source_prefix",
    "",
    "The text to store with the model and put before every source sentence.",
    FLAGS,
)
for _side in ("source", "target"):
    flags.DEFINE_string(
        f"{_side}_lang",
        None,
        f"The code of the default {_side} language, or of the only one if the model has no tags.",
        FLAGS,
    )


def _import() -> None:
    command.require(FLAGS, "pretrained", "model_dir")
    t2t_keras.import_model(
        FLAGS.pretrained,
        FLAGS.model_dir,
        source_prefix=FLAGS.source_prefix,
        source_lang=FLAGS.source_lang,
        target_lang=FLAGS.target_lang,
    )
    print(FLAGS.model_dir)


def main() -> NoReturn:
    command.run(_import, FLAGS, __doc__, "Importing")


if __name__ == "__main__":
    main()
