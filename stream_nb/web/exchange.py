"""Reading requests and writing answers."""

import asyncio
from collections.abc import Callable
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from stream_nb.streaming.documents import encode_json
from stream_nb.streaming.rejects import Reason, UnusableError

MAX_BODY_BYTES = 32 << 20
_AT_ONCE = 10  # for each route; all of them leave threads for the probes
_TURN_SECONDS = 30
_BODY_SECONDS = 60
_SMALL_BYTES = 8 << 10

Quickly = Callable[[Callable[[], Response]], Response | None]


class Turns:
    """A route's requests wait unread, so that a slow broker holds senders back and memory does not grow."""

    def __init__(self, most_bytes: int = MAX_BODY_BYTES) -> None:
        self._free, self._most_bytes = asyncio.Semaphore(_AT_ONCE), most_bytes

    async def take(
        self, request: Request, answer: Callable[[bytes], Any], quickly: Quickly | None = None
    ) -> Response:
        """A small body is answered through `quickly`, unless that gives None. A thread would cost more."""
        if self._free.locked():
            await self._wait()
        else:
            await self._free.acquire()
        try:
            body = await self._body_of(request)
            if (
                quickly
                and len(body) <= _SMALL_BYTES
                and (found := quickly(lambda: json_answer(answer(body))))
            ):
                return found
            return await run_in_threadpool(lambda: json_answer(answer(body)))
        finally:
            self._free.release()

    async def _wait(self) -> None:
        try:
            async with asyncio.timeout(_TURN_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise HTTPException(503, "too many requests are waiting, and nothing was done") from None

    async def _body_of(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for part in request.stream():
                    body += part
                    if len(body) > self._most_bytes:
                        raise UnusableError(Reason.TOO_LARGE, f"a request may hold {self._most_bytes} bytes")
        except TimeoutError:
            raise HTTPException(408, f"a request's body must arrive within {_BODY_SECONDS} s") from None
        return bytes(body)


def json_answer(content: Any, status: int = 200) -> Response:
    return Response(encode_json(content), status, media_type="application/json")
