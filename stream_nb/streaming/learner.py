"""Turns labels into deltas for the model log.

A round is: `add` batches, `flush`, write the rejects and then the deltas, let the replica read the log to
its end, and `reconcile`. The log's rule, not this order, is what keeps a label from counting twice.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from stream_nb.errors import InputError
from stream_nb.model.labels import Classes, Label, class_name
from stream_nb.streaming.entries import ENTRY, Delta
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.records import Batch, Topic
from stream_nb.streaming.rejects import Reason, Reject, UnusableError
from stream_nb.streaming.replica import Replica

_Usable = tuple[str, Label, Batch, int]  # text, label, and the record's batch and place in it


@dataclass
class Round:
    rejects: list[Reject] = field(default_factory=list)  # to be acknowledged before the deltas are sent
    deltas: list[bytes] = field(default_factory=list)
    timestamps: list[int] = field(default_factory=list)
    tombstones: int = 0


class Learner:
    def __init__(self, writer: str, layout: Layout, topic: Topic, max_delta_bytes: int) -> None:
        self.topic = topic
        self.pending_bytes = 0
        self._writer, self._layout, self._max_delta_bytes = writer, layout, max_delta_bytes
        self._sequence = 0
        self._starts: dict[int, int] = {}  # by partition: where its next delta starts
        self._pending: dict[int, list[Batch]] = {}

    @property
    def has_pending(self) -> bool:
        return bool(self._pending)

    def assign(self, partitions: Iterable[int], replica: Replica) -> dict[int, int]:
        """Drop pending work and take these partitions. Returns the offsets to read them from."""
        self._pending, self.pending_bytes = {}, 0
        self._starts = {partition: replica.cursor(self.topic.id, partition) for partition in partitions}
        return dict(self._starts)

    def add(self, batch: Batch) -> None:
        self._pending.setdefault(batch.partition, []).append(batch)
        self.pending_bytes += sum(map(len, filter(None, batch.values)))

    def flush(self, replica: Replica, time_ms: int) -> Round:
        result = Round()
        for partition, batches in self._pending.items():
            usable = self._parse(batches, replica.classes, result)
            result.deltas += self._deltas(replica, partition, usable, batches[-1].end, time_ms, result)
        self._pending, self.pending_bytes = {}, 0
        return result

    def reconcile(self, replica: Replica) -> dict[int, int]:
        """Where the log disagrees with this learner, it is right. Returns the offsets to seek to."""
        cursors = {partition: replica.cursor(self.topic.id, partition) for partition in self._starts}
        seeks = {
            partition: cursor for partition, cursor in cursors.items() if cursor != self._starts[partition]
        }
        for partition in seeks:
            self._pending.pop(partition, None)
        self._starts = cursors
        return seeks

    def _parse(self, batches: list[Batch], classes: Classes, result: Round) -> list[_Usable]:
        usable, read_label = [], self._layout.read_label
        admitted: dict[Label, type] = {}  # with its type, since True == 1
        for batch in batches:
            result.timestamps += batch.timestamps
            for at, value in enumerate(batch.values):
                if value is None:
                    result.tombstones += 1
                    continue
                try:
                    text, label = read_label(value)
                    if admitted.get(label) is not type(label):
                        classes = admit(classes, label)
                        admitted[label] = type(label)
                    usable.append((text, label, batch, at))
                except UnusableError as error:
                    result.rejects.append(Reject.of(error, self.topic, batch, at))
        return usable

    def _deltas(
        self, replica: Replica, partition: int, usable: list[_Usable], end: int, time_ms: int, result: Round
    ) -> Iterator[bytes]:
        """Deltas that reach `end`, halved until each fits in a record."""
        store, labels = replica.blank(), [entry[1] for entry in usable]
        store.learn([entry[0] for entry in usable], labels)
        start, table = self._starts[partition], store.table().pack()
        tally = dict(Counter(map(class_name, labels))) if store.decay.half_life else None
        sealed = ENTRY.seal(
            Delta(self._writer, self._sequence, self.topic.id, partition, start, end, time_ms, table, tally)
        )
        if len(sealed) <= self._max_delta_bytes or not usable:
            self._sequence += 1
            self._starts[partition] = end
            yield sealed
        elif len(usable) == 1:
            detail = (
                f"its words take {len(sealed)} bytes, and a model log record holds {self._max_delta_bytes}"
            )
            result.rejects.append(
                Reject.of(UnusableError(Reason.TOO_LARGE, detail), self.topic, *usable[0][2:])
            )
            yield from self._deltas(replica, partition, [], end, time_ms, result)
        else:
            half = len(usable) // 2
            _, _, batch, at = usable[half]
            yield from self._deltas(replica, partition, usable[:half], batch.offsets[at], time_ms, result)
            yield from self._deltas(replica, partition, usable[half:], end, time_ms, result)


def admit(classes: Classes, label: Label) -> Classes:
    try:
        return classes.including([label])
    except InputError as error:
        raise UnusableError(Reason.CLASS_REFUSED, str(error)) from None
