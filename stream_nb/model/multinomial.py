"""The multinomial rule: log P(c) + Σ x·log((N[w,c] + alpha) / (N[c] + alpha·V)), over known words."""

from typing import NamedTuple

import numpy as np

from stream_nb.errors import NotReadyError
from stream_nb.kernels.counting import MESSAGES, OCCURRENCES
from stream_nb.kernels.jit import Floats
from stream_nb.kernels.scoring import refresh_weights, score_messages
from stream_nb.model.counts import ONE, Counts
from stream_nb.model.features import extract
from stream_nb.model.growth import enlarged
from stream_nb.model.labels import Classes, Label


class Scores(NamedTuple):
    """A batch, scored by one state of the model."""

    classes: list[Label]  # sorted
    probabilities: Floats  # by text and class
    words: int
    known_words: int


class Multinomial:
    """The denominator factors out, so a word's weights change only with its own counts.

    They are worked out when a message next needs them: scoring never walks the vocabulary.
    """

    def __init__(self, counts: Counts, alpha: float) -> None:
        self._counts = counts
        self._smoothing = alpha * ONE
        self._classes: Classes | None = None
        self._tick = -1

    def score(self, texts: list[str]) -> Scores:
        counts, chunks = self._counts, extract(texts)
        if not counts.classes:
            raise NotReadyError("the model has learned nothing yet: call partial_fit first")
        if self._tick != counts.tick:
            self._catch_up()
        blocks, stamps = counts.blocks, counts.stamps
        terms = self._weights, self._columns, self._log_prior, self._per_word
        probabilities = np.empty((len(texts), len(self._labels)))
        done = words = known_words = 0
        for buffer, spans, ends in chunks:
            rows = counts.vocabulary.rows(buffer, spans, admit=False)
            refresh_weights(rows, counts.cells, blocks, stamps, self._smoothing, self._weighed, self._weights)
            known_words += score_messages(
                rows, ends, counts.tags, blocks, stamps, *terms, probabilities[done:]
            )
            words += len(rows)
            done += len(ends)
        return Scores(self._labels, probabilities, words, known_words)

    def _catch_up(self) -> None:
        counts = self._counts
        if self._classes is not counts.classes:  # also after rows were freed, which renumbers them
            self._classes = counts.classes
            self._columns = np.array(counts.classes.sorted_columns(), np.int64)
            self._labels = [counts.classes.labels[column] for column in self._columns]
            self._weighed, self._weights = np.zeros(0, np.int64), np.zeros(0)
        if len(self._weighed) < len(counts.stamps):
            self._weighed = enlarged(self._weighed, len(counts.stamps))
        if len(self._weights) < (needed := len(counts.cells) + len(self._columns)):
            self._weights = enlarged(self._weights, needed)
        totals = counts.totals[self._columns]
        self._log_prior = np.log(totals[:, MESSAGES])  # the softmax normalises it
        self._per_word = -np.log(totals[:, OCCURRENCES] / self._smoothing + max(counts.live_features, 1))
        self._tick = counts.tick
