"""Keeps the model log in proportion to the model, and clears it of retracted words.

Only the learner that owns partition 0 does.
"""

import math
import time
from contextlib import suppress

from stream_nb.errors import NotReadyError, StreamNBError
from stream_nb.service.context import Context
from stream_nb.service.following import Follower
from stream_nb.service.learning import LearningWorker
from stream_nb.service.worker import POLL_SECONDS, Worker, logger
from stream_nb.streaming.entries import ENTRY, ImportPart
from stream_nb.streaming.snapshots import chunk_records

_IMPORT_SILENCE_SECONDS = 60
_SHARE_OF_RETENTION = 0.25  # which leaves room for a snapshot, the deltas since, and a torn one


class SnapshotWorker(Worker):
    def __init__(self, context: Context, follower: Follower, learning: LearningWorker) -> None:
        super().__init__("snapshotter", context)
        self._follower, self._learning = follower, learning
        self._topic = context.topics["model"]
        self._sequence = self._trimmed_to = 0
        self._written_at = -math.inf
        self._erased = -1  # the last removal that is out of the log, or is due to be at `_erase_at`
        self._erase_at = math.inf
        self._last_part: tuple[ImportPart | None, float] = None, 0.0  # and when it was first seen

    def work(self) -> None:
        self._erased = max(self._erased, self.context.log.starts(self._topic.name)[0] - 1)
        while not self.context.stopping.wait(POLL_SECONDS):
            if 0 not in self._learning.partitions or self._waits_for_import():
                continue
            with suppress(NotReadyError):  # an import has just begun
                if self._is_due():
                    self._snapshot()
                self._erase_if_due()
            if self._follower.replica.trim_point > self._trimmed_to:
                self._trim()

    def _is_due(self) -> bool:
        """Under a capped retention the latest snapshot must stay in the log, even when nothing changes."""
        topic, replica, waited = self._topic, self._follower.replica, time.monotonic() - self._written_at
        return (
            (replica.is_snapshot_due and waited >= self.context.settings.snapshot_interval)
            or 0 < topic.retention_ms / 1000 * _SHARE_OF_RETENTION <= waited
            or 0 < topic.retention_bytes * _SHARE_OF_RETENTION <= replica.bytes_since_snapshot
        )

    def _erase_if_due(self) -> None:
        """Two new snapshots let the log be trimmed past a removal.

        The wait gathers removals, and lets the broker begin a new segment, so that it can delete the old.
        """
        if time.monotonic() >= self._erase_at:
            self._snapshot()
            self._snapshot()
            self._erase_at = math.inf
        last = self._follower.replica.last_removal
        if last > self._erased and self._erase_at == math.inf:
            self._erased, self._erase_at = last, time.monotonic() + self.context.settings.erase_within * 0.4

    def _waits_for_import(self) -> bool:
        """One whose writer has died would hold up snapshots for ever, so it is given up."""
        if not (parts := self._follower.replica.arriving):
            return False
        if self._last_part[0] is not parts[-1]:
            self._last_part = parts[-1], time.monotonic()
        elif time.monotonic() - self._last_part[1] > _IMPORT_SILENCE_SECONDS:
            logger.warning(
                "giving up an import that stopped after %d of %d parts", len(parts), parts[0].count
            )
            self.context.append_to_model_log([ENTRY.seal(ImportPart(parts[0].writer, 0, 0, 0, b""))])
            self._follower.catch_up()
        return True

    def _snapshot(self) -> None:
        context = self.context
        snapshot, as_of = self._follower.replica.snapshot()
        self._sequence += 1
        chunks = chunk_records(snapshot, as_of, context.writer, self._sequence, self._topic.max_record_bytes)
        if 0 < self._topic.retention_bytes * _SHARE_OF_RETENTION < (size := sum(map(len, chunks))):
            raise StreamNBError(
                f"the model takes {size} bytes, and {self._topic.name} could lose it: raise its "
                f"retention.bytes to at least {math.ceil(2 * size / _SHARE_OF_RETENTION)}"
            )
        for chunk in chunks:
            context.append_to_model_log([chunk])  # one at a time, so that deltas get a turn
        context.metrics.snapshots.inc()
        self._written_at = time.monotonic()
        self._follower.catch_up()

    def _trim(self) -> None:
        self._trimmed_to = self._follower.replica.trim_point
        self.context.trim(self._topic, self._trimmed_to)
