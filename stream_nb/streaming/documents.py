"""JSON documents, and paths into them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from typing import Any

import msgspec

from stream_nb.errors import InputError
from stream_nb.model.labels import class_name
from stream_nb.streaming.rejects import Reason, UnusableError

Document = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode


def decode_json(data: bytes) -> Any:
    try:
        return _decode(data)
    except (msgspec.DecodeError, ValueError, RecursionError):
        # Real producers write NaN, and cut emoji in half. Only the slower parser takes those.
        try:
            return json.loads(data)
        except (ValueError, RecursionError) as error:
            raise UnusableError(Reason.INVALID_JSON, f"it is not JSON: {error}") from None


def encode_json(value: Any) -> bytes:
    try:
        try:
            return _encode(value)
        except UnicodeEncodeError:  # half an emoji, which only an escape can carry
            return json.dumps(msgspec.to_builtins(value)).encode()
    except RecursionError:
        raise UnusableError(Reason.INVALID_JSON, "it is nested too deeply") from None


def encode_all(values: Sequence[Any]) -> list[bytes]:
    try:
        return list(map(_encode, values))
    except (UnicodeEncodeError, RecursionError):
        return list(map(encode_json, values))


def path_steps(path: str) -> list[str]:
    steps = path.removeprefix("$.").split(".")
    if not all(steps):
        raise InputError(f"{path!r} is not a JSON path: write field names joined by dots, as in mail.subject")
    return steps


def getter(path: str) -> Callable[[Document], Any]:
    """A function that gives the value at a path such as `mail.parts.0.body`, or None."""
    first, *rest = path_steps(path)
    if not rest:
        return lambda document: document.get(first)

    def get(document: Document) -> Any:
        value = document.get(first)
        for step in rest:
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value

    return get


def put(document: Document, path: str, value: Any) -> None:
    """Set the value at a path, adding the objects that lead to it."""
    *parents, last = path_steps(path)
    place: Any = document
    for parent in parents:
        place = place[int(parent)] if isinstance(place, list) else place.setdefault(parent, {})
    place[int(last) if isinstance(place, list) else last] = value


def named_keys(content: Any) -> Any:
    """Plain data in which labels that are keys go by their names, as JSON needs."""
    if isinstance(content, list):
        return list(map(named_keys, content))
    if isinstance(content, msgspec.Struct):
        return named_keys(msgspec.structs.asdict(content))
    if is_dataclass(content):
        return named_keys(vars(content))
    if isinstance(content, dict):
        return {class_name(key): named_keys(value) for key, value in content.items()}
    return content
