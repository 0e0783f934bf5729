"""The records of the model log. docs/formats.md describes them."""

import msgspec

from stream_nb.errors import FormatError
from stream_nb.model.envelope import Envelope
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.stacking import Stacking
from stream_nb.model.table import PackedTable

Cursors = dict[str, dict[int, int]]  # by topic id and partition: the first offset not yet counted


class Opening(msgspec.Struct, tag="opening", forbid_unknown_fields=True):
    """Creates the model. Learners may race to write one, and the first stands."""

    settings: ModelSettings
    cursors: Cursors


class Delta(msgspec.Struct, tag="delta", forbid_unknown_fields=True, omit_defaults=True):
    """The counts of the labels from `start` up to `end` in one partition."""

    writer: str
    sequence: int
    topic_id: str
    partition: int
    start: int
    end: int
    time_ms: int
    counts: PackedTable
    labels: dict[str, int] | None = None  # how many of each class, where a half-life has faded its counts


class Fit(msgspec.Struct, tag="fit", forbid_unknown_fields=True):
    """New weights for the stacker. They stand unless those in force were fitted on more labels."""

    stacking: Stacking


class Chunk(msgspec.Struct, tag="chunk", forbid_unknown_fields=True):
    """Part of a snapshot of everything before the log offset `as_of`."""

    writer: str
    sequence: int
    as_of: int
    index: int
    count: int
    data: bytes


class Snapshot(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    settings: ModelSettings
    cursors: Cursors
    version: int
    time_ms: int
    counts: PackedTable
    stacking: Stacking | None = None


Entry = Opening | Delta | Fit | Chunk

ENTRY = Envelope[Entry]("model log record", b"SNBENTRY", 1, Entry)
SNAPSHOT = Envelope[Snapshot]("snapshot", b"SNBSNAPS", 1, Snapshot)


def read_entry(offset: int, value: bytes | None) -> Entry | None:
    """The entry in a record of the log, or None for a record that something else wrote."""
    if value is None or not ENTRY.holds(value):
        return None
    try:
        return ENTRY.open(value)
    except FormatError as error:
        raise FormatError(f"cannot read offset {offset} of the model log: {error}") from None
