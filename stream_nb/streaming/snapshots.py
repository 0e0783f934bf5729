"""Snapshots in the model log: cutting them into chunks, and knowing which are complete."""

from collections.abc import Callable
from typing import Generic, TypeVar

from stream_nb.errors import FormatError
from stream_nb.model.envelope import Envelope
from stream_nb.streaming.entries import ENTRY, SNAPSHOT, Chunk, ImportPart, Snapshot, read_entry

_CHUNK_OVERHEAD = 512
_MAX_CHUNK_BYTES = 1 << 20

_Content = TypeVar("_Content")


def chunk_records(snapshot: Snapshot, as_of: int, writer: str, sequence: int, max_bytes: int) -> list[bytes]:
    return list(map(ENTRY.seal, chunks_of(SNAPSHOT.seal(snapshot), as_of, writer, sequence, max_bytes)))


def chunks_of(data: bytes, as_of: int, writer: str, sequence: int, max_bytes: int) -> list[Chunk]:
    parts = _parts(data, max_bytes)
    return [Chunk(writer, sequence, as_of, at, len(parts), part) for at, part in enumerate(parts)]


def import_records(snapshot: Snapshot, writer: str, generation: int, max_bytes: int) -> list[bytes]:
    parts = _parts(SNAPSHOT.seal(snapshot), max_bytes)
    return [ENTRY.seal(ImportPart(writer, generation, at, len(parts), part)) for at, part in enumerate(parts)]


def _parts(data: bytes, max_bytes: int) -> list[bytes]:
    size = min(max_bytes, _MAX_CHUNK_BYTES) - _CHUNK_OVERHEAD
    return [data[start : start + size] for start in range(0, len(data), size)]


class Progress:
    """Follows the chunks of each writer's latest snapshot. They interleave, repeat and break off."""

    def __init__(self) -> None:
        self._awaited: dict[str, tuple[int, int, int]] = {}  # by writer: sequence, next index, bytes

    def advances(self, chunk: Chunk) -> bool:
        """Whether this chunk starts a snapshot, or is the next one of a snapshot that is whole so far."""
        sequence, index, size = self._awaited.get(chunk.writer, (-1, 0, 0))
        if (chunk.sequence, chunk.index) != (sequence, index) and (chunk.sequence <= sequence or chunk.index):
            return False
        self._awaited[chunk.writer] = (
            chunk.sequence,
            chunk.index + 1,
            len(chunk.data) + size * (chunk.index > 0),
        )
        return True

    def size(self, writer: str) -> int:
        return self._awaited[writer][2]


class SnapshotSearch(Generic[_Content]):
    """Given some of a log, finds the complete snapshot with the greatest `as_of`.

    That need not be the last one written: a zombie's old snapshot may come after it.
    """

    def __init__(
        self, log_start: int, envelope: Envelope[_Content], read: Callable[[int, bytes | None], object]
    ) -> None:
        self._progress, self._envelope, self._read = Progress(), envelope, read
        self._parts: dict[str, list[bytes]] = {}
        self.as_of = log_start  # what is older cannot be replayed from
        self.snapshot: _Content | None = None

    def see(self, offset: int, value: bytes | None) -> None:
        try:
            chunk = self._read(offset, value)
            if not isinstance(chunk, Chunk) or chunk.as_of < self.as_of or not self._progress.advances(chunk):
                return
            parts = self._parts.setdefault(chunk.writer, [])
            parts[chunk.index :] = [chunk.data]
            if len(parts) == chunk.count:
                self.snapshot = self._envelope.open(b"".join(self._parts.pop(chunk.writer)))
                self.as_of = chunk.as_of
        except FormatError:
            return  # a later snapshot may make this record needless; if not, the replay stops at it


def model_search(log_start: int) -> SnapshotSearch[Snapshot]:
    return SnapshotSearch(log_start, SNAPSHOT, read_entry)
