"""What the three river classifiers share."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
from river import base
from river.utils import dataframe
from scipy import sparse

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Floats, Ints
from stream_nb.kernels.scoring import softmax
from stream_nb.model.inputs import as_list, describe, is_missing, refuse_missing

Sample = Mapping[Any, float]

_LEAST_ALPHA = 1e-100  # stands for 0, whose logarithm would make every class impossible


class DictNB(base.Classifier):
    """Features and classes get places in order of arrival. Feature 0 stands for every unseen one."""

    def __init__(self, alpha: float = 1.0) -> None:
        if not 0 <= alpha < math.inf:
            raise InputError(f"alpha must be a number from 0, not {alpha!r}")
        self.alpha = alpha
        self._classes: dict[Any, int] = {}
        self._features: dict[Hashable, int] = {}
        self._counts: Floats = np.zeros((0, 16))  # by class and feature
        self._messages: Floats = np.zeros((0, 1))  # by class, as a column
        self._totals: Floats = np.zeros((0, 1))

    @abstractmethod
    def _linear(self, places: Ints) -> tuple[Floats, Floats]:
        """These features' weights by class and feature, and each class's score without any feature."""

    def _amounts(self, values: Floats) -> Floats:
        """The values as the rule counts and scores them."""
        if len(values) and not (np.minimum.reduce(values) >= 0 and np.maximum.reduce(values) < math.inf):
            raise InputError("a feature's value must be a finite number from 0, and not missing")
        return values

    def _add(self, column: int, places: Ints, amounts: Floats, messages: int) -> None:
        """`places` holds no feature twice."""
        self._counts[column][places] += amounts
        self._totals[column, 0] += np.add.reduce(amounts)
        self._messages[column, 0] += messages

    def learn_one(self, x: Sample, y: Any) -> None:
        amounts = self._values(x)
        column = self._column(y)
        self._add(column, self._admit(x), amounts, 1)

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn a data frame's rows. A missing value is a feature that the row lacks."""
        (frame, matrix), labels = self._matrix(X), as_list(y, "labels")
        if len(labels) != matrix.shape[0]:
            raise InputError(f"there are {matrix.shape[0]} rows but {len(labels)} labels")
        refuse_missing(labels, "label")
        if not labels:
            return
        column_of = {label: self._column(label) for label in dict.fromkeys(labels)}
        columns, places = np.array([column_of[label] for label in labels]), self._admit(frame.columns)
        rows = np.arange(len(labels))
        sums = sparse.csr_array((np.ones(len(labels)), (columns, rows))) @ matrix
        for column, messages in Counter(columns.tolist()).items():
            own = slice(sums.indptr[column], sums.indptr[column + 1])
            self._add(column, places[sums.indices[own]], sums.data[own], messages)

    def joint_log_likelihood(self, x: Sample) -> dict[Any, float]:
        """log P(c) + log P(x|c) for each class."""
        return dict(zip(self._classes, self._scores(x).tolist(), strict=True))

    def predict_proba_one(self, x: Sample, **_: Any) -> dict[Any, float]:
        (probabilities,) = _normalised(self._scores(x).reshape(1, -1)).tolist()
        return dict(zip(self._classes, probabilities, strict=True))

    def joint_log_likelihood_many(self, X: Any) -> Any:
        frame, scores = self._scores_many(X)
        return dataframe.to_native_frame(scores, columns=self.classes_, like=frame)

    def predict_proba_many(self, X: Any) -> Any:
        frame, scores = self._scores_many(X)
        return dataframe.to_native_frame(_normalised(scores), columns=self.classes_, like=frame)

    def predict_many(self, X: Any) -> Any:
        (frame, scores), classes = self._scores_many(X), self.classes_
        best = [classes[at] for at in scores.argmax(axis=1).tolist()] if classes else [None] * len(scores)
        return dataframe.to_native_series(best, name=None, like=frame)

    @property
    def classes_(self) -> list[Any]:
        return list(self._classes)

    @property
    def n_terms(self) -> int:
        return len(self._features)

    @property
    def class_counts(self) -> Counter[Any]:
        return self._by_class(self._messages[:, 0].astype(np.int64))

    @property
    def class_totals(self) -> Counter[Any]:
        return self._by_class(self._totals[:, 0])

    @property
    def feature_counts(self) -> dict[Hashable, Counter[Any]]:
        """A copy, made for each use."""
        return {name: +self._by_class(self._counts[:, place]) for name, place in self._features.items()}

    def p_class(self, c: Any) -> float:
        return self.class_counts[c] / self.class_counts.total()

    def p_class_many(self) -> Any:
        import pandas as pd  # type: ignore[import-untyped]

        return pd.DataFrame([{label: self.p_class(label) for label in self._classes}])

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _alpha(self) -> float:
        return max(self.alpha, _LEAST_ALPHA)

    def _log_priors(self) -> Floats:
        messages = self._messages[:, 0]
        logs: Floats = np.log(messages / np.add.reduce(messages))
        return logs

    def _by_class(self, values: Any) -> Counter[Any]:
        return Counter(dict(zip(self._classes, values.tolist(), strict=True)))

    def _values(self, x: Sample) -> Floats:
        try:
            values = np.fromiter(x.values(), np.float64, len(x))
        except (AttributeError, TypeError, ValueError):
            raise InputError("x must be a dict of numbers: put BagOfWords before a text") from None
        return self._amounts(values)

    def _matrix(self, X: Any) -> tuple[Any, Any]:
        frame = dataframe.into_frame(X)
        # pandas' own `to_coo` takes nearly twice as long.
        arrays = [column.values for _, column in X.items()] if frame.columns and hasattr(X, "sparse") else []
        if arrays and all(is_missing(fill) or fill == 0 for fill in {array.fill_value for array in arrays}):
            places = [array.sp_index.indices for array in arrays]
            rows, columns = np.concatenate(places), np.repeat(np.arange(len(places)), list(map(len, places)))
            values = np.concatenate([array.sp_values for array in arrays], dtype=np.float64)
        else:
            dense = dataframe.to_numpy(frame)
            # Zeros are left out, unless the rule makes something of them.
            rows, columns = np.nonzero(dense != (np.nan if self._amounts(np.zeros(1)).any() else 0))
            values = dense[rows, columns]
        filled = ~np.isnan(values)
        amounts = self._amounts(values[filled])
        return frame, sparse.csr_array((amounts, (rows[filled], columns[filled])), shape=frame.shape)

    def _scores(self, x: Sample) -> Floats:
        amounts = self._values(x)
        if not self._classes:
            return np.zeros(0)
        weights, base = self._linear(self._places(x))
        scores: Floats = weights @ amounts + base
        return scores

    def _scores_many(self, X: Any) -> tuple[Any, Floats]:
        frame, matrix = self._matrix(X)
        if not self._classes:
            return frame, np.zeros((matrix.shape[0], 0))
        weights, base = self._linear(self._places(frame.columns))
        return frame, np.ascontiguousarray(matrix @ weights.T + base)

    def _places(self, names: Collection[Hashable]) -> Ints:
        return np.fromiter(map(self._features.get, names, repeat(0)), np.int64, len(names))

    def _admit(self, names: Iterable[Hashable]) -> Ints:
        features = self._features
        places = [features.get(name) or features.setdefault(name, len(features) + 1) for name in names]
        if len(features) >= self._counts.shape[1]:
            self._counts = np.pad(self._counts, [(0, 0), (0, len(features))])
        return np.array(places, np.int64)

    def _column(self, label: Any) -> int:
        column = self._classes.get(label)
        if column is None:
            if is_missing(label):
                raise InputError(f"the label is {describe(label)}")
            self._counts, self._messages, self._totals = (
                np.pad(array, [(0, 1), (0, 0)]) for array in (self._counts, self._messages, self._totals)
            )
            column = self._classes[label] = len(self._classes)
        return column


def _normalised(scores: Floats) -> Floats:
    softmax(scores, np.zeros(scores.shape[1]))
    return scores
