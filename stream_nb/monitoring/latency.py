"""A histogram that takes a batch of observations at once. prometheus-client's costs a microsecond each."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

_BOUNDS = np.array([0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, np.inf])


class Latency(Collector):
    def __init__(self, name: str, documentation: str) -> None:
        self._name, self._documentation = name, documentation
        self._counts, self._sum = np.zeros(len(_BOUNDS), np.int64), 0.0
        self._lock = threading.Lock()

    def observe_since(self, timestamps_ms: Sequence[int], now: float) -> None:
        """Records without a timestamp are left out, and one from a clock that runs ahead counts as zero."""
        stamps = np.array(timestamps_ms, np.float64)
        seconds = np.maximum(now - stamps[stamps >= 0] / 1000, 0)
        with self._lock:
            self._counts += np.bincount(np.searchsorted(_BOUNDS, seconds), minlength=len(_BOUNDS))
            self._sum += seconds.sum()

    def collect(self) -> Iterator[HistogramMetricFamily]:
        with self._lock:
            buckets = list(zip(map(floatToGoString, _BOUNDS), self._counts.cumsum().tolist(), strict=True))
            total = self._sum
        yield HistogramMetricFamily(self._name, self._documentation, buckets=buckets, sum_value=total)
