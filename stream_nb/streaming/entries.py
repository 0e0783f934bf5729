"""The records of the model log. docs/formats.md describes them."""

import msgspec

from stream_nb.errors import FormatError
from stream_nb.ledger.book import PackedAmendment, PackedLedger
from stream_nb.ledger.size import DEFAULT_IDS
from stream_nb.model.envelope import Envelope
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.stacking import Stacking
from stream_nb.model.table import PackedTable

Cursors = dict[str, dict[int, int]]  # by topic id and partition: the first offset not yet counted


class Opening(msgspec.Struct, tag="opening", forbid_unknown_fields=True, omit_defaults=True):
    """Creates the model. Learners may race to write one, and the first stands."""

    settings: ModelSettings
    cursors: Cursors
    ledger_size: int = DEFAULT_IDS


class Removal(msgspec.Struct, forbid_unknown_fields=True):
    """The unfaded counts of labels that were learned at one step of the decay, after so many evictions."""

    counts: PackedTable
    members: bytes  # their digests, by which the sample knows them
    step: int
    evictions: int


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
    generation: int = 0
    removals: list[Removal] = []
    amendment: PackedAmendment | None = None
    outcomes: list[tuple[str, str, int]] = []  # a source, an outcome, and how many labels had both


class Undo(msgspec.Struct, tag="undo", forbid_unknown_fields=True):
    """Takes back the journal's records of these serials. `counts` has the labels that they had displaced."""

    writer: str
    time_ms: int
    generation: int
    as_of: int  # the first serial that its writer had not seen
    serials: bytes
    counts: PackedTable
    removals: list[Removal]
    amendment: PackedAmendment


class Fit(msgspec.Struct, tag="fit", forbid_unknown_fields=True, omit_defaults=True):
    """New weights for the stacker. They stand unless those in force were fitted on more labels."""

    stacking: Stacking
    generation: int = 0
    removed: int = 0  # the labels that had been taken back


class Pin(msgspec.Struct, tag="pin", forbid_unknown_fields=True):
    """Holds the scorers at the model as it is here, unless they are held already; or releases them."""

    is_pinned: bool


class ImportPart(msgspec.Struct, tag="import", forbid_unknown_fields=True):
    """Part of a snapshot that replaces the model. One with a `count` of 0 gives up an unfinished import."""

    writer: str
    generation: int
    index: int
    count: int
    data: bytes


class Chunk(msgspec.Struct, tag="chunk", forbid_unknown_fields=True):
    """Part of a snapshot of everything before the log offset `as_of`."""

    writer: str
    sequence: int
    as_of: int
    index: int
    count: int
    data: bytes


class History(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    generation: int = 0  # rises with each import, and each undo of labels with ids
    evictions: int = 0
    removed: int = 0  # labels taken back, for any reason
    removed_when_fitted: int = 0
    undone: int = 0  # records
    last_removal: int = -1  # the log offset of the last record that took words out of the model


class Snapshot(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    settings: ModelSettings
    cursors: Cursors
    version: int
    time_ms: int
    counts: PackedTable
    stacking: Stacking | None = None
    ledger: PackedLedger | None = None
    history: History = History()
    pinned: "Snapshot | None" = None


class Backup(msgspec.Struct, forbid_unknown_fields=True):
    """What a model file needs besides its counts, to take up a stream where it left it."""

    cursors: Cursors
    ledger: PackedLedger
    evictions: int


Entry = Opening | Delta | Undo | Fit | Pin | ImportPart | Chunk

ENTRY = Envelope[Entry]("model log record", b"SNBENTRY", 1, Entry)
BACKUP = Envelope[Backup]("backup", b"SNBACKUP", 1, Backup)
SNAPSHOT = Envelope[Snapshot]("snapshot", b"SNBSNAPS", 1, Snapshot)


def read_entry(offset: int, value: bytes | None) -> Entry | None:
    """The entry in a record of the log, or None for a record that something else wrote."""
    if value is None or not ENTRY.holds(value):
        return None
    try:
        return ENTRY.open(value)
    except FormatError as error:
        raise FormatError(f"cannot read offset {offset} of the model log: {error}") from None
