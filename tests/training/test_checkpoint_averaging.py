"""The choice of weights, from scripted validations whose BLEU is real."""

import numpy as np
import pytest

from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Languages
from t2t_keras.training.checkpoint_averaging import CheckpointSelector
from t2t_keras.training.checkpoints import Checkpoints
from t2t_keras.training.state import RunState
from t2t_keras.training.validation import ValidationResult
from t2t_keras.training.validation_set import ValidationSet
from tests.support import PAIRS, stored_weights

VALID = ValidationSet(PAIRS[:60], Languages())


def chosen_step(folder, *validations):
    """Each validation is a loss, and the rows that it translates wrongly."""

    def validate(weights):
        loss, wrong = validations[int(weights["step"]) - 1]
        lines = ["x " * len(y.split()) if n in wrong else y for n, (_, y) in enumerate(PAIRS[:60])]
        return ValidationResult(loss, VALID.scores(lines), [], lines)

    directory, state = ModelDirectory(folder), RunState()
    for state.step in range(1, len(validations) + 1):
        trained = {"step": np.float32(state.step)}
        selector = CheckpointSelector(directory, lambda: validate, VALID)  # As after a restart.
        selector.validate(trained, state)
        Checkpoints(directory).save(trained, {}, state, keep_last=1)
        state = Checkpoints(directory).restore({})
    assert selector.save_final_weights(trained, state, average_last=1).steps == [state.best.step]
    return stored_weights(folder)["step"]


@pytest.mark.parametrize(
    ("validations", "expected"),
    [
        ([(4.17, range(20)), (3.9, range(10, 33)), (3.76, range(20, 43))], 3),
        ([(3.76, range(20, 43)), (3.9, range(10, 33)), (4.17, range(20))], 1),
    ],
)
def test_a_lead_in_bleu_that_may_be_noise_loses_to_a_lower_loss(
    tmp_path, capsys, validations, expected
):
    assert chosen_step(tmp_path, *validations) == expected
    assert f"Not keeping the weights of step {4 - expected}" in capsys.readouterr().err


def test_a_significantly_higher_bleu_beats_a_lower_loss(tmp_path):
    assert chosen_step(tmp_path, (4.0, range(40)), (4.2, range(5)), (3.0, range(35))) == 2


def test_bleu_cannot_slip_away_in_steps_that_are_each_too_small_to_be_significant(tmp_path):
    assert chosen_step(tmp_path, *((5 - n / 10, range(2 * n)) for n in range(10))) < 6
