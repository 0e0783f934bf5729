"""Reads messages as a member of the scorers' group, and writes their predictions."""

import time
from contextlib import closing

from stream_nb.service.connect import first_offsets
from stream_nb.service.drifting import DriftWorker
from stream_nb.service.following import RESTORING, Follower
from stream_nb.service.worker import POLL_SECONDS, Context, Worker, logger
from stream_nb.streaming.records import Batch
from stream_nb.streaming.scorer import score_batch, why_not_ready
from stream_nb.transport.log import Offsets

_REMINDER_SECONDS = 60


class ScoringWorker(Worker):
    def __init__(self, context: Context, follower: Follower, drift: DriftWorker) -> None:
        super().__init__("scorer", context)
        self._follower, self._drift = follower, drift
        self._topic = context.topics["messages"]
        self._group = context.settings.group("scorer")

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
        with closing(self.context.log.reader(self._topic.name, self._group, self._start_of)) as reader:
            while self.is_running:
                batches = reader.read(POLL_SECONDS)
                if batches and self.why_waiting():
                    return
                self._score(batches)
                reader.commit()  # after the predictions are acknowledged, never before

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
        self._topic = self._topic._replace(id=log.topic_id(name))
        committed, ends = log.committed(name, self._group), log.ends(name)
        # An offset past the end is from before a truncation. Scoring again is safe, and skipping is not.
        resumed = {at: committed[at] for at in partitions if committed.get(at, ends[at] + 1) <= ends[at]}
        return self.context.past_any_loss(name, partitions, resumed)

    def _score(self, batches: list[Batch]) -> None:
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
