"""How the store's arrays grow."""

import math
import mmap
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

_LARGE_BYTES = 2 << 20

_Array = TypeVar("_Array", bound=NDArray[Any])


def grown(length: int, *, small: int = 10_000_000) -> int:
    """Long strides while an array is small: a copy costs page faults, and untouched room costs nothing."""
    return length * (4 if length < small else 2)


def zeros(shape: int | tuple[int, ...], kind: Any) -> Any:
    """A large array is mapped by itself. On the heap, each that was outgrown would stay with the process."""
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(kind).itemsize
    if size < _LARGE_BYTES:
        return np.zeros(shape, kind)
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # only Linux has them
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, kind).reshape(shape)


def enlarged(array: Any, length: int) -> Any:
    """A copy with zeros added. Unlike `np.pad`, it leaves their memory untouched until it is used."""
    larger = zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def at_least(array: _Array, length: int) -> _Array:
    return array if len(array) >= length else cast(_Array, enlarged(array, length))
