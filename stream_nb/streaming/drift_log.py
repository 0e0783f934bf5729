"""The drift topic. Scorers append the words of what they score, and every reader makes the same windows."""

from collections.abc import Iterator

import msgspec

from stream_nb.drift.vocabulary import Detector, Memory, Window
from stream_nb.drift.words import Seen, WordCounts
from stream_nb.errors import FormatError
from stream_nb.model.envelope import Envelope
from stream_nb.streaming.entries import Chunk
from stream_nb.streaming.snapshots import SnapshotSearch, chunks_of

RECENT_WINDOWS = 120
_WINDOWS_BETWEEN_CHECKPOINTS = 20
_PARTS_A_WINDOW = 4  # when scorers race to fill one, it overflows by less than a part


class Part(msgspec.Struct, tag="part", forbid_unknown_fields=True):
    writer: str
    time_ms: int
    window: int  # the size at which it closes one
    stands_for: float  # messages that were scored, of which it is a sample
    words: WordCounts


class Repin(msgspec.Struct, tag="repin", forbid_unknown_fields=True):
    """Starts the pinned reference again."""


class Findings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    recent: tuple[Window, ...] = ()
    last_alarm: Window | None = None


class Checkpoint(msgspec.Struct, forbid_unknown_fields=True):
    memory: Memory
    findings: Findings


DriftEntry = Part | Repin | Chunk

DRIFT_ENTRY = Envelope[DriftEntry]("drift record", b"SNBDRIFT", 1, DriftEntry)
_CHECKPOINT = Envelope[Checkpoint]("drift checkpoint", b"SNBDRCHK", 1, Checkpoint)


def read_drift_entry(offset: int, value: bytes | None) -> DriftEntry:
    """A foreign record is an error, since a trim would delete it."""
    try:
        return DRIFT_ENTRY.open(value or b"")
    except FormatError as error:
        raise FormatError(f"cannot read offset {offset} of the drift topic: {error}") from None


def checkpoint_search(log_start: int) -> SnapshotSearch[Checkpoint]:
    return SnapshotSearch(log_start, _CHECKPOINT, read_drift_entry)


class DriftReplica:
    """Other threads may read `findings`, `windows` and `filled`."""

    def __init__(self, position: int, checkpoint: Checkpoint | None = None) -> None:
        """With no checkpoint, it makes what it can of the records that are left."""
        self.position = position  # the first offset not yet applied
        self.findings = checkpoint.findings if checkpoint else Findings()
        self._detector = Detector(checkpoint.memory if checkpoint else None)
        self._checkpointed = position  # the `as_of` of the last checkpoint that it knows to have been made

    @property
    def windows(self) -> int:
        return self._detector.memory.windows

    @property
    def filled(self) -> int:
        """The messages in the open window."""
        return self._detector.memory.filling.messages

    def apply(self, offset: int, entry: DriftEntry) -> Window | None:
        """The window that this record closes, if it does."""
        self.position = offset + 1
        if isinstance(entry, Repin):
            self._detector.pin()
        if not isinstance(entry, Part):
            return None
        if window := self._detector.add(entry.words, entry.window, entry.time_ms):
            recent = *self.findings.recent[1 - RECENT_WINDOWS :], window
            self.findings = Findings(recent, window if window.alarm else self.findings.last_alarm)
        return window

    def checkpoint_after(self, window: Window, writer: str, max_bytes: int) -> tuple[list[bytes], int]:
        """For the scorer whose part has just closed it: any records to append, and where to trim after."""
        if window.number % _WINDOWS_BETWEEN_CHECKPOINTS:
            return [], 0
        data = _CHECKPOINT.seal(Checkpoint(self._detector.memory, self.findings))
        chunks = chunks_of(data, self.position, writer, self.position, max_bytes)
        # Not up to here, which would overtake the readers that are a moment behind.
        trim_point, self._checkpointed = self._checkpointed, self.position
        return list(map(DRIFT_ENTRY.seal, chunks)), trim_point


def part_records(like: Part, sample: list[Seen], filled: int, max_bytes: int) -> Iterator[bytes]:
    """The sample, in parts that end where the windows do. `like.stands_for` is for each message."""

    def records(seen: list[Seen]) -> Iterator[bytes]:
        part = msgspec.structs.replace(
            like, stands_for=like.stands_for * len(seen), words=WordCounts.of(seen)
        )
        if len(record := DRIFT_ENTRY.seal(part)) <= max_bytes:
            yield record
        elif half := len(seen) // 2:
            yield from records(seen[:half])
            yield from records(seen[half:])

    start, room = 0, max(1, like.window - filled)
    while start < len(sample):
        size = min(room, -(-like.window // _PARTS_A_WINDOW))
        yield from records(sample[start : start + size])
        start, room = start + size, room - size or like.window
