"""Tables of a fixed size, in which new rows take the places of the oldest."""

import secrets
from typing import Any

import numpy as np

from stream_nb.kernels.jit import Ints, Octets, Rows, Structs
from stream_nb.kernels.ledger import admit_keys, find_keys, number_keys
from stream_nb.ledger.rows import ENTRY

_STIRRER = 0x5851F42D4C957F2D
_SECRETS = np.array([secrets.randbits(64) | 1], np.uint64)


class Ring:
    """A row's serial is the number of rows that came before it."""

    def __init__(self, kind: np.dtype[Any], size: int, end: int = 0) -> None:
        self.rows = np.zeros(max(size, 1), kind)  # the system gives memory only as it is written
        self.start = self.end = end  # serials

    def __len__(self) -> int:
        return self.end - self.start

    def append(self, rows: Structs) -> None:
        size = len(self.rows)
        self.end += len(rows)
        self.start = max(self.start, self.end - size)
        kept = rows[-size:]
        head, tail = self._runs(self.end - len(kept))
        head[:], tail[:] = np.split(_raw(kept), [len(head)])

    def at(self, serials: Ints) -> Structs:
        return self.rows.take(serials % len(self.rows))

    def since(self, serial: int = 0) -> Structs:
        """A copy, oldest first."""
        return np.concatenate(self._runs(min(max(serial, self.start), self.end))).view(self.rows.dtype)

    def _runs(self, serial: int) -> tuple[Structs, Structs]:
        first, count = serial % len(self.rows), self.end - serial
        head = _raw(self.rows)[first : first + count]
        return head, _raw(self.rows)[: count - len(head)]


class Entries(Ring):
    """One for each key."""

    def __init__(self, size: int) -> None:
        super().__init__(ENTRY, size)
        self._keys = np.zeros(len(self.rows), np.uint64)  # apart, so that probes stay in the cache
        self._index = _empty_index(len(self.rows))

    def positions(self, keys: Octets) -> Ints:
        """Where each key's entry is, or -1."""
        return find_keys(np.ascontiguousarray(keys), self._index, self._keys, _SECRETS)

    def of(self, keys: Octets) -> tuple[Structs, Octets]:
        """A copy of each key's entry and its fingerprint, or else a blank one and 0."""
        positions = self.positions(keys)
        known, entries = np.flatnonzero(positions >= 0), np.zeros(len(keys), ENTRY)
        entries.put(known, self.rows.take(positions[known]))
        entries["key"] = keys
        return entries, self.fingerprints(positions)

    def fingerprints(self, positions: Ints) -> Octets:
        """Between two undos an entry only rises, so the records that it points to tell it from any other."""
        known, marks = np.flatnonzero(positions >= 0), np.zeros(len(positions), np.int64)
        entries = self.rows.take(positions[known])
        stirred = (entries["place"] * _STIRRER + entries["text_place"]) * _STIRRER + entries["time"]
        marks[known] = (stirred * _STIRRER + entries["text_rank"]) << 1 | 1
        return marks.view(np.uint64)

    def append(self, rows: Structs) -> None:
        """Their keys must be new."""
        admit_keys(rows["key"].copy(), self.end % len(self.rows), self._index, self._keys, _SECRETS)
        super().append(rows)


def numbered_keys(keys: Octets) -> tuple[Octets, Ints]:
    return number_keys(np.ascontiguousarray(keys), _empty_index(len(keys)), _SECRETS)


def _empty_index(size: int) -> Rows:
    return np.zeros(4 << size.bit_length(), np.uint32)  # at most a quarter full, which keeps probes short


def _raw(rows: Structs) -> Structs:
    """NumPy copies these whole, rather than field by field."""
    return rows.view(f"V{rows.itemsize}")
