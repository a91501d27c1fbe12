"""Small random models that `transformers` makes and saves, and its logits beside ours."""

import io
import json

import numpy as np
import sentencepiece

from tests.support import PAIRS

TAGS = [">>deu<<", ">>fra<<"]


def _pieces(lines, **ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=70, minloglevel=2, **ids
    )
    return model.getvalue()


def _randomized(model):
    import torch

    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if "embed_positions" not in name:
            tensor.normal_(0, 0.3)
    return model.eval()


def marian(folder, **options):
    import transformers

    folder.mkdir()
    tokens = set(TAGS)
    for name, lines in zip(("source", "target"), zip(*PAIRS, strict=True), strict=True):
        (folder / f"{name}.spm").write_bytes(proto := _pieces(lines))
        side = sentencepiece.SentencePieceProcessor(model_proto=proto)
        tokens |= set(side.id_to_piece(list(range(3, len(side) - 1))))  # One is left out.
    tokens = ["</s>", "<unk>", *sorted(tokens), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    names = ("source.spm", "target.spm", "vocab.json")
    tokenizer = transformers.MarianTokenizer(*(str(folder / name) for name in names))
    sizes = {"layers": 2, "ffn_dim": 24, "attention_heads": 2}
    settings = {
        **{f"{stack}_{k}": v for stack in ("encoder", "decoder") for k, v in sizes.items()},
        **dict.fromkeys(("pad_token_id", "decoder_start_token_id"), len(tokens) - 1),
        "activation_function": "swish",
        "scale_embedding": True,
        "decoder_layers": 1,
    }
    config = transformers.MarianConfig(
        vocab_size=len(tokens), d_model=16, max_position_embeddings=64, **settings | options
    )
    model = _randomized(transformers.MarianMTModel(config))
    model.generation_config.bad_words_ids = [[len(tokens) - 1], [7]]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def t5(folder, **options):
    import transformers

    config = transformers.T5Config(
        vocab_size=80, d_model=16, d_kv=6, d_ff=24, num_layers=2, num_heads=2, **options
    )
    config.decoder_start_token_id = 0
    model = _randomized(transformers.T5ForConditionalGeneration(config))
    model.save_pretrained(folder)
    lines = [line for pair in PAIRS for line in pair]
    (folder / "spiece.model").write_bytes(_pieces(lines, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    return model


def largest_difference(theirs, trained, sources, targets):
    """Between the logits of real tokens, for rows of ids."""
    import torch

    from t2t_keras.data.batches import pad_pairs

    shard = pad_pairs(list(zip(sources, targets, strict=True)), trained.tokenizer)
    source, mask, target = (torch.tensor(array).long() for array in shard[:3])
    with torch.no_grad():
        expected = theirs(input_ids=source, attention_mask=mask, decoder_input_ids=target).logits
    logits = trained.model.embedding.logits(trained.model.features(*shard[:3]))
    return np.abs(logits.numpy() - expected.numpy())[shard.label_mask].max()
