"""Shows where a model looks as it reads and writes one text: as a page, or as a picture.

t2t-attention --model=model --text="A dog runs." --output=page.html
"""

from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "A model directory.", FLAGS)
flags.DEFINE_string("text", None, "A sentence to translate, or a language model's text.", FLAGS)
flags.DEFINE_string("translation", None, "Watch it write this, not its own translation.", FLAGS)
flags.DEFINE_string("output", None, "An .html page, or a .png, .svg or .pdf picture.", FLAGS)
flags.DEFINE_string("kind", None, "In a picture: cross, encoder or decoder attention.", FLAGS)
flags.DEFINE_integer(
    "layer", None, "In a picture: this layer's heads, not each layer's mean.", flag_values=FLAGS
)
command.define_plugin(FLAGS)


def _attention() -> None:
    command.require(FLAGS, "model", "output")
    if FLAGS.text is None:
        command.require(FLAGS, "text")
    maps = t2t_keras.attention_maps(FLAGS.model, FLAGS.text, FLAGS.translation)
    maps.save(FLAGS.output, kind=FLAGS.kind, layer=FLAGS.layer)
    print(FLAGS.output)


def main() -> NoReturn:
    command.run(_attention, FLAGS, __doc__)


if __name__ == "__main__":
    main()
