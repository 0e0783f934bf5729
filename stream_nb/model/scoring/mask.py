"""Which features `min_df`, `max_df` and `max_features` keep."""

import math

import numpy as np

from stream_nb.kernels.counting import MESSAGES, OCCURRENCES
from stream_nb.kernels.jit import Flags, Rows
from stream_nb.kernels.tallying import sum_rows
from stream_nb.model.counts import Counts
from stream_nb.model.growth import at_least
from stream_nb.model.settings import ModelSettings


def has_mask(settings: ModelSettings) -> bool:
    keeps_rare = settings.min_df <= (1 if isinstance(settings.min_df, int) else 0)
    keeps_common = isinstance(settings.max_df, float) and settings.max_df == 1
    return not (keeps_rare and keeps_common and settings.max_features is None)


class Mask:
    """It keeps each row's sums over the classes, so a rebuild reads the cells of changed rows only."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._messages, self._ranked = np.zeros((2, 0), np.int64)

    def rebuilt(self, counts: Counts, changed: Rows, unit: int) -> Flags:
        """For each row in use, whether it is kept."""
        settings, size = self._settings, counts.vocabulary.size
        self._messages = at_least(self._messages, len(counts.stamps))
        self._ranked = at_least(self._ranked, len(counts.stamps))
        sums = sum_rows(changed, counts.cells, counts.blocks)
        self._messages[changed] = sums[:, MESSAGES]
        self._ranked[changed] = sums[:, MESSAGES if settings.binary else OCCURRENCES]

        learned = int(counts.totals[:, MESSAGES].sum())
        least, most = (
            limit * (unit if isinstance(limit, int) else learned)
            for limit in (settings.min_df, settings.max_df)
        )
        messages = self._messages[:size]
        kept: Flags = (messages >= max(math.ceil(least), 1)) & (messages <= math.floor(most))
        if settings.max_features is not None:
            rows = np.flatnonzero(kept).astype(np.uint32)
            kept[:] = False
            kept[rows[counts.vocabulary.greatest(rows, self._ranked[rows], settings.max_features)]] = True
        return kept
