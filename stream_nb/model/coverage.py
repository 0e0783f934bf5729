"""How many words a model knows, for the drift metrics. Runs of words, stems and the like are left out."""

import numpy as np

from stream_nb.kernels.counting import OCCURRENCES
from stream_nb.kernels.jit import Bytes, Ints, Rows
from stream_nb.kernels.listing import SPARE_PLACES
from stream_nb.kernels.rich import list_words
from stream_nb.model.counts import Counts
from stream_nb.model.features.base import Features
from stream_nb.model.table import CountTable
from stream_nb.model.vocabulary import as_buffer


def scored_words(counts: Counts, features: Features, rows: Rows) -> tuple[int, int]:
    """The words of some messages, and how many of them are known."""
    if features.groups is not None:
        rows = rows.take(_words(features.buffer, features.spans))
    return len(rows), int(np.count_nonzero(counts.stamps.take(rows)))


def learned_words(counts: Counts, table: CountTable, *, is_rich: bool) -> tuple[int, int]:
    """The occurrences of words in a table that is yet to be added, and how many distinct ones are new."""
    buffer, spans = as_buffer(table.names, table.lengths)
    occurrences = table.values[:, OCCURRENCES]
    if is_rich:
        words, is_word = _words(buffer, spans), np.zeros(len(table.lengths), np.bool_)
        is_word[words] = True
        spans, occurrences = (
            spans.reshape(-1, 2).take(words, axis=0).ravel(),
            occurrences * is_word.take(table.features),
        )
    rows = counts.vocabulary.rows(buffer, spans, admit=False)
    return int(occurrences.sum()), len(rows) - int(np.count_nonzero(counts.stamps.take(rows)))


def _words(buffer: Bytes, spans: Ints) -> Ints:
    places = np.empty(len(spans) // 2 + SPARE_PLACES, np.int64)
    return places[: list_words(buffer, spans, places)]
