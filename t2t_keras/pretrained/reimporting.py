"""Reads back a model that `t2t-export --format=transformers` wrote, even after further training."""

from t2t_keras.config import Config
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import Arrays
from t2t_keras.files.formats import CONFIG, stored_config
from t2t_keras.pretrained.architectures import architecture_of
from t2t_keras.pretrained.equivalence import restored
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.tensors import Tensors
from t2t_keras.pretrained.vocabularies import added_tokens, reading_tokenizer
from t2t_keras.pretrained.weight_map import OUTPUT
from t2t_keras.text.tokenizer import Tokenizer

MARK = {"exported_by": "t2t-keras"}  # This entry of config.json survives `save_pretrained`.
ORIGINAL = "original"  # This folder of an export has the model directory's config and tokenizer.


def is_own_export(files: Files) -> bool:
    return MARK.items() <= files.json("config.json").items()


def read_export(files: Files) -> tuple[Config, Tokenizer, Arrays]:
    """Returns the original config and tokenizer, and the weights that the export has now."""
    if not files.find(name := f"{ORIGINAL}/{CONFIG}"):
        raise UserError(
            f"{files.name} has no {name}; copy the folder {ORIGINAL} into it, from the export "
            "that it was made from"
        )
    config = stored_config(files.read(name), origin=f"{files.name}/{name}")
    tokenizer = Tokenizer.from_files(lambda x: files.read(f"{ORIGINAL}/{x}"), origin=files.name)
    theirs, stated = architecture_of(config, tokenizer), files.json("config.json")
    written = {"model_type": theirs.model_type, "vocab_size": tokenizer.vocab_size}
    for key, value in (written | theirs.settings).items():
        # `transformers` 5 saves every T5 as tied, and dropout does not change the weights' meaning.
        if stated.get(key, value) != value and key != "tie_word_embeddings" and "drop" not in key:
            raise _changed(files, f"{key}={stated[key]!r:.40} in place of {value!r}")
    with reading_tokenizer(files):
        if new := [x for x, token in added_tokens(files).items() if token >= tokenizer.vocab_size]:
            raise _changed(files, f"the new token {new[0]!r:.40}")
    tensors, shape, places = Tensors(files, theirs.prefix), theirs.shape, dict(theirs.places)
    if shape.output == "untied" != config.model.output and OUTPUT not in tensors:
        del places["embedding/output_table"]  # `transformers` 5 ties two tables that are equal.
        shape = shape.model_copy(update={"output": "tied"})
    shape, weights = restored(tensors.take_weights(places), config.model, shape, files.name)
    return config.model_copy(update={"model": shape}), tokenizer, weights


def _changed(files: Files, what: str) -> UserError:
    return UserError(
        f"{files.name} has {what}, unlike the export that it was made from; "
        "only its weights may change before it is imported again"
    )
