"""Turns labels into deltas for the model log.

A round is: `add` batches, `flush`, write the rejects and then the deltas, let the replica read the log to
its end, and `reconcile`. The log's rules, not this order, are what keep a label from counting twice.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from stream_nb.streaming.checking import checked_share
from stream_nb.streaming.drafting import Draft, Piece
from stream_nb.streaming.entries import ENTRY, Delta
from stream_nb.streaming.reading import LabelReader, Run, joined
from stream_nb.streaming.records import Batch, Topic
from stream_nb.streaming.rejects import Reason, Reject, UnusableError
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.sizing import PieceSize

_EARLY_BYTES = 100_000


@dataclass
class Round:
    rejects: list[Reject] = field(default_factory=list)  # to be acknowledged before the deltas are sent
    deltas: list[bytes] = field(default_factory=list)
    timestamps: list[int] = field(default_factory=list)
    tombstones: int = 0


class Learner:
    def __init__(
        self, writer: str, reader: LabelReader, topic: Topic, max_delta_bytes: int, reporter_limit: int = 0
    ) -> None:
        self.topic = topic
        self.pending_bytes = 0
        self.live_from: dict[int, int] = {}  # by partition: where the backlog ends
        self._writer, self._reader, self._limit = writer, reader, reporter_limit
        self._size = PieceSize(max_delta_bytes)
        self._sequence = 0
        self.starts: dict[int, int] = {}  # by partition: where its next delta starts
        self._pending: dict[int, list[Batch]] = {}
        self._runs: dict[int, Run] = {}  # read, but waiting for the log to take an earlier delta
        self._checked_share = 1.0

    @property
    def has_pending(self) -> bool:
        return bool(self._pending or self._runs)

    def assign(self, partitions: Iterable[int], replica: Replica) -> dict[int, int]:
        """Drop pending work and take these partitions. Returns the offsets to read them from."""
        self._pending, self._runs, self.pending_bytes = {}, {}, 0
        self.starts = {partition: replica.cursor(self.topic.id, partition) for partition in partitions}
        return dict(self.starts)

    def add(self, batch: Batch) -> None:
        self._pending.setdefault(batch.partition, []).append(batch)
        self.pending_bytes += _size_of(batch)

    def flush(self, replica: Replica, time_ms: int, write: Callable[[Round], None] | None = None) -> Round:
        """What depends on an earlier delta of this round stays pending, for the next.

        `write` takes large deltas early, with the rejects so far, so that replicas can start on them.
        """
        result = Round()
        if not self._runs:
            self._read(replica, result)
        if self._runs:
            draft = Draft(replica, self._reader, self._runs, self._limit, self._checked_share)
            for partition in list(self._runs):
                for _ in self._drain(draft, partition, time_ms, result):
                    if write and sum(map(len, result.deltas)) > _EARLY_BYTES:
                        write(result)
                        result.rejects, result.deltas, result.tombstones = [], [], 0
        return result

    def reconcile(self, replica: Replica) -> dict[int, int]:
        """Where the log disagrees with this learner, it is right. Returns the offsets to seek to."""
        cursors = {partition: replica.cursor(self.topic.id, partition) for partition in self.starts}
        seeks = {
            partition: cursor for partition, cursor in cursors.items() if cursor != self.starts[partition]
        }
        for partition in seeks:
            self.pending_bytes -= sum(map(_size_of, self._pending.pop(partition, [])))
            self._runs.pop(partition, None)
        self.starts = cursors
        return seeks

    def _read(self, replica: Replica, result: Round) -> None:
        with replica.reading() as state:
            classes, has_ledger = state.store.counts.classes, state.ledger.size > 0
        for partition, batches in self._pending.items():
            batch, tombstones = joined(batches)
            self._runs[partition], rejects = self._reader.run(batch, self.topic, classes, has_ledger)
            result.rejects += rejects
            result.timestamps += batch.timestamps
            result.tombstones += tombstones
        self._checked_share = checked_share(sum(map(len, self._runs.values())), self.pending_bytes)
        self._pending, self.pending_bytes = {}, 0

    def _drain(self, draft: Draft, partition: int, time_ms: int, result: Round) -> Iterator[None]:
        """It yields after each delta."""
        run, first = self._runs[partition], 0
        while True:
            stop = min(first + self._size.items, len(run))
            piece = draft.piece(partition, slice(first, stop), self.live_from.get(partition, 0))
            if piece is None:
                self._runs[partition] = run.since(first)
                return
            end = run.batch.offsets[stop] if stop < len(run) else run.batch.end
            sealed = self._sealed(piece, partition, end, time_ms)
            if self._size.fits(stop - first, len(sealed)) or not piece.has_effect:
                draft.keep(piece)
                result.deltas.append(sealed)
                result.rejects += self._notices(run, first + piece.textless)
                self._sequence, self.starts[partition], first = self._sequence + 1, end, stop
                if stop == len(run):
                    del self._runs[partition]
                yield
                if stop == len(run):
                    return
            elif stop - first == 1:
                detail = (
                    f"its words take {len(sealed)} bytes, and a model log record holds {self._size.max_bytes}"
                )
                result.rejects.append(run.reject(first, UnusableError(Reason.TOO_LARGE, detail), self.topic))

    def _sealed(self, piece: Piece, partition: int, end: int, time_ms: int) -> bytes:
        span = self.topic.id, partition, self.starts[partition], end
        return ENTRY.seal(Delta(self._writer, self._sequence, *span, time_ms, **piece.content))

    def _notices(self, run: Run, textless: np.ndarray) -> list[Reject]:
        """Their text may yet come. If the text path is wrong it never will, and someone must hear of it."""
        error = self._reader.layout.missing_text(", and none is known for its id. It counts if one comes")
        return [Reject.of(error, self.topic, run.batch, at) for at in textless.tolist()]


def _size_of(batch: Batch) -> int:
    return sum(map(len, filter(None, batch.values)))
