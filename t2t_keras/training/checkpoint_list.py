"""Lists a run's checkpoints with their scores, and copies one out as a model directory."""

import dataclasses
import os
from collections.abc import Sequence

from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.models.checkpoint_files import CheckpointChoice
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.checkpoints import Checkpoints


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """Describes a step that a run has validated or saved. A score that is not known is None."""

    step: int
    bleu: float | None
    loss: float | None  # The validation cross-entropy for each token.
    is_stored: bool  # Whether its weights are still there, so that `checkpoint=` can name it.
    is_best: bool
    is_in_model: bool  # Whether the model's own weights are this step's, or an average with it.


def list_checkpoints(model_dir: str | os.PathLike[str]) -> list[Checkpoint]:
    """Returns the checkpoints of a finished or running training run, ordered by step."""
    directory = ModelDirectory(model_dir)
    has_bleu = not directory.read_config().model.is_language_model
    files = Checkpoints(directory)
    if not (state := files.restore({})):
        raise UserError(
            f"{directory.path} has no checkpoints; give a folder that t2t-train has saved a step in"
        )
    stored, scored = files.steps(), {each.step: each for each in state.validations if each.loss}
    return [
        Checkpoint(
            step=step,
            bleu=scored[step].bleu if has_bleu and step in scored else None,
            loss=scored[step].loss if step in scored else None,
            is_stored=step in stored,
            is_best=step in scored and step == state.best.step,
            is_in_model=step in state.kept_steps,
        )
        for step in sorted({*stored, *scored})
    ]


def extract_checkpoint(
    model_dir: str | os.PathLike[str], checkpoint: CheckpointChoice, output: str | os.PathLike[str]
) -> None:
    """Writes a checkpoint, or the average of several, as the new model directory `output`."""
    directory, path = ModelDirectory(model_dir), os.fspath(output).rstrip("/")
    steps = directory.choose_checkpoint(checkpoint)
    if storage.exists(path) and (not storage.is_folder(path) or storage.names_in(path)):
        raise UserError(f"{path} already exists; give a new or empty folder as --output")
    with storage.draft_folder(path) as draft:
        directory.copy_with_checkpoint(steps, ModelDirectory(draft))
        storage.remove(path)
        storage.rename(draft, path)


def as_table(checkpoints: Sequence[Checkpoint]) -> str:
    """Formats checkpoints as a text table. A step is written as `--checkpoint` takes it."""
    lines = [f"{'Step':>8}  {'BLEU':>6}  {'Loss':>6}"]
    for each in checkpoints:
        bleu = "-" if each.bleu is None else f"{each.bleu:.2f}"
        loss = "-" if each.loss is None else f"{each.loss:.3f}"
        notes = {
            "best": each.is_best,
            "in weights.npz": each.is_in_model,
            "no longer stored": not each.is_stored,
        }
        note = ", ".join(text for text, applies in notes.items() if applies)
        lines.append(f"{each.step:>8}  {bleu:>6}  {loss:>6}  {note}".rstrip())
    return "\n".join(lines)
