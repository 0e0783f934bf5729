"""A hash table from a feature's bytes to its row, with open addressing.

Row r's bytes are `arena[offsets[r]:offsets[r + 1]]`. Row 0 stands for every unknown feature, and so a
slot that holds 0 is empty.
"""

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Rows, Seeds, kernel

SEEDS = 5
_BLOCK = 256
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)


@kernel
def _octet(buffer: Bytes, start: int, stop: int) -> int:
    """Up to eight bytes as one number. The compiler fuses the eight loads."""
    at, value = uint64(start), uint64(0)
    for byte in range(8):
        value |= uint64(buffer[at + uint64(byte)]) << uint64(8 * byte)
    masked: int = value & _MASKS[uint64(max(0, min(stop - start, 8)))]
    return masked


@kernel
def _hash(buffer: Bytes, start: int, stop: int, seeds: Seeds) -> int:
    """A multilinear hash of 16 bytes at a time. Without the seeds, nobody can craft words that collide."""
    low, half, stir = uint64(0xFFFFFFFF), uint64(32), seeds[4] | uint64(1)
    mixed: int = uint64(stop - start)
    while True:
        first, second = _octet(buffer, start, stop), _octet(buffer, start + 8, stop)
        mixed += (first & low) * seeds[0] + (first >> half) * seeds[1]
        mixed += (second & low) * seeds[2] + (second >> half) * seeds[3]
        mixed = (mixed ^ mixed >> half) * stir
        start += 16
        if start >= stop:
            return mixed >> uint64(32)  # type: ignore[no-any-return]


@kernel
def _head_differs(buffer: Bytes, start: int, stop: int, arena: Bytes, begin: int, end: int) -> bool:
    """Whether two spans differ in length or in their first 16 bytes."""
    length = stop - start
    first = _octet(buffer, start, stop) ^ _octet(arena, begin, begin + length)
    second = _octet(buffer, start + 8, stop) ^ _octet(arena, begin + 8, begin + length)
    return bool(first | second | uint64(end - begin - length))


@kernel
def place(
    buffer: Bytes,
    spans: Ints,
    rows: Rows,
    done: int,
    slots: Rows,
    offsets: Ints,
    arena: Bytes,
    size: int,
    seeds: Seeds,
    admit: bool,
) -> tuple[int, int]:
    """Fill `rows[done:]` with the row of each span of `buffer`; with `admit`, unknown features get new rows.

    Returns how many spans are done, which falls short when the table needs room, and the number of rows.
    """
    one, mask = uint64(1), uint64(len(slots) - 1)
    homes, begins, ends, unsettled = np.empty((4, _BLOCK), np.int64)
    for first in range(done, len(rows), _BLOCK):
        # Most features sit in their first slot. Short loops with no branch let those cache misses overlap.
        found, bounds = rows[first : first + _BLOCK], spans[2 * first :]
        for at in range(len(found)):
            homes[at] = _hash(buffer, bounds[2 * at], bounds[2 * at + 1], seeds) & mask
        for at in range(len(found)):
            row = uint64(slots[uint64(homes[at])])
            found[at], begins[at], ends[at] = row, offsets[row], offsets[row + one]
        left = uint64(0)
        for at in range(len(found)):
            start, stop = bounds[2 * at], bounds[2 * at + 1]
            unsettled[left] = at
            left += uint64(
                _head_differs(buffer, start, stop, arena, begins[at], ends[at]) | (stop - start > 16)
            )

        for at in unsettled[:left]:
            start, stop, slot = bounds[2 * at], bounds[2 * at + 1], uint64(homes[at])
            while slots[slot]:
                begin, end, same = offsets[slots[slot]], offsets[slots[slot] + one], 0
                while start + same < stop and not _head_differs(
                    buffer, start + same, stop, arena, begin + same, end
                ):
                    same += 16
                if start + same >= stop:
                    break
                slot = slot + one & mask
            if admit and not slots[slot]:
                begin = offsets[size]
                if size + 1 == len(offsets) or begin + stop - start + PADDING > len(arena):
                    return first + at, size
                for byte in range(stop - start):
                    arena[uint64(begin + byte)] = buffer[uint64(start + byte)]
                slots[slot] = size
                size += 1
                offsets[size] = begin + stop - start
            found[at] = slots[slot]
    return len(rows), size
