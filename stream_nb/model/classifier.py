"""The classifier that users hold."""

import os
import threading
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_nb.errors import FormatError, InputError, NotReadyError
from stream_nb.kernels.jit import Floats
from stream_nb.model.counts import Counts
from stream_nb.model.file import MODEL_FILE, StoredModel, replace_file
from stream_nb.model.labels import Label
from stream_nb.model.multinomial import Multinomial, Scores
from stream_nb.model.settings import ModelSettings
from stream_nb.model.table import CountTable


class TextClassifier:
    """Naive Bayes on raw text, learned a batch or a message at a time.

    New words and classes may arrive at any time. A call that raises `InputError` changes nothing, and
    threads may share one model.

    >>> model = TextClassifier(scoring="multinomial")
    >>> model.partial_fit(["win a free prize", "lunch at noon"], ["spam", "ham"]).predict_one("Free prize!")
    'spam'
    """

    def __init__(self, scoring: str | None = None, *, alpha: float | None = None) -> None:
        self._settings = ModelSettings().choosing(scoring=scoring, alpha=alpha)
        self._counts = Counts()
        self._rule = Multinomial(self._counts, self.alpha)
        self._lock = threading.Lock()  # kernels release the GIL

    @property
    def scoring(self) -> str:
        return self._settings.scoring

    @property
    def alpha(self) -> float:
        return self._settings.alpha

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted: the order of `predict_proba`'s columns."""
        return _label_array(list(self.class_counts))

    @property
    def class_counts(self) -> dict[Label, int]:
        """The number of messages learned in each class."""
        with self._lock:
            return self._counts.class_counts()

    @property
    def vocabulary_size(self) -> int:
        return self._counts.live_features

    def word_counts(self, word: str) -> dict[Label, int]:
        """The word's occurrences in each class, in any letter case. What is not one word has none."""
        with self._lock:
            return self._counts.word_counts(word)

    def partial_fit(self, texts: Iterable[str], labels: Iterable[Label]) -> Self:
        """Add each text's word counts to its label's class."""
        texts, labels = _as_list(texts, "texts"), _as_list(labels, "labels")
        with self._lock:
            self._counts.learn(texts, labels)
        return self

    def learn_one(self, text: str, label: Label) -> None:
        self.partial_fit([text], [label])

    def unlearn(self, texts: Iterable[str], labels: Iterable[Label]) -> Self:
        """Undo `partial_fit` on these texts and labels, exactly."""
        return self._add(-TextClassifier().partial_fit(texts, labels)._table())

    def merge(self, other: "TextClassifier") -> Self:
        """Add the other model's counts to this one, as if it had learned the same messages."""
        if not isinstance(other, TextClassifier):
            raise InputError(f"only a TextClassifier can be merged, not {type(other).__name__}")
        return self._add(other._table())

    def predict(self, texts: Iterable[str]) -> NDArray[Any]:
        """The most probable label of each text."""
        scores = self._score(texts)
        labels: NDArray[Any] = _label_array(scores.classes)[scores.probabilities.argmax(axis=1)]
        return labels

    def predict_proba(self, texts: Iterable[str]) -> Floats:
        """A row of probabilities for each text, in the order of `classes_`."""
        return self._score(texts).probabilities

    def predict_one(self, text: str) -> Label | None:
        """The most probable label, or None from a model that has learned nothing."""
        probabilities = self.predict_proba_one(text)
        return max(probabilities, key=probabilities.__getitem__, default=None)

    def predict_proba_one(self, text: str) -> dict[Label, float]:
        """Each class's probability. It is empty from a model that has learned nothing."""
        try:
            scores = self._score([text])
        except NotReadyError:
            return {}
        return dict(zip(scores.classes, scores.probabilities[0].tolist(), strict=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, replacing any that is there atomically."""
        replace_file(Path(path), self.__getstate__())

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, scoring: str | None = None, alpha: float | None = None
    ) -> Self:
        """Read a model file. Settings that are not given come from the file."""
        try:
            stored = MODEL_FILE.open(Path(path).read_bytes())
            settings = stored.settings.choosing(scoring=scoring, alpha=alpha)
            return cls(settings.scoring, alpha=settings.alpha)._add(CountTable.unpack(stored.counts))
        except FormatError as error:
            raise FormatError(f"cannot load {path}: {error}") from None

    def __repr__(self) -> str:
        return f"TextClassifier(scoring={self.scoring!r}, alpha={self.alpha!r})"

    def __getstate__(self) -> bytes:
        return MODEL_FILE.seal(StoredModel(self._settings, self._table().pack()))

    def __setstate__(self, state: bytes) -> None:
        stored = MODEL_FILE.open(state)
        TextClassifier.__init__(self, stored.settings.scoring, alpha=stored.settings.alpha)
        self._add(CountTable.unpack(stored.counts))

    def _table(self) -> CountTable:
        with self._lock:
            return self._counts.table()

    def _add(self, table: CountTable) -> Self:
        with self._lock:
            self._counts.add(table)
        return self

    def _score(self, texts: Iterable[str]) -> Scores:
        texts = _as_list(texts, "texts")
        with self._lock:
            return self._rule.score(texts)


def _as_list(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, list):
        return values
    if (
        isinstance(values, str | bytes | Mapping | Set)
        or not isinstance(values, Iterable)
        or getattr(values, "ndim", 1) != 1
    ):
        raise InputError(f"{what} must be a list or a one-dimensional array, not {type(values).__name__}")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def _label_array(labels: list[Label]) -> NDArray[Any]:
    """Integers and booleans keep their dtype. Strings stay Python's own, which NumPy would pad and strip."""
    return np.array(labels, dtype=None if set(map(type, labels)) in ({int}, {bool}) else object)
