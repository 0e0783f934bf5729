"""Counts the rows of a sparse matrix."""

from typing import Any

from numba import uint64
from numpy.typing import NDArray

from stream_nb.kernels.jit import Floats, Ints, kernel

Numbers = NDArray[Any]


@kernel
def count_rows(
    starts: Numbers, features: Numbers, values: Numbers, classes: Ints, weights: Floats, counts: Floats
) -> None:
    """Add each compressed row, times its weight, to its class's row of `counts`."""
    for row in range(len(classes)):
        own, weight = counts[classes[row]], weights[row]
        for at in range(uint64(starts[row]), uint64(starts[row + 1])):
            own[uint64(features[at])] += weight * values[at]
