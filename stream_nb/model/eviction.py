"""Which features make way when a model passes its cap."""

import numpy as np

from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.tallying import sum_rows
from stream_nb.model.counts import Counts

_KEPT_SHARE = 0.75  # the rest is room in which new features can prove themselves


def evict(counts: Counts, cap: int) -> None:
    """A feature's worth is its messages, over one more than the evictions since it last changed.

    So a new word outranks an old one as rare, and nothing holds its place for ever. It depends only on the
    counts and the features' bytes, so every replica keeps the same ones.
    """
    rows = counts.live_rows()
    worth = sum_rows(rows, counts.cells, counts.blocks)[:, MESSAGES] / (1 + counts.idle(rows))
    worth *= 1 + counts.vocabulary.lots(rows) * 1e-9  # so that ties favour no part of the alphabet
    is_kept = np.zeros(len(rows), np.bool_)
    is_kept[counts.vocabulary.greatest(rows, worth, int(cap * _KEPT_SHARE))] = True
    counts.evict_all_but(rows[is_kept])
