"""How the store's arrays grow."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

_Array = TypeVar("_Array", bound=NDArray[Any])


def grown(length: int, *, small: int = 10_000_000) -> int:
    """Long strides while an array is small: a copy costs page faults, and untouched room costs nothing."""
    return length * (4 if length < small else 2)


def enlarged(array: Any, length: int) -> Any:
    """A copy with zeros added. Unlike `np.pad`, it leaves their memory untouched until it is used."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def at_least(array: _Array, length: int) -> _Array:
    return array if len(array) >= length else cast(_Array, enlarged(array, length))
