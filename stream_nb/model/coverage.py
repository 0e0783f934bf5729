"""How many words a model knows, for the drift metrics. Runs of words, stems and the like are left out."""

import numpy as np

from stream_nb.kernels.counting import OCCURRENCES
from stream_nb.kernels.jit import Rows
from stream_nb.kernels.rich import BODY, WORDS
from stream_nb.model.counts import Counts
from stream_nb.model.features.base import Features
from stream_nb.model.table import CountTable
from stream_nb.model.vocabulary import as_buffer


def scored_words(counts: Counts, features: Features, rows: Rows) -> tuple[int, int]:
    """The words of some messages, and how many of them are known."""
    if features.groups is not None:
        rows = rows[(features.groups <= WORDS) & (features.buffer[features.spans[::2]] == BODY)]
    return len(rows), int(np.count_nonzero(counts.stamps.take(rows)))


def learned_words(counts: Counts, table: CountTable, *, is_rich: bool) -> tuple[int, int]:
    """The occurrences of words in a table that is yet to be added, and how many distinct ones are new."""
    buffer, spans = as_buffer(table.names, table.lengths)
    is_word = np.ones(len(table.lengths), np.bool_)
    if is_rich:
        kinds = np.searchsorted(np.flatnonzero(table.names == BODY), spans)
        is_word = (buffer[spans[::2]] == BODY) & (kinds[1::2] - kinds[::2] == 1)
    rows = counts.vocabulary.rows(buffer, spans.reshape(-1, 2)[is_word].ravel(), admit=False)
    occurrences = table.values[is_word[table.features], OCCURRENCES].sum()
    return int(occurrences), len(rows) - int(np.count_nonzero(counts.stamps.take(rows)))
