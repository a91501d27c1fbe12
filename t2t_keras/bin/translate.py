"""Translates lines of text, one line out for each line in, or a whole document.

echo "A dog runs." | t2t-translate --model=model
t2t-translate --model=model --document=film.srt --output=film.de.srt
"""

import atexit
import functools
import gc
import os
from typing import Any, NoReturn

from absl import flags

from t2t_keras.bin import command, model_flags
from t2t_keras.bin.streaming import Files, translate_lines
from t2t_keras.config import Corpus
from t2t_keras.config.validation import validated
from t2t_keras.console import counter, log
from t2t_keras.data.translation_memory import read_memory
from t2t_keras.documents.run import ARCHIVES, FORMATS, Document, Folder
from t2t_keras.errors import UserError
from t2t_keras.files.outputs import check_outputs, open_outputs
from t2t_keras.translation.options import SamplingOptions
from t2t_keras.translation.review_log import ReviewSummary, as_json_line, review_hint

FLAGS = flags.FlagValues()
model_flags.define(FLAGS)
flags.DEFINE_string("input", "-", "The file to translate, or - for standard input.", FLAGS)
flags.DEFINE_string(
    "document", None, f"A document to translate, or a folder of them: {' '.join(FORMATS)}.", FLAGS
)
flags.DEFINE_string("output", "-", "The file to write, or - for standard output.", FLAGS)
flags.DEFINE_integer(
    "n_best",
    None,
    "Write each line as a JSON list of this many translations and their scores.",
    flag_values=FLAGS,
)
flags.DEFINE_string(
    "review",
    None,
    "Write the lines that need review, and the reasons, to this file as JSON Lines.",
    FLAGS,
)
flags.DEFINE_string(
    "alignments",
    None,
    "Write each line's word alignment to this file, in Pharaoh's format: 0-0 1-2 and so on.",
    FLAGS,
)
flags.DEFINE_string(
    "memory",
    None,
    "A translation memory: a file of pairs whose translations are used for exact matches.",
    FLAGS,
)
flags.DEFINE_string(
    "source_lang", None, "The source language, such as en, or auto to detect it.", FLAGS
)
flags.DEFINE_string("target_lang", None, "The target language, such as de or pt-BR.", FLAGS)
flags.DEFINE_string("target_prefix", "", "The text that every translation must start with.", FLAGS)
flags.DEFINE_bool(
    "prefixed",
    False,
    "Read each line as a source sentence, a tab, and the text that its translation must "
    "start with.",
    FLAGS,
)
flags.DEFINE_bool("sample", False, "Sample each token in place of using beam search.", FLAGS)
model_flags.define_sampling(
    FLAGS, "The sampling temperature, 1 by default. A lower one favours likely tokens."
)
command.define_encoding(FLAGS)


def _translate() -> None:
    command.require(FLAGS, "model")
    source, output = (None if name == "-" else name for name in (FLAGS.input, FLAGS.output))
    options = model_flags.options(FLAGS) | _sampling_options() | {"source_lang": FLAGS.source_lang}
    read = {
        "input": FLAGS.document or source or 0,
        "glossary": FLAGS.glossary,
        "memory": FLAGS.memory,
    }
    reports = {"review": FLAGS.review, "alignments": FLAGS.alignments}
    check_outputs(read, {"output": output or 1, **reports})
    given = FLAGS.memory and Corpus(path=FLAGS.memory, encoding=FLAGS.encoding)
    options["memory"] = memory = read_memory(given or None, FLAGS.target_lang)
    if FLAGS.document is None:
        files = Files(
            source, output, FLAGS.review, FLAGS.alignments, FLAGS.encoding, FLAGS.prefixed
        )
        options |= {"target_lang": FLAGS.target_lang, "target_prefix": FLAGS.target_prefix}
        translate_lines(lambda: model_flags.load(FLAGS), files, FLAGS.n_best, **options)
    else:
        _translate_document(output, options)
    if memory:
        log.info(f"{FLAGS.memory} answered {memory.matches:,} exact match(es)")


def _sampling_options() -> dict[str, Any]:
    """Returns the sampling options that the flags give. All lines share one seed."""
    if FLAGS.prefixed and FLAGS.target_prefix:
        raise UserError("give either --prefixed or --target_prefix")
    given = {name: x for name, x in model_flags.sampling(FLAGS).items() if x is not None}
    options = dict(validated(SamplingOptions, given)) if FLAGS.sample or given else {}
    if FLAGS.precision == "auto" and (options or FLAGS.prefixed or FLAGS.target_prefix):
        FLAGS.precision = model_flags.unconverted_precision(FLAGS.model)
    return options


def _translate_document(output: str | None, options: dict[str, Any]) -> None:
    for name in ("input", "format", "n_best", "target_prefix", "prefixed", "alignments"):
        if FLAGS[name].present:
            raise UserError(f"--{name} does not go with --document; leave it out")
    if output is None and FLAGS.document.lower().endswith(ARCHIVES) and os.isatty(1):
        raise UserError(f"a terminal cannot show {FLAGS.document}; name a file with --output")
    del options["format"]
    load = functools.cache(lambda: model_flags.load(FLAGS))
    how = FLAGS.encoding, FLAGS.target_lang, load
    if os.path.isdir(FLAGS.document):
        document: Document | Folder = Folder(FLAGS.document, output, *how)
        output = os.devnull  # A folder writes its own files.
    else:
        document = Document.from_file(FLAGS.document, *how)
    tally = ReviewSummary()
    with open_outputs(output, FLAGS.review or os.devnull) as (file, review):
        translator = load()
        with counter(len(document.segments), "segments") as show:
            doubts = document.translate(translator, show, **options)
        if isinstance(document, Document):
            file.write(document.written())
        for doubt in doubts:
            tally.add(doubt.reasons)
            review.write(as_json_line(doubt))
    log.info(tally.summary(len(document.segments), "segments", review_hint(FLAGS.review)))


def main() -> NoReturn:
    # Every output is closed by then, and a last collection would add a twelfth to a short run.
    atexit.register(gc.freeze)
    command.run(_translate, FLAGS, __doc__, "Translating")


if __name__ == "__main__":
    main()
