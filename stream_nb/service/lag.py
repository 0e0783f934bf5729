"""Measures consumer lag on its own thread, so that a slow broker never delays a scrape."""

from collections.abc import Callable

from stream_nb.service.worker import Context, Worker
from stream_nb.transport.log import Offsets

_INTERVAL_SECONDS = 1


class LagWorker(Worker):
    def __init__(self, context: Context, progress: dict[str, Callable[[], Offsets]]) -> None:
        """`progress` gives, for each topic, how far its whole group has come."""
        super().__init__("lag", context)
        self._progress = progress

    def work(self) -> None:
        for topic, progress in self._progress.items():
            done = progress()
            for partition, end in self.context.log.ends(topic).items():
                self.context.metrics.lag.labels(topic, partition).set(max(0, end - done.get(partition, 0)))
        self.context.stopping.wait(_INTERVAL_SECONDS)
