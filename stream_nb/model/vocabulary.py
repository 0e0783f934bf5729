"""Gives each feature a row, and keeps its bytes."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_nb.kernels.jit import PADDING, Bytes, Flags, Floats, Ints, Rows
from stream_nb.kernels.table import BUCKET, HEAD_BYTES, SEEDS, Table, fill_slots, place
from stream_nb.model.growth import enlarged, grown

_FIRST_CAPACITY = 8000
_STIRRER = np.uint64(0x9E3779B97F4A7C15)


class Vocabulary:
    """Rows are numbered from 1 in order of arrival. Row 0 stands for every unknown feature."""

    def __init__(self, capacity: int = 0) -> None:
        capacity = max(capacity, _FIRST_CAPACITY)
        self._size = np.ones(1, np.int64)  # kernels keep it, so that Ctrl-C cannot leave it behind
        self._seeds = np.frombuffer(secrets.token_bytes(8 * SEEDS), np.uint64).copy()
        self._arena = np.zeros(8 * capacity, np.uint8)
        self._slots, self._heads = _empty_slots(capacity), np.zeros((capacity, 2), np.uint64)
        self._offsets = np.zeros(capacity + 1, np.int64)

    @property
    def size(self) -> int:
        """The rows in use."""
        size: int = self._size.item()
        return size

    @property
    def capacity(self) -> int:
        return len(self._heads)

    @property
    def table(self) -> Table:
        return self._slots, self._heads, self._offsets, self._arena, self._seeds, self._size

    def rows(self, buffer: Bytes, spans: Ints, *, admit: bool) -> Rows:
        """The row of each span of the buffer. With `admit`, unknown features get new rows."""
        rows, done = np.empty(len(spans) // 2, np.uint32), 0
        while (done := place(buffer, spans, rows, done, admit, self.table)) < len(rows):
            self._grow()
        return rows

    def features(self, chosen: Flags) -> tuple[Bytes, Ints]:
        """The bytes of the chosen rows, end to end, and the length of each."""
        lengths = np.diff(self._offsets[: self.size + 1])
        names = self._arena[: self._offsets[self.size]]
        if chosen[1:].all():
            return names.copy(), lengths[1:]
        return names[np.repeat(chosen, lengths)], lengths[chosen]

    def names(self, rows: Rows) -> list[bytes]:
        starts, stops = self._offsets[rows], self._offsets[rows + 1]
        # Slices of bytes are quicker, once a copy of them all has been paid for.
        arena = self._arena.tobytes() if 200 * len(rows) > len(self._arena) else self._arena.data
        return [bytes(arena[start:stop]) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]

    def kinds(self, rows: Rows | Ints) -> Bytes:
        return self._arena[self._offsets[rows]]

    def lots(self, rows: Rows) -> Floats:
        """For each row, a number from 0 to 1 that depends only on its first bytes."""
        first, second = self._heads.take(rows, axis=0).T
        long = np.flatnonzero(second >> np.uint64(63))  # whose heads depend on the seeds
        octets = np.ndarray(len(self._arena) - 7, np.uint64, self._arena, strides=1)
        second[long] = octets[self._offsets[rows[long]] + 8] & np.uint64((1 << 56) - 1) | np.uint64(
            HEAD_BYTES + 1 << 56
        )
        stirred = (first * _STIRRER ^ second) * _STIRRER
        lots: Floats = (stirred ^ stirred >> np.uint64(32)) * _STIRRER / 2**64
        return lots

    def greatest(self, rows: Rows, values: Ints | Floats, most: int) -> Ints:
        """Where in `rows` the greatest values stand, in no order. Ties go to the first feature by bytes."""
        if len(rows) <= most:
            return np.arange(len(rows))
        clear, tied = _split_at(-values, most)
        # A million rare words can tie, so their first eight bytes settle what they can before any sorting.
        early, still_tied = _split_at(self._heads[rows[tied], 0].byteswap(), most - len(clear))
        names = self.names(rows[tied[still_tied]])
        last = sorted(range(len(names)), key=names.__getitem__)[: most - len(clear) - len(early)]
        return np.concatenate([clear, tied[early], tied[still_tied[last]]])

    def _grow(self) -> None:
        if self.size < self.capacity:
            self._arena = enlarged(self._arena, grown(len(self._arena)))
            return
        capacity = grown(self.capacity, small=100_000)  # a hash table touches all its room
        slots = _empty_slots(capacity)
        fill_slots(slots, self._heads, self.size, self._seeds)
        self._slots, self._heads, self._offsets = (
            slots,
            enlarged(self._heads, capacity),
            enlarged(self._offsets, capacity + 1),
        )


def _empty_slots(capacity: int) -> Rows:
    """At most half full, and placed so that no bucket spans two lines of the cache."""
    room = np.zeros((2 << capacity.bit_length()) + BUCKET, np.uint32)
    return room[-room.ctypes.data // room.itemsize % BUCKET :][: len(room) - BUCKET]


def _split_at(keys: NDArray[Any], rank: int) -> tuple[Ints, Ints]:
    """Where the keys are below the one of this rank, counted from 1, and where they equal it."""
    bound = np.partition(keys, rank - 1)[rank - 1]
    return np.flatnonzero(keys < bound), np.flatnonzero(keys == bound)


def spans_between(offsets: Ints) -> Ints:
    return np.repeat(offsets, 2)[1:-1]


def as_buffer(names: Bytes, lengths: Ints) -> tuple[Bytes, Ints]:
    """Features that lie end to end, as a buffer and its spans."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    return np.concatenate([names, np.zeros(PADDING, np.uint8)]), spans_between(offsets)


def pack_names(names: list[bytes]) -> tuple[Bytes, Ints]:
    return as_buffer(np.frombuffer(b"".join(names), np.uint8), np.array(list(map(len, names)), np.int64))
