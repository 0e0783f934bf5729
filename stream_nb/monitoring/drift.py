"""The last window of scored words, and the accuracy on recent labels. No word is ever a label of a metric."""

import math
import threading
import time
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_nb.drift.accuracy import Accuracy, AccuracyWatch, Check
from stream_nb.drift.vocabulary import Window
from stream_nb.kernels.jit import Structs
from stream_nb.ledger.rows import Names
from stream_nb.model.labels import class_name
from stream_nb.monitoring.families import PREFIX, gauge, gauges
from stream_nb.streaming.drift_log import Findings

_RESTORED_CHECKS = 20_000  # more than an alarm can stand for


class DriftFigures(Collector):
    def __init__(self) -> None:
        self._last = Window()
        self._windows = self._alarms = 0

    def show(self, findings: Findings) -> None:
        self._last = findings.recent[-1] if findings.recent else self._last

    def count(self, window: Window) -> None:
        self._last, self._windows, self._alarms = window, self._windows + 1, self._alarms + window.alarm

    def collect(self) -> Iterator[Metric]:
        last = self._last
        for name, documentation, missing in (
            ("alarm", "1 if words moved surely and far in the last window.", 0),
            ("divergence", "The last window's divergence from the reference, less the noise.", math.nan),
            ("noise", "The divergence that sampling alone gives.", math.nan),
        ):
            values = {one: getattr(getattr(last, one), name, missing) for one in ("rolling", "pinned")}
            yield gauges(f"drift_{name}", documentation, "reference", values)
        yield gauge("drift_coverage_ratio", "The last window's words that the model knew.", last.coverage)
        yield gauge("drift_new_word_ratio", "Its words that the rolling reference lacks.", last.new_word_rate)
        yield gauge("drift_surprise", "Its surprise for each word, by the rolling reference.", last.surprise)
        yield gauges("drift_prediction_share", "A class's share of its verdicts.", "class", last.predicted)
        age = None if last.time_ms is None else max(0, time.time() - last.time_ms / 1000)
        yield gauge("drift_window_age_seconds", "Time since the last window closed.", age)
        yield CounterMetricFamily(PREFIX + "drift_windows", "Windows that have closed.", self._windows)
        yield CounterMetricFamily(PREFIX + "drift_alarms", "Windows that raised the alarm.", self._alarms)


class AccuracyFigures(Collector):
    def __init__(self) -> None:
        self._watch, self._alarms, self._lock = AccuracyWatch(), 0, threading.Lock()

    def add(self, checks: Structs, names: Names) -> None:
        with self._lock:
            before = self._watch.alarms
            self._watch.add(_named(checks, names))
            self._alarms += self._watch.alarms - before

    def restore(self, checks: Structs, names: Names) -> None:
        watch = AccuracyWatch()
        watch.add(_named(checks[-_RESTORED_CHECKS:], names))
        with self._lock:
            self._watch = watch

    def figures(self) -> Accuracy | None:
        with self._lock:
            return self._watch.figures()

    def recent_accuracy(self) -> float | None:
        with self._lock:
            return self._watch.recent_accuracy()

    def collect(self) -> Iterator[Metric]:
        found = self.figures() or Accuracy(0, math.nan, math.nan, {}, {}, False, None)
        yield gauge("accuracy", "The share of recent labels that the model foresaw.", found.accuracy)
        yield gauge("log_loss", "The log loss on those labels.", found.log_loss)
        yield gauges("precision", "A class's precision on those labels.", "class", found.precision)
        yield gauges("recall", "A class's recall on those labels.", "class", found.recall)
        yield gauge("accuracy_alarm", "1 from a fall in accuracy until it recovers.", found.alarm)
        yield CounterMetricFamily(PREFIX + "accuracy_alarms", "Falls in accuracy.", self._alarms)


def _named(checks: Structs, names: Names) -> Iterator[Check]:
    labels, guesses = (checks[name].tolist() for name in ("label", "guess"))
    spelled = {key: class_name(names[key]) for key in {*labels, *guesses}}.__getitem__
    return map(Check, map(spelled, labels), map(spelled, guesses), checks["probability"].tolist())
