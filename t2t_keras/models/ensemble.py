"""Loads an ensemble: several translators that share a vocabulary and act as one model."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from t2t_keras.errors import UserError
from t2t_keras.models.checkpoint_files import CheckpointChoice
from t2t_keras.models.directory import ModelDirectory, Trained


@dataclasses.dataclass(frozen=True)
class Ensemble:
    members: tuple[Trained, ...]

    @property
    def weights(self) -> list[Any]:
        return [weight for member in self.members for weight in member.model.weights]


def ensemble_members(trained: Trained) -> tuple[Trained, ...]:
    return trained.model.members if isinstance(trained.model, Ensemble) else (trained,)


def load_ensemble(
    paths: Iterable[str | os.PathLike[str]],
    policy: str = "float32",
    exact: bool = False,
    checkpoint: CheckpointChoice | None = None,
) -> Trained:
    """Loads one model, or an ensemble of several.

    An ensemble has its first member's decoding settings, and the lowest `max_length` of any member.
    `checkpoint` chooses the first member's weights.
    """
    first, *others = directories = list(map(ModelDirectory, paths))
    if not others:
        return first.load(policy, exact, checkpoint)
    shared = first.read_tokenizer()
    for each in directories:
        if each.read_config().model.is_language_model:
            raise UserError(f"{each.path} is a language model; ensemble only translators")
        if each is not first and each.read_tokenizer() != shared:
            raise UserError(
                f"{each.path} has another vocabulary or prefix than {first.path}; "
                f"train an ensemble's other members with --tokenizer_from={first.path}"
            )
    members = first.load(policy, exact, checkpoint), *(each.load(policy, exact) for each in others)
    config, tokenizer, _ = members[0]
    shortest = min(member.config.model.max_length for member in members)
    shape = config.model.model_copy(update={"max_length": shortest})
    return Trained(config.model_copy(update={"model": shape}), tokenizer, Ensemble(members))
