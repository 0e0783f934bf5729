"""How far the readers of each topic have come, and for how long records have waited for them."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream_nb.monitoring.families import PREFIX
from stream_nb.streaming.records import Offsets

_MOST_SIGHTINGS = 3600


class Standing(NamedTuple):
    topic: str
    arrived: int  # offsets, summed over the partitions
    done: int
    lags: Offsets
    wait_seconds: float  # of the oldest record that waits, since this process first saw it
    stall_seconds: float  # the longest that a partition has had records waiting and none read


class Backlog:
    """Of one topic's readers, from a look every second or so."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._sightings: deque[tuple[float, Offsets]] = deque()  # of ends that are not yet reached
        self._stuck: dict[int, tuple[int, float]] = {}  # by partition: where, and since when

    def look(self, ends: Offsets, done: Offsets, now: float) -> Standing:
        done = {at: min(end, done.get(at, 0)) for at, end in ends.items()}
        lags = {at: end - done[at] for at, end in ends.items()}
        if len(self._sightings) < _MOST_SIGHTINGS:
            self._sightings.append((now, ends))
        while self._sightings and all(
            not lags.get(at) or done[at] >= end for at, end in self._sightings[0][1].items()
        ):
            self._sightings.popleft()
        still = {at: stuck for at, stuck in self._stuck.items() if stuck[0] == done.get(at)}
        self._stuck = {at: still.get(at, (done[at], now)) for at, lag in lags.items() if lag}
        wait = now - self._sightings[0][0] if self._sightings else 0
        stall = now - min((since for _, since in self._stuck.values()), default=now)
        return Standing(self._topic, sum(ends.values()), sum(done.values()), lags, wait, stall)


class Progress(Collector):
    def __init__(self) -> None:
        self.standings: dict[str, Standing] = {}  # by reader; replaced whole

    def collect(self) -> Iterator[GaugeMetricFamily]:
        standings, labels = self.standings, ["reader", "topic"]
        documentation = "Offsets not yet learned, scored or followed."
        lag = GaugeMetricFamily(PREFIX + "consumer_lag", documentation, labels=[*labels, "partition"])
        for reader, standing in standings.items():
            for partition, offsets in standing.lags.items():
                lag.add_metric([reader, standing.topic, str(partition)], offsets)
        yield lag
        for name, documentation, field in (
            ("end_offset", "The sum of a topic's end offsets.", "arrived"),
            ("consumer_wait_seconds", "How long the oldest unread record has waited.", "wait_seconds"),
            (
                "consumer_stall_seconds",
                "How long a partition has had a lag and no progress.",
                "stall_seconds",
            ),
        ):
            family = GaugeMetricFamily(PREFIX + name, documentation, labels=labels)
            for reader, standing in standings.items():
                family.add_metric([reader, standing.topic], getattr(standing, field))
            yield family
