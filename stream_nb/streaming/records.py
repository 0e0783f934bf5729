"""Records as they come from a topic and go to one."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import Any, NamedTuple, Protocol

MAX_RECORD_BYTES = 16 << 20

Offsets = dict[int, int]  # by partition
Headers = Sequence[tuple[str, bytes | None]] | None


class Topic(NamedTuple):
    name: str
    id: str  # changes when a topic is deleted and created again
    max_record_bytes: int
    partition: int | None = None  # that every record goes to
    retention_ms: int = -1
    retention_bytes: int = -1

    def retention_caution(self) -> str | None:
        """For a model log."""
        if self.retention_ms < 0:
            return None
        span = timedelta(milliseconds=min(self.retention_ms, 10**15))
        return (
            f"{self.name} keeps records for {span}, so the model is lost if no learner runs for three "
            "quarters of that: export it, or set retention.ms=-1"
        )


class Batch(NamedTuple):
    """Consecutive records of one partition, by column."""

    partition: int
    end: int  # where reading goes on; offsets have gaps, so this may lie well past the last record
    offsets: Sequence[int] = ()
    timestamps: Sequence[int] = ()  # milliseconds since 1970, or -1
    keys: Sequence[bytes | None] = ()
    values: Sequence[bytes | None] = ()
    headers: Sequence[Headers] = ()

    def part(self, span: slice) -> "Batch":
        """Some of the records, with the `end` of all."""
        return Batch(self.partition, self.end, *(column[span] for column in self[2:]))  # type: ignore[arg-type]

    def keeping(self, is_kept: Sequence[bool]) -> "Batch":
        columns: list[Any] = [list(compress(column, is_kept)) for column in self[2:]]
        return Batch(self.partition, self.end, *columns)

    def without_tombstones(self) -> tuple["Batch", int]:
        """And their number."""
        if all(self.values):
            return self, 0
        has_value = [value is not None for value in self.values]
        return self.keeping(has_value), has_value.count(False)


Outgoing = tuple[bytes | None, bytes, Headers]  # key, value, headers
Stored = dict[int, tuple[bytes | None, bytes]]  # key and value, by offset


class Archive(Protocol):
    """Reads a topic's old records again."""

    @property
    def topic_id(self) -> str: ...

    def read(self, partition: int, offsets: Sequence[int]) -> Stored:
        """Those of these records that are still there."""

    def has_reached(self, partition: int, offset: int) -> bool:
        """Whether the topic has ever held such an offset."""


def iso_time(time_ms: int) -> str | None:
    """None for a record with no time, or one that no calendar has."""
    if not 0 <= time_ms < 250_000_000_000_000:
        return None
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
