"""Reads the stacker's evidence from a store."""

import numpy as np

from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.evidence import sum_evidence
from stream_nb.kernels.jit import Bytes, Floats, Ints, Rows
from stream_nb.kernels.rich import WORDS
from stream_nb.model.features.base import Features
from stream_nb.model.growth import at_least
from stream_nb.model.store import Store

_NONE_LEFT_OUT = np.zeros((0, 2), np.int64)
_MOST_SCORES_A_CHUNK = 8000  # each has dozens of inputs


class Evidence:
    """Whatever has a value for each class lies in the order of the store's columns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._met: Bytes = np.zeros(0, np.uint8)

    @property
    def most_messages(self) -> int:
        return _MOST_SCORES_A_CHUNK // len(self._store.counts.classes)

    def log_messages(self) -> Floats:
        return np.log1p(self._store.counts.totals[:, MESSAGES] / self._store.unit)

    def sums(
        self,
        rows: Rows,
        groups: Bytes,
        ends: Ints,
        left_out: Ints = _NONE_LEFT_OUT,
        *,
        as_parts: bool = False,
    ) -> tuple[Floats, Floats]:
        """With `as_parts`, these are parts of the last message, and are measured as it was."""
        counts = self._store.counts
        self._met = at_least(self._met, len(counts.stamps))
        if not as_parts:
            self._class_sizes = np.empty((2, len(counts.totals)))
        layout = float(self._store.unit), counts.totals, counts.cells, counts.tags, counts.blocks
        return sum_evidence(rows, groups, ends, left_out, *layout, self._met, self._class_sizes, as_parts)


def groups_of(features: Features) -> Bytes:
    return np.full(len(features.spans) // 2, WORDS, np.uint8) if features.groups is None else features.groups
