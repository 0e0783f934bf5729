"""Takes texts and labels in the containers that users hold them in."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from stream_nb.errors import InputError


def as_list(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, list):
        return values
    if (
        isinstance(values, str | bytes | Mapping | Set)
        or not isinstance(values, Iterable)
        or len(getattr(values, "shape", [0])) != 1
    ):
        raise InputError(f"{what} must be a list or a one-dimensional array, not {type(values).__name__}")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def only_text(message: str | Mapping[Any, str]) -> str:
    """river's datasets give a text as a dict of one field."""
    if isinstance(message, str) or not isinstance(message, Mapping):
        return message
    if len(message) != 1:
        raise InputError(f"a message must be a text, or a dict of one: pick from {list(message)[:10]}")
    return next(iter(message.values()))


def is_missing(value: Any) -> bool:
    """None, NaN, or one of pandas' own marks."""
    is_nan = isinstance(value, float) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def describe(value: Any) -> str:
    return f"missing ({value!r})" if is_missing(value) else type(value).__name__


def refuse_missing(values: list[Any], what: str) -> None:
    for at, value in enumerate(values):
        if is_missing(value):
            raise InputError(f"{what} {at} is {describe(value)}")
