"""How often each source's labels agree with the model, and how the labels' mix differs from the traffic's."""

import threading
from collections.abc import Iterator, Mapping

import numpy as np
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream_nb.kernels.jit import Structs
from stream_nb.ledger.rows import Names, labels_in
from stream_nb.model.labels import UNSURE, class_name
from stream_nb.monitoring.families import gauge, gauges

RECENT_CHECKS = 1000  # of each source
RECENT_MESSAGES = 10_000  # at which a message's weight in a mix has halved
_FADED = 1e-3


class RecentMix:
    def __init__(self) -> None:
        self._weights: dict[str, float] = {}

    def add(self, counts: Mapping[str, int]) -> None:
        factor = 0.5 ** (sum(counts.values()) / RECENT_MESSAGES)
        weights = {name: weight * factor for name, weight in self._weights.items() if weight > _FADED}
        self._weights = weights | {name: weights.get(name, 0) + count for name, count in counts.items()}

    def shares(self) -> dict[str, float]:
        total = sum(self._weights.values())
        return {name: weight / total for name, weight in self._weights.items()} if total else {}


class FeedbackFigures(Collector):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._labels, self._predictions = RecentMix(), RecentMix()
        self._hits: dict[str, list[bool]] = {}  # by source

    def add_labels(self, counts: Mapping[str, int]) -> None:
        with self._lock:
            self._labels.add(counts)

    def add_predictions(self, counts: Mapping[str, int]) -> None:
        with self._lock:
            self._predictions.add({name: count for name, count in counts.items() if name != UNSURE})

    def add_checks(self, checks: Structs, names: Names) -> None:
        hits = checks["label"] == checks["guess"]
        with self._lock:
            for key in labels_in(checks, "source"):
                own = self._hits.setdefault(class_name(names[key]), [])
                own += hits[checks["source"] == key][-RECENT_CHECKS:].tolist()
                del own[:-RECENT_CHECKS]

    def restore(self, checks: Structs, names: Names) -> None:
        with self._lock:
            self._hits = {}
        self.add_checks(checks, names)

    def accuracy_by_source(self) -> dict[str, float]:
        with self._lock:
            return {source: float(np.mean(hits)) for source, hits in self._hits.items()}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._lock:
            labels, predictions = self._labels.shares(), self._predictions.shares()
        accuracy = self.accuracy_by_source()
        yield gauges("label_accuracy", "A source's recent labels that the model foresaw.", "source", accuracy)
        yield gauges("label_share", "A class's share of recent labels.", "class", labels)
        yield gauges(
            "prediction_share", "A class's share of this scorer's recent ones.", "class", predictions
        )
        gaps = [abs(labels.get(name, 0) - predictions.get(name, 0)) for name in labels.keys() | predictions]
        skew = sum(gaps) / 2 if labels and predictions else None
        yield gauge("label_skew", "How far those two mixes differ, up to 1.", skew)
