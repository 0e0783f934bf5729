"""Snapshots in the model log: cutting them into chunks, and knowing which are complete."""

from stream_nb.errors import FormatError
from stream_nb.streaming.entries import ENTRY, SNAPSHOT, Chunk, ImportPart, Snapshot, read_entry

_CHUNK_OVERHEAD = 512
_MAX_CHUNK_BYTES = 1 << 20


def chunk_records(snapshot: Snapshot, as_of: int, writer: str, sequence: int, max_bytes: int) -> list[bytes]:
    parts = _parts(snapshot, max_bytes)
    return [ENTRY.seal(Chunk(writer, sequence, as_of, at, len(parts), part)) for at, part in enumerate(parts)]


def import_records(snapshot: Snapshot, writer: str, generation: int, max_bytes: int) -> list[bytes]:
    parts = _parts(snapshot, max_bytes)
    return [ENTRY.seal(ImportPart(writer, generation, at, len(parts), part)) for at, part in enumerate(parts)]


def _parts(snapshot: Snapshot, max_bytes: int) -> list[bytes]:
    data, size = SNAPSHOT.seal(snapshot), min(max_bytes, _MAX_CHUNK_BYTES) - _CHUNK_OVERHEAD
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


class SnapshotSearch:
    """Given the log from its start, finds the complete snapshot with the greatest `as_of`.

    That need not be the last one written: a zombie's old snapshot may come after it.
    """

    def __init__(self, log_start: int) -> None:
        self._progress = Progress()
        self._parts: dict[str, list[bytes]] = {}
        self.as_of = log_start  # what is older cannot be replayed from
        self.snapshot: Snapshot | None = None

    def see(self, offset: int, value: bytes | None) -> None:
        try:
            chunk = read_entry(offset, value)
            if not isinstance(chunk, Chunk) or chunk.as_of < self.as_of or not self._progress.advances(chunk):
                return
            parts = self._parts.setdefault(chunk.writer, [])
            parts[chunk.index :] = [chunk.data]
            if len(parts) == chunk.count:
                self.snapshot = SNAPSHOT.open(b"".join(self._parts.pop(chunk.writer)))
                self.as_of = chunk.as_of
        except FormatError:
            return  # a later snapshot may make this record needless; if not, the replay stops at it
