"""The scheduler's order of batches, with a model that ends each batch only when it is told to."""

import queue
import threading

import pytest

from t2t_keras import UserError
from t2t_keras.server.scheduling import Job, Scheduler


class Gated:
    """Schedules jobs for one worker, and holds each batch until the test releases it."""

    def __init__(self):
        self.scheduler, self.begun = Scheduler(workers=1), queue.Queue()

    def run(self, batch, is_express):
        gate = threading.Event()
        self.begun.put((batch, is_express, gate))
        assert gate.wait(30)
        if "!" in batch:
            raise UserError("bad")
        return [item.upper() for item in batch]

    def submit(self, items, is_short=False, key="key", left=None, sizes=None):
        job = Job(self.run, items, sizes or [0.5] * len(items), is_short, key)
        return self.scheduler.submit(job, left.is_set if left else lambda: False)

    def expect(self, items, is_express=False):
        """Checks the next batch to begin, and returns the function that ends it."""
        batch, was_express, gate = self.begun.get(timeout=30)
        assert ("".join(sorted(batch)), was_express) == (items, is_express)
        return gate.set


@pytest.fixture
def gated():
    made = Gated()
    yield made
    made.scheduler.close()


def test_long_jobs_take_turns_in_bounded_batches_and_keep_their_order(gated):
    first = gated.submit("abcdef")
    end = gated.expect("ef")
    second = gated.submit("wxyz", sizes=[0.1, 9, 0.1, 0.1])
    for batch in ("cd", "x", "ab", "wyz"):
        end()
        end = gated.expect(batch)
    end()
    assert (first.result(30), second.result(30)) == (list("ABCDEF"), list("WXYZ"))
    assert gated.submit("").result(30) == []


def test_a_short_job_does_not_wait_for_a_running_batch(gated):
    long = gated.submit("abcd")
    end_long = gated.expect("cd")
    short = gated.submit("s", is_short=True)
    gated.expect("s", is_express=True)()
    assert short.result(30) == ["S"]
    assert not long.done()
    end_long()
    gated.expect("ab")()


def test_short_jobs_with_one_key_share_a_batch_and_a_bad_one_fails_no_other(gated):
    gated.submit("l")
    end_long = gated.expect("l")
    gated.submit("s", is_short=True)
    end = gated.expect("s", is_express=True)
    asked = [("a", "key"), ("b", "other"), ("!", "key"), ("c", None), ("d", None)]
    futures = [gated.submit(item, True, key) for item, key in asked]
    for batch in ("!a", "a", "!", "b", "c", "d"):
        end()
        end = gated.expect(batch, is_express=True)
    end()
    assert isinstance(futures.pop(2).exception(30), UserError)
    assert [each.result(30) for each in futures] == [["A"], ["B"], ["C"], ["D"]]
    end_long()


def test_an_abandoned_job_gets_no_further_batch(gated):
    left = threading.Event()
    abandoned = gated.submit("abcdef", left=left)
    end = gated.expect("ef")
    gated.submit("x")
    left.set()
    end()
    gated.expect("x")()
    assert abandoned.cancelled()


def test_closing_cancels_the_jobs_and_ends_the_threads(gated):
    job = gated.submit("abcd")
    end = gated.expect("cd")
    gated.scheduler.close()
    assert job.cancelled()
    assert gated.submit("x").cancelled()
    end()
    for thread in gated.scheduler.threads:
        thread.join(30)
        assert not thread.is_alive()
    assert gated.begun.empty()


def test_a_continuous_batch_takes_new_jobs_until_one_cannot_join(gated):
    takes, may_end = queue.Queue(), threading.Event()

    def run(take, is_express):
        takes.put(take)
        assert may_end.wait(30)

    def submit(items, key="key"):
        job = Job(run, items, [1] * len(items), True, key, is_continuous=True)
        return gated.scheduler.submit(job, lambda: False)

    gated.submit("s", is_short=True)
    end_express = gated.expect("s", is_express=True)
    futures, take = [submit("a")], takes.get(timeout=30)
    taken = take(lambda item: True)
    futures.append(submit("bc"))
    taken += take(lambda item: True)
    for item, finish in taken:
        finish(item.upper())
    assert [each.result(30) for each in futures] == [["A"], ["B", "C"]]
    submit("d")
    submit("e", key="other")
    assert take(lambda item: True) == []
    gated.scheduler.close()
    may_end.set()
    end_express()
