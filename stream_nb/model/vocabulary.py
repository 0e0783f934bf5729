"""Gives each feature a row, and keeps its bytes."""

import secrets
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_nb.kernels.jit import PADDING, Bytes, Floats, Ints, Octets, Rows
from stream_nb.kernels.table import BUCKET, HEAD_BYTES, SEEDS, USED_ROWS, Table, fill_slots, place, spell_rows
from stream_nb.model.growth import enlarged, grown, zeros

_FIRST_CAPACITY = 8000
_STIRRER = np.uint64(0x9E3779B97F4A7C15)


class Vocabulary:
    """Rows are numbered from 1 in order of arrival. Row 0 stands for every unknown feature."""

    def __init__(self, capacity: int = 0) -> None:
        capacity = max(capacity, _FIRST_CAPACITY)
        self._used = np.array([1, 0], np.int64)  # kernels keep it, so that Ctrl-C cannot leave it behind
        self._seeds = np.frombuffer(secrets.token_bytes(8 * SEEDS), np.uint64).copy()
        self._arena = zeros(4 * capacity + PADDING, np.uint8)
        self._slots, self._heads = _empty_slots(capacity), zeros((capacity, 2), np.uint64)

    @property
    def size(self) -> int:
        """The rows in use."""
        return self._used.item(USED_ROWS)

    @property
    def capacity(self) -> int:
        return len(self._heads)

    @property
    def table(self) -> Table:
        return self._slots, self._heads, self._arena, self._seeds, self._used

    def rows(self, buffer: Bytes, spans: Ints, *, admit: bool) -> Rows:
        """The row of each span of the buffer. With `admit`, unknown features get new rows."""
        rows, done = np.empty(len(spans) // 2, np.uint32), 0
        while (done := place(buffer, spans, rows, done, admit, self.table)) < len(rows):
            self._grow()
        return rows

    def spelled(self, rows: Rows) -> tuple[Bytes, Ints]:
        """The bytes of these rows, end to end, and the length of each."""
        lengths = np.empty(len(rows), np.int64)
        return spell_rows(rows, self._heads, self._arena, lengths), lengths

    def names(self, rows: Rows) -> list[bytes]:
        names, lengths = self.spelled(rows)
        data, bounds = names.tobytes(), [0, *lengths.cumsum().tolist()]
        return [data[start:stop] for start, stop in pairwise(bounds)]

    def kinds(self, rows: Rows | Ints) -> Bytes:
        return self._openings(rows)[0].astype(np.uint8)

    def lots(self, rows: Rows) -> Floats:
        """For each row, a number from 0 to 1 that depends only on its first bytes."""
        first, second = self._openings(rows)
        stirred = (first * _STIRRER ^ second) * _STIRRER
        lots: Floats = (stirred ^ stirred >> np.uint64(32)) * _STIRRER / 2**64
        return lots

    def greatest(self, rows: Rows, values: Ints | Floats, most: int) -> Ints:
        """Where in `rows` the greatest values stand, in no order. Ties go to the first feature by bytes."""
        if len(rows) <= most:
            return np.arange(len(rows))
        clear, tied = _split_at(-values, most)
        # A million rare words can tie, so their first eight bytes settle what they can before any sorting.
        early, still_tied = _split_at(self._openings(rows[tied])[0].byteswap(), most - len(clear))
        names = self.names(rows[tied[still_tied]])
        last = sorted(range(len(names)), key=names.__getitem__)[: most - len(clear) - len(early)]
        return np.concatenate([clear, tied[early], tied[still_tied[last]]])

    def _openings(self, rows: Rows | Ints) -> tuple[Octets, Octets]:
        """Heads as if every feature were short. A long one has its first 15 bytes, and a length of 16."""
        first, second = self._heads.take(rows, axis=0).T
        long = np.flatnonzero(second >> np.uint64(63))
        octets, places = np.ndarray(len(self._arena) - 7, np.uint64, self._arena, strides=1), first[long]
        first[long] = octets[places + 8]
        second[long] = octets[places + 16] & np.uint64((1 << 56) - 1) | np.uint64(HEAD_BYTES + 1 << 56)
        return first, second

    def _grow(self) -> None:
        if self.size < self.capacity:
            self._arena = enlarged(self._arena, grown(len(self._arena)))
            return
        capacity = grown(self.capacity, small=100_000)  # a hash table touches all its room
        slots = _empty_slots(capacity)
        fill_slots(slots, self._heads, self.size, self._seeds)
        self._slots, self._heads = slots, enlarged(self._heads, capacity)


def _empty_slots(capacity: int) -> Rows:
    """At most half full, and placed so that no bucket spans two lines of the cache."""
    room: Rows = zeros((2 << capacity.bit_length()) + BUCKET, np.uint32)
    return room[-room.ctypes.data // room.itemsize % BUCKET :][: len(room) - BUCKET]


def _split_at(keys: NDArray[Any], rank: int) -> tuple[Ints, Ints]:
    """Where the keys are below the one of this rank, counted from 1, and where they equal it."""
    bound = np.partition(keys, rank - 1)[rank - 1]
    return np.flatnonzero(keys < bound), np.flatnonzero(keys == bound)


def as_buffer(names: Bytes, lengths: Ints) -> tuple[Bytes, Ints]:
    """Features that lie end to end, as a buffer and its spans."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return np.concatenate([names, np.zeros(PADDING, np.uint8)]), np.repeat(offsets, 2)[1:-1]


def pack_names(names: list[bytes]) -> tuple[Bytes, Ints]:
    return as_buffer(np.frombuffer(b"".join(names), np.uint8), np.array(list(map(len, names)), np.int64))
