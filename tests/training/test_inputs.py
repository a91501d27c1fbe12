import numpy as np
import pytest

import t2t_keras
from t2t_keras import UserError, load_config
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.preparation.inputs import inherited
from t2t_keras.training.structured_pruning import prune_decoder
from tests.support import PAIRS, SMALL_LM, VERSE, random_model_dir, same_weights, stored_weights


def test_fine_tuning_takes_the_network_and_search_but_not_the_run(model_dir):
    origin = ModelDirectory(model_dir)
    own = load_config("finetune", {"model.dropout": 0.3, "decoding.beam_size": 2})
    before, config = origin.read_config(), inherited(own, origin)
    assert config.model == before.model.model_copy(update={"dropout": 0.3})
    assert config.decoding == before.decoding.model_copy(
        update={"beam_size": 2, "length_ratio": None}
    )
    assert config.tokenizer == before.tokenizer
    assert dict(config.training) == dict(own.training)
    with pytest.raises(UserError, match=r"model\.encoder_layers=4 but .* has 1; only the decoder"):
        inherited(load_config("tiny"), origin)


def test_a_shallower_decoder_starts_from_evenly_spaced_blocks(model_dir, tmp_path):
    origin = random_model_dir(tmp_path, model_dir, {"model.decoder_layers": 11})
    config = inherited(load_config("finetune", {"model.decoder_layers": 3}), origin)
    before = stored_weights(tmp_path)
    for name, weight in prune_decoder(origin.load().model, config.model, shards=()).items():
        was = name.replace("decoder/block_1/", "decoder/block_5/")
        assert np.array_equal(weight, before[was.replace("decoder/block_2/", "decoder/block_10/")])
    with pytest.raises(UserError, match="decoder_heads=64"):
        inherited(load_config("finetune", {"model.decoder_heads": 64}), origin)
    with pytest.raises(UserError, match="decoder_layers=12"):
        inherited(load_config("finetune", {"model.decoder_layers": 12}), origin)


def test_a_language_model_is_fine_tuned_with_a_fresh_optimiser_and_resumes_exactly(
    lm_dir, tmp_path
):
    def tune(folder, steps):
        steady = {"training.schedule": "inverse_sqrt", "training.average_last": 1}
        options = {"steps": steps, "overrides": steady, "init_from": lm_dir}
        t2t_keras.train("finetune", tmp_path / folder, [VERSE.upper() * 40], **options)

    tune("broken", 1)
    first, before = stored_weights(tmp_path / "broken"), stored_weights(lm_dir)
    moved = max(np.abs(first[name] - before[name]).max() for name in before)
    # Adam's first step is the rate itself, and the original's share takes some of it back.
    assert moved == pytest.approx(0.6 * 0.0004 / 100, rel=0.1)
    assert ModelDirectory(tmp_path / "broken").read_config().training.label_smoothing == 0
    tune("broken", 4)
    tune("whole", 4)
    assert same_weights(tmp_path / "broken", tmp_path / "whole")


def test_a_language_model_validates_on_every_text(tmp_path):
    valid = []
    for name in ("One dog", "Two cats"):
        (tmp_path / name).write_text(name, encoding="utf-8")
        valid.append(t2t_keras.Corpus(text=tmp_path / name))
    t2t_keras.train("lm_tiny", tmp_path / "lm", [VERSE * 9], valid, steps=1, overrides=SMALL_LM)
    assert (tmp_path / "lm/data/valid.text").read_text(encoding="utf-8") == "One dog\nTwo cats"


@pytest.mark.slow
def test_a_language_model_takes_the_compiled_step(tmp_path, capsys):
    overrides = {**SMALL_LM, "training.fixed_shapes": True, "training.micro_batch_tokens": 128}
    t2t_keras.train("lm_tiny", tmp_path, [VERSE * 60], steps=100, overrides=overrides)
    loss = capsys.readouterr().err.rpartition("  validation loss ")[2].split()[0]
    assert float(loss) < 2.5  # It begins at 5.7.


def test_data_and_tokenizers_of_the_other_kind_are_refused(lm_dir, tmp_path):
    with pytest.raises(UserError, match="learns from --text"):
        t2t_keras.train("lm_tiny", tmp_path / "a", PAIRS)
    with pytest.raises(UserError, match="another kind of model"):
        t2t_keras.train("demo", tmp_path / "a", PAIRS, tokenizer_from=lm_dir)
    with pytest.raises(UserError, match="is blank"):
        t2t_keras.train("lm_tiny", tmp_path / "a", [" \n" * 9])
    assert not (tmp_path / "a").exists()
