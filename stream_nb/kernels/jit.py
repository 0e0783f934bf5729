"""How kernels are compiled, and the arrays that they exchange.

Two rules keep numba honest and quick:

- A kernel calls only kernels of its own file, since numba's cache misses an edit elsewhere. For the same
  reason, delete this folder's `__pycache__` after changing a constant that another file imports.
- Hot loops index with unsigned integers, which spares the test for a negative index.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Octets = NDArray[np.uint64]
Rows = NDArray[np.uint32]
Structs = NDArray[Any]  # with named fields
Tags = NDArray[np.uint16]

# Features are compared 16 bytes at a time, so every buffer of them ends with this much slack.
PADDING = 16

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    try:
        return cast(_Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # no cache folder is writable, as in a read-only container
        return cast(_Function, numba.njit(function, nogil=True, error_model="numpy"))
