"""Serves translators with LibreTranslate's API, and a page to try them on.

t2t-serve --model=en:de:t5 --model=en:fr:http://localhost:8501/v1/models/french --port=5000

If the environment has T2T_API_KEY, each translation needs that as its api_key.
"""

import os
import re
from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, model_flags
from t2t_keras.errors import UserError

FLAGS = flags.FlagValues()
flags.DEFINE_multi_string("model", [], "Two language codes and a model, as en:de:MODEL.", FLAGS)
model_flags.define_runtime(FLAGS)
flags.DEFINE_string("host", "127.0.0.1", "The address to listen on. 0.0.0.0 is all.", FLAGS)
flags.DEFINE_integer("port", 5000, "The port to listen on. 0 is any.", flag_values=FLAGS)
flags.DEFINE_integer("max_bytes", 2_000_000, "A larger request gets 413.", flag_values=FLAGS)
flags.DEFINE_integer("max_requests", 128, "One more at a time gets 429.", flag_values=FLAGS)


def _serve() -> None:
    command.require(FLAGS, "model")
    models = {}
    for given in FLAGS.model:
        if not (found := re.fullmatch(r"([\w-]+):([\w-]+):(.+)", given)):
            raise UserError(f"--model={given} lacks its languages; write --model=en:de:MODEL")
        if (pair := (found[1], found[2])) in models:
            raise UserError(f"{':'.join(pair)} has two models; leave one out")
        models[pair] = os.path.expanduser(found[3])
    names = ("host", "port", "max_bytes", "max_requests", "precision", "timeout", "threads")
    t2t_keras.serve(models, **{name: FLAGS[name].value for name in names})


def main() -> NoReturn:
    command.run(_serve, FLAGS, __doc__)


if __name__ == "__main__":
    main()
