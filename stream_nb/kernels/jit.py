"""How kernels are compiled, and the arrays that they exchange.

Three rules keep them quick:

- Hot loops index with unsigned integers, which spares the test for a negative index.
- They write a result always, and advance past it only to keep it. That beats a mispredicted branch.
- Work on many features goes in several short loops, each of which prefetches for the next.
"""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Octets = NDArray[np.uint64]
Rows = NDArray[np.uint32]
Singles = NDArray[np.float32]
Structs = NDArray[Any]  # with named fields
Tags = NDArray[np.uint16]

# Bytes are read and copied many at a time, so every buffer of texts or features ends with this much slack.
PADDING = 64

_Function = TypeVar("_Function", bound=Callable[..., Any])

# numba's cache goes by a function's name, and would miss an edit to what it uses from another file.
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow."""

    is_given = False

    def on_start(self, started: Any) -> None:
        if not self.is_given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.is_given = True
            logging.getLogger("stream_nb").info("compiling the kernels, which are then cached")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: _Function) -> _Function:
    """Python calls it, and it releases the GIL."""
    function.__qualname__ += f"_{_EDITION:08x}"
    try:
        return cast(_Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # no cache folder is writable, as in a read-only container
        return cast(_Function, numba.njit(function, nogil=True, error_model="numpy"))


def step(function: _Function) -> _Function:
    """Only kernels call it, and it is compiled into them. It counts no references, so it cannot allocate."""
    return cast(_Function, register_jitable(error_model="numpy", forceinline=True, _nrt=False)(function))
