"""Reads the stacker's evidence from a store."""

import numpy as np

from stream_nb.kernels.evidence import CLASS_SIZES, KINDS, MEASURES, sum_evidence
from stream_nb.kernels.jit import Bytes, Floats, Ints, Rows
from stream_nb.kernels.rich import GROUPS
from stream_nb.kernels.stacking import INPUTS, TRAITS, scale_evidence
from stream_nb.model.store import Store

_NONE_LEFT_OUT = np.zeros((0, 2), np.int64)
_MOST_SCORES_A_CHUNK = 500  # each has dozens of inputs, which should stay in the cache


class Evidence:
    """Whatever has a value for each class lies in the order of the store's columns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._met: Rows = np.zeros(0, np.uint32)

    @property
    def most_messages(self) -> int:
        return _MOST_SCORES_A_CHUNK // len(self._store.counts.totals) + 1

    def met(self) -> Rows:
        if len(self._met) < (size := len(self._store.counts.stamps)):
            self._met = np.zeros(size, np.uint32)
        return self._met

    def sums(
        self,
        rows: Rows,
        groups: Bytes,
        ends: Ints,
        left_out: Ints = _NONE_LEFT_OUT,
        *,
        as_parts: bool = False,
    ) -> tuple[Floats, Floats]:
        """And the sizes. With `as_parts`, these are parts of the last message, and are measured as it was."""
        counts, classes = self._store.counts, len(self._store.counts.totals)
        if not as_parts:
            self._class_sizes = np.empty((classes, CLASS_SIZES))
        found = np.zeros((len(ends), classes, GROUPS, KINDS)), np.zeros((len(ends), GROUPS, MEASURES))
        sum_evidence(
            rows,
            groups,
            ends,
            left_out,
            self._store.unit,
            counts.layout,
            self.met(),
            self._class_sizes,
            as_parts,
            *found,
        )
        return found

    def inputs(self, sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """By message, column and weight; and the messages' traits."""
        found = np.empty((len(sums), sums.shape[1], INPUTS + 1)), np.empty((len(sums), TRAITS))
        scale_evidence(sums, sizes, self._store.counts.totals, self._store.unit, *found)
        return found
