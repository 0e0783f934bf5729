"""Topics of one partition each, in a SQLite database. Several processes may share it."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from stream_nb.errors import FormatError, UnavailableError
from stream_nb.streaming.records import MAX_RECORD_BYTES, Batch, Offsets, Outgoing, Topic
from stream_nb.transport.log import PositionLostError, Reader, StartOf, TopicKind

FORMAT_VERSION = 1
_READ_BYTES = 4 << 20
_READ_RECORDS = 10_000
_SOUGHT_RECORDS = 100
_PRAGMAS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS topics (name TEXT PRIMARY KEY, id TEXT, start INTEGER, stop INTEGER);
    CREATE TABLE IF NOT EXISTS records (topic TEXT, position INTEGER, time_ms INTEGER, key BLOB, value BLOB);
    CREATE UNIQUE INDEX IF NOT EXISTS records_in_order ON records (topic, position);
    CREATE TABLE IF NOT EXISTS commits (topic TEXT, name TEXT, position INTEGER, PRIMARY KEY (topic, name));
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class SqliteLog:
    is_local = True

    def __init__(self, folder: Path) -> None:
        self.description = f"the data folder {folder}"
        path = folder / "log.sqlite3"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it holds users' messages; SQLite's side files copy its mode
        self._changed = threading.Condition()  # its lock also guards the connection
        try:
            self._database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise FormatError(f"{path} has format version {version}: it needs a newer stream-nb")
            self._database.executescript(_PRAGMAS + _SCHEMA)
        except sqlite3.OperationalError as error:  # as when another process is creating it
            raise UnavailableError(f"cannot open {path}: {error}") from None
        except sqlite3.Error as error:
            raise FormatError(f"cannot open {path}: {error}") from None

    def ensure(self, name: str, kind: TopicKind = "records") -> Topic:
        with self._transaction("IMMEDIATE") as database:
            database.execute("INSERT OR IGNORE INTO topics VALUES (?, ?, 0, 0)", (name, str(uuid.uuid4())))
        return Topic(name, self.topic_id(name), MAX_RECORD_BYTES)

    def has(self, name: str) -> bool:
        with self._transaction() as database:
            return bool(database.execute("SELECT 1 FROM topics WHERE name = ?", (name,)).fetchone())

    def topic_id(self, name: str) -> str:
        return self._topic(name)[0]

    def starts(self, name: str) -> Offsets:
        return {0: self._topic(name)[1]}

    def ends(self, name: str) -> Offsets:
        return {0: self.end(name)}

    def end(self, name: str) -> int:
        return self._topic(name)[2]

    def offsets_at(self, name: str, time_ms: int) -> Offsets:
        with self._transaction() as database:
            query = "SELECT min(position) FROM records WHERE topic = ? AND time_ms >= ?"
            (first,) = database.execute(query, (name, time_ms)).fetchone()
            return self.ends(name) if first is None else {0: first}

    def committed(self, name: str, group: str) -> Offsets:
        commits = self.commits(name)
        return {0: commits[group]} if group in commits else {}

    def start_group(self, name: str, group: str, offsets: Offsets) -> None:
        self.commit(name, group, offsets)

    def commit(self, name: str, group: str, offsets: Offsets) -> None:
        with self._transaction("IMMEDIATE") as database:
            database.execute("INSERT OR REPLACE INTO commits VALUES (?, ?, ?)", (name, group, offsets[0]))

    def commits(self, name: str) -> dict[str, int]:
        """By group."""
        with self._transaction() as database:
            return dict(database.execute("SELECT name, position FROM commits WHERE topic = ?", (name,)))

    def size(self, name: str, start: int, stop: int) -> int:
        """About the bytes that these records take, with their index."""
        with self._transaction() as database:
            query = """SELECT total(length(value) + ifnull(length(key), 0) + 2 * length(topic) + 40)
                       FROM records WHERE topic = ? AND position >= ? AND position < ?"""
            return int(database.execute(query, (name, start, stop)).fetchone()[0])

    def reader(self, name: str, group: str | None, start_of: StartOf) -> Reader:
        return _SqliteReader(self, name, group, start_of)

    def seeker(self, name: str) -> Reader:
        return _SqliteReader(self, name, None, lambda _: {}, _SOUGHT_RECORDS)

    def write(self, topic: Topic, records: Sequence[Outgoing]) -> None:
        if records:
            self.place(topic, records)

    def place(self, topic: Topic, records: Sequence[Outgoing]) -> list[tuple[int, int]]:
        with self._transaction("IMMEDIATE") as database:
            name, stop, now = topic.name, self._topic(topic.name)[2], int(time.time() * 1000)
            rows = ((name, at, now, key, value) for at, (key, value, _) in enumerate(records, stop))
            database.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", rows)
            database.execute("UPDATE topics SET stop = ? WHERE name = ?", (stop + len(records), name))
            self._changed.notify_all()
        return [(0, offset) for offset in range(stop, stop + len(records))]

    def fetch(self, name: str, position: int, timeout: float, most: int = _READ_RECORDS) -> list[Batch]:
        with self._changed:
            # Another process's write gives no signal, and is seen when the wait ends.
            self._changed.wait_for(lambda: self._topic(name)[2] != position, timeout)
        with self._transaction() as database:
            _, start, stop = self._topic(name)
            if not start <= position <= stop:
                raise PositionLostError(f"{name} no longer has offset {position}")
            query = """SELECT position, time_ms, key, value, NULL FROM records
                       WHERE topic = ? AND position >= ? ORDER BY position LIMIT ?"""
            rows, size = [], 0
            with closing(database.execute(query, (name, position, most))) as cursor:
                while size < _READ_BYTES and (row := cursor.fetchone()):
                    rows.append(row)
                    size += len(row[3])
        return [Batch(0, rows[-1][0] + 1, *zip(*rows, strict=True))] if rows else []

    def trim(self, name: str, offset: int) -> None:
        with self._transaction("IMMEDIATE") as database:
            database.execute("DELETE FROM records WHERE topic = ? AND position < ?", (name, offset))
            database.execute("UPDATE topics SET start = max(start, ?) WHERE name = ?", (offset, name))
        with self._changed, suppress(sqlite3.OperationalError):  # the write-ahead file holds old pages too
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def delete(self, names: Sequence[str]) -> None:
        with self._transaction("IMMEDIATE") as database:
            for table, column in ("topics", "name"), ("records", "topic"), ("commits", "topic"):
                database.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(name,) for name in names])

    def close(self) -> None:
        with self._changed:
            self._database.close()

    def _topic(self, name: str) -> tuple[str, int, int]:
        with self._transaction() as database:
            query = "SELECT id, start, stop FROM topics WHERE name = ?"
            row: tuple[str, int, int] | None = database.execute(query, (name,)).fetchone()
        if row is None:
            raise UnavailableError(f"there is no topic {name} in {self.description}")
        return row

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """Begins a transaction, or joins the one that this thread is in."""
        with self._changed:
            try:
                if self._database.in_transaction:
                    yield self._database
                else:
                    self._database.execute(f"BEGIN {kind}")
                    with self._database:
                        yield self._database
            except sqlite3.OperationalError as error:
                raise UnavailableError(f"{self.description} failed: {error}") from error
            except sqlite3.DatabaseError as error:
                raise FormatError(f"{self.description} is damaged: {error}") from error


class _SqliteReader(Reader):
    def __init__(
        self, log: SqliteLog, name: str, group: str | None, start_of: StartOf, most: int = _READ_RECORDS
    ) -> None:
        super().__init__(start_of)
        self._log, self._name, self._group, self._most = log, name, group, most

    def close(self) -> None:
        self.positions = {}

    def _fetch(self, timeout: float) -> list[Batch]:
        if not self.positions:
            self._assign([0])
            return []
        return self._log.fetch(self._name, self.positions[0], timeout, self._most)

    def _commit(self, offsets: Offsets) -> bool:
        if self._group:
            self._log.commit(self._name, self._group, offsets)
        return True
