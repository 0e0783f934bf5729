"""What the three scikit-learn estimators share."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from stream_nb.adapters.formulas import Smoothing
from stream_nb.errors import InputError
from stream_nb.kernels.jit import Floats, Ints
from stream_nb.kernels.matrices import count_rows
from stream_nb.kernels.scoring import softmax
from stream_nb.model.inputs import is_missing, refuse_missing

_LEAST_ALPHA = 1e-10  # scikit-learn's, without force_alpha


class Linear(NamedTuple):
    """A row's scores are `row @ weights + base`."""

    feature_log_prob: Floats
    weights: Floats  # by feature and class
    base: Floats


@dataclass
class Fit:
    """Weights wait until a prediction needs them, so a `partial_fit` does not walk the vocabulary."""

    counts: Floats
    messages: Floats
    log_prior: Floats
    alpha: Smoothing
    rule: Callable[["Fit"], Linear]

    @cached_property
    def linear(self) -> Linear:
        logs, weights, base = self.rule(self)
        return Linear(logs, np.ascontiguousarray(weights), base)

    @property
    def multinomial_terms(self) -> tuple[Floats, Floats, Smoothing, float]:
        mass = float(np.broadcast_to(self.alpha, self.counts.shape[1]).sum())
        return self.counts, self.counts.sum(axis=1, keepdims=True), self.alpha, mass


class MatrixNB(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    def __init__(
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Any = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @abstractmethod
    def _rule(self) -> Callable[[Fit], Linear]: ...

    def _features(self, X: Any) -> Any:
        """The matrix as the rule counts and scores it."""
        return X

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn the rows of X."""
        return self._learn(X, y, None, sample_weight, is_new=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add the rows of X to the counts. `classes` is optional, and new classes may come at any time."""
        return self._learn(X, y, classes, sample_weight, is_new=not self.__sklearn_is_fitted__())

    def predict(self, X: Any) -> Any:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        scores = np.ascontiguousarray(self.predict_joint_log_proba(X))
        softmax(scores, np.zeros(len(self.classes_)))
        return scores

    def predict_log_proba(self, X: Any) -> Floats:
        scores = self.predict_joint_log_proba(X)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        return scores

    def predict_joint_log_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._features(validate_data(self, X, accept_sparse="csr", reset=False))
        return np.asarray(X @ self._fit.linear.weights + self._fit.linear.base, np.float64)

    @property
    def class_count_(self) -> Floats:
        return self._fit.messages

    @property
    def feature_count_(self) -> Floats:
        return self._fit.counts

    @property
    def class_log_prior_(self) -> Floats:
        return self._fit.log_prior

    @property
    def feature_log_prob_(self) -> Floats:
        return self._fit.linear.feature_log_prob

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # on Gaussian blobs, as with scikit-learn's own
        return tags

    def _learn(self, X: Any, y: Any, declared: Any, sample_weight: Any, *, is_new: bool) -> Self:
        _refuse_missing_labels(y)
        before = dict(vars(self))  # validation records the shape of X
        try:
            X, y = validate_data(self, X, y, accept_sparse="csr", reset=is_new)
            X, weights = self._features(X), _sample_weights(sample_weight, len(y))
            check_non_negative(X, f"{type(self).__name__} (input X)")
            found, columns = _factorised(y)
            known = [] if is_new else [self.classes_]
            classes = unique_labels(found, *known, *([] if declared is None else [declared]))
            if declared is None and is_new:
                classes = found  # in the labels' own dtype
            columns = np.searchsorted(classes, found)[columns]
            counts, messages = self._counts_so_far(classes, X.shape[1], is_new=is_new)
            messages = messages + np.bincount(columns, weights, len(classes))
            fit = Fit(counts, messages, self._log_prior(messages), self._alpha(X.shape[1]), self._rule())
        except Exception:
            self.__dict__ = before
            raise
        _count(X, columns, weights, counts)
        self.classes_: Any = classes
        self._fit: Fit = fit
        return self

    def _counts_so_far(self, classes: Any, features: int, *, is_new: bool) -> tuple[Floats, Floats]:
        if not is_new and len(classes) == len(self.classes_):
            return np.require(self._fit.counts, requirements="W"), self._fit.messages
        counts, messages = np.zeros((len(classes), features)), np.zeros(len(classes))
        if not is_new:
            places = np.searchsorted(classes, self.classes_)
            counts[places], messages[places] = self._fit.counts, self._fit.messages
        return counts, messages

    def _log_prior(self, messages: Floats) -> Floats:
        if not messages.any():
            raise InputError("sample weights must not all be zero")
        if self.class_prior is None:
            shares, total = (
                (messages, messages.sum()) if self.fit_prior else (np.ones_like(messages), len(messages))
            )
        else:
            shares, total = np.asarray(self.class_prior, np.float64), 1
            if shares.shape != messages.shape or not (shares >= 0).all():
                raise InputError(f"class_prior must have a share for each of the {len(messages)} classes")
        with np.errstate(divide="ignore"):  # a class may be declared before its first message
            logs: Floats = np.log(shares) - np.log(total)
        return logs

    def _alpha(self, features: int) -> Smoothing:
        alpha = np.asarray(self.alpha)
        is_numbers = alpha.dtype.kind in "iuf" and alpha.shape in ((), (features,))
        if not is_numbers or not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise InputError(f"alpha must be a number from 0, or one for each of the {features} features")
        if not self.force_alpha and alpha.min() < _LEAST_ALPHA:
            warnings.warn(f"alpha is raised to {_LEAST_ALPHA}; force_alpha=True keeps it", stacklevel=4)
            alpha = np.maximum(alpha, _LEAST_ALPHA)
        return alpha.astype(np.float64) if alpha.ndim else float(alpha)


def _sample_weights(given: Any, rows: int) -> Floats:
    weights = np.full(rows, 1 if given is None else given) if given is None or np.isscalar(given) else given
    checked: Floats = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if checked.shape != (rows,) or checked.min() < 0:
        raise InputError(f"sample_weight must have a number from 0 for each of the {rows} rows")
    return checked.copy()  # writable and contiguous, or the kernel would compile again


def _refuse_missing_labels(y: Any) -> None:
    """NumPy would turn a NaN among strings into the label "nan"."""
    if isinstance(y, list | tuple) or getattr(getattr(y, "dtype", None), "kind", None) == "O":
        labels = np.asarray(y, object).ravel().tolist()
        if any(map(is_missing, set(labels))):
            refuse_missing(labels, "label")


def _factorised(y: Any) -> tuple[Any, Ints]:
    """The sorted labels, and where each of y stands among them."""
    if y.dtype.kind not in "OU":
        return np.unique(y, return_inverse=True)
    labels = y.tolist()  # hashing strings is far quicker than sorting them
    found = unique_labels(np.array(list(set(labels)), y.dtype)).astype(y.dtype)
    places = {label: at for at, label in enumerate(found.tolist())}
    return found, np.fromiter(map(places.__getitem__, labels), np.int64, len(labels))


def _count(X: Any, columns: Ints, weights: Floats, counts: Floats) -> None:
    if sparse.issparse(X):
        values = X.data if X.dtype in (np.int64, np.float32) else X.data.astype(np.float64, copy=False)
        count_rows(X.indptr, X.indices, values, columns, weights, counts)
    else:
        shape = len(counts), len(columns)
        counts += sparse.csc_array((weights, columns, np.arange(len(columns) + 1)), shape=shape) @ X
