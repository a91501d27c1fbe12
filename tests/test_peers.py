import pytest

from benchmarks import ctranslate2_model
from tests.support import SOURCES


@pytest.mark.slow
def test_ctranslate2_translates_alike_from_our_weights(trained, translator, tmp_path):
    ctranslate2 = pytest.importorskip("ctranslate2")
    ctranslate2_model.convert(trained, tmp_path / "peer")
    pieces = trained.tokenizer.source.processor
    peer = ctranslate2.Translator(str(tmp_path / "peer"), compute_type="float32")
    sources = [[*row, "</s>"] for row in pieces.encode(SOURCES, out_type=str)]
    results = peer.translate_batch(sources, beam_size=4)
    assert [pieces.decode(result.hypotheses[0]) for result in results] == translator.translate(
        SOURCES
    )
