"""Takes a raw mail apart into its headers and its parts."""

import re
from contextlib import suppress
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

_MOST_PARTS = 100
_MOST_DEPTH = 20
_MOST_PARAMETER_CHARACTERS = 2000
_MALFORMED = ValueError, TypeError, LookupError  # what the library raises on malformed parameters

_FIELD = re.compile(r"\n([!-9;-~]++):[ \t]*+(.*+(?:\n[ \t].*+)*+)")
_END_OF_FIELDS = re.compile(r"\n(?![ \t]|[!-9;-~]++:)(\r?\n)?")

Headers = dict[str, list[str]]  # by name in lower case. Bytes beyond ASCII are escapes


class Content(NamedTuple):
    type: str
    charset: str | None
    file: str | None


class Part(NamedTuple):
    content: Content
    text: bytes | None  # decoded from its transfer encoding


class _Policy(Compat32):
    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        """The library's time for a header's parameters grows with the square of its length."""
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MOST_PARAMETER_CHARACTERS] if name[:8].lower() == "content-" else value


class _Nested(Message):
    """The library holds each line against the boundary of every part around it."""

    depth = 0

    def attach(self, payload: Any) -> None:
        if self.depth == _MOST_DEPTH:
            raise RecursionError
        payload.depth = self.depth + 1
        super().attach(payload)


_POLICY: Any = _Policy()


def parse(data: bytes) -> tuple[Headers, list[Part]]:
    return _parse_single_part(data) or _parse_any(data)


def _parse_any(data: bytes) -> tuple[Headers, list[Part]]:
    try:
        message = BytesParser(_Nested, policy=_POLICY).parsebytes(data)
        parts = list(islice(message.walk(), _MOST_PARTS))
    except (RecursionError, *_MALFORMED):
        parts = [message := BytesParser(_Nested, policy=_POLICY).parsebytes(data, headersonly=True)]
    return _by_name(message.raw_items()), [_part(one, _by_name(one.raw_items())) for one in parts]


def _parse_single_part(data: bytes) -> tuple[Headers, list[Part]] | None:
    """Most mail is well formed and has one part, which takes a tenth of the library's time."""
    text = data.decode("ascii", "surrogateescape")
    text = text if text.startswith("From ") else f"\n{text}"
    if not (end := _END_OF_FIELDS.search(text)) or not end[1] or text[1] in " \t":
        return None
    fields = _FIELD.findall(text, 0, end.start())
    if returns := text.count("\r", 0, end.end()):
        if returns != text.count("\r\n", 0, end.end()):
            return None
        fields = [(name, value.rstrip("\r")) for name, value in fields]
    headers, message = _by_name(fields), Message()
    for name in [name for name in headers if name.startswith("content-")]:
        headers[name] = [value[:_MOST_PARAMETER_CHARACTERS] for value in headers[name]]
        message.set_raw(name, headers[name][0])
    message.set_payload(text[end.end() :])
    return (
        None
        if message.get_content_maintype() in ("multipart", "message")
        else (headers, [_part(message, headers)])
    )


def _by_name(fields: Any) -> Headers:
    headers: Headers = {}
    for name, value in fields:
        headers.setdefault(name.lower(), []).append(value)
    return headers


def _part(message: Message, headers: Headers) -> Part:
    described = (headers.get(name, [None])[0] for name in ("content-type", "content-disposition"))
    content = _content(message.get_default_type(), *described)
    # A multipart that has lost its boundary is shown as text by mail readers too.
    if content.type.startswith(("text/", "multipart/")) and not message.is_multipart():
        text: Any = message.get_payload(decode=True)
        return Part(content, text or b"")
    return Part(content, None)


@lru_cache(1000)
def _content(default_type: str, type: str | None, disposition: str | None) -> Content:
    """Parameters are slow to parse, and most mail has one of a few."""
    message, charset, file = Message(), None, None
    message.set_default_type(default_type)
    for name, value in ("content-type", type), ("content-disposition", disposition):
        if value is not None:
            message.set_raw(name, value)
    with suppress(*_MALFORMED):
        charset = message.get_content_charset()
    with suppress(*_MALFORMED):
        file = message.get_filename()
    return Content(message.get_content_type(), charset, file)
