"""Admits or refuses each request without queueing, and reads its fields."""

import asyncio
import collections
import contextlib
import dataclasses
import json
import secrets
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from t2t_keras.server.errors import InvalidKeyError

_SECONDS_FOR_A_BODY = 60
_MOST_FIELDS = 10_000
_MOST_ARCHIVES = 4  # Even a small archive may unpack to XML that takes 1 GB of memory to parse.


@dataclasses.dataclass
class Admission:
    """Enforces the limits on request size and concurrent requests, and checks the API key."""

    max_bytes: int
    max_requests: int
    api_key: str | None
    max_archive_bytes: int = 0  # A DOCX file is mostly pictures, so it may exceed `max_bytes`.
    _taken: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    # The bytes received so far of each body that is still arriving, keyed by its deadline.
    _arriving: dict[asyncio.Timeout, int] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self.max_archive_bytes = max(self.max_archive_bytes, self.max_bytes)

    @contextlib.asynccontextmanager
    async def fields_of(
        self, request: Request, may_hold_archive: bool = False
    ) -> AsyncIterator[dict[str, Any]]:
        """Yields a request's fields. The request counts towards `max_requests` inside the block.

        A request takes no slot until its body has arrived and its key is checked, so clients that
        stall or lack the key cannot lock out the others.
        """
        is_upload = may_hold_archive and _is_multipart(request)
        limit = self.max_archive_bytes if is_upload else self.max_bytes
        _check_size(int(request.headers.get("content-length", 0)), limit)
        deadline = asyncio.timeout(_SECONDS_FOR_A_BODY)
        counted = self._counted(request, deadline, limit)
        try:
            fields = _by_name(request.query_params.multi_items())
            fields |= await self._body(counted, deadline)
            key = str(fields.get("api_key", "")).encode(errors="replace")
            if self.api_key and not secrets.compare_digest(key, self.api_key.encode()):
                raise InvalidKeyError
            with self._slot("request", self.max_requests):
                yield fields
        finally:
            await counted.close()

    def archive_slot(self) -> contextlib.AbstractContextManager[None]:
        """Counts the block towards the few archives that may be unpacked at once."""
        return self._slot("archive", _MOST_ARCHIVES)

    @contextlib.contextmanager
    def _slot(self, kind: str, limit: int) -> Iterator[None]:
        if self._taken[kind] >= limit:
            raise HTTPException(429, "Slowdown: the queue is full", {"Retry-After": "1"})
        self._taken[kind] += 1
        try:
            yield
        finally:
            self._taken[kind] -= 1

    def check_text_size(self, size: int) -> None:
        """Refuses an upload that is text of over `max_bytes`, or that unpacks to so much text."""
        _check_size(size, self.max_bytes)

    def _counted(self, request: Request, deadline: asyncio.Timeout, limit: int) -> Request:
        """Wraps `request` to enforce the size limit on a body that does not declare its length."""
        size = 0

        async def receive() -> Message:
            nonlocal size
            message = await request.receive()
            size += len(message.get("body", b""))
            _check_size(size, limit)
            if message.get("more_body") and deadline in self._arriving:
                self._arriving[deadline] = size
                self._limit_buffered()
            return message

        return Request(request.scope, receive)

    def _limit_buffered(self) -> None:
        """Times out the largest unfinished bodies, to bound the memory of stalled clients."""
        room = max(self.max_bytes * self.max_requests, self.max_archive_bytes)
        while sum(self._arriving.values()) > room:
            largest = max(self._arriving, key=self._arriving.__getitem__)
            del self._arriving[largest]
            if not largest.expired():
                largest.reschedule(0)

    async def _body(self, request: Request, deadline: asyncio.Timeout) -> dict[str, Any]:
        kind = request.headers.get("content-type", "").lower()
        self._arriving[deadline] = 0
        try:
            async with deadline:
                if _is_multipart(request):
                    return _by_name(
                        (await request.form(max_part_size=self.max_bytes)).multi_items()
                    )
                text = (await request.body()).decode("utf-8-sig")
            if "json" in kind or text.startswith("{"):
                return {**json.loads(text)}
            # Starlette would read a form's unescaped letters as Latin-1.
            return _by_name(parse_qsl(text, errors="strict", max_num_fields=_MOST_FIELDS))
        except TimeoutError:
            raise HTTPException(408, "Invalid request: the body took too long to arrive") from None
        except (ValueError, TypeError, RecursionError):
            raise HTTPException(
                400, "Invalid request: give a JSON object or a form, in UTF-8"
            ) from None
        finally:
            self._arriving.pop(deadline, None)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"Invalid request: over {limit:,} bytes; send it in parts")


def _is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


def _by_name(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Collects form fields into a dictionary, in which a repeated field becomes a list."""
    lists: dict[str, list[Any]] = {}
    for name, value in items:
        lists.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in lists.items()}
