"""Keeps the model log in proportion to the model. Only the learner that owns partition 0 does."""

import time

from stream_nb.errors import StreamNBError
from stream_nb.service.following import Follower
from stream_nb.service.learning import LearningWorker
from stream_nb.service.worker import POLL_SECONDS, Context, Worker, logger
from stream_nb.streaming.snapshots import chunk_records

_MAX_CHUNK_BYTES = 1 << 20


class SnapshotWorker(Worker):
    def __init__(self, context: Context, follower: Follower, learning: LearningWorker) -> None:
        super().__init__("snapshotter", context)
        self._follower, self._learning = follower, learning
        self._topic = context.topics["model"]
        self._sequence = self._trimmed_to = 0
        self._not_before = 0.0

    def work(self) -> None:
        while not self.context.stopping.wait(POLL_SECONDS):
            if 0 not in self._learning.partitions:
                continue
            if self._follower.replica.is_snapshot_due and time.monotonic() >= self._not_before:
                self._snapshot()
            if self._follower.replica.trim_point > self._trimmed_to:
                self._trim()

    def _snapshot(self) -> None:
        context = self.context
        snapshot, as_of = self._follower.replica.snapshot()
        self._sequence += 1
        max_bytes = min(self._topic.max_record_bytes, _MAX_CHUNK_BYTES)
        for chunk in chunk_records(snapshot, as_of, context.writer, self._sequence, max_bytes):
            context.append_to_model_log([chunk])  # one at a time, so that deltas get a turn
        context.metrics.snapshots.inc()
        self._not_before = time.monotonic() + context.settings.snapshot_interval
        self._follower.catch_up()

    def _trim(self) -> None:
        self._trimmed_to = self._follower.replica.trim_point
        try:
            self.context.log.trim(self._topic.name, self._trimmed_to)
        except StreamNBError as error:  # the model is safe, and the next snapshot brings another try
            logger.warning("%s", error)
