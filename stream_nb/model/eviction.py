"""Which features make way when a model passes its cap."""

from dataclasses import replace

import numpy as np

from stream_nb.kernels.counting import MESSAGES
from stream_nb.model.counts import Counts
from stream_nb.model.table import CountTable

_KEPT_SHARE = 0.75  # the rest is room in which new features can prove themselves


def after_eviction(counts: Counts, cap: int) -> CountTable:
    """A feature's worth is its messages, over one more than the evictions since it last changed.

    So a new word outranks an old one as rare, and nothing holds its place for ever. It depends only on the
    counts and the features' bytes, so every replica keeps the same ones.
    """
    table, rows = counts.table(), np.flatnonzero(counts.stamps).astype(np.uint32)
    idle = np.zeros(len(rows), np.int64) if table.idle is None else table.idle
    worth = np.bincount(table.features, table.values[:, MESSAGES], len(rows)) / (1 + idle)
    worth *= 1 + counts.vocabulary.lots(rows) * 1e-9  # so that ties favour no part of the alphabet
    is_kept = np.zeros(len(rows), np.bool_)
    is_kept[counts.vocabulary.greatest(rows, worth, int(cap * _KEPT_SHARE))] = True
    ages = counts.ages(rows) + 1
    return replace(table, idle=idle + 1, ages=ages).keeping(is_kept[table.features])
