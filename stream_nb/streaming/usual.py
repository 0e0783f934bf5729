"""Reads the usual records in one step each, and leaves the others to a careful reading."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from stream_nb.model.labels import Label
from stream_nb.streaming.records import MAX_RECORD_BYTES
from stream_nb.streaming.rejects import UnusableError

UNUSUAL = msgspec.DecodeError, ValueError, RecursionError

_Item = TypeVar("_Item")


def usual_decoder(texts: Sequence[str], others: dict[str, tuple[str, Any]]) -> Callable[[Any], Any] | None:
    """Reads a plain record several times faster, and fails on any other. A field has a path and a type."""
    paths = [*texts, *(path for path, _ in others.values())]
    if len(texts) > 1 or len({*paths}) < len(paths) or not all(path.isidentifier() for path in paths):
        return None
    fields: list[Any] = [
        (name, kind) if kind is Label else (name, kind, None) for name, (_, kind) in others.items()
    ]
    spelled = dict(zip(["text", *others], paths, strict=True))
    usual = msgspec.defstruct(
        "Usual", [("text", str), *fields], rename=spelled, kw_only=True, gc=False, namespace={"kept": None}
    )
    return msgspec.json.Decoder(usual).decode


def read_all(
    values: Sequence[bytes], usual: Callable[[bytes], _Item] | None, carefully: Callable[[int], _Item]
) -> list[_Item | UnusableError]:
    found: list[_Item | UnusableError] = []
    rest, failures = iter(values), 0
    is_small = max(map(len, values), default=0) <= MAX_RECORD_BYTES
    while len(found) < len(values):
        if (
            usual and is_small and failures < 10 + len(found) // 20
        ):  # a stream of plain text would always fail
            with suppress(*UNUSUAL):
                found.extend(map(usual, rest))  # which keeps what came before a failure
                break
            failures += 1
        else:
            next(rest)
        try:
            found.append(carefully(len(found)))
        except UnusableError as error:
            found.append(error)
    return found
