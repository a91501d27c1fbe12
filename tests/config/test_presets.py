import pytest

from t2t_keras import Config, UserError, load_config
from t2t_keras.config.presets import parse_overrides, preset_names


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_is_valid_and_no_copy_of_another(name):
    others = [load_config(other) for other in preset_names() if other != name]
    assert load_config(name) not in others


def test_presets_have_the_stated_shapes():
    def shape(name):
        model = load_config(name).model
        return model.encoder_layers, model.decoder_layers, model.d_model, model.d_ff, model.heads

    assert shape("base") == (6, 6, 512, 2048, 8)
    assert shape("big") == shape("wmt14_en_fr_big") == (6, 6, 1024, 4096, 16)
    assert shape("tiny") == (4, 4, 128, 256, 4)
    assert Config().model == load_config("base").model


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.dropuot=0.2", "no setting model.dropuot; did you mean model.dropout"),
        ("dropout=0.2", "did you mean model.dropout"),
        ("modle.heads=2", "did you mean model"),
        ("model.seed=2", "did you mean training.seed"),
        ("model.norm=per", "did you mean pre"),
        ("model.norm=sandwich", "should be 'post' or 'pre'$"),
        ("model.colour=red", "model.colour; choose from model.encoder_layers, "),
        ("model.dropout=1.5", "model.dropout=1.5 should be less than 1"),
        ("model.dropout=.nan", "model.dropout=nan"),
        ("model.dropout=0,2", "should be a valid number"),
        ("model.heads=0", "the nearest allowed is 1"),
        ("model.heads=yes", "should be a number"),
        ("model.heads=5", "does not divide d_model=128; use heads=4"),
        ("decoding.beam_size=1000", "the nearest allowed is 64"),
        ("training.epochs=null", "would never end"),
        ("training.seed=2024-13-45", "not a date"),
        ("model=3", "is a section"),
        ("model.heads", "has no value"),
        ("model.heads=[", "correct the YAML"),
    ],
)
def test_a_fault_is_named_with_the_nearest_right_thing(assignment, message):
    with pytest.raises(UserError, match=message):
        load_config("tiny", parse_overrides([assignment]))


def test_only_the_presets_for_real_use_augment():
    augmenting = {name for name in preset_names() if load_config(name).training.augmentation}
    assert augmenting == {"tiny", "quick", "multilingual"}


def test_a_mistyped_preset_is_named():
    with pytest.raises(UserError, match="did you mean tiny"):
        load_config("tinny")
    with pytest.raises(UserError, match="choose from base, big, "):
        load_config("medium")


def test_a_setting_that_is_given_twice_takes_the_last_value_and_says_so(capsys):
    assert parse_overrides(["model.heads=2", "model.heads=2"]) == {"model.heads": 2}
    assert not capsys.readouterr().err
    assert parse_overrides(["model.heads=2", "model.heads=4"]) == {"model.heads": 4}
    assert "--set=model.heads=4 replaces the earlier value, 2" in capsys.readouterr().err


def test_a_new_run_length_replaces_the_presets_but_two_new_ones_both_hold():
    assert load_config("base", {"training.epochs": 2}).training.steps is None
    both = load_config("tiny", {"training.steps": 5, "training.minutes": 1}).training
    assert (both.steps, both.epochs, both.minutes) == (5, None, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_extends_a_file_that_extends_a_preset(tmp_path, encoding):
    (tmp_path / "a.yaml").write_text("extends: tiny\r\nmodel:\r\n  heads: 8\r\n", encoding)
    (tmp_path / "b.yaml").write_text("extends: a.yaml\ntraining:\n  learning_rate: 1e-3", encoding)
    expected = load_config("tiny", {"model.heads": 8, "training.learning_rate": 0.001})
    assert load_config(tmp_path / "b.yaml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  heads: 2\nmodel:\n  d_ff: 8\n", "line 3: model is given twice"),
        ("model:\n\theads: 2\n", "line 2"),
        ("model:\n  haeds: 2\n", "my.yaml: there is no setting model.haeds"),
        ("extends: my.yaml", "extends itself"),
        ("- 1", "should hold sections"),
        ("model: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_fault_in_a_file_names_the_file(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "my.yaml")
