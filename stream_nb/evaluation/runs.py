"""The two ways to evaluate: score and then learn each message, or learn one file and score another."""

import logging
import math
from collections import deque
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import groupby, islice
from statistics import fmean
from typing import NamedTuple

import msgspec
import numpy as np

from stream_nb.errors import InputError
from stream_nb.evaluation.figures import ClassFigures, Confidence, Figures, Threshold
from stream_nb.files.checked import CheckedFile, checked_file
from stream_nb.files.opening import with_progress
from stream_nb.files.options import FileOptions
from stream_nb.files.records import Record, record_batches
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.labels import Label
from stream_nb.model.settings import ModelSettings

_STREAM_POINTS = 40
_TEST_POINTS = 10
_MOST_SHOWN = 30

logger = logging.getLogger("stream_nb")


class CurvePoint(msgspec.Struct):
    messages: int  # streamed, or learned before the test
    accuracy: float  # since the last point, or on the test file
    so_far: float | None = None


class Summary(msgspec.Struct):
    method: str
    settings: dict[str, object]
    messages: int
    scored: int
    accuracy: float
    majority_accuracy: float  # of always answering the commonest label
    log_loss: float
    roc_auc: float | None
    macro_f1: float
    calibration_error: float
    classes: dict[str, ClassFigures]
    confusion: dict[str, dict[str, int]]  # by label and verdict
    reliability: list[Confidence]
    learning_curve: list[CurvePoint]
    unsure: int  # verdicts below their thresholds, which the other figures still count
    accuracy_when_sure: float | None
    thresholds: dict[str, Threshold | None] | None = None  # for a budget of false positives

    def largest_classes(self) -> list[str]:
        """As many as a reader can take in, in their own order."""
        largest = set(sorted(self.classes, key=lambda name: -self.classes[name].messages)[:_MOST_SHOWN])
        return [name for name in self.classes if name in largest]


class Evaluation(NamedTuple):
    summary: Summary
    figures: Figures


def evaluate_files(
    model: TextClassifier,
    path: str | None,
    test: str | None,
    options: FileOptions,
    *,
    delay: int,
    with_curve: bool,
) -> Evaluation:
    """The model ends with all of the first file learned."""
    learned = list(model.class_counts)
    with checked_file(path, options, learned=learned) if path else nullcontext() as file:
        if file and not test:
            if _is_sorted_by_label(file):
                logger.warning(
                    "the file is sorted by label, as no stream is: shuffle it, or use --test or compare"
                )
            return _score_then_learn(model, file, delay)
        with checked_file(test or "", options, learned=[*learned, *(file.labels if file else ())]) as checked:
            return _learn_then_test(model, file, checked, with_curve=with_curve)


def _score_then_learn(model: TextClassifier, file: CheckedFile, delay: int) -> Evaluation:
    """A message's label is learned once `delay` more have been scored."""
    figures, curve = Figures([*model.class_counts, *file.labels], model.thresholds), []
    waiting: deque[Record] = deque()
    records, step = with_progress(file, "evaluating", file.size), math.ceil(file.size / _STREAM_POINTS)
    for start in range(0, file.size, step):
        right = scored = 0
        for batch in record_batches(islice(records, step)):
            probabilities = np.zeros((len(batch), len(figures.names)))
            labels: list[Label] = []
            for record in batch:
                if guess := model.predict_proba_one(record.text):
                    probabilities[len(labels)].put(figures.places(guess), list(guess.values()))
                    labels.append(record.label)
                waiting.append(record)
                if len(waiting) > delay:
                    model.learn_one(waiting[0].text, waiting.popleft().label)
            right += int(figures.add(figures.places(labels), probabilities[: len(labels)]).sum())
            scored += len(labels)
        if scored:
            curve.append(CurvePoint(min(start + step, file.size), right / scored, figures.accuracy))
    records.close()
    if not figures.scored:
        raise InputError(
            f"nothing was scored: the first label arrives after {delay + 1:,} of {file.size:,} messages"
        )
    _learn(model, waiting)
    method = "each message was scored and then learned" + f", {delay:,} messages later" * (delay > 0)
    return _evaluation(method, model.settings, file.size, figures, curve)


def _learn_then_test(
    model: TextClassifier, file: CheckedFile | None, test: CheckedFile, *, with_curve: bool
) -> Evaluation:
    """A learning curve scores the test file at each of its points."""
    size, curve = file.size if file else 0, []
    records = with_progress(file or [], "learning", size)
    step = max(math.ceil(size / (_TEST_POINTS if with_curve else 1)), 1)
    already = round(sum(model.class_counts.values()))
    for start in range(0, max(size, 1), step):
        _learn(model, islice(records, step))
        figures = Figures([*model.class_counts, *test.labels], model.thresholds)
        places = figures.places(model.class_counts)
        for batch in record_batches(with_progress(test, "testing", test.size)):
            probabilities = np.zeros((len(batch), len(figures.names)))
            probabilities[:, places] = model.predict_proba([record.text for record in batch])
            figures.add(figures.places(record.label for record in batch), probabilities)
        curve.append(CurvePoint(already + min(start + step, size), figures.accuracy))
    records.close()
    method = f"a test file was scored by a model of {curve[-1].messages:,} messages"
    return _evaluation(method, model.settings, test.size, figures, curve)


def _is_sorted_by_label(file: CheckedFile) -> bool:
    """Then each message's label is nearly always the last one's, and streaming it proves little."""
    runs = sum(1 for _ in islice(groupby(record.label for record in file), len(file.labels) + 1))
    return 1 < runs <= len(file.labels) < file.size / 5


def _learn(model: TextClassifier, records: Iterable[Record]) -> None:
    for batch in record_batches(records):
        model.partial_fit([record.text for record in batch], [record.label for record in batch])


def _evaluation(
    method: str, settings: ModelSettings, messages: int, figures: Figures, curve: list[CurvePoint]
) -> Evaluation:
    classes, names = figures.by_class(), figures.names
    areas = [one.roc_auc for one in classes.values() if one.roc_auc is not None]
    summary = Summary(
        method=method,
        settings=msgspec.structs.asdict(settings),
        messages=messages,
        scored=figures.scored,
        accuracy=figures.accuracy,
        majority_accuracy=max(one.messages for one in classes.values()) / figures.scored,
        log_loss=figures.log_loss,
        roc_auc=fmean(areas[-1:] if len(names) == 2 else areas) if areas else None,
        macro_f1=fmean(one.f1 for one in classes.values() if one.f1 is not None),
        calibration_error=figures.calibration_error,
        classes=classes,
        confusion={
            name: dict(zip(names, row, strict=True))
            for name, row in zip(names, figures.confusion.tolist(), strict=True)
        },
        reliability=figures.reliability(),
        learning_curve=curve,
        unsure=figures.unsure,
        accuracy_when_sure=figures.sure_and_right / sure
        if (sure := figures.scored - figures.unsure)
        else None,
    )
    return Evaluation(summary, figures)
