"""Small random models that `transformers` makes and saves, and its logits beside ours."""

import io
import json

import numpy as np
import sentencepiece

from tests.support import PAIRS, SOURCES

TAGS = [">>deu<<", ">>fra<<"]
LINES = [line for pair in PAIRS for line in pair]
SIZES = {
    "d_model": 16,
    "max_position_embeddings": 128,
    "encoder_layers": 2,
    "decoder_layers": 1,
    **{f"{stack}_ffn_dim": 24 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 2 for stack in ("encoder", "decoder")},
}


def _pieces(lines, **options):
    model, options = io.BytesIO(), {"vocab_size": 70, "minloglevel": 2, **options}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, **options
    )
    return model.getvalue()


def _randomized(model):
    import torch

    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if "embed_positions" not in name or model.config.model_type != "marian":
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
    settings = {
        **SIZES,
        **dict.fromkeys(("pad_token_id", "decoder_start_token_id"), len(tokens) - 1),
        "activation_function": "swish",
        "scale_embedding": True,
    }
    settings["max_position_embeddings"] = 64
    config = transformers.MarianConfig(vocab_size=len(tokens), **settings | options)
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
    (folder / "spiece.model").write_bytes(_pieces(LINES, pad_id=0, eos_id=1, unk_id=2, bos_id=-1))
    return model


def _saved(folder, model, tokenizer, **generation):
    """Saves a random model whose output depends on its source, and sometimes ends early."""
    import torch

    model = _randomized(model)
    model.generation_config.forced_eos_token_id = None
    with torch.no_grad():
        for name, tensor in model.named_parameters():
            if "norm" in name and name.endswith("weight"):
                tensor += 1
            elif "encoder_attn" in name:
                tensor *= 2
        # The end token takes on the model's favourite embeddings until it wins in half the rows.
        rows, end = tokenizer(SOURCES, padding=True, return_tensors="pt"), model.config.eos_token_id
        table = model.get_output_embeddings().weight
        for _ in range(40):
            ids = model.generate(**rows, max_new_tokens=10, min_new_tokens=6)
            if (ids[:, 1:] == end).any(1).float().mean() > 0.5:
                break
            table[end] += 0.15 * table[ids[:, 1:].flatten()].mean(0)
    model.generation_config.update(**generation)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def _from_pieces(folder, kind, name, pieces, **options):
    """Returns the tokenizer that `transformers` makes of a SentencePiece model alone."""
    original = folder.with_name("original")
    original.mkdir()
    (original / name).write_bytes(pieces)
    return kind.from_pretrained(original, **options)


def bart(folder):
    import tokenizers
    import transformers

    learnt = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learnt.train_from_iterator(LINES, 330, special_tokens=special, show_progress=False)
    folder.mkdir()
    learnt.save_model(str(folder))
    tokenizer = transformers.BartTokenizer.from_pretrained(folder)
    config = transformers.BartConfig(vocab_size=len(tokenizer), **SIZES)
    search = {"num_beams": 3, "length_penalty": 2.0, "early_stopping": True}
    limits = {"min_length": 6, "max_length": 14, "no_repeat_ngram_size": 2}
    model = transformers.BartForConditionalGeneration(config)
    return _saved(folder, model, tokenizer, forced_bos_token_id=0, **search, **limits)


def mbart(folder):
    import transformers

    kind, name = transformers.MBart50Tokenizer, "sentencepiece.bpe.model"
    tokenizer = _from_pieces(folder, kind, name, _pieces(LINES), src_lang="en_XX")
    config = transformers.MBartConfig(
        vocab_size=len(tokenizer), scale_embedding=True, decoder_start_token_id=2, **SIZES
    )
    model = transformers.MBartForConditionalGeneration(config)
    return _saved(folder, model, tokenizer, num_beams=5, early_stopping=True)


def nllb(folder):
    import transformers

    kind, name = transformers.NllbTokenizer, "sentencepiece.bpe.model"
    tags = ["deu_Latn", "eng_Latn", "fra_Latn", "zho_Hans", "zho_Hant"]
    pieces = _pieces(LINES, model_type="bpe")
    tokenizer = _from_pieces(folder, kind, name, pieces, extra_special_tokens=tags)
    config = transformers.M2M100Config(vocab_size=len(tokenizer) + 2, **SIZES)
    return _saved(folder, transformers.M2M100ForConditionalGeneration(config), tokenizer)


def m2m(folder):
    import transformers

    folder.mkdir()
    names = [folder / "vocab.json", folder / "sentencepiece.bpe.model"]
    names[1].write_bytes(proto := _pieces(LINES, model_type="bpe"))
    side = sentencepiece.SentencePieceProcessor(model_proto=proto)
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(side.id_to_piece(list(range(3, 70))))]
    names[0].write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    tokenizer = transformers.M2M100Tokenizer(*map(str, names), src_lang="en")
    config = transformers.M2M100Config(vocab_size=len(tokens) + 108, **SIZES)
    model = transformers.M2M100ForConditionalGeneration(config)
    return _saved(folder, model, tokenizer, num_beams=5, early_stopping=True)


def _untied(folder, config, tokenizer):
    import torch
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    return _saved(folder, model, tokenizer)


_T5_SIZES = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 1, "num_heads": 2}


def mt5(folder):
    import transformers

    pieces = _pieces(LINES, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = _from_pieces(folder, transformers.T5Tokenizer, "spiece.model", pieces, extra_ids=4)
    tokenizer.add_tokens(["{", "wug", "two words"])
    tokenizer.add_special_tokens({"extra_special_tokens": ["<sep>"]}, False)
    config = transformers.MT5Config(vocab_size=len(tokenizer) + 3, **_T5_SIZES)
    return _untied(folder, config, tokenizer)


def madlad(folder):
    import transformers

    tags = ["<2de>", "<2en>", "<2fr>", "<2zh>", "<2zh_Hant>", "<2translate>", "<2Latn>"]
    pieces = _pieces(LINES, user_defined_symbols=tags)
    options = {"extra_ids": 0, "pad_token": "<s>"}
    tokenizer = _from_pieces(folder, transformers.T5Tokenizer, "spiece.model", pieces, **options)
    ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    config = transformers.T5Config(vocab_size=len(tokenizer), **ids, **gated, **_T5_SIZES)
    return _untied(folder, config, tokenizer)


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
