"""Keeps this process's replica level with the model log."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing

from stream_nb.errors import FormatError, StreamNBError
from stream_nb.service.context import Context
from stream_nb.service.restoring import latest_snapshot, next_records, records_until
from stream_nb.service.worker import POLL_SECONDS, Worker, logger
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.snapshots import model_search
from stream_nb.transport.log import PositionLostError, Reader

RESTORING = "the model is being restored from its log"
_IDENTITY_CHECK_SECONDS = 5


class Follower(Worker):
    """`replica` is replaced whenever the log must be restored again, and only by a whole one."""

    def __init__(self, context: Context) -> None:
        super().__init__("follower", context)
        self.replica = self._new_replica()
        self.is_restored = False
        self.position = 0
        self._topic = context.topics["model"]
        self._is_overtaken = False
        self._advanced = threading.Condition()

    def catch_up(self) -> bool:
        """Wait for the replica to hold all that is in the log now. False if the process stops first."""
        end = self.context.log.end(self._topic.name)
        return self.wait_until(lambda: self.is_restored and self.position >= end)

    def wait_until(self, condition: Callable[[], bool], timeout: float = math.inf) -> bool:
        """Wait for something that the log's progress brings. False if the process stops or time runs out."""
        deadline = time.monotonic() + timeout
        while self.is_running and time.monotonic() < deadline:
            with self._advanced:
                if self._advanced.wait_for(condition, POLL_SECONDS):
                    return self.is_running
        return False

    def work(self) -> None:
        self._check_identity()
        try:
            if self._is_overtaken or not self.is_restored:
                self._restore()
            self._follow()
        except PositionLostError:
            logger.info("the model log was cut past this reader's position; restoring again")
            self._is_overtaken = True

    def _restore(self) -> None:
        log, name, began = self.context.log, self._topic.name, time.monotonic()
        start = log.starts(name)[0]
        end = log.end(name)  # read second, so that it takes in the snapshots that allowed any trim
        replica = self._new_replica()
        with closing(self._reader(start)) as reader:
            search = latest_snapshot(model_search, range(start, end), reader, self)
            if not self.is_running:
                return
            if search.snapshot:
                replica.restore(search.snapshot, search.as_of)
            elif start > 0:
                raise FormatError(
                    f"{name} has lost its first {start} records and holds no snapshot that covers them: "
                    "check its retention, and import an export or learn again under a new --name"
                )
            for offset, value in records_until(end, reader, self):
                replica.apply(offset, value)
        if self.is_running:
            self.replica, self.is_restored, self._is_overtaken = replica, True, False
            self._advance(max(end, replica.position))
            summary = replica.summary()
            self.context.metrics.restore(*replica.checks())
            logger.info(
                "restored model version %d in %.1f s: %d labels, %d words",
                *(summary.version, time.monotonic() - began),
                *(sum(summary.class_counts.values()), summary.vocabulary_size),
            )

    def _follow(self) -> None:
        checked = time.monotonic()
        with closing(self._reader(self.position)) as reader:
            while self.is_running:
                for offset, value in next_records(reader):
                    if learned := self.replica.apply(offset, value):
                        self.context.metrics.count_learned(
                            learned, is_own=learned.writer == self.context.writer
                        )
                if (position := reader.positions.get(0, -1)) > self.position:
                    self._advance(position)
                if time.monotonic() - checked > _IDENTITY_CHECK_SECONDS:
                    self._check_identity()
                    checked = time.monotonic()

    def _reader(self, offset: int) -> Reader:
        return self.context.log.reader(self._topic.name, None, lambda _: {0: offset})

    def _new_replica(self) -> Replica:
        return Replica(self.context.settings.choices(), self.context.settings.ledger_size)

    def _advance(self, position: int) -> None:
        with self._advanced:
            self.position = position
            self._advanced.notify_all()

    def _check_identity(self) -> None:
        if self.context.log.topic_id(self._topic.name) != self._topic.id:
            raise StreamNBError(
                f"{self._topic.name} was deleted and created again: restart to follow the new one"
            )
