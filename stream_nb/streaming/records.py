"""Records as they come from a topic and go to one."""

from collections.abc import Sequence
from typing import NamedTuple

Headers = Sequence[tuple[str, bytes | None]] | None


class Topic(NamedTuple):
    name: str
    id: str  # changes when a topic is deleted and created again
    max_record_bytes: int


class Batch(NamedTuple):
    """Consecutive records of one partition, by column."""

    partition: int
    end: int  # where reading goes on; offsets have gaps, so this may lie well past the last record
    offsets: Sequence[int] = ()
    timestamps: Sequence[int] = ()  # milliseconds since 1970, or -1
    keys: Sequence[bytes | None] = ()
    values: Sequence[bytes | None] = ()
    headers: Sequence[Headers] = ()


Outgoing = tuple[bytes | None, bytes, Headers]  # key, value, headers
