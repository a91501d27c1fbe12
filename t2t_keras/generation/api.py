"""Defines `Generator`, which `t2t_keras.load_generator` returns for every engine."""

import dataclasses
import functools
import math
import secrets
import threading
from collections.abc import Callable, Iterator
from typing import Annotated, Protocol

from pydantic import Field

from t2t_keras.backends.pickling import PicklableByPath
from t2t_keras.config.schema import MAX_LENGTH, MAX_SEED, Seed, Temperature, TopK, TopP
from t2t_keras.config.validation import Section, validated
from t2t_keras.errors import UserError
from t2t_keras.text.inputs import check_texts

# `stream` and `generate` ask for this many tokens in each call to the model. Each call reads its
# context again, and Ctrl-C takes effect only between calls.
_STREAM_TOKENS, _GENERATE_TOKENS = 16, 256


@dataclasses.dataclass(frozen=True)
class TextScores:
    """Holds a language model's perplexity and bits per byte on a text.

    Perplexity is per token, so only `bits_per_byte` can compare models with different vocabularies.
    """

    perplexity: float
    bits_per_byte: float
    tokens: int
    bytes: int


class GenerationOptions(Section):
    """Holds the length and sampling options. A `max_tokens` of None takes the model's default."""

    max_tokens: Annotated[int, Field(ge=1, le=MAX_LENGTH)] | None = None
    temperature: Temperature = 0.0
    top_k: TopK = 0
    top_p: TopP = 1.0
    seed: Seed = 0


class Engine(Protocol):
    """Runs a language model on input that has already been checked."""

    def stream(
        self, prompt: str, options: GenerationOptions, tokens_per_call: int
    ) -> Iterator[str]:
        """Yields the continuation of `prompt`, generating `tokens_per_call` tokens at a time."""

    def score(self, text: str) -> tuple[float, int]:
        """Returns the log-probability of `text`, and its number of tokens."""


class Generator(PicklableByPath):
    """Continues and scores text. Make one with `t2t_keras.load_generator`."""

    def __init__(self, engine: Engine, open_float32: Callable[[], Engine] | None = None) -> None:
        """Takes a fast `engine`, and perhaps a way to open the one for scores and given seeds."""
        self._engine, self._opening = engine, threading.Lock()
        self._open_exact = functools.cache(open_float32 or (lambda: engine))

    def _exact_engine(self) -> Engine:
        with self._opening:  # Concurrent calls must not each load the model.
            return self._open_exact()

    def generate(self, prompt: str = "", **options: float | None) -> str:
        """Returns the continuation of `prompt`, without the prompt. The options are `stream`'s."""
        return "".join(self._pieces(prompt, _GENERATE_TOKENS, **options))

    def stream(
        self,
        prompt: str = "",
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> Iterator[str]:
        """Yields the continuation of `prompt` in short pieces. Decoding is greedy by default.

        Args:
            prompt: The text to continue. It may be empty, or longer than the context window.
            max_tokens: How many tokens to write. The default is the model's `decoding.max_tokens`.
            temperature: 0 is greedy. The default is 1 if `top_k`, `top_p` or `seed` is given.
            top_k: Sample from this many of the likeliest tokens. 0 sets no limit.
            top_p: Sample from the fewest tokens whose probabilities sum to this (the nucleus).
            seed: The same seed gives the same text. By default each call has a new seed.
        """
        given = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "seed": seed}
        return self._pieces(prompt, _STREAM_TOKENS, max_tokens=max_tokens, **given)

    def _pieces(self, prompt: str, tokens_per_call: int, **options: float | None) -> Iterator[str]:
        max_tokens = options.pop("max_tokens", None)
        given = {name: value for name, value in options.items() if value is not None}
        sampled = {"temperature": 1.0, "seed": secrets.randbelow(MAX_SEED)} if given else {}
        chosen = validated(GenerationOptions, {**sampled, **given, "max_tokens": max_tokens})
        [prompt] = check_texts([prompt])
        # A seed promises the same text as a float32 export gives, which int8 would not keep.
        engine = self._exact_engine() if "seed" in given else self._engine
        return engine.stream(prompt, chosen, tokens_per_call)

    def score(self, text: str) -> TextScores:
        """Returns the perplexity and the bits per byte of `text`, scoring each token once."""
        if not check_texts([text], most_bytes=None)[0]:
            raise UserError("the text is empty, so there is nothing to score")
        (log_prob, tokens), size = self._exact_engine().score(text), len(text.encode())
        return TextScores(
            math.exp(-log_prob / tokens), -log_prob / math.log(2) / size, tokens, size
        )
