"""Naive Bayes on river's dicts and data frames, with the arguments and results of its own.

A prediction costs what its features do, however large the vocabulary.
"""

import math
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
from river.base import tags

from stream_nb.adapters import formulas
from stream_nb.adapters.dict_base import DictNB
from stream_nb.errors import InputError
from stream_nb.kernels.jit import Floats, Ints
from stream_nb.kernels.tallying import COLUMN_SHIFT
from stream_nb.model.scoring.absence import CountOfCounts

__all__ = ["BernoulliNB", "ComplementNB", "MultinomialNB"]

_MOST_UNSETTLED = 256  # bounds the memory of a model that only learns


class _CountingNB(DictNB):
    def _terms(self, places: Ints) -> tuple[Floats, Floats, float, float]:
        return (
            self._counts.take(places, axis=1),
            self._totals,
            self._alpha,
            self._alpha * max(self.n_terms, 1),
        )

    def _more_tags(self) -> set[str]:
        return {tags.POSITIVE_INPUT}


class MultinomialNB(_CountingNB):
    """For counts, or for weights such as TF-IDF. Unseen features are smoothed.

    >>> model = MultinomialNB()
    >>> model.learn_one({"free": 2, "prize": 1}, "spam")
    >>> model.learn_one({"lunch": 1}, "ham")
    >>> model.predict_one({"free": 1})
    'spam'
    """

    def p_feature_given_class(self, f: Hashable, c: Any) -> float:
        return math.exp(self._linear(self._places([f]))[0][self._classes[c], 0])

    def _linear(self, places: Ints) -> tuple[Floats, Floats]:
        return formulas.multinomial(*self._terms(places)), self._log_priors()


class ComplementNB(_CountingNB):
    """Judges a class by how badly the other classes explain the features, which suits unequal classes."""

    @property
    def feature_totals(self) -> Counter[Hashable]:
        return Counter(dict(zip(self._features, self._counts.sum(axis=0)[1:].tolist(), strict=False)))

    def _linear(self, places: Ints) -> tuple[Floats, Floats]:
        return formulas.complement(*self._terms(places)), np.zeros(len(self._classes))


class BernoulliNB(DictNB):
    """Takes a feature as present above `true_threshold`, and its absence as evidence.

    Unseen features are ignored.
    """

    def __init__(self, alpha: float = 1.0, true_threshold: float = 0.0) -> None:
        super().__init__(alpha)
        self.true_threshold = true_threshold
        self._count_of_counts = CountOfCounts()

    def p_feature_given_class(self, f: Hashable, c: Any) -> float:
        present, _ = formulas.bernoulli(self._counts[:, self._places([f])], self._messages, self._alpha)
        return math.exp(present[self._classes[c], 0])

    def _amounts(self, values: Floats) -> Floats:
        if np.isnan(values).any():
            raise InputError("a feature's value is missing")
        return (values > self.true_threshold).astype(np.float64)

    def _add(self, column: int, places: Ints, amounts: Floats, messages: int) -> None:
        before = self._counts[column].take(places).astype(np.int64)
        after, changes = before + amounts.astype(np.int64), self._count_of_counts
        changes.left.append(before[before != 0] + (column << COLUMN_SHIFT))
        changes.entered.append(after[after != 0] + (column << COLUMN_SHIFT))
        if len(changes.left) > _MOST_UNSETTLED:
            changes.settle()
        super()._add(column, places, amounts, messages)

    def _linear(self, places: Ints) -> tuple[Floats, Floats]:
        present, absent = formulas.bernoulli(self._counts.take(places, axis=1), self._messages, self._alpha)
        self._count_of_counts.settle()
        messages = self._messages[:, 0].astype(np.int64)
        all_absent = self._count_of_counts.log_all_absent(messages, self.n_terms, float(self._alpha))
        return (present - absent) * (places != 0), self._log_priors() + all_absent
