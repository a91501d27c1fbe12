"""Defines every setting's type, range and default. The defaults are the paper's base model."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WrapValidator, model_validator

from t2t_keras.config.validation import Section

MAX_BEAM_SIZE = 64
MAX_LENGTH = 16_384
MAX_LENGTH_PENALTY = 5
MAX_SEED = 2**31 - 1
MAX_TEMPERATURE = 100
CUSTOM_NAME = r"^\w+(\.\w+)+$"  # Matches a custom class's name. Built-in names have no dot.


def _reject_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * (value is not None)


def _or_custom_name(value: Any, check: Any) -> Any:
    return value if isinstance(value, str) and re.match(CUSTOM_NAME, value) else check(value)


_OrCustom = WrapValidator(_or_custom_name)
_Number = BeforeValidator(_reject_bool)
Count = Annotated[int, Field(ge=1), _Number]
Positive = Annotated[float, Field(gt=0), _Number]
Fraction = Annotated[float, Field(ge=0, lt=1), _Number]
BeamSize = Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE), _Number]
LengthPenalty = Annotated[float, Field(ge=0, le=MAX_LENGTH_PENALTY), _Number]
Temperature = Annotated[float, Field(ge=0, le=MAX_TEMPERATURE)]
TopK = Annotated[int, Field(ge=0, le=2**31 - 1)]
TopP = Annotated[float, Field(gt=0, le=1)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Paths = Annotated[
    tuple[Annotated[str, BeforeValidator(_path_as_text)], ...], BeforeValidator(_as_list)
]


class ModelConfig(Section):
    """These settings define the architecture of the network."""

    encoder_layers: Annotated[int, Field(ge=0), _Number] = 6
    """The number of encoder layers. With 0, the model is a decoder-only language model."""
    decoder_layers: Count = 6
    """The number of decoder layers."""
    d_model: Count = 512
    """The width of the embeddings and of every layer's output."""
    d_ff: Count = 2048
    """The hidden width of the feed-forward network."""
    heads: Count = 8
    """The number of attention heads."""
    decoder_d_ff: Count | None = None
    """The decoder's `d_ff`, if it differs from the encoder's."""
    decoder_heads: Count | None = None
    """The decoder's `heads`, if it differs from the encoder's. A head's width stays the same."""
    d_k: Count | None = None
    """The width of a head's queries and keys. If unset, it is `d_model / heads`."""
    d_v: Count | None = None
    """The width of a head's values. If unset, it is `d_model / heads`."""
    norm: Literal["post", "pre"] = "post"
    """Whether to normalise after the residual sum (post-norm, as the paper does) or before the
    sublayer (pre-norm)."""
    dropout: Fraction = 0.1
    """The dropout rate on the embeddings and on every sublayer's output."""
    max_length: Annotated[int, Field(ge=8, le=MAX_LENGTH)] = 256
    """The most tokens in a sentence, or a language model's context window. Longer sentences are
    left out of training and translated in pieces."""
    attention: Annotated[Literal["scaled_dot_product", "additive", "dot_product"], _OrCustom] = (
        "scaled_dot_product"
    )
    """The function that scores a query against a key: `q·k/√d_k`, `vᵀ·tanh(q + k)`, or T5's `q·k`.
    This setting, `positions` and `norm_kind` may also name [a class of your own](extending.md)."""
    attention_radius: Count | None = None
    """The number of neighbours on each side to which self-attention is restricted (local
    attention), at a cost linear in the length. If unset, there is no restriction."""
    positions: Annotated[
        Literal["sinusoids", "learned", "sinusoid_halves", "fairseq_sinusoids", "relative"],
        _OrCustom,
    ] = "sinusoids"
    """The positional encoding. Learned positions end at `max_length`. Marian uses
    `sinusoid_halves`, M2M-100 and NLLB use `fairseq_sinusoids`, and T5 uses `relative`."""
    relative_buckets: Annotated[int, Field(ge=4)] = 32
    """The number of distance buckets, each with a learned bias for each head, that relative
    positions use."""
    relative_distance: Annotated[int, Field(ge=4, le=MAX_LENGTH)] = 128
    """The distance beyond which relative positions give all keys the same bias."""
    activation: Literal["relu", "gelu", "gelu_tanh", "swish"] = "relu"
    """The activation in the feed-forward network. `gelu_tanh` is GPT's approximation of GELU."""
    gated: bool = False
    """Whether to multiply the feed-forward network's hidden units by a second projection (a gated
    linear unit), as Flan-T5 does."""
    feed_forward: Annotated[str, Field(pattern=CUSTOM_NAME)] | None = None
    """The registered name of a class of your own that replaces the feed-forward network."""
    norm_kind: Annotated[Literal["layer", "rms"], _OrCustom] = "layer"
    """The kind of normalisation: layer norm, or T5's RMS norm, which has no mean and no bias."""
    norm_epsilon: Positive = 1e-6
    """The constant that keeps normalisation from dividing by zero."""
    scale_embeddings: bool = True
    """Whether to multiply the embeddings by `√d_model`."""
    embedding_norm: bool = False
    """Whether to normalise the sum of the embeddings and the positional encoding, as BART does."""
    output: Literal["tied", "tied_with_bias", "untied"] = "tied"
    """Whether the output layer shares the embedding table (weight tying), with or without a bias,
    or has a table of its own."""

    @property
    def is_language_model(self) -> bool:
        return self.encoder_layers == 0

    @property
    def is_t5(self) -> bool:
        """Returns whether the network has T5's layers, which other libraries give no biases."""
        return (self.norm, self.norm_kind, self.positions) == ("pre", "rms", "relative")

    @property
    def key_width(self) -> int:
        return self.d_k or self.d_model // self.heads

    @property
    def value_width(self) -> int:
        return self.d_v or self.d_model // self.heads

    @property
    def for_decoder(self) -> Self:
        """Returns this config with `d_ff` and `heads` set to the decoder's values."""
        if not (self.decoder_d_ff or self.decoder_heads):
            return self
        own = {"d_ff": self.decoder_d_ff or self.d_ff, "heads": self.decoder_heads or self.heads}
        return self.model_copy(update={**own, "d_k": self.key_width, "d_v": self.value_width})

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.d_model % self.heads and not (self.d_k and self.d_v):
            divisors = [n for n in range(1, 2 * self.heads) if self.d_model % n == 0]
            closest = min(divisors, key=lambda n: abs(n - self.heads))
            raise ValueError(
                f"heads={self.heads} does not divide d_model={self.d_model}; "
                f"use heads={closest}, or set d_k and d_v"
            )
        return self

    @model_validator(mode="after")
    def _buckets_fit_the_distance(self) -> Self:
        if self.relative_distance <= self.relative_buckets // 2:
            raise ValueError("relative_distance should be over half of relative_buckets")
        return self


class TokenizerConfig(Section):
    """These settings define the subword vocabulary, which both languages share."""

    vocab_size: Annotated[int, Field(ge=320, le=1_000_000)] = 37_000
    """The largest number of subword pieces, of which 260 are bytes and special tokens. A small
    corpus may yield fewer."""
    algorithm: Literal["bpe", "unigram", "char"] = "bpe"
    """The algorithm by which SentencePiece learns the pieces. With `char`, each piece is one
    character."""
    sample_pairs: Count = 250_000
    """How many pairs, or lines of text, are sampled from the training data to learn the
    vocabulary."""


class Corpus(Section):
    """A corpus gives sentence pairs (`source` and `target`, `path` or `tfds`) or plain `text`."""

    source: Paths = ()
    """The source sentences, one on each line of a plain or compressed text file. A list of files is
    read in order."""
    target: Paths = ()
    """The translations of `source`, line by line."""
    path: Paths = ()
    """A file of sentence pairs, or a list of such files. The matching flag is `--corpus`."""
    format: Literal["tsv", "csv", "jsonl", "tmx", "xlsx", "parquet", "po", "xliff"] | None = None
    """The format of `path`. If unset, the file's suffix decides, and an unknown one means TSV."""
    source_column: str | None = None
    """The source column of `path`: a number from 1, a header name or a language code. If unset, it
    is the table's first column of text."""
    target_column: str | None = None
    """The target column of `path`, given like `source_column`. If unset, it is the table's second
    column of text."""
    delimiter: Annotated[str, Field(pattern='^[^"\r\n]$')] | None = None
    """The character between cells. If unset, it is a tab in TSV, and is detected in CSV."""
    header: bool | None = None
    """Whether a table has a header row, when its columns are chosen by number. If unset, a first
    row that reads like column names, such as `en` and `de`, is the header."""
    tfds: str | None = None
    """The name of a translation dataset in tensorflow-datasets."""
    split: str | None = None
    """The split of `tfds` to read. If unset, training reads `train` and validation reads
    `validation`."""
    source_lang: str | None = None
    """The BCP 47 code of the language to translate from, such as `en`. It is required for
    `tfds`. In a file that declares its languages, it chooses the source unless `source_column`
    does."""
    target_lang: str | None = None
    """The code of the language to translate into, which is used like `source_lang`. Corpora with
    different target languages train [a multilingual model](languages.md)."""
    text: Paths = ()
    """The plain or compressed text file, or list of files, that a language model reads."""
    encoding: str = "utf-8"
    """The encoding of the files. TMX, XLIFF and PO declare their own."""
    weight: Annotated[float, Field(gt=0, le=1000), _Number] = 1.0
    """How many times an epoch reads this corpus: 3 is three times, and 0.5 is a fresh random
    half."""

    @model_validator(mode="after")
    def _names_one_origin(self) -> Self:
        if sum(map(bool, (self.source or self.target, self.path, self.tfds, self.text))) != 1:
            raise ValueError("give source and target, or one file of pairs, or tfds, or text")
        if self.source_column and self.source_column.lower() == str(self.target_column).lower():
            raise ValueError("source_column and target_column are the same; choose two columns")
        if bool(self.source_column) != bool(self.target_column):
            raise ValueError("give both source_column and target_column")
        if len(self.source) != len(self.target):
            raise ValueError("give one target file for each source file")
        if self.tfds and not (self.source_lang and self.target_lang):
            raise ValueError("tfds needs source_lang and target_lang, such as en and de")
        return self


class DataConfig(Section):
    """These settings name the corpora. The corpus flags on the command line replace them."""

    train: tuple[Corpus, ...] = ()
    """The corpora to train on, mixed by their weights."""
    valid: Annotated[tuple[Corpus, ...], BeforeValidator(_as_list)] = ()
    """The corpus to validate on, or a list of them."""
    drop_harmful: bool = True
    """Whether training drops the pairs that are certainly harmful, such as copies of the source.
    See [cleaning](cleaning.md#cleaning-in-t2t-train)."""


class TrainingConfig(Section):
    """These settings control training, which stops at the first run length that it reaches."""

    steps: Count | None = 100_000
    """The number of weight updates after which training stops."""
    epochs: Positive | None = None
    """The number of passes over the training data after which training stops."""
    minutes: Positive | None = None
    """The minutes of training, summed over restarts, after which training stops. Set-up and the
    final validation take extra time."""
    seed: Annotated[int, Field(ge=0, lt=2**31), _Number] = 1
    """The random seed of the initial weights, the order of the data and the dropout masks."""
    batch_tokens: Annotated[int, Field(ge=16)] = 25_000
    """The batch size: the mean number of tokens on each side in one update, summed over all devices
    and not counting padding."""
    micro_batch_tokens: Annotated[int, Field(ge=8)] | None = None
    """About how many tokens a device processes at once. A larger batch uses gradient accumulation.
    If unset, a CPU takes 4,096, and a GPU or TPU as many as its memory holds."""
    sampling_temperature: Annotated[float, Field(ge=1, le=100), _Number] = 1.0
    """The temperature at which directions are sampled, for batches and for the vocabulary. At 1
    each has the share of its pairs, and higher values bring the shares closer to equal."""
    label_smoothing: Fraction = 0.1
    """The share of each target token's probability that label smoothing spreads over the
    vocabulary."""
    stand_in_share: Fraction = 0.0
    """The share of pairs that get placeholder augmentation: a word and its translation become one
    placeholder token, so that the model learns to copy such tokens. A resumed run keeps the share
    that it began with."""
    augmentation: Fraction = 0.0
    """The share of pairs of which each epoch also has an [augmented](training.md#augmentation)
    variant: with typos, in another case, without its stop, cut short or joined to another. A
    resumed run keeps the share that it began with."""
    consistency: Positive | None = None
    """The weight of the R-Drop consistency loss, which runs each batch under two dropout masks and
    penalises their disagreement. If unset, each batch runs once."""
    imitation: Annotated[float, Field(ge=0, le=1), _Number] = 0.0
    """The weight of the distillation loss: the share of each target distribution that comes from
    the teacher, which is the `--init_from` model. Above 0, only the decoder is trained, without
    label smoothing or the consistency loss."""
    original_share: Fraction | None = 0.0
    """The share of the `--init_from` model's weights that is averaged into the fine-tuned weights.
    This weight interpolation keeps more of what the original model knew. If null, as in `finetune`,
    it is 0.4, or 0 for a language or a task that is new to that model."""
    lora_rank: Annotated[int, Field(ge=1, le=1024), _Number] | None = None
    """The rank of LoRA's adapters, such as 16. Fine-tuning then trains only a low-rank update of
    each dense layer, and merges it into the weights. If unset, every weight is trained."""
    lora_alpha: Positive | None = None
    """The scale of LoRA's update, which is multiplied by `lora_alpha / lora_rank`. If unset, it is
    half of `model.d_model`, at which LoRA can use the learning rate of full fine-tuning."""
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    """The learning rate schedule. After warm-up the rate falls as `step^-0.5`, as in the paper, or
    linearly to 0 at the end of the run."""
    learning_rate: Positive | None = None
    """The peak learning rate, reached at the end of warm-up. If unset, it is the paper's `(d_model
    · warmup_steps)^-0.5`."""
    relative_rate: bool = False
    """Whether to multiply Adam's learning rate by each weight's root mean square, as Adafactor
    does. This suits pretrained weights whose sizes differ widely, as T5's do."""
    warmup_steps: Count = 4000
    """The number of steps over which the learning rate rises. With the `linear` schedule, warm-up
    takes at most a third of the run."""
    optimizer: Literal["adam", "muon"] = "adam"
    """The optimiser. `muon` updates the layers' matrices by their orthogonalised momentum, and the
    other weights by Adam."""
    adam_beta_1: Fraction = 0.9
    """The decay rate of Adam's running mean of the gradient."""
    adam_beta_2: Fraction = 0.98
    """The decay rate of Adam's running mean of the squared gradient."""
    adam_epsilon: Positive = 1e-9
    """The constant that keeps Adam from dividing by zero."""
    weight_decay: Fraction = 0.0
    """The decoupled weight decay, as in AdamW. Each step shrinks the matrices by this share of the
    learning rate."""
    clip_norm: Positive | None = None
    """The global norm at which gradients are clipped. If unset, there is no gradient clipping."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """The precision that layers compute in (mixed precision). The weights stay float32, and `auto`
    chooses by the hardware."""
    fixed_shapes: bool | None = None
    """Whether to pad batches to a few fixed shapes and compile the training step with XLA. If
    unset, this is on for a GPU or a TPU."""
    packing: bool | None = None
    """Whether to pack several pairs into each row (sequence packing), in place of batching pairs of
    similar length. If unset, this is on with `fixed_shapes`, and a resumed run keeps the choice
    that it began with."""
    steps_per_call: Count | None = None
    """How many steps the devices run, with `fixed_shapes`, before they report back to Python. If
    unset, it is about 500,000 tokens' worth, and at most 100."""
    log_every: Count = 100
    """The number of steps between log lines and between TensorBoard points."""
    validate_every: Count = 2000
    """The number of steps between validations. Each validation also saves a checkpoint and a copy
    of the weights."""
    checkpoint_minutes: Positive = 10
    """The longest time between checkpoints, in minutes."""
    average_last: Count = 5
    """How many of the last validations' weights go into checkpoint averaging when the run ends."""
    keep_last: Count | None = None
    """How many of the last validations' weights stay on disk beside the best one's, for use with
    `--checkpoint`. Those that `average_last` needs always stay."""
    patience: Count | None = None
    """The patience of early stopping: how many validations in a row may pass without a higher BLEU
    or a new best checkpoint. If unset, training never stops early."""

    @property
    def lora_scale(self) -> float:
        return (self.lora_alpha or 1.0) / (self.lora_rank or 1)

    @model_validator(mode="after")
    def _has_one_objective(self) -> Self:
        if self.lora_rank and self.imitation:
            raise ValueError("lora_rank does not go with imitation; leave one of them out")
        if self.lora_alpha and not self.lora_rank:
            raise ValueError("lora_alpha needs lora_rank; set that too, for example to 16")
        return self

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if not (self.steps or self.epochs or self.minutes):
            raise ValueError("the run would never end; set steps, epochs or minutes")
        return self


class DecodingConfig(Section):
    """These settings are the decoding defaults of `t2t-translate` and of the exports."""

    task: Literal["translation", "summarization"] = "translation"
    """What the model does. For `summarization`, a text reaches the model whole and unmasked, and
    an output that leaves words out is neither retried nor flagged."""
    beam_size: BeamSize = 4
    """The number of hypotheses that beam search keeps for each sentence."""
    length_penalty: LengthPenalty = 0.6
    """The exponent of the length penalty. A hypothesis scores its log-probability divided by `((5 +
    length) / 6)` to this power."""
    length_normalization: Literal["gnmt", "power"] = "gnmt"
    """The base of the length penalty: the paper's `(5 + length) / 6`, or with `power` the length
    itself, as in fairseq and `transformers`."""
    early_stopping: Literal["never", "heuristic", "full_beam"] = "never"
    """When search stops while a live beam could still win. With `full_beam`, it stops once
    `beam_size` hypotheses have finished. With `heuristic`, the best live beam must then also score
    below them all. These are `True` and `False` in `transformers`, and turn beam pruning off."""
    no_repeat_ngram_size: Annotated[int, Field(ge=0, le=32), _Number] = 0
    """The length of the n-grams of tokens that an output may not repeat. With 0, any may repeat."""
    min_length: Annotated[int, Field(ge=1, le=MAX_LENGTH), _Number] = 1
    """The fewest tokens that an output has before its end token."""
    max_length: Annotated[int, Field(ge=1, le=MAX_LENGTH), _Number] | None = None
    """The most tokens in an output, unless a call gives its own `max_length`. If unset, only the
    source's length limits the output."""
    extra_length: Annotated[int, Field(ge=0, le=MAX_LENGTH), _Number] = 50
    """How many more tokens a translation may have than `length_ratio` allows."""
    length_ratio: Annotated[float, Field(gt=0, le=100), _Number] | None = None
    """The expected number of target tokens for each source token, which limits a translation's
    length. A translation may have a quarter more than that, and always as many tokens as its
    source. If unset, training measures the ratio on the corpus, and of several directions takes the
    largest."""
    beam_margin: Positive | None = None
    """The threshold of beam pruning. Search drops a beam whose log-probability is this far behind
    the best, or that ends in the same tokens as a better beam, and exports may use a vocabulary
    shortlist. If unset, or with `--exact`, the search is exact."""
    pruning_bonus: LengthPenalty = 0.5
    """The amount added to the model's own `length_penalty` when a pruned search ranks its
    hypotheses, because pruning loses long outputs most. A penalty of 0, or one that a call or an
    export asks for, gets no bonus."""
    max_tokens: Annotated[int, Field(ge=1, le=MAX_LENGTH), _Number] = 100
    """How many tokens a language model generates."""

    @property
    def most_growth(self) -> float:
        """Returns the most target tokens allowed for each source token, before `extra_length`."""
        return max(1.0, 1.25 * (self.length_ratio or 0))


class Config(Section):
    """Holds all the settings of a model and of the run that trains it."""

    model: ModelConfig = ModelConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    data: DataConfig = DataConfig()
    training: TrainingConfig = TrainingConfig()
    decoding: DecodingConfig = DecodingConfig()
