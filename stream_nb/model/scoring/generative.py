"""The multinomial model as a source of messages, whatever rule scores them."""

import math

import numpy as np

from stream_nb.errors import InputError, NotReadyError
from stream_nb.kernels.jit import Floats, Ints, Rows
from stream_nb.model.features.rich import is_word
from stream_nb.model.features.sets import phrase_of
from stream_nb.model.labels import Label, checked_label, class_name
from stream_nb.model.scoring.view import View


def log_likelihood(view: View, text: str, label: Label) -> float:
    view.catch_up()
    bag = view.bag(text)
    return _log_mass(view, bag.occurrences, _word_probabilities(view, bag.rows, label))


def log_evidence(view: View, text: str) -> float:
    view.catch_up()
    bag, smoothing = view.bag(text), view.smoothing * len(view.labels)
    total = view.totals(view.field).sum() + smoothing * max(view.features, 1)
    return _log_mass(view, bag.occurrences, (view.pooled(bag.rows) + smoothing) / total)


def sample(view: View, label: Label, size: int, random: np.random.Generator) -> list[str]:
    view.catch_up()
    rows = np.flatnonzero(view.kept_rows()).astype(np.uint32)
    names = view.counts.vocabulary.names(rows)
    order = sorted(range(len(names)), key=names.__getitem__)  # so that one seed and one model give one sample
    if view.settings.features == "rich":
        order = [at for at in order if is_word(names[at])]
    if not order:
        raise NotReadyError("the model has no words to draw from")
    probabilities = _word_probabilities(view, rows[order], label)
    drawn = random.choice(order, size, p=probabilities / probabilities.sum())
    return [phrase_of(names[at]) for at in drawn.tolist()]


def _word_probabilities(view: View, rows: Rows, label: Label) -> Floats:
    names, name = list(map(class_name, view.labels)), class_name(checked_label(label))
    if name not in names:
        raise InputError(f"the model has no class {label!r}")
    at = names.index(name)
    counts = view.counts.cells_at(rows, view.columns[at].repeat(len(rows)))[:, view.field]
    total = float(view.totals(view.field)[at]) + view.smoothing * max(view.features, 1)
    return (counts + view.smoothing) / total


def _log_mass(view: View, occurrences: Ints, probabilities: Floats) -> float:
    """The log of the multinomial mass, with its coefficient."""
    drawn = [1] * len(occurrences) if view.settings.binary else occurrences.tolist()
    coefficient = math.lgamma(sum(drawn) + 1) - math.fsum(math.lgamma(count + 1) for count in drawn)
    return coefficient + float(np.dot(drawn, np.log(probabilities)))
