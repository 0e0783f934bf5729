"""Accuracy, log loss and curves, in memory that does not grow with the messages."""

from collections.abc import Iterable

import msgspec
import numpy as np

from stream_nb.kernels.jit import Flags, Floats, Ints
from stream_nb.model.labels import Classes, Label, class_name

_LEAST_PROBABILITY = 1e-15  # as in river's log loss
_CONFIDENCE_BINS = 10
# Probabilities are ranked by asinh(log odds), which keeps apart both 0.50 from 0.51 and 1e-300 from 1e-290.
_RANK_BINS = 4096
_RANK_RANGE = np.arcsinh([-750, 40])


class ClassFigures(msgspec.Struct):
    """None stands for a figure with nothing to measure it on."""

    messages: int
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None


class Confidence(msgspec.Struct):
    """The verdicts whose probability fell in one tenth of the range."""

    messages: int
    probability: float
    accuracy: float


class Threshold(msgspec.Struct):
    """The lowest for one class that keeps within a budget of false positives."""

    threshold: float
    false_positive_rate: float
    recall: float


class Figures:
    """Whatever has a value for each class lies in the order of `names`, which is a model's own."""

    def __init__(self, labels: Iterable[Label], thresholds: dict[str, float] | None) -> None:
        classes = Classes().including(labels)
        self.names = [class_name(classes.labels[column]) for column in classes.sorted_columns()]
        self._places = {name: at for at, name in enumerate(self.names)}
        self.confusion = np.zeros((len(classes), len(classes)), np.int64)  # by label and verdict
        self.unsure = self.sure_and_right = 0
        self._thresholds = np.array([(thresholds or {}).get(name, 0) for name in self.names])
        self._verdict_ranks = np.zeros((len(classes), 2, _RANK_BINS), np.int64)  # of wrong ones, and of right
        self._loss = 0.0
        self._ranks = np.zeros((len(classes), 2, _RANK_BINS), np.int64)  # of other messages, and of its own
        self._confidence = np.zeros((3, _CONFIDENCE_BINS))  # verdicts, their probability, and right ones

    def places(self, labels: Iterable[Label]) -> Ints:
        return np.array([self._places[class_name(label)] for label in labels], np.int64)

    def add(self, truths: Ints, probabilities: Floats) -> Flags:
        """Returns which verdicts were right."""
        verdicts, certainty = probabilities.argmax(axis=1), probabilities.max(axis=1)
        is_right: Flags = verdicts == truths
        np.add.at(self.confusion, (truths, verdicts), 1)
        self._loss += summed_loss(probabilities[np.arange(len(truths)), truths])

        bins = np.minimum(certainty * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.int64)
        for sums, weights in zip(self._confidence, (None, certainty, is_right), strict=True):
            sums += np.bincount(bins, weights, _CONFIDENCE_BINS)

        with np.errstate(divide="ignore"):
            log_odds = np.log(probabilities) - np.log1p(-np.minimum(probabilities, 1))
        ranks = np.interp(np.arcsinh(log_odds), _RANK_RANGE, [0, _RANK_BINS - 1]).astype(np.int64)
        classes = np.arange(len(self.names))
        np.add.at(self._ranks, (classes, (truths[:, None] == classes).astype(np.int64), ranks), 1)
        np.add.at(self._verdict_ranks, (verdicts, is_right * 1, ranks[np.arange(len(truths)), verdicts]), 1)
        is_sure = certainty >= self._thresholds[verdicts]
        self.unsure += int((~is_sure).sum())
        self.sure_and_right += int((is_sure & is_right).sum())
        return is_right

    @property
    def scored(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.scored

    @property
    def log_loss(self) -> float:
        return self._loss / self.scored

    @property
    def calibration_error(self) -> float:
        _, probability, right = self._confidence
        return float(np.abs(probability - right).sum()) / self.scored

    def reliability(self) -> list[Confidence]:
        bins = self._confidence.T.tolist()
        return [
            Confidence(int(count), summed / count, right / count) for count, summed, right in bins if count
        ]

    def roc(self, name: str) -> tuple[Floats, Floats] | None:
        """False and true positive rates, from the strictest threshold down, of one class against the rest."""
        counts = self._ranks[self._places[name], :, ::-1]
        if not counts.any(axis=1).all():
            return None
        passed = np.pad(counts[:, counts.any(axis=0)].cumsum(axis=1), [(0, 0), (1, 0)])
        return passed[0] / passed[0, -1], passed[1] / passed[1, -1]

    def thresholds_for(self, budget: float) -> dict[str, Threshold | None]:
        """None for a class that no threshold keeps within the budget, or with nothing to judge it by."""
        found: dict[str, Threshold | None] = dict.fromkeys(self.names)
        edges = np.sinh(np.linspace(_RANK_RANGE[0], _RANK_RANGE[1], _RANK_BINS))
        for name, ranks, own in zip(self.names, self._verdict_ranks, self.confusion.sum(axis=1), strict=True):
            wrong, right = ranks[:, ::-1].cumsum(axis=1)[:, ::-1]  # at or above each bin
            fitting = np.flatnonzero(wrong <= budget * (self.scored - own))
            if len(fitting) and 0 < own < self.scored:
                at = fitting[0]
                least = float(np.exp(-np.logaddexp(0, -edges[at]))) if at else 0.0
                found[name] = Threshold(least, float(wrong[at] / (self.scored - own)), float(right[at] / own))
        return found

    def by_class(self) -> dict[str, ClassFigures]:
        figures, labelled, guessed = {}, self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        for at, name in enumerate(self.names):
            right, curve = self.confusion[at, at], self.roc(name)
            figures[name] = ClassFigures(
                messages=int(labelled[at]),
                precision=_share(right, guessed[at]),
                recall=_share(right, labelled[at]),
                f1=_share(2 * right, guessed[at] + labelled[at]),
                roc_auc=None if curve is None else float(np.trapezoid(curve[1], curve[0])),
            )
        return figures


def summed_loss(probabilities_of_truth: Floats) -> float:
    return float(np.abs(np.log(np.maximum(probabilities_of_truth, _LEAST_PROBABILITY)).sum()))


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
