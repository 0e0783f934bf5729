"""Topics and a model log in memory, to drive the streaming logic without I/O."""

import json
from collections import Counter, defaultdict

from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.selection import Selection
from stream_nb.ledger.sources import Sources
from stream_nb.model.choices import new_settings
from stream_nb.streaming.entries import ENTRY, Opening
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.learner import Learner
from stream_nb.streaming.reading import LabelReader
from stream_nb.streaming.records import Batch, Topic
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.snapshots import chunk_records, model_search
from stream_nb.streaming.undoing import Undoer
from tests.support.reference import replica_counts

TOPIC = Topic("labels", "topic-id", 1 << 20)


def replay(log, replica=None):
    replica = replica or Replica()
    for offset in range(replica.position, len(log)):
        replica.apply(offset, log[offset])
    return replica


def restore(log, start):
    search, replica = model_search(start), Replica()
    for offset in range(start, len(log)):
        search.see(offset, log[offset])
    if search.snapshot:
        replica.restore(search.snapshot, search.as_of)
    assert replica.position >= start
    return replay(log, replica)


class MemoryTopic:
    def __init__(self, topic_id):
        self.topic_id, self.partitions, self.starts = topic_id, defaultdict(list), Counter()

    def add(self, document, partition=0, time=0):
        """Gives its ref."""
        self.partitions[partition].append((time, json.dumps(document).encode()))
        return f"{self.topic_id}:{partition}:{len(self.partitions[partition]) - 1}"

    def batch(self, partition, start, most=1 << 30):
        records = self.partitions[partition][start : start + most]
        offsets, times, values = range(start, start + len(records)), *zip(*records, strict=True)
        return Batch(partition, offsets.stop, offsets, times, [None] * len(records), values)

    def expire(self):
        self.starts = Counter({partition: len(records) for partition, records in self.partitions.items()})

    def read(self, partition, offsets):
        records = self.partitions[partition]
        return {at: (None, records[at][1]) for at in offsets if self.starts[partition] <= at < len(records)}

    def has_reached(self, partition, offset):
        return offset < len(self.partitions[partition])


class Topics:
    def __init__(self):
        self.labels, self.messages = MemoryTopic(TOPIC.id), MemoryTopic("messages-id")

    def reader(self, layout=None):
        return LabelReader(layout or Layout(), Sources(["rules=auto"]), self.labels, self.messages)


class Loop(Topics):
    """One model, with a learner that never fails."""

    def __init__(self, ledger_size=10_000, limit=0, scoring="multinomial", **choices):
        super().__init__()
        self.log = [ENTRY.seal(Opening(new_settings({"scoring": scoring, **choices}), {}, ledger_size))]
        self.replica, self.rejects, self.time, self._limit = replay(self.log), [], 0, limit

    def append(self, *entries):
        self.log += entries
        replay(self.log, self.replica)

    def give(self, *documents, partition=0):
        """Gives their outcomes."""
        for document in documents:
            self.time += 1
            self.labels.add(document, partition, self.time)
        self.learn()
        with self.replica.reading() as state:
            return [OUTCOMES[code] for code in state.ledger.journal.since()["outcome"][-len(documents) :]]

    def learner(self, replica=None, max_bytes=1 << 20):
        """One that has read all that the model has yet to learn."""
        learner = Learner("writer", self.reader(), TOPIC, max_bytes, self._limit)
        for partition, start in learner.assign(self.labels.partitions, replica or self.replica).items():
            if start < len(self.labels.partitions[partition]):
                learner.add(self.labels.batch(partition, start))
        return learner

    def learn(self):
        learner = self.learner()
        while learner.has_pending:
            result = learner.flush(self.replica, 0)
            self.rejects += [reject.error.reason for reject in result.rejects]
            self.append(*result.deltas)
            assert not learner.reconcile(self.replica)

    def undoer(self, max_bytes=1 << 20, layout=None, **selection):
        return Undoer("operator", self.replica, self.reader(layout), Selection(**selection), max_bytes)

    def undo(self, **selection):
        return self.finish(self.undoer(**selection))

    def finish(self, undoer):
        while record := undoer.next_record(self.replica, 0):
            self.append(record)
        return undoer.result

    def restart(self):
        """From a new snapshot alone."""
        start = len(self.log)
        self.append(*chunk_records(*self.replica.snapshot(), "writer", start, 1 << 20))
        self.replica = restore(self.log, start)

    def counts(self):
        return replica_counts(self.replica)
