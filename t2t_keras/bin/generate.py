"""Continues a prompt with a language model, and streams the text as it is generated.

t2t-generate --model=bard --prompt="ROMEO:" --temperature=0.8 --seed=1
"""

import sys
from typing import NoReturn

from absl import flags

from t2t_keras.bin import command, model_flags

FLAGS = flags.FlagValues()
model_flags.define_model(FLAGS)
flags.DEFINE_string("prompt", "", "The text to continue, which may be empty.", FLAGS)
model_flags.define_max_tokens(FLAGS)
model_flags.define_sampling(
    FLAGS,
    "The sampling temperature, where 0 is greedy decoding. The default is 1 with --top_k, "
    "--top_p or --seed, and otherwise 0.",
)


def _generate() -> None:
    command.require(FLAGS, "model")
    options = {"max_tokens": FLAGS.max_tokens, **model_flags.sampling(FLAGS)}
    generator = model_flags.load_generator(FLAGS, needs_float32=FLAGS.seed is not None)
    pieces = generator.stream(FLAGS.prompt, **options)
    # A person sees the prompt and a last line break too. A pipe gets only the model's text.
    before, after = (FLAGS.prompt, "\n") if sys.stdout.isatty() else ("", "")
    for text in ([before], pieces, [after]):
        for piece in text:
            sys.stdout.buffer.write(piece.encode())
            sys.stdout.buffer.flush()


def main() -> NoReturn:
    command.run(_generate, FLAGS, __doc__, "Generating")


if __name__ == "__main__":
    main()
