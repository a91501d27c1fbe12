"""Imports BART (Lewis et al., 2020)."""

from t2t_keras.config import ModelConfig
from t2t_keras.files.arrays import Arrays
from t2t_keras.pretrained.bart_layers import BartLike, read_tensors, take_weights
from t2t_keras.pretrained.description import unsupported
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.vocabularies import added_tokens, read_byte_pairs
from t2t_keras.text.tokenizer import Tokenizer


class _Bart(BartLike):
    bos_token_id: int = 0
    decoder_start_token_id: int | None = 2


def read_network(files: Files) -> tuple[ModelConfig, Arrays]:
    bart = _Bart.of(files)
    shape = bart.shape(files, positions="learned", embedding_norm=True)
    return shape, take_weights(files, read_tensors(files), shape, bart.vocab_size)


def read_tokenizer(files: Files, prefix: str) -> Tokenizer:
    bart = _Bart.of(files)
    side = read_byte_pairs(files, bart.vocab_size)
    if added := added_tokens(files):
        raise unsupported(files, f"a token such as {min(added)!r:.40} that was added to BART")
    # BART may write its start token several times before a text, so that one is not banned.
    special = set(filter(side.processor.is_control, range(bart.vocab_size))) - {bart.bos_token_id}
    return Tokenizer(
        side,
        side,
        source_prefix=prefix,
        **bart.special_ids(files, special, leading=[bart.bos_token_id]),
    )
