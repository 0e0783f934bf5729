"""A hash table from a feature's bytes to its row, with open addressing.

A row's head is two numbers. They hold up to 15 bytes with their number; or else a place in the arena, where
a length and the bytes stand, and a 63-bit digest of those. Without the seeds, nobody can craft features that
collide. Row 0 stands for every unknown feature.

A slot holds a row under some bits of its hash, or 0. A probe starts at a bucket, whose slots are all compared
at once.
"""

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Octets, Rows, kernel, step
from stream_nb.kernels.listing import SPARE_PLACES, list_flagged
from stream_nb.kernels.machine import assume, copy_32, folded_product, least_xor_8, octet, prefetch, put_octet

# The slots, heads, arena and seeds, and how much is in use.
Table = tuple[Rows, Octets, Bytes, Octets, Ints]
USED_ROWS, USED_BYTES = range(2)

SEEDS = 5
BUCKET = 8
HEAD_BYTES = 15
_BLOCK = 256
_FIRST, _SECOND, _HOME, _MARK, _LISTED = (uint64(_BLOCK * part) for part in range(5))  # of the scratch
# For each length up to 16: masks that keep a head's bytes in its two halves, and its last byte.
_HEAD_MASKS = np.array(
    [[(1 << 8 * min(n, 8)) - 1, (1 << 8 * min(max(n - 8, 0), 7)) - 1, n << 56, 0] for n in range(17)],
    np.uint64,
)


@step
def _digest(buffer: Bytes, start: int, stop: int, seeds: Octets) -> int:
    """Of 16 bytes or more."""
    mixed = seeds[2] + uint64(stop - start)
    while True:
        at = min(start, stop - 16)
        mixed = folded_product(octet(buffer, at) ^ mixed, octet(buffer, at + 8) ^ seeds[3])
        mixed = folded_product(mixed, seeds[4] | uint64(1))
        start += 16
        if start >= stop:
            return mixed | uint64(1) << uint64(63)  # type: ignore[no-any-return]


@step
def _first_bytes(heads: Octets, row: int) -> int:
    """0 for a long feature."""
    first: int = heads[row, 0] & ~uint64(int64(heads[row, 1]) >> 63)
    return first


@step
def _home_and_mark(first: int, second: int, first_seed: int, second_seed: int, mask: int) -> tuple[int, int]:
    mixed = folded_product(first ^ first_seed, second ^ second_seed) * uint64(0x9E3779B97F4A7C15)
    mark = (mixed | uint64(1 << 31)) & uint64(0xFFFFFFFF) & ~mask
    return mixed >> uint64(32) & mask & ~uint64(BUCKET - 1), mark


@step
def _copy(source: Bytes, start: int, length: int, target: Bytes, at: int) -> None:
    copied = 0
    while copied < length:
        copy_32(source, start + copied, target, at + copied)
        copied += 32


@kernel
def place(buffer: Bytes, spans: Ints, rows: Rows, done: int, admit: bool, table: Table) -> int:
    """Fill `rows[done:]` with the row of each span of `buffer`; with `admit`, unknown features get new rows.

    Returns how many spans are done, which falls short when the table needs room.
    """
    slots, heads, arena, seeds, used = table
    assume(heads.shape[1] == 2)
    one, two, mask, seed, other_seed = uint64(1), uint64(2), uint64(len(slots) - 1), seeds[0], seeds[1]
    scratch, flags = np.empty(5 * _BLOCK + SPARE_PLACES, np.uint64), np.empty(_BLOCK, np.uint8)
    for first_span in range(done, len(rows), _BLOCK):
        base, count = uint64(first_span), uint64(min(_BLOCK, len(rows) - first_span))
        for at in range(count):
            start = spans[two * (base + at)]
            flags[at] = length = uint64(min(spans[two * (base + at) + one] - start, HEAD_BYTES + 1))
            scratch[_FIRST + at] = octet(buffer, start) & _HEAD_MASKS[length, 0]
            scratch[_SECOND + at] = octet(buffer, start + 8) & _HEAD_MASKS[length, 1] | _HEAD_MASKS[length, 2]
        for entry in range(_LISTED, uint64(list_flagged(flags, count, HEAD_BYTES + 1, scratch, _LISTED))):
            span = two * (base + scratch[entry])
            scratch[_FIRST + scratch[entry]] = 0
            scratch[_SECOND + scratch[entry]] = _digest(buffer, spans[span], spans[span + one], seeds)
        for at in range(count):
            home, mark = _home_and_mark(scratch[_FIRST + at], scratch[_SECOND + at], seed, other_seed, mask)
            scratch[_HOME + at], scratch[_MARK + at] = home, mark
            prefetch(slots, home)
        for at in range(count):
            row = least_xor_8(slots, scratch[_HOME + at], scratch[_MARK + at])
            rows[base + at] = row = row & uint64(int64(row - mask - one) >> 63)  # or else no mark is its own
            flags[at] = admit | (slots[scratch[_HOME + at] + uint64(BUCKET - 1)] | row != 0)
            prefetch(heads, two * row)
        for at in range(count):
            row = rows[base + at]
            flags[at] &= (
                _first_bytes(heads, row) ^ scratch[_FIRST + at] | heads[row, 1] ^ scratch[_SECOND + at] != 0
            )

        # These are new, or may lie beyond a full bucket or another feature's mark.
        for entry in range(_LISTED, uint64(list_flagged(flags, count, 1, scratch, _LISTED))):
            at = scratch[entry]
            first, second = scratch[_FIRST + at], scratch[_SECOND + at]
            slot, mark, row = scratch[_HOME + at], scratch[_MARK + at], uint64(0)
            while slots[slot]:
                other = slots[slot] ^ mark
                if other <= mask and _first_bytes(heads, other) == first and heads[other, 1] == second:
                    row = other
                    break
                slot = slot + one & mask
            if admit and not row:
                row = uint64(used[USED_ROWS])
                if used[USED_ROWS] == len(heads):
                    return int64(base + at)  # type: ignore[no-any-return]
                if int64(second) < 0:
                    start, first = spans[two * (base + at)], uint64(used[USED_BYTES])
                    length = spans[two * (base + at) + one] - start
                    if used[USED_BYTES] + length + PADDING > len(arena):
                        return int64(base + at)  # type: ignore[no-any-return]
                    put_octet(arena, first, length)
                    _copy(buffer, start, length, arena, used[USED_BYTES] + 8)
                    used[USED_BYTES] += 8 + length
                slots[slot], heads[row, 0], heads[row, 1] = mark | row, first, second
                used[USED_ROWS] += 1
            rows[base + at] = row
    return len(rows)


@kernel
def fill_slots(slots: Rows, heads: Octets, size: int, seeds: Octets) -> None:
    """Enter the rows in use in an empty table."""
    mask, filled = uint64(len(slots) - 1), np.zeros(len(slots) // BUCKET, np.uint8)
    for row in range(uint64(1), uint64(size)):
        home, mark = _home_and_mark(_first_bytes(heads, row), heads[row, 1], seeds[0], seeds[1], mask)
        while filled[home // uint64(BUCKET)] == BUCKET:
            home = home + uint64(BUCKET) & mask
        slots[home + filled[home // uint64(BUCKET)]] = mark | row
        filled[home // uint64(BUCKET)] += 1


@kernel
def spell_rows(rows: Rows, heads: Octets, arena: Bytes, lengths: Ints) -> Bytes:
    """Their bytes, end to end. It writes the length of each."""
    total = 0
    for at in range(uint64(len(rows))):
        first, second = heads[rows[at], 0], int64(heads[rows[at], 1])
        lengths[at] = int64(octet(arena, first)) if second < 0 else second >> 56
        total += lengths[at]
    names, place = np.empty(total + PADDING, np.uint8), 0
    for at in range(uint64(len(rows))):
        if lengths[at] > HEAD_BYTES:
            _copy(arena, int64(heads[rows[at], 0]) + 8, lengths[at], names, place)
        else:
            put_octet(names, place, heads[rows[at], 0])
            put_octet(names, place + 8, heads[rows[at], 1])
        place += lengths[at]
    return names[:total]
