"""Lists the places that are flagged, with few branches to mispredict."""

from typing import Any

from numba import int64, uint64

from stream_nb.kernels.jit import Bytes, step
from stream_nb.kernels.machine import bit_count, having_64, lowest_bit, without_lowest_bit

SPARE_PLACES = 12  # that may be written beyond a list's end


@step
def list_bits(bits: int, base: int, places: Any, count: int, stride: int) -> int:
    """Append `base` plus the place of each set bit, to every so many of `places`. Returns the new count."""
    end: int = count + bit_count(bits)
    while count < end:
        for nth in range(SPARE_PLACES):
            places[uint64((count + nth) * stride)] = base + lowest_bit(bits)
            bits = without_lowest_bit(bits)
        count += SPARE_PLACES
    return end


@step
def _flagged(flags: Bytes, base: int, size: int, wanted: int) -> int:
    bits: int = having_64(flags, base, wanted) & ~uint64(0) >> uint64(max(base + 64 - int64(size), 0))
    return bits


@step
def list_flagged(flags: Bytes, size: int, wanted: int, places: Any, count: int) -> int:
    """Append where the first `size` flags have a wanted bit. They are read 64 at a time."""
    end: int = int64(count)
    for base in range(0, int64(size), 64):
        end = list_bits(_flagged(flags, base, size, wanted), base, places, end, 1)
    return end


@step
def count_flagged(flags: Bytes, size: int, wanted: int) -> int:
    count = 0
    for base in range(0, int64(size), 64):
        count += bit_count(_flagged(flags, base, size, wanted))
    return count
