"""Serves translators with LibreTranslate's API, and a page to try them on.

t2t-serve --model=t5 --model=fr:en:http://localhost:8501/v1/models/french --port=5000

If the environment has T2T_API_KEY, each request must give that key as its api_key.
"""

import os
import re
from typing import NoReturn

from absl import flags

import t2t_keras
from t2t_keras.bin import command, model_flags

FLAGS = flags.FlagValues()
flags.DEFINE_multi_string(
    "model",
    [],
    "A model to serve in all its directions, or in one, as in en:de:MODEL. Repeat it for more.",
    FLAGS,
)
model_flags.define_runtime(FLAGS)
flags.DEFINE_string("host", "127.0.0.1", "The address to listen on, or 0.0.0.0 for all.", FLAGS)
flags.DEFINE_integer(
    "port", 5000, "The port to listen on, or 0 for any free one.", flag_values=FLAGS
)
flags.DEFINE_integer(
    "max_bytes",
    2_000_000,
    "Refuse a request of more than this many bytes, with status 413.",
    flag_values=FLAGS,
)
flags.DEFINE_integer(
    "max_archive_bytes",
    30_000_000,
    "Take a DOCX, PPTX or EPUB file of up to this many bytes. --max_bytes limits the text in it.",
    flag_values=FLAGS,
)
flags.DEFINE_integer(
    "max_requests",
    128,
    "Refuse further requests, with status 429, while this many are in progress.",
    flag_values=FLAGS,
)
flags.DEFINE_list(
    "allowed_origins",
    [],
    "Other sites whose web pages may call the server, such as https://example.com, or * for all. "
    "With T2T_API_KEY, the default is all.",
    FLAGS,
)
flags.DEFINE_list(
    "allowed_hosts",
    [],
    "Further names by which clients reach the server, such as translate.example.com, or * for "
    "all. With T2T_API_KEY, the default is all.",
    FLAGS,
)


def _model(given: str) -> str | dict[tuple[str, str], str]:
    """Converts a value of --model to the form that `serve` takes."""
    if found := re.fullmatch(r"([\w-]+):([\w-]+):(.+)", given):
        return {(found[1], found[2]): os.path.expanduser(found[3])}
    return os.path.expanduser(given)


def _serve() -> None:
    command.require(FLAGS, "model")
    models = list(map(_model, FLAGS.model))
    names = (
        *("host", "port", "precision", "timeout", "threads"),
        *("max_bytes", "max_archive_bytes", "max_requests", "allowed_origins", "allowed_hosts"),
    )
    t2t_keras.serve(models, **{name: FLAGS[name].value for name in names})


def main() -> NoReturn:
    command.run(_serve, FLAGS, __doc__, activity=None)


if __name__ == "__main__":
    main()
