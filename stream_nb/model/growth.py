"""How the store's arrays grow."""

from typing import Any

import numpy as np


def grown(length: int) -> int:
    """Long strides while an array is small, when copying would cost more than the room does."""
    return length * (4 if length < 200_000 else 2)


def enlarged(array: Any, length: int) -> Any:
    """A copy with zeros added. Unlike `np.pad`, it leaves their memory untouched until it is used."""
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
