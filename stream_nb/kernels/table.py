"""A hash table from a feature's bytes to its row, with open addressing.

Row r's bytes are `arena[offsets[r]:offsets[r + 1]]`, and `heads[r]` repeats the first 15 with their number,
which tells nearly all features apart. Row 0 stands for every unknown feature, so 0 marks an empty slot.
"""

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Octets, Rows, kernel

SEEDS = 5
_BLOCK = 256
_HEAD = 15
# For each length up to 16: masks that keep a head's bytes in its two halves, and its last byte.
_HEAD_MASKS = np.array(
    [[(1 << 8 * min(n, 8)) - 1, (1 << 8 * min(max(n - 8, 0), 7)) - 1, n << 56, 0] for n in range(17)],
    np.uint64,
)


@kernel
def _octet(buffer: Bytes, at: int) -> int:
    """Eight bytes as one number. The compiler fuses the eight loads."""
    value: int = uint64(0)
    for byte in range(8):
        value |= uint64(buffer[uint64(at) + uint64(byte)]) << uint64(8 * byte)
    return value


@kernel
def _head(buffer: Bytes, start: int, stop: int) -> tuple[int, int]:
    length = uint64(min(stop - start, _HEAD + 1))
    first, second = _octet(buffer, start), _octet(buffer, start + 8)
    return first & _HEAD_MASKS[length, 0], second & _HEAD_MASKS[length, 1] | _HEAD_MASKS[length, 2]


@kernel
def _mix(mixed: int, first: int, second: int, seeds: Octets) -> int:
    """One round of a pair-multiply hash. Without the seeds, nobody can craft words that collide."""
    low, half = uint64(0xFFFFFFFF), uint64(32)
    mixed += ((first & low) + seeds[0]) * ((first >> half) + seeds[1])
    mixed += ((second & low) + seeds[2]) * ((second >> half) + seeds[3])
    stirred: int = (mixed ^ mixed >> half) * (seeds[4] | uint64(1))
    return stirred


@kernel
def place(
    buffer: Bytes,
    spans: Ints,
    rows: Rows,
    done: int,
    slots: Rows,
    heads: Octets,
    offsets: Ints,
    arena: Bytes,
    size: int,
    seeds: Octets,
    admit: bool,
) -> tuple[int, int]:
    """Fill `rows[done:]` with the row of each span of `buffer`; with `admit`, unknown features get new rows.

    Returns how many spans are done, which falls short when the table needs room, and the number of rows.
    """
    one, half, mask = uint64(1), uint64(32), uint64(len(slots) - 1)
    scratch = np.empty((4, _BLOCK), np.uint64)
    firsts, seconds, hashes, unsettled = scratch[0], scratch[1], scratch[2], scratch[3]
    for base in range(done, len(rows), _BLOCK):
        # Most features sit in their first slot. Short loops with no branch let those cache misses overlap.
        found, bounds = rows[base : base + _BLOCK], spans[2 * base :]
        for at in range(len(found)):
            firsts[at], seconds[at] = _head(buffer, bounds[2 * at], bounds[2 * at + 1])
        for at in range(len(found)):
            hashes[at] = _mix(uint64(0), firsts[at], seconds[at], seeds)
        for at in range(len(found)):
            found[at] = slots[hashes[at] >> half & mask]
        left = uint64(0)
        for at in range(len(found)):
            is_long = seconds[at] >> uint64(60)
            unsettled[left] = at
            left += uint64(
                (heads[found[at], 0] ^ firsts[at]) | (heads[found[at], 1] ^ seconds[at]) | is_long != 0
            )

        for item in unsettled[:left]:
            start, stop, mixed = bounds[item + item], bounds[item + item + one], hashes[item]
            for at in range(start + _HEAD, stop, _HEAD):
                first, second = _head(buffer, at, stop)
                mixed = _mix(mixed, first, second, seeds)
            slot = mixed >> half & mask
            while slots[slot]:
                row = slots[slot]
                if heads[row, 0] == firsts[item] and heads[row, 1] == seconds[item]:
                    begin, end, same = offsets[row], offsets[row + one], _HEAD
                    while start + same < stop and (
                        _head(buffer, start + same, stop) == _head(arena, begin + same, end)
                    ):
                        same += _HEAD
                    if start + same >= stop:
                        break
                slot = slot + one & mask
            if admit and not slots[slot]:
                begin = offsets[size]
                if size == len(heads) or begin + stop - start + PADDING > len(arena):
                    return base + int64(item), size
                for byte in range(stop - start):
                    arena[uint64(begin + byte)] = buffer[uint64(start + byte)]
                slots[slot], heads[size, 0], heads[size, 1] = size, firsts[item], seconds[item]
                size += 1
                offsets[size] = begin + stop - start
            found[item] = slots[slot]
    return len(rows), size
