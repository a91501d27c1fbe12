"""Only a complete request with the right key takes one of the server's slots."""

import asyncio
import contextlib

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import Request

from t2t_keras.server.admission import Admission


def request(body, stalls=False):
    messages = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": body, "more_body": stalls})
    return Request({"type": "http", "headers": [], "query_string": b""}, messages.get)


async def status(admission, body, stalls=False):
    try:
        async with admission.fields_of(request(body, stalls)):
            return 200
    except HTTPException as error:
        return error.status_code


def test_stalled_clients_take_no_slot_and_a_wrong_key_is_refused_first():
    async def check():
        admission = Admission(1000, 1, "k")
        stalled = [asyncio.create_task(status(admission, b"q", True)) for _ in range(200)]
        await asyncio.sleep(0)
        async with admission.fields_of(request(b"api_key=k")):
            assert await status(admission, b"api_key=k") == 429
            assert await status(admission, b"api_key=x") == 403
        assert await status(admission, b"api_key=k") == 200
        assert not any(task.done() for task in stalled)

    asyncio.run(check())


def test_the_largest_stalled_body_is_dropped_when_they_hold_too_much_memory():
    async def check():
        admission = Admission(100, 2, None)
        stalled = [asyncio.create_task(status(admission, b"q" * n, True)) for n in (90, 100, 20)]
        done, _ = await asyncio.wait(stalled, return_when=asyncio.FIRST_COMPLETED)
        assert (done, stalled[1].result()) == ({stalled[1]}, 408)
        assert await status(admission, b"q=a") == 200

    asyncio.run(check())


def test_only_a_few_archives_are_unpacked_at_once():
    admission = Admission(1000, 100, None)
    with contextlib.ExitStack() as held:
        for _ in range(4):
            held.enter_context(admission.archive_slot())
        with pytest.raises(HTTPException, match="429"):
            held.enter_context(admission.archive_slot())
        assert asyncio.run(status(admission, b"q=a")) == 200
    with admission.archive_slot():
        pass
