"""Reads labels as a member of the learners' group, and appends their counts to the model log."""

import time
from contextlib import closing

from stream_nb.errors import StreamNBError
from stream_nb.service.connect import label_reader
from stream_nb.service.context import Context
from stream_nb.service.following import Follower
from stream_nb.service.worker import POLL_SECONDS, Worker, logger
from stream_nb.streaming.learner import Learner, Round
from stream_nb.streaming.records import Batch, Offsets
from stream_nb.transport.log import PositionLostError, Reader

# Longer rounds make fewer deltas for every replica to apply, and delay each label by as much.
_ROUND_SECONDS = 0.05
_ROUND_BYTES = 4 << 20
_COMMIT_SECONDS = 0.5


class LearningWorker(Worker):
    def __init__(self, context: Context, follower: Follower) -> None:
        super().__init__("learner", context)
        self.partitions: list[int] = []
        self._follower = follower
        self.topic_id = context.topics["labels"].id

    def work(self) -> None:
        context, settings, follower = self.context, self.context.settings, self._follower
        topic = context.topics["labels"]
        self.topic_id = context.log.topic_id(topic.name)
        context.append_to_model_log([])  # connects now, so that the first label does not wait for it
        if not follower.catch_up():
            return
        with label_reader(settings, context.log) as labels:
            sizes = context.topics["model"].max_record_bytes, settings.reporter_limit
            self._learner = Learner(context.writer, labels, topic._replace(id=self.topic_id), *sizes)
            try:
                with closing(
                    context.log.reader(topic.name, settings.group("learner"), self._start_of)
                ) as reader:
                    self._learn(reader)
            finally:
                self._start_of([])

    def _learn(self, reader: Reader) -> None:
        commit_at = 0.0
        while self.is_running:
            if not self._learner.has_pending:
                self._gather(reader)
            is_idle = not self._learner.has_pending
            if not is_idle and not self._publish(reader):
                return
            for partition, cursor in self._learner.reconcile(self._follower.replica).items():
                reader.seek(partition, cursor)
            if is_idle or time.monotonic() > commit_at:
                reader.commit(self._learner.starts)  # only for lag dashboards: the log says where to resume
                commit_at = time.monotonic() + _COMMIT_SECONDS
        reader.commit(self._learner.starts)

    def _start_of(self, partitions: list[int]) -> Offsets:
        self.partitions, name = partitions, self._learner.topic.name
        cursors = self._learner.assign(partitions, self._follower.replica)
        if not partitions:
            return {}
        logger.info("learning from %s, partitions %s", name, partitions)
        self._check_identity()
        self._learner.live_from = ends = self.context.log.ends(name)
        if any(cursor > ends[partition] for partition, cursor in cursors.items()):
            raise StreamNBError(
                f"{name} ends before labels that the model has counted, so the broker has lost records: "
                "learn again under a new --name, or from a new --labels-topic"
            )
        starts = self.context.past_any_loss(name, partitions, cursors)
        for partition, start in starts.items():
            if start > cursors[partition]:
                self._learner.add(Batch(partition, start))  # an empty delta moves the cursor past the loss
        return starts

    def _gather(self, reader: Reader) -> None:
        """Wait for labels, and then for the rest of a round."""
        timeout, deadline = POLL_SECONDS, None
        while timeout > 0 and self._learner.pending_bytes < _ROUND_BYTES:
            for batch in reader.read(timeout):
                self._learner.add(batch)
            if not self._learner.has_pending or self.context.log.is_local:
                return
            deadline = deadline or time.monotonic() + _ROUND_SECONDS
            timeout = deadline - time.monotonic()

    def _publish(self, reader: Reader) -> bool:
        self._check_identity()  # after reading, so that these labels surely came from the topic of this id
        is_behind = self._learner.pending_bytes >= _ROUND_BYTES // 8
        result = self._learner.flush(self._follower.replica, int(time.time() * 1000), self._write)
        self._write(result)
        if is_behind and not self._learner.has_pending:
            self._gather(reader)  # while the replica reads the log
        is_caught_up = self._follower.catch_up()
        self.context.metrics.label_latency.observe_since(result.timestamps, time.time())
        return is_caught_up

    def _write(self, result: Round) -> None:
        self.context.report_skipped(self._learner.topic, result.rejects, result.tombstones)
        self.context.append_to_model_log(result.deltas)

    def _check_identity(self) -> None:
        topic = self._learner.topic
        if self.context.log.topic_id(topic.name) != topic.id:
            raise PositionLostError(f"{topic.name} was deleted and created again")
