"""Follows the drift topic and, on a scorer, appends the words of a sample of what it scores."""

import time
from contextlib import closing
from functools import partial

from stream_nb.drift.sampling import Sampler
from stream_nb.drift.vocabulary import Window
from stream_nb.drift.words import WordCounts
from stream_nb.errors import NotReadyError, StreamNBError, UnavailableError
from stream_nb.service.connect import patiently
from stream_nb.service.context import Context
from stream_nb.service.restoring import latest_snapshot, next_records, records_until
from stream_nb.service.worker import Worker, logger
from stream_nb.streaming.drift_log import (
    DRIFT_ENTRY,
    DriftReplica,
    Part,
    Repin,
    checkpoint_search,
    part_records,
    read_drift_entry,
)
from stream_nb.streaming.records import Topic
from stream_nb.streaming.scorer import Predictions
from stream_nb.transport.log import PositionLostError, Reader

_PUBLISH_SECONDS = 1
_GIVE_UP_SECONDS = 60


class DriftWorker(Worker):
    """No failure of its topic stops the service."""

    def __init__(self, context: Context) -> None:
        super().__init__("drift", context)
        self.replica = DriftReplica(0)
        self._window = context.settings.drift_window
        self.problem: str | None = "it is being restored" if self._window else "--drift-window is 0"
        self._sampler = Sampler(self._window)
        self._topic: Topic
        self._logged = ""
        self._published_at = time.monotonic()

    def offer(self, predictions: Predictions) -> None:
        if self._window:
            self._sampler.offer(
                predictions.texts, predictions.labels, predictions.words, predictions.known_words
            )

    def repin(self) -> None:
        if self.problem:
            raise NotReadyError(f"drift is not tracked: {self.problem}")
        self.context.append(self._topic, [DRIFT_ENTRY.seal(Repin())])

    def work(self) -> None:
        try:
            self._track()
        except PositionLostError:
            logger.info("the drift topic was cut past this reader's position; restoring again")
        except UnavailableError:
            raise
        except StreamNBError as error:
            if str(error) != self._logged:
                logger.error("drift is not tracked: %s", error)
            self.problem = self._logged = str(error)
            self.context.stopping.wait(_GIVE_UP_SECONDS)

    def _track(self) -> None:
        log, name = self.context.log, self.context.settings.topic("drift")
        self._topic = patiently(partial(log.ensure, name, "drift"))
        span = range(log.starts(name)[0], log.end(name))
        with closing(log.reader(name, None, lambda _: {})) as reader:
            search = latest_snapshot(checkpoint_search, span, reader, self)
            replica = DriftReplica(search.as_of, search.snapshot)
            for offset, value in records_until(span.stop, reader, self):
                replica.apply(offset, read_drift_entry(offset, value))
            if not self.is_running:
                return
            self.replica, self.problem = replica, None
            self.context.metrics.drift.show(self.replica.findings)
            while self.is_running:
                self._follow(reader)
                is_due = time.monotonic() - self._published_at >= _PUBLISH_SECONDS
                if (is_due or self._sampler.can_fill(self._window - self.replica.filled)) and self._publish():
                    end = log.end(name)  # so that the next parts are cut to the room that is left
                    while self.is_running and reader.positions[0] < end:
                        self._follow(reader)
            self._publish()

    def _follow(self, reader: Reader) -> None:
        for offset, value in next_records(reader):
            entry = read_drift_entry(offset, value)
            is_own = isinstance(entry, Part) and entry.writer == self.context.writer
            if isinstance(entry, Part) and not is_own:
                self._sampler.note_other_traffic(entry.stands_for)
            if window := self.replica.apply(offset, entry):
                self.context.metrics.drift.count(window)
                if is_own:
                    self._checkpoint_after(window)

    def _publish(self) -> bool:
        """After a failure the sample is dropped: counted twice, its words would seem to rise."""
        now, context = time.monotonic(), self.context
        (sample, offered), self._published_at = self._sampler.take(now - self._published_at), now
        if sample:
            like = Part(
                context.writer, int(time.time() * 1000), self._window, offered / len(sample), WordCounts()
            )
            self.context.append(
                self._topic, [*part_records(like, sample, self.replica.filled, self._topic.max_record_bytes)]
            )
        return bool(sample)

    def _checkpoint_after(self, window: Window) -> None:
        topic = self._topic
        records, trim_point = self.replica.checkpoint_after(
            window, self.context.writer, topic.max_record_bytes
        )
        if records:
            self.context.append(self._topic, records)
            self.context.trim(topic, trim_point)
