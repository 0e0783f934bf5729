"""The classifier that users hold."""

import os
import threading
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_nb.errors import InputError, NotReadyError
from stream_nb.kernels.jit import Floats
from stream_nb.model.choices import (
    Choices,
    choices_of,
    chosen_settings,
    fixed_part,
    new_settings,
    refuse_other_counts,
)
from stream_nb.model.estimator import Estimator
from stream_nb.model.file import model_bytes, model_from, read_model, replace_file
from stream_nb.model.inputs import as_list, only_text
from stream_nb.model.labels import Label, checked_label, class_name
from stream_nb.model.scoring import generative
from stream_nb.model.scoring.explanation import Explanation, explain
from stream_nb.model.scoring.rule import Rule, Scores
from stream_nb.model.scoring.top_words import top_words
from stream_nb.model.scoring.view import View
from stream_nb.model.settings import MEANING_SETTINGS, ModelSettings
from stream_nb.model.single import Singles
from stream_nb.model.stack.fitting import is_fit_due, refit
from stream_nb.model.store import Store
from stream_nb.model.table import CountTable


class TextClassifier(Estimator):
    """Naive Bayes on raw text, learned a batch or a message at a time.

    New words and classes may arrive at any time. A call that raises `InputError` changes nothing, and
    threads may share one model.

    >>> model = TextClassifier(scoring="multinomial")
    >>> model.partial_fit(["win a free prize", "lunch at noon"], ["spam", "ham"]).predict_one("Free prize!")
    'spam'
    """

    _needs_fit = False  # after a merge or an undo, however small

    def __init__(
        self,
        scoring: str | None = None,
        *,
        alpha: float | None = None,
        priors: str | Mapping[Any, float] | None = None,
        unseen: str | None = None,
        binary: bool | None = None,
        min_df: float | None = None,
        max_df: float | None = None,
        max_features: int | None = None,
        thresholds: Mapping[Any, float] | None = None,
        features: str | None = None,
        half_life: int | None = None,
        feature_cap: int | None = None,
        sample_size: int | None = None,
        ngram_range: tuple[int, int] | None = None,
        stop_words: str | Collection[str] | None = None,
    ) -> None:
        """None takes a setting's default. docs/scoring.md describes each."""
        choices = {name: value for name, value in locals().items() if name != "self"}
        self._lock = threading.Lock()  # kernels release the GIL
        self._hold(choices, new_settings(choices))

    @property
    def settings(self) -> ModelSettings:
        return self._rule.view.settings

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted: the order of `predict_proba`'s columns."""
        return _label_array(list(self.class_counts))

    @property
    def class_counts(self) -> dict[Label, float]:
        """The number of messages learned in each class."""
        with self._lock:
            return self._store.class_counts()

    @property
    def vocabulary_size(self) -> int:
        return self._store.counts.live_features

    def word_counts(self, word: str) -> dict[Label, float]:
        """The word's occurrences in each class, in any letter case. Several words are an n-gram."""
        with self._lock:
            return self._store.word_counts(word)

    def fit(self, texts: Iterable[str], labels: Iterable[Label]) -> Self:
        """Forget everything, and learn these."""
        store = Store(settings := new_settings(self._choices))
        store.learn(as_list(texts, "texts"), as_list(labels, "labels"))
        with self._lock:
            self._hold(self._choices, settings, store)
        return self

    def partial_fit(self, texts: Iterable[str], labels: Iterable[Label], classes: Any = None) -> Self:
        """Add each text's word counts to its label's class. scikit-learn's `classes` is never needed."""
        texts, labels = as_list(texts, "texts"), as_list(labels, "labels")
        with self._lock:
            self._store.learn(texts, labels)
        return self

    def learn_one(self, text: Any = None, label: Any = None, *, x: Any = None, y: Any = None) -> None:  # type: ignore[override]
        """Learn one message. river's pipelines pass it as `x` and `y`."""
        text = only_text(text if x is None else x)
        with self._lock:
            self._singles.learn(text, label if y is None else y)

    def unlearn(self, texts: Iterable[str], labels: Iterable[Label]) -> Self:
        """Undo `partial_fit` on these texts and labels: exactly, unless they have faded or been evicted."""
        texts, labels = as_list(texts, "texts"), as_list(labels, "labels")
        with self._lock:
            self._store.unlearn(texts, labels)
            self._needs_fit = True
        return self

    def merge(self, other: "TextClassifier") -> Self:
        """Add the other model's counts to this one, as if it had learned the same messages."""
        if not isinstance(other, TextClassifier):
            raise InputError(f"only a TextClassifier can be merged, not {type(other).__name__}")
        table, stacking = other._table(), other._store.stacking
        with self._lock:
            if not self._store.counts.classes and self._choices.get("features") is None:
                # An empty model counts as the other does, in all that it has not chosen.
                meaning = {
                    name: getattr(other, name) for name in MEANING_SETTINGS if self._choices.get(name) is None
                }
                refuse_other_counts(settings := new_settings({**self._choices, **meaning}), other.settings)
                self._hold(self._choices, settings)
            refuse_other_counts(self.settings, other.settings)
            self._store.add(table, is_later=False)
            self._store.stacking, self._needs_fit = self._store.stacking or stacking, True
        return self

    def predict(self, texts: Iterable[str]) -> NDArray[Any]:
        """The most probable label of each text, or "unsure" where that falls short of its threshold."""
        scores = self.scores(texts)
        labels: NDArray[Any] = _label_array(scores.outcomes)[scores.verdicts()]
        return labels

    def predict_proba(self, texts: Iterable[str]) -> Floats:
        """A row of probabilities for each text, in the order of `classes_`."""
        return self.scores(texts).probabilities

    def predict_one(self, text: str) -> Label | None:  # type: ignore[override]
        """As `predict`, but None from a model that has learned nothing."""
        with self._lock:
            if (found := self._score_one(text)) is None:
                return None
            scores = Scores(self._rule.view.labels, found, 0, 0, self._rule.view.thresholds)
        return scores.outcomes[int(scores.verdicts()[0])]

    def predict_proba_one(self, text: str) -> dict[Label, float]:  # type: ignore[override]
        """Each class's probability. It is empty from a model that has learned nothing."""
        with self._lock:
            found = self._score_one(text)
            return {} if found is None else dict(zip(self._rule.view.labels, found.tolist()[0]))  # noqa: B905

    def scores(self, texts: Iterable[str], *, counts_words: bool = False) -> Scores:
        """Classes, probabilities and verdicts together, from one state of the model."""
        texts = as_list(texts, "texts")
        with self._lock:
            self._fit_if_due()
            return self._rule.score(texts, counts_words=counts_words)

    def score(self, texts: Iterable[str], labels: Iterable[Label]) -> float:
        """The share of the texts whose label it predicts."""
        texts, labels = as_list(texts, "texts"), as_list(labels, "labels")
        if len(texts) != len(labels) or not texts:
            raise InputError(f"there are {len(texts)} texts and {len(labels)} labels")
        pairs = zip(self.predict(texts).tolist(), map(checked_label, labels), strict=True)
        return sum(class_name(guess) == class_name(label) for guess, label in pairs) / len(texts)

    def explain(self, text: str) -> Explanation:
        """The text's verdict, and what each of its features adds to each class's score."""
        with self._lock:
            self._fit_if_due()
            return explain(self._rule, text)

    def top_words(self, most: int = 10) -> dict[Label, list[tuple[str, float]]]:
        """For each class, the words that most set it apart from the others, and by how much."""
        with self._lock:
            return (
                top_words(self._rule.view, _checked_number(most, "most", 1))
                if self._store.counts.classes
                else {}
            )

    def log_likelihood(self, text: str, label: Label) -> float:
        """The log probability that so many draws from the class's words give just the text's counts."""
        with self._lock:
            return generative.log_likelihood(self._rule.view, text, label)

    def log_evidence(self, text: str) -> float:
        """The same, from the smoothed counts of all classes pooled."""
        with self._lock:
            return generative.log_evidence(self._rule.view, text)

    def sample(
        self, label: Label, size: int = 10, *, seed: int | np.random.Generator | None = None
    ) -> list[str]:
        """Words drawn by their probability in the class."""
        size, random = _checked_number(size, "size", 0), np.random.default_rng(seed)
        with self._lock:
            return generative.sample(self._rule.view, label, size, random)

    def save(self, path: str | os.PathLike[str], *, sample: bool = True) -> None:
        """Write the model to a file, replacing any that is there atomically.

        Its sample holds the text of messages. Without that, the file still scores the same.
        """
        replace_file(Path(path), self._as_bytes(sample))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        """Read a model file. Settings that are not given come from the file."""
        model = cls()
        model._restore(*read_model(Path(path), settings))
        return model

    def __getstate__(self) -> bytes:
        return self._as_bytes(True)

    def __setstate__(self, state: bytes) -> None:
        self._lock = threading.Lock()
        self._restore(*model_from(state, {}))

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._store.counts.classes)

    def _score_one(self, text: Any) -> Floats | None:
        self._fit_if_due()
        try:
            return self._singles.score(only_text(text))
        except NotReadyError:
            return None

    def _hold(self, choices: Choices, settings: ModelSettings, store: Store | None = None) -> None:
        self._choices, self._store = choices, store or Store(settings)
        self._rule = Rule(View(self._store, settings))
        self._singles = Singles(self._rule)

    def _restore(self, settings: ModelSettings, store: Store) -> None:
        self._hold(choices_of(settings), settings, store)

    def _choose(self, choices: Choices) -> None:
        with self._lock:
            if self._store.counts.classes:
                self._hold(choices, chosen_settings(fixed_part(self.settings), choices), self._store)
            else:
                self._hold(choices, new_settings(choices))

    def _as_bytes(self, with_sample: bool) -> bytes:
        with self._lock:
            self._fit_if_due(for_any_reader=True)
            return model_bytes(self.settings, self._store, with_sample=with_sample)

    def _table(self) -> CountTable:
        with self._lock:
            return self._store.table()

    def _fit_if_due(self, *, for_any_reader: bool = False) -> None:
        is_wanted = (self._rule.stack or for_any_reader) and self._store.sample.size
        if is_wanted and (self._needs_fit or is_fit_due(self._store)):
            refit(self._store)
            self._needs_fit = False


def _checked_number(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)


def _label_array(labels: list[Label]) -> NDArray[Any]:
    """Integers and booleans keep their dtype. Strings stay Python's own, which NumPy would pad and strip."""
    return np.array(labels, dtype=None if set(map(type, labels)) in ({int}, {bool}) else object)
