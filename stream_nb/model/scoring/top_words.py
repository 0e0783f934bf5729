"""The features that most set each class apart."""

import numpy as np

from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.rich import STEM
from stream_nb.model.features.sets import phrase_of
from stream_nb.model.labels import Label
from stream_nb.model.scoring.classic import log_denominator
from stream_nb.model.scoring.view import View


def top_words(view: View, most: int) -> dict[Label, list[tuple[str, float]]]:
    """Of the features that a class has, by log P(w|c) less the mean of log P(w|c') over the other classes."""
    view.catch_up()
    counts, others = view.counts, max(len(view.labels) - 1, 1)
    if view.settings.scoring == "bernoulli":
        field, denominators = MESSAGES, np.log(view.messages / view.smoothing + 2)
    else:
        field, denominators = view.field, log_denominator(view, view.by_column, view.field)
    rows, cells = counts.filled_cells()
    is_kept = view.kept_rows()[rows] & (counts.vocabulary.kinds(rows) != STEM)  # a stem would repeat its word
    rows, cells = rows[is_kept].astype(np.uint32), cells[is_kept]
    # log P(w|c) is a numerator, which is 0 in an empty cell, less its class's denominator.
    numerators = np.log1p(counts.cells[cells, field] / view.smoothing)
    leads = numerators - (np.bincount(rows, numerators)[rows] - numerators) / others
    offsets = (denominators.sum() - denominators) / others - denominators

    tags = counts.tags[cells]
    sizes = np.bincount(tags, minlength=len(view.labels) + 1)
    by_column = np.split(np.argsort(tags, kind="stable"), np.cumsum(sizes))[1:]
    words = {}
    for label, column, offset in zip(view.labels, view.columns, offsets, strict=True):
        own = by_column[column]
        values = (leads[own] + offset).round(11)  # so that the order of a sum cannot part a tie
        best = counts.vocabulary.greatest(rows[own], values, most)
        phrases = map(phrase_of, counts.vocabulary.names(rows[own[best]]))
        words[label] = sorted(
            zip(phrases, values[best].tolist(), strict=True), key=lambda one: (-one[1], one[0])
        )
    return words
