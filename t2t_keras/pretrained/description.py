"""Reads a pretrained model's config.json, and the settings that its architectures share."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from t2t_keras.config.schema import Count
from t2t_keras.errors import UserError
from t2t_keras.pretrained.files import Files

ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}
_TOKEN_SETTINGS = (
    "decoder_start_token_id",
    "forced_bos_token_id",
    "bad_words_ids",
    "suppress_tokens",
)
_Choice = TypeVar("_Choice")


class Settings(BaseModel):
    """Validates a config.json.

    A subclass has the defaults of `transformers`, and its field types say which values are
    supported.
    """

    quantization_config: None = None

    @classmethod
    def of(cls, files: Files) -> Self:
        generation = files.json("generation_config.json", optional=True)
        settings = files.json("config.json") | {
            name: generation[name] for name in _TOKEN_SETTINGS if generation.get(name) is not None
        }
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if name not in settings:
                raise UserError(f"config.json of {files.name} has no {name}; add it") from None
            raise unsupported(files, f"{name}={settings[name]!r:.80}") from None


class Description(Settings):
    """Holds the config.json settings that all encoder-decoder architectures share."""

    vocab_size: Count
    d_model: Count
    pad_token_id: int
    eos_token_id: int
    decoder_start_token_id: int | None = None
    forced_bos_token_id: int | None = None
    bad_words_ids: list[tuple[int]] | None = None  # Single tokens only.
    suppress_tokens: list[int] | None = None

    def special_ids(
        self, files: Files, also_banned: Iterable[int], leading: Iterable[int] = ()
    ) -> dict[str, Any]:
        """Returns these fields of `Tokenizer`. The encoder reads `leading` before every source."""
        pad, start = self.pad_token_id, self.decoder_start_token_id
        ids = {"pad_id": pad, "start_id": pad if start is None else start}
        ids["end_id"] = self.eos_token_id
        forced = [] if self.forced_bos_token_id is None else [self.forced_bos_token_id]
        leading = (*forced, *leading)
        banned = {pad, *also_banned, *(token for (token,) in self.bad_words_ids or ())}
        banned.update(self.suppress_tokens or ())
        every = (*ids.values(), *banned, *leading)
        if outside := [n for n in every if not 0 <= n < self.vocab_size]:
            raise unsupported(files, f"the token id {outside[0]}, beyond its vocab_size,")
        return {
            **ids,
            "vocab_size": self.vocab_size,
            "banned_ids": tuple(sorted(banned - {self.eos_token_id})),
            "leading_ids": leading,
            "forces_first_token": bool(forced),
        }


def chosen(files: Files, name: str, value: str, choices: Mapping[str, _Choice]) -> _Choice:
    if value not in choices:
        raise unsupported(files, f"{name}={value!r} (not one of {', '.join(choices)})")
    return choices[value]


def unsupported(files: Files, what: str) -> UserError:
    return UserError(f"{files.name}: {what} is not supported; choose another model")
