"""Reads messages as a member of the scorers' group, and writes their predictions."""

import time
from contextlib import closing

from stream_nb.service.connect import first_offsets
from stream_nb.service.context import Context
from stream_nb.service.drifting import DriftWorker
from stream_nb.service.following import RESTORING, Follower
from stream_nb.service.worker import POLL_SECONDS, Worker, logger
from stream_nb.streaming.records import Batch, Offsets
from stream_nb.streaming.scorer import most_messages, score_batch, why_not_ready
from stream_nb.transport.log import PositionLostError, Reader

_COMMIT_SECONDS = 0.05
_REMINDER_SECONDS = 60
_IDENTITY_CHECK_SECONDS = 1
_DISTRUST_SECONDS = 30  # for the other scorers to notice too
_PROBABILITIES_AT_ONCE = 250_000


class ScoringWorker(Worker):
    def __init__(self, context: Context, follower: Follower, drift: DriftWorker) -> None:
        super().__init__("scorer", context)
        self._follower, self._drift = follower, drift
        self._topic = context.topics["messages"]
        self._group = context.settings.group("scorer")
        self._checked_at = self._distrusts_until = 0.0

    def start_group(self) -> None:
        """Fix where a new group starts, so that `--from latest` keeps the messages that have to wait."""
        log, name = self.context.log, self._topic.name
        if not log.committed(name, self._group):
            log.start_group(name, self._group, first_offsets(self.context.settings, log, name))

    def why_waiting(self) -> str | None:
        if not self._follower.is_restored:
            return RESTORING
        summary = self._follower.replica.summary(as_scored=True)
        if summary.has_faded and len(summary.class_counts) > 1:  # a rare class may never weigh enough
            return None
        reason = why_not_ready(summary.class_counts, self.context.settings.min_labels)
        return reason and reason + ", in the model that is pinned" * (summary.pinned_version is not None)

    def work(self) -> None:
        # It joins only when ready, or it would hold partitions that another scorer could serve.
        if not self._wait_until_ready():
            return
        self.context.log.write(self.context.topics["predictions"], [])  # connects
        with closing(self.context.log.reader(self._topic.name, self._group, self._start_of)) as reader:
            commit_at = 0.0
            while self.is_running:
                batches = reader.read(POLL_SECONDS)
                if batches and self.why_waiting():
                    return
                self._check_identity(reader)
                if batches:
                    self._score(batches)
                # After the predictions are acknowledged, never before. The next messages wait for it.
                if not batches or time.monotonic() > commit_at:
                    reader.commit(reader.positions)
                    commit_at = time.monotonic() + _COMMIT_SECONDS
            reader.commit(reader.positions)

    def _wait_until_ready(self) -> bool:
        self._follower.wait_until(lambda: self._follower.is_restored)
        while self.is_running and (reason := self.why_waiting()):
            logger.info("not ready, so messages wait: %s", reason)
            self._follower.wait_until(lambda: not self.why_waiting(), _REMINDER_SECONDS)
        return self.is_running

    def _start_of(self, partitions: list[int]) -> Offsets:
        if not partitions:
            return {}
        log, name = self.context.log, self._topic.name
        logger.info("scoring %s, partitions %s", name, partitions)
        if (topic_id := log.topic_id(name)) != self._topic.id:
            self._topic, self._distrusts_until = (
                self._topic._replace(id=topic_id),
                time.monotonic() + _DISTRUST_SECONDS,
            )
        # Scoring again is safe, and skipping is not. So offsets are passed over that may have been committed
        # for a deleted topic, or that lie past the end since a truncation.
        committed = log.committed(name, self._group) if time.monotonic() > self._distrusts_until else {}
        ends = log.ends(name)
        resumed = {at: committed[at] for at in partitions if committed.get(at, ends[at] + 1) <= ends[at]}
        return self.context.past_any_loss(name, partitions, resumed)

    def _check_identity(self, reader: Reader) -> None:
        if reader.positions and time.monotonic() - self._checked_at > _IDENTITY_CHECK_SECONDS:
            if self.context.log.topic_id(self._topic.name) != self._topic.id:
                raise PositionLostError(f"{self._topic.name} was deleted and created again")
            self._checked_at = time.monotonic()

    def _score(self, batches: list[Batch]) -> None:
        """In parts, if there are so many classes that all their predictions would fill the memory."""
        most = most_messages(self._follower.replica, _PROBABILITIES_AT_ONCE)
        if sum(len(batch.values) for batch in batches) <= most:
            self._answer(batches)
            return
        for batch in batches:
            for start in range(0, len(batch.values), most):
                self._answer([batch.part(slice(start, start + most))])

    def _answer(self, batches: list[Batch]) -> None:
        context, output = self.context, self.context.topics["predictions"]
        results = [
            score_batch(self._follower.replica, context.layout, self._topic, batch, output.max_record_bytes)
            for batch in batches
        ]
        context.log.write(output, [record for result in results for record in result.records])
        for batch, result in zip(batches, results, strict=True):
            context.report_skipped(self._topic, result.rejects, result.tombstones)
            context.metrics.count_predictions(result.predictions)
            self._drift.offer(result.predictions)
            context.metrics.prediction_latency.observe_since(batch.timestamps, time.time())
