import shutil
import xml.etree.ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager

import t2t_keras
from t2t_keras import UserError
from t2t_keras.pictures import plots
from tests import paper
from tests.support import SOURCES, random_model_dir


@pytest.fixture(scope="module")
def maps(lm_dir):
    return t2t_keras.attention_maps(lm_dir, "$x$ $\\y$ 我猫")


def expected(seen, name):
    return np.array(
        [heads for at, heads in seen.items() if at.replace("block_1", "block_0") == name]
    )


@pytest.mark.parametrize(
    "changes", [{}, {"model.attention": "additive", "model.attention_radius": 2}], ids=str
)
def test_the_weights_are_those_of_the_equations(changes, model_dir, tmp_path):
    directory = random_model_dir(tmp_path, model_dir, {"model.decoder_layers": 2, **changes})
    maps = t2t_keras.attention_maps(tmp_path, SOURCES[0], translation="Der Hund sieht die Katze.")
    (config, tokenizer, model), seen = directory.load(), {}
    source = tokenizer.encode_sources(SOURCES[:1])[0]
    target = [tokenizer.start_id, *tokenizer.target.encode([maps.translation])[0]]
    paper.transformer(paper.weights_of(model), config.model, source, target, seen)
    for got, name in (
        (maps.encoder, "encoder/block_0/self_attention/"),
        (maps.decoder, "decoder/block_0/self_attention/"),
        (maps.cross, "decoder/block_0/cross_attention/"),
    ):
        np.testing.assert_allclose(got, expected(seen, name), atol=1e-3)
    assert maps.cross.shape == (2, 4, len(maps.target_tokens), len(maps.source_tokens))


def test_a_translator_is_watched_on_its_own_translation(model_dir, translator):
    maps = t2t_keras.attention_maps(model_dir, SOURCES[0])
    assert [maps.translation] == translator.translate(SOURCES[:1])
    assert "".join(maps.target_tokens) == maps.translation.replace(" ", "") + "⟨end⟩"


def test_a_character_spelt_in_bytes_is_labelled_as_itself(maps):
    assert maps.target_tokens[-5:] == ["␣", "我", "猫 1/3", "猫 2/3", "猫 3/3"]
    assert maps.encoder is maps.cross is None
    np.testing.assert_allclose(np.tril(maps.decoder).sum(axis=-1), 1, atol=1e-5)


def test_an_empty_text_works_for_a_language_model_and_a_long_one_is_refused(lm_dir, tmp_path):
    assert t2t_keras.attention_maps(lm_dir, "").decoder.tolist() == [[[[1.0]]] * 4]
    t2t_keras.attention_maps(lm_dir, "").save(tmp_path / "empty.png")
    with pytest.raises(UserError, match="17 tokens, over the limit of 16"):
        t2t_keras.attention_maps(lm_dir, "o" * 16)


def test_dollars_stay_text_and_a_missing_font_is_named(maps, tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with (
        matplotlib.rc_context({"svg.fonttype": "none"}),
        pytest.warns(UserWarning, match="no font here has 我猫.*fonts-noto-cjk") as warned,
    ):
        maps.save(tmp_path / "picture.svg", layer=1)
    assert len(warned) == 1
    assert maps.text in xml.etree.ElementTree.parse(tmp_path / "picture.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.gif", {}, r"\.html, \.png"),
        ("a.png", {"kind": "cross"}, "one of decoder"),
        ("a.png", {"layer": 2}, "from 1 to 1"),
    ],
)
def test_a_bad_choice_writes_nothing(maps, tmp_path, name, options, message):
    with pytest.raises(UserError, match=message):
        maps.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_curves_come_from_the_logs_even_if_their_end_is_cut_off(lm_dir, tmp_path):
    copy = shutil.copytree(lm_dir, tmp_path / "model")
    whole = plots._logged(str(copy / "logs"))
    assert list(whole["train/loss"]) == [1, 100, 200, 250]
    (log,) = (copy / "logs").iterdir()
    log.write_bytes(log.read_bytes()[:-9])
    assert plots._logged(str(copy / "logs"))["train/loss"] == whole["train/loss"]
    for what in ("curves", "positions"):
        t2t_keras.plot(copy, what, tmp_path / "plot.png")
        assert matplotlib.image.imread(tmp_path / "plot.png").std() > 0.05
