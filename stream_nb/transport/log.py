"""What the services need of a place that keeps topics.

A call that may work if tried again raises UnavailableError.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Protocol

from stream_nb.errors import UnavailableError
from stream_nb.streaming.records import Batch, Offsets, Outgoing, Topic

StartOf = Callable[[list[int]], Offsets]
TopicKind = Literal["records", "model", "drift"]


class PositionLostError(UnavailableError):
    """A reader's position is gone: its topic was trimmed, truncated, or deleted and created again."""


class Reader(ABC):
    """Reads every record from each partition's position on, with none skipped and none reordered.

    Whenever partitions are assigned, `start_of` is called from within `read` to say where they start.
    """

    def __init__(self, start_of: StartOf) -> None:
        self.positions: Offsets = {}  # of the partitions that this reader owns
        self._start_of = start_of
        self._committed: Offsets = {}
        self._was_reassigned = False
        self._failure: Exception | None = None

    def read(self, timeout: float) -> list[Batch]:
        """What is there, waiting up to `timeout` seconds for something. A batch may only pass a gap."""
        self._was_reassigned = False
        batches = self._fetch(timeout)
        if self._failure:
            raise self._failure
        if self._was_reassigned:  # these may date from before the assignment, so read them again
            for batch in batches:
                if batch.partition in self.positions:
                    self.seek(batch.partition, self.positions[batch.partition])
            return []
        self.positions.update((batch.partition, batch.end) for batch in batches)
        return batches

    def seek(self, partition: int, offset: int) -> None:
        self.positions[partition] = offset

    def turn_to(self, positions: Offsets) -> None:
        """For a reader with no group: read just these partitions, from these offsets."""
        self.positions = dict(positions)

    def commit(self, offsets: Offsets) -> None:
        """Record them for the group. During a rebalance this may wait for the next call."""
        if offsets and offsets != self._committed and self._commit(dict(offsets)):
            self._committed = dict(offsets)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _fetch(self, timeout: float) -> list[Batch]: ...

    @abstractmethod
    def _commit(self, offsets: Offsets) -> bool: ...

    def _assign(self, partitions: Iterable[int]) -> None:
        """Runs inside a client's callback, where an error would be swallowed: `read` raises it later."""
        self._was_reassigned, self._committed, self.positions = True, {}, {}
        try:
            self.positions = self._start_of(sorted(partitions))
        except Exception as error:
            self._failure = error


class Log(Protocol):
    """Safe to share between threads. Its readers are not."""

    description: str
    is_local: bool  # whether a round trip is cheap enough to make for every label

    def ensure(self, name: str, kind: TopicKind = "records") -> Topic:
        """The topic, created if it is missing."""

    def has(self, name: str) -> bool: ...

    def topic_id(self, name: str) -> str: ...

    def starts(self, name: str) -> Offsets: ...

    def ends(self, name: str) -> Offsets: ...

    def end(self, name: str) -> int:
        """Of a topic that has one partition."""

    def offsets_at(self, name: str, time_ms: int) -> Offsets:
        """Each partition's first record at or after the time, or else its end."""

    def committed(self, name: str, group: str) -> Offsets: ...

    def start_group(self, name: str, group: str, offsets: Offsets) -> None:
        """Commit a new group's first offsets, unless a member has joined it meanwhile."""

    def reader(self, name: str, group: str | None, start_of: StartOf) -> Reader:
        """A member of the group or, with no group, a reader of partition 0."""

    def seeker(self, name: str) -> Reader:
        """A reader that fetches little at a time, for records here and there. It has no partition yet."""

    def write(self, topic: Topic, records: Sequence[Outgoing]) -> None:
        """Returns once all the records are durable. If it raises, any of them may still appear.

        With no records it only connects, which spares the first real write up to half a second.
        """

    def place(self, topic: Topic, records: Sequence[Outgoing]) -> list[tuple[int, int]]:
        """As `write`, more slowly, and gives each record's partition and offset."""

    def trim(self, name: str, offset: int) -> None:
        """Delete partition 0's records before the offset."""

    def delete(self, names: Sequence[str]) -> None: ...

    def close(self) -> None: ...
