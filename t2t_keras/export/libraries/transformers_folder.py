"""Exports a model in the layout of the Hugging Face Hub, without PyTorch or `transformers`."""

import safetensors.numpy

from t2t_keras.config.schema import DataConfig
from t2t_keras.errors import UserError, one_line
from t2t_keras.export.libraries.model_card import model_card
from t2t_keras.export.libraries.new_folder import new_folder, write_json
from t2t_keras.export.libraries.search_settings import generation_config
from t2t_keras.export.libraries.tokenizer_files import write_tokenizer
from t2t_keras.export.libraries.tokens import Tokens
from t2t_keras.models.directory import ModelDirectory, Trained
from t2t_keras.models.weights import named_weights, values_of
from t2t_keras.pretrained.architectures import architecture_of
from t2t_keras.pretrained.equivalence import converted
from t2t_keras.pretrained.reimporting import MARK, ORIGINAL
from t2t_keras.pretrained.weight_map import to_tensors


def export_transformers(trained: Trained, output: str, model_dir: str) -> str:
    """Writes the weights, the configs, the tokenizer and a model card into `output`."""
    config, tokenizer, model = trained
    theirs, tokens = architecture_of(config, tokenizer), Tokens(tokenizer)
    weights = converted(values_of(named_weights(model)), config.model, theirs.shape)
    if any(weights[name].any() for name, place in theirs.places.items() if not place.tensor):
        raise UserError(
            f"{model_dir} is a T5 whose biases were trained, and T5 has none in transformers; "
            "export it with --format=ctranslate2, or fine-tune the imported T5 again, "
            "which now leaves them at zero"
        )
    tensors = to_tensors(weights, theirs.places, theirs.prefix)
    ids = {"pad_token_id": tokenizer.pad_id, "eos_token_id": tokenizer.end_id}
    ids["bos_token_id"] = tokenizer.start_id
    settings = {"architectures": [theirs.class_name], "model_type": theirs.model_type, **MARK}
    network = {"vocab_size": tokenizer.vocab_size, **theirs.settings}
    if not config.model.is_language_model:
        ids["decoder_start_token_id"] = tokenizer.start_id
        network |= {"is_encoder_decoder": True, "forced_eos_token_id": None}
    if theirs.model_type == "blenderbot":  # By default, it may copy no three tokens of a source.
        network["encoder_no_repeat_ngram_size"] = 0
    with new_folder(output) as folder:
        try:
            safetensors.numpy.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
        except safetensors.SafetensorError as error:
            raise OSError(one_line(error)) from None
        write_json(folder / "config.json", settings | network | ids)
        write_json(folder / "generation_config.json", ids | generation_config(config, tokens))
        write_tokenizer(folder, tokens, config.model)
        (folder / "README.md").write_text(model_card(config, tokens, theirs, model_dir), "utf-8")
        original = ModelDirectory(folder / ORIGINAL)
        original.write_tokenizer(tokenizer)
        original.write_config(config.model_copy(update={"data": DataConfig()}))  # It has paths.
        # `safetensors` makes a file that only its owner can read.
        (folder / "model.safetensors").chmod((folder / "config.json").stat().st_mode)
    return output
