import io

import pytest
import sentencepiece

from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.subwords.model import SubwordModel

CORPUS = ["你好,(世界):好?好! ABTM m2 1⁄2 カガス", "น้ำ եւ می رود"]


def alphabet_of(normalization):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=model,
        model_type="char",
        character_coverage=1,
        normalization_rule_name=normalization,
        minloglevel=2,
    )
    return Alphabet(SubwordModel(model.getvalue()))


def masked_in(text, normalization):
    return alphabet_of(normalization).mask_unknown_words(MaskedText.of(text), False).spans


@pytest.mark.parametrize("text", ["你好，（世界）：好？好！", "ＡＢ２", "ｶﾞｽ", "น้ำ", "և"])
def test_a_form_that_the_tokenizer_normalises_without_loss_is_read(text):
    assert masked_in(text, "nmt_nfkc") == ()


@pytest.mark.parametrize("symbol", ["½", "²", "™", "㎡", "①", "；"])
def test_a_form_that_would_lose_its_meaning_or_stay_unknown_is_masked(symbol):
    assert masked_in(f"m{symbol}", "nmt_nfkc") == (symbol,)


def test_a_full_width_form_is_masked_if_the_tokenizer_does_not_normalise():
    assert masked_in("你好，世界", "identity") == ("，",)


def test_a_non_joiner_reaches_a_tokenizer_that_reads_it_as_a_space():
    assert alphabet_of("nmt_nfkc").simplify("می\u200cرود") == "می\u200cرود"
