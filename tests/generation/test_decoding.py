import numpy as np
import pytest

import t2t_keras
from t2t_keras import UserError
from t2t_keras.generation.decoding import Functions
from t2t_keras.generation.pipeline import Sampling
from t2t_keras.models import LanguageModel
from tests import paper
from tests.support import VERSE, random_model_dir

WINDOW = 9
VARIANTS = [{}, {"model.attention_radius": 2, "model.positions": "sinusoids", "model.norm": "post"}]


@pytest.fixture(scope="module", params=VARIANTS, ids=["gpt", "restricted"])
def untrained(request, lm_dir, tmp_path_factory):
    """Its functions, its tokenizer, and the next token's log-probabilities by the equations."""
    changes = {"model.max_length": WINDOW, "model.decoder_layers": 2, **request.param}
    trained = random_model_dir(tmp_path_factory.mktemp("random"), lm_dir, changes).load()
    config, tokenizer, model = trained
    w = paper.weights_of(model)

    def after(ids):
        logits = paper.language_model(w, config.model, [tokenizer.start_id, *ids])[-1]
        return np.log(paper.softmax(logits))

    return Functions(trained), tokenizer, after


@pytest.mark.parametrize("given", [0, 3, WINDOW - 1, 20])
def test_cached_and_sliding_steps_equal_the_equations_on_the_last_window(untrained, given):
    functions, tokenizer, after = untrained
    ids = np.random.default_rng(given).integers(4, tokenizer.vocab_size, given).tolist()
    got = functions.extend(np.int32(ids), Sampling(np.zeros(14, "float32"), 0.0, 0, 1.0))
    for _ in range(14):
        ids.append(4 + int(after(ids[1 - WINDOW :])[4:].argmax()))
    assert got.numpy().tolist() == ids[given:]


@pytest.mark.parametrize("length", [1, WINDOW, WINDOW + 1, 133, 134, 140])
def test_every_token_is_scored_once_with_half_a_window_before_it(untrained, length):
    functions, tokenizer, after = untrained
    text = "".join(np.random.default_rng(0).choice(list("dog cat"), length))
    ids, stride = tokenizer.target.encode([text])[0], WINDOW // 2
    starts = [max(0, -((WINDOW - 1 - n) // stride)) * stride for n in range(length)]
    expected = sum(after(ids[start:n])[ids[n]] for n, start in enumerate(starts))
    assert functions.pipeline().score(text) == (pytest.approx(expected, rel=1e-4), length)


def test_it_recites_what_it_learnt_byte_for_byte_far_past_its_window(generator):
    assert (VERSE[:9] + generator.generate(VERSE[:9], max_tokens=150)).startswith(VERSE * 2)


def test_a_seed_decides_the_text_and_streaming_never_splits_a_character(generator):
    one, same, other = (generator.generate(temperature=3, seed=seed) for seed in (1, 1, 2))
    assert one == same != other
    assert generator.generate(temperature=3) != generator.generate(temperature=3)
    pieces = list(generator.stream(VERSE[:9]))
    assert "▁" in pieces
    assert len(pieces) > 30


def test_scores_follow_from_the_log_probability(generator):
    scores = generator.score(VERSE * 3)
    assert scores.bytes == len(VERSE.encode()) * 3
    bits = np.log2(scores.perplexity) * scores.tokens
    assert scores.bits_per_byte == pytest.approx(bits / scores.bytes)
    assert scores.bits_per_byte < 0.3 < 5 < generator.score(VERSE[::-1]).bits_per_byte


@pytest.mark.parametrize(
    "options", [{"temperature": -1}, {"top_p": 0}, {"top_k": -1}, {"max_tokens": 0}, {"seed": -1}]
)
def test_a_bad_option_is_named(generator, options):
    with pytest.raises(UserError, match=next(iter(options))):
        generator.generate(**options)


def test_each_kind_of_model_points_to_its_own_commands(lm_dir, model_dir):
    with pytest.raises(UserError, match="is a language model; use t2t-generate"):
        t2t_keras.load(lm_dir)
    with pytest.raises(UserError, match="is a translator; use t2t-translate"):
        t2t_keras.load_generator(model_dir)


def test_the_gpt_preset_has_the_published_size():
    config = t2t_keras.load_config("gpt")
    model = LanguageModel(config.model, config.tokenizer.vocab_size)
    model.build()
    assert model.count_params() == pytest.approx(117e6, rel=0.01)
