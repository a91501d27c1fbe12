import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from t2t_keras import load_config
from t2t_keras.training.schedule import Schedule
from t2t_keras.training.state import RunState, ValidationRecord, WarmUp


@pytest.mark.parametrize("step", [1, 100, 4000, 4001, 100_000])
def test_the_default_rate_is_equation_3(step):
    rate = Schedule(load_config("base"), batches_per_epoch=1).rate(step, seconds=0)
    assert rate == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))


@pytest.mark.parametrize(
    ("length", "steps", "peak_at"),
    [({"epochs": 10}, 2000, 500), ({"steps": 300}, 300, 100), ({"minutes": 50}, 3000, 500)],
)
def test_the_linear_rate_rises_and_then_falls_to_the_runs_end(length, steps, peak_at):
    schedule = Schedule(load_config("tiny", {"training": length}), batches_per_epoch=200)
    rates = [schedule.rate(step, seconds=step - 1) for step in range(1, steps + 1)]
    expected = np.interp(range(1, steps + 1), [0, peak_at, steps], [0, 0.004, 0])
    np.testing.assert_allclose(rates, expected, atol=3e-5)
    assert schedule.progress(steps - 1, steps - 1) < 1 <= schedule.progress(steps, steps)


def test_patience_counts_validations_since_the_best():
    state = RunState(validations=[ValidationRecord(n, bleu) for n, bleu in enumerate([1, 5, 4, 3])])
    assert (state.best.step, state.out_of_patience(2), state.out_of_patience(3)) == (1, True, False)


def test_the_loss_scale_halves_on_overflow_and_grows_back():
    state = RunState(loss_scale=16)
    state.adapt_loss_scale(5, overflows=2)
    state.adapt_loss_scale(999, overflows=0)
    assert state.loss_scale == 4
    state.adapt_loss_scale(1, overflows=0)
    assert state.loss_scale == 8


@given(
    kind=st.sampled_from(["linear", "inverse_sqrt"]),
    unit=st.sampled_from(["steps", "minutes"]),
    stop=st.integers(60, 600),
    more=st.integers(60, 3000),
    factor=st.floats(0.1, 100),
)
def test_a_resumed_run_warms_up_only_after_a_jump_and_then_rejoins_its_schedule(
    kind, unit, stop, more, factor
):
    def schedule(steps, rate):  # A step takes a second.
        length = {unit: steps if unit == "steps" else steps / 60}
        training = {"schedule": kind, "learning_rate": rate, "warmup_steps": 50, **length}
        return Schedule(load_config("tiny", {"training": training}), batches_per_epoch=200)

    old, new = schedule(stop, 0.001), schedule(stop + more, 0.001 * factor)
    reached = WarmUp(stop, stop, old.rate(stop, stop))
    assert old.warm_up_after_jump(reached, None) is None
    warm_up = new.warm_up_after_jump(reached, None)
    rates = [new.rate(step, step - 1, warm_up) for step in range(stop + 1, stop + 52)]
    assert rates[0] <= max(1.6 * reached.rate, reached.rate + 0.001 * factor / 19)
    assert rates[-1] == new.rate(stop + 51, stop + 50)
    midway = WarmUp(stop + 9, stop + 9, new.rate(stop + 9, stop + 9, warm_up))
    assert new.warm_up_after_jump(midway, warm_up) == warm_up
