"""Reading requests and writing answers."""

from typing import Any

from fastapi import Request, Response

from stream_nb.streaming.documents import encode_json
from stream_nb.streaming.rejects import Reason, UnusableError

MAX_BODY_BYTES = 32 << 20


async def body_of(request: Request, most: int = MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > most:
            raise UnusableError(Reason.TOO_LARGE, f"a request may hold {most} bytes")
    return bytes(body)


def json_answer(content: Any, status: int = 200) -> Response:
    return Response(encode_json(content), status, media_type="application/json")
