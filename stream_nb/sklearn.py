"""Naive Bayes on scikit-learn's dense and sparse matrices, with the arguments and results of its own."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from stream_nb.adapters import formulas
from stream_nb.adapters.matrix_base import Fit, Linear, MatrixNB
from stream_nb.errors import InputError
from stream_nb.kernels.jit import Floats

__all__ = ["BernoulliNB", "ComplementNB", "MultinomialNB"]


class MultinomialNB(MatrixNB):
    """For counts, or for weights such as TF-IDF.

    >>> MultinomialNB().fit([[3, 0], [0, 2]], ["spam", "ham"]).predict([[1, 0]]).tolist()
    ['spam']
    """

    def _rule(self) -> Callable[[Fit], Linear]:
        return _multinomial


class ComplementNB(MatrixNB):
    """Judges a class by how badly the other classes explain a row, which suits unequal classes.

    With `norm`, each class's weights are scaled to add up to one.
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.norm = norm

    @property
    def feature_all_(self) -> Floats:
        totals: Floats = self.feature_count_.sum(axis=0)
        return totals

    def _rule(self) -> Callable[[Fit], Linear]:
        return partial(_complement, norm=self.norm)


class BernoulliNB(MatrixNB):
    """Takes a feature as present above `binarize`, and its absence as evidence. None takes X as 0 and 1."""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    def _rule(self) -> Callable[[Fit], Linear]:
        return _bernoulli

    def _features(self, X: Any) -> Any:
        if self.binarize is None:
            return X
        if not isinstance(self.binarize, Real) or not float(self.binarize) >= 0:
            raise InputError(f"binarize must be None or a number from 0, not {self.binarize!r}")
        if not sparse.issparse(X):
            return (self.binarize < X).astype(np.float64)
        return sparse.csr_array(((X.data > self.binarize).astype(np.float64), X.indices, X.indptr), X.shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.binarize is None
        return tags


def _multinomial(fit: Fit) -> Linear:
    logs = formulas.multinomial(*fit.multinomial_terms)
    return Linear(logs, logs.T, fit.log_prior)


def _complement(fit: Fit, *, norm: bool) -> Linear:
    logs = formulas.complement(*fit.multinomial_terms)
    if norm:
        logs /= logs.sum(axis=1, keepdims=True)
    return Linear(logs, logs.T, fit.log_prior if len(logs) == 1 else np.zeros(len(logs)))


def _bernoulli(fit: Fit) -> Linear:
    present, absent = formulas.bernoulli(fit.counts, fit.messages[:, None], fit.alpha)
    return Linear(present, (present - absent).T, fit.log_prior + absent.sum(axis=1))
