"""The sums over the vocabulary that some rules need, beyond the store's own totals."""

import numpy as np

from stream_nb.kernels.jit import Flags, Ints, Rows
from stream_nb.kernels.tallying import flag_rows, tally_rows
from stream_nb.model.counts import Counts
from stream_nb.model.growth import at_least
from stream_nb.model.labels import Classes
from stream_nb.model.scoring.absence import CountOfCounts
from stream_nb.model.scoring.mask import Mask, has_mask
from stream_nb.model.settings import ModelSettings

_NO_ROWS = np.zeros(0, np.uint32)


class Tally:
    """Sums over the kept features. Read them after `catch_up`.

    A row is taken out just before it first changes, and put back when the sums are next needed. So the cost
    follows the changes, and is never more than one pass through the store.
    """

    totals: Ints  # by column, of each field
    features: int
    count_of_counts: CountOfCounts
    kept: Flags | None  # by row, where there is a mask
    _mask: Mask
    _is_changed: Flags
    _changed: list[Rows]

    def __init__(self, settings: ModelSettings, *, counts_counts: bool) -> None:
        self._settings, self._counts_counts = settings, counts_counts
        self._classes: Classes | None = None  # whose columns the sums have; None starts them afresh

    def withdraw(self, counts: Counts, rows: Rows) -> None:
        if self._classes is not counts.classes:
            return
        self._is_changed = at_least(self._is_changed, len(counts.stamps))
        rows = flag_rows(rows, self._is_changed)
        if len(rows):
            self._changed.append(rows)
            if self.kept is not None:
                rows = rows[rows < len(self.kept)]
                rows = rows[self.kept[rows]]
                self.kept[rows] = False
            self._add(counts, rows, -1)

    def catch_up(self, counts: Counts, unit: int) -> None:
        if self._classes is not counts.classes:  # also after rows were freed, which renumbers them
            self._start(counts)
        self._classes = None  # until the end, so that Ctrl-C cannot leave the sums half done
        changed = self._changed[0] if len(self._changed) == 1 else np.concatenate([_NO_ROWS, *self._changed])
        self._is_changed.put(changed, False)
        if self.kept is None:
            self._add(counts, changed, 1)
            self.features = counts.live_features
        else:
            kept = self._mask.rebuilt(counts, changed, unit)
            moved = np.flatnonzero(kept != at_least(self.kept, len(kept))).astype(np.uint32)
            self._add(counts, moved[~kept[moved]], -1)
            self._add(counts, moved[kept[moved]], 1)
            self.kept, self.features = kept, int(np.count_nonzero(kept))
        if self._counts_counts:
            self.count_of_counts.settle()
        self._changed, self._classes = [], counts.classes

    def _start(self, counts: Counts) -> None:
        self.totals = np.zeros((len(counts.classes), 2), np.int64)
        self.count_of_counts = CountOfCounts()
        self.kept = np.zeros(0, np.bool_) if has_mask(self._settings) else None
        self._mask = Mask(self._settings)
        self._is_changed = np.zeros(len(counts.stamps), np.bool_)
        self._changed = [np.arange(counts.vocabulary.size, dtype=np.uint32)]

    def _add(self, counts: Counts, rows: Rows, sign: int) -> None:
        keys = tally_rows(rows, sign, counts.cells, counts.tags, counts.blocks, self.totals)
        if self._counts_counts:
            (self.count_of_counts.entered if sign > 0 else self.count_of_counts.left).append(keys)
