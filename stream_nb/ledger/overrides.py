"""Finds the texts on which a moderator's label stands."""

import numpy as np

from stream_nb.kernels.jit import Ints, Structs
from stream_nb.ledger.rings import Entries
from stream_nb.ledger.rows import hashes, seal_of

_UNSETTLED = -1


class Overrides:
    """Those are the entries with a seal. Where several share a text, the latest stands."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._positions: dict[int, int] = {}  # by digest. An entry may since have changed, or gone
        self.note(np.flatnonzero(entries.rows["seal"][: len(entries)]))

    @property
    def is_bloated(self) -> bool:
        return len(self._positions) > 1.25 * len(self._entries)

    def note(self, positions: Ints) -> None:
        """These entries have been written with a seal."""
        digests = self._entries.rows["digest"][positions].tolist()
        for digest, position in zip(digests, positions.tolist(), strict=True):
            self._positions[digest] = _UNSETTLED if digest in self._positions else position

    def of(self, texts: list[str]) -> dict[int, np.void]:
        """The entry for each text that has one, by the text's number."""
        if not self._positions:
            return {}
        rows, known = self._entries.rows, self._positions
        found = {at: digest for at, digest in enumerate(hashes(texts).tolist()) if digest in known}
        if doubtful := [digest for digest in {*found.values()} if not self._is_settled(rows, digest)]:
            self._settle(rows[: len(self._entries)], doubtful)
        entries = {at: rows[known[digest]].copy() for at, digest in found.items() if digest in known}
        return {at: entry for at, entry in entries.items() if entry["seal"] == seal_of(texts[at])}

    def _is_settled(self, rows: Structs, digest: int) -> bool:
        position = self._positions[digest]
        return bool(position != _UNSETTLED and rows["seal"][position] and rows["digest"][position] == digest)

    def _settle(self, rows: Structs, digests: list[int]) -> None:
        sealed = np.flatnonzero(rows["seal"])
        rivals = sealed[np.isin(rows["digest"][sealed], np.array(digests, np.uint64))]
        rivals = rivals[np.lexsort([rows["place"][rivals], rows["time"][rivals]])]
        for digest in digests:
            del self._positions[digest]
        self._positions.update(zip(rows["digest"][rivals].tolist(), rivals.tolist(), strict=True))
