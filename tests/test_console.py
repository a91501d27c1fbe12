"""The heartbeat breaks a silence in the log, and says nothing otherwise."""

import threading

import pytest

from t2t_keras import console


@pytest.fixture
def logged(monkeypatch):
    """Shortens the silence, and returns an event that each logged line sets."""
    event = threading.Event()
    monkeypatch.setattr(console, "_SECONDS_OF_SILENCE", 0.05)
    monkeypatch.setattr(console.log, "filters", [lambda record: event.set() or True])
    return event


def test_a_silence_is_broken_with_the_activity_and_its_time(logged, capsys):
    with console.heartbeat("Loading"):
        assert logged.wait(60)
    assert capsys.readouterr().err.startswith("Loading (0:00:")


def test_only_the_innermost_heartbeat_logs(logged, capsys):
    with console.heartbeat("Outer"), console.heartbeat(lambda: "step 7"):
        for _ in range(3):
            logged.clear()
            assert logged.wait(60)
        console.log.info("end")
    lines = capsys.readouterr().err.splitlines()
    assert set(lines[lines.index("step 7") : lines.index("end")]) == {"step 7"}


def test_no_heartbeat_logs_while_a_command_waits_for_input(logged):
    with console.heartbeat("Translating"):
        with console.idle():
            logged.clear()
            assert not logged.wait(0.3)
        assert logged.wait(60)


def test_short_work_logs_nothing_and_leaves_no_thread(capsys):
    threads = set(threading.enumerate())
    with pytest.raises(KeyError), console.heartbeat("Loading"):
        raise KeyError
    assert not capsys.readouterr().err
    assert set(threading.enumerate()) <= threads
