"""One process's metrics, in a registry of their own. docs/metrics.md lists them."""

import collections
import math
import time
from collections.abc import Callable, Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream_nb.kernels.jit import Structs
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.rows import Names
from stream_nb.model.labels import class_name
from stream_nb.monitoring.drift import AccuracyFigures, DriftFigures
from stream_nb.monitoring.families import PREFIX
from stream_nb.monitoring.feedback import FeedbackFigures
from stream_nb.monitoring.latency import Latency
from stream_nb.monitoring.progress import Progress
from stream_nb.monitoring.recent import RecentShare
from stream_nb.streaming.rejects import Reason, Reject
from stream_nb.streaming.scorer import Predictions
from stream_nb.streaming.state import Learned, Summary


class Metrics:
    def __init__(self, summary: Callable[[], Summary], is_ready: Callable[[], bool]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter, gauge = self._counter, self._gauge

        self._labels = counter("labels", "Labels that this learner counted.", "class")
        self._predictions_of = cache(
            counter("predictions", "Predictions that this scorer made.", "class").labels
        )
        self._outcomes = counter(
            "label_outcomes", "What became of this learner's labels.", "source", "outcome"
        )
        self._overrides = counter("overrides", "Predictions that took a moderator's label.")
        self._rejects = counter("rejects", "Records that could not be used.", "topic", "reason")
        self._tombstones = counter("tombstones", "Records with no value, which are skipped.", "topic")
        self._lost = counter("lost_records", "Offsets that retention deleted before they were read.", "topic")
        self.snapshots = counter("snapshots", "Snapshots that this learner wrote to the model log.")
        self.retries = counter("retries", "Times that work failed and began again.", "worker")

        self._learned_words = counter("learned_words", "Words in the labels that this learner counted.")
        self._new_words = counter("new_words", "Words that this learner added to the vocabulary.")
        self._scored_words = counter("scored_words", "Words in the messages that this scorer scored.")
        self._known_words = counter("known_words", "Scored words that the model knew.")
        self._new_share, self._known_share = RecentShare(), RecentShare()
        for name, documentation, function in (
            ("new_word_ratio", "New words for each word lately learned.", self._new_share.value),
            (
                "known_word_ratio",
                "The share of lately scored words that were known.",
                self._known_share.value,
            ),
            ("vocabulary_size", "Distinct features in the model.", lambda: summary().vocabulary_size),
            ("model_version", "Records that have changed the model.", lambda: summary().version),
            ("model_age_seconds", "Time since the model last changed.", lambda: age_seconds(summary())),
            (
                "pinned_version",
                "The version that scorers are held at.",
                lambda: _or_nan(summary().pinned_version),
            ),
            ("ledger_ids", "Message ids that the ledger remembers.", lambda: summary().ids),
            ("undone_labels", "Records that have ever been undone.", lambda: summary().history.undone),
            ("ready", "1 when /readyz succeeds, else 0.", is_ready),
        ):
            gauge(name, documentation).set_function(function)

        self.label_latency = Latency(
            PREFIX + "label_latency_seconds", "From a label's timestamp to the model."
        )
        self.prediction_latency = Latency(
            PREFIX + "prediction_latency_seconds",
            "From a message's timestamp to its acknowledged prediction.",
        )
        self.feedback, self.progress = FeedbackFigures(), Progress()
        self.drift, self.accuracy = DriftFigures(), AccuracyFigures()
        latencies = self.label_latency, self.prediction_latency
        for collector in self.feedback, self.progress, self.drift, self.accuracy, *latencies:
            self.registry.register(collector)
        self.http_latency = Histogram(
            PREFIX + "http_latency_seconds", "Time to answer a POST.", ["route"], registry=self.registry
        )

    def watch_topic(self, topic: str) -> None:
        """Start the topic's counters at zero, or `rate` would miss their first rise."""
        for reason in Reason:
            self._rejects.labels(topic, reason)
        self._tombstones.labels(topic)
        self._lost.labels(topic)

    def watch_sources(self, sources: Iterable[str]) -> None:
        for source in sources:
            for outcome in OUTCOMES[1:-1]:
                self._outcomes.labels(source, outcome)

    def restore(self, checks: Structs, names: Names) -> None:
        self.feedback.restore(checks, names)
        self.accuracy.restore(checks, names)

    def count_learned(self, learned: Learned, *, is_own: bool) -> None:
        """The ratio follows the whole model. Counters take only a learner's own work, so that they sum."""
        self._new_share.add(learned.new_words, learned.words)
        self.feedback.add_labels(learned.labels)
        self.feedback.add_checks(learned.checks, learned.names)
        self.accuracy.add(learned.checks, learned.names)
        if is_own:
            for source, outcome, count in learned.outcomes:
                self._outcomes.labels(source, outcome).inc(count)
            for name, count in learned.labels.items():
                self._labels.labels(name).inc(count)
            self._learned_words.inc(learned.words)
            self._new_words.inc(learned.new_words)

    def count_predictions(self, predictions: Predictions) -> None:
        by_class = {
            class_name(label): count for label, count in collections.Counter(predictions.labels).items()
        }
        for name, count in by_class.items():
            self._predictions_of(name).inc(count)
        self.feedback.add_predictions(by_class)
        if predictions.overrides:
            self._overrides.inc(predictions.overrides)
        self._scored_words.inc(predictions.words)
        self._known_words.inc(predictions.known_words)
        self._known_share.add(predictions.known_words, predictions.words)

    def count_skipped(self, topic: str, rejects: Iterable[Reject], tombstones: int) -> None:
        for reject in rejects:
            self._rejects.labels(topic, reject.error.reason).inc()
        self._tombstones.labels(topic).inc(tombstones)

    def count_lost(self, topic: str, offsets: int) -> None:
        self._lost.labels(topic).inc(offsets)

    def _counter(self, name: str, documentation: str, *labels: str) -> Counter:
        return Counter(PREFIX + name, documentation, labels, registry=self.registry)

    def _gauge(self, name: str, documentation: str) -> Gauge:
        return Gauge(PREFIX + name, documentation, registry=self.registry)


def age_seconds(summary: Summary) -> float:
    return max(0, time.time() - summary.time_ms / 1000) if summary.version else math.nan


def _or_nan(value: int | None) -> float:
    return math.nan if value is None else value
