"""A copy of the model, as a pure function of the model log.

A delta is applied only if it starts at this copy's cursor for its partition. So a retry or a zombie cannot
count twice, a lost delta leaves no hole, and all copies agree.
"""

import threading
from typing import NamedTuple

from stream_nb.errors import FormatError, InputError, NotReadyError
from stream_nb.model.choices import Choices, chosen_settings
from stream_nb.model.coverage import learned_words
from stream_nb.model.labels import Classes, Label, class_name
from stream_nb.model.scoring.rule import Rule, Scores
from stream_nb.model.scoring.view import View
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.fitting import Trial, is_fit_due, trial_of
from stream_nb.model.store import Store
from stream_nb.model.table import CountTable
from stream_nb.streaming.entries import Chunk, Cursors, Delta, Fit, Opening, Snapshot, read_entry
from stream_nb.streaming.snapshots import Progress

_LEAST_BYTES_BETWEEN_SNAPSHOTS = 64 << 10


class Learned(NamedTuple):
    """What an accepted delta added."""

    writer: str
    labels: dict[str, int]  # by class name
    words: int
    new_words: int


class Summary(NamedTuple):
    version: int  # how many records have changed the model
    time_ms: int  # of the last of them
    class_counts: dict[Label, float]
    vocabulary_size: int
    settings: ModelSettings | None  # as this reader scores
    has_faded: bool  # whether a whole half-life has passed


class Replica:
    """Safe to share between threads. `choices` override the settings that the log records."""

    def __init__(self, choices: Choices | None = None) -> None:
        self.position = 0  # the first log offset not yet applied
        self._choices = choices or {}
        self._lock = threading.Lock()
        self._store = Store(ModelSettings())  # empty, until the log says what to count
        self._stored: ModelSettings | None = None
        self._chosen: ModelSettings | None = None
        self._cursors: Cursors = {}
        self._version = self._time_ms = 0
        self._progress = Progress()
        self._latest_snapshots: list[int] = []  # the two greatest `as_of`
        self._snapshot_bytes = self._delta_bytes = 0

    def restore(self, snapshot: Snapshot, as_of: int) -> None:
        """Start a new replica from a snapshot."""
        self._open(snapshot.settings, snapshot.cursors)
        self._store.add(CountTable.unpack(snapshot.counts))
        self._store.stacking = snapshot.stacking
        self._version, self._time_ms, self.position = snapshot.version, snapshot.time_ms, as_of

    def apply(self, offset: int, value: bytes | None) -> Learned | None:
        """Take the log's next record."""
        entry, learned = read_entry(offset, value), None
        with self._lock:
            if isinstance(entry, Opening):
                if not self.is_open:
                    self._open(entry.settings, entry.cursors)
            elif not self.is_open:
                raise FormatError(
                    "the model topic holds something other than a model log: check --model-topic"
                )
            elif isinstance(entry, Delta):
                self._delta_bytes += len(value or b"")
                learned = self._apply_delta(entry)
            elif isinstance(entry, Fit):
                self._apply_fit(entry)
            elif isinstance(entry, Chunk):
                self._note_chunk(entry)
            self.position = offset + 1
        return learned

    @property
    def is_open(self) -> bool:
        return self._stored is not None

    @property
    def classes(self) -> Classes:
        with self._lock:
            return self._store.counts.classes

    def blank(self) -> Store:
        """A store in which to count a delta."""
        if not self.is_open:
            raise NotReadyError("the model log is empty")
        return self._store.blank()

    def trial_if_due(self) -> Trial | None:
        """For the one learner that fits the stacker. A replica's own weights come only from the log."""
        with self._lock:
            return trial_of(self._store) if is_fit_due(self._store) else None

    def cursor(self, topic_id: str, partition: int) -> int:
        return self._cursors.get(topic_id, {}).get(partition, 0)

    def cursors(self, topic_id: str) -> dict[int, int]:
        with self._lock:
            return dict(self._cursors.get(topic_id, {}))

    def summary(self) -> Summary:
        with self._lock:
            store, half_life = self._store, self._store.decay.half_life
            sizes = store.class_counts(), store.counts.live_features
            has_faded = half_life is not None and store.clock >= half_life
            return Summary(self._version, self._time_ms, *sizes, self._chosen, has_faded)

    def score(self, texts: list[str]) -> tuple[Scores, int]:
        """The scores, and the version that gave them."""
        with self._lock:
            if len(self._store.counts.classes) < 2:
                raise NotReadyError("the model needs labels of two classes before it can score")
            return self._rule.score(texts, counts_words=True), self._version

    def snapshot(self) -> tuple[Snapshot, int]:
        """The whole state, and its `as_of`."""
        with self._lock:
            if self._stored is None:
                raise NotReadyError("the model log is empty")
            cursors = {topic_id: dict(offsets) for topic_id, offsets in self._cursors.items()}
            table, version, time_ms, as_of = self._store.table(), self._version, self._time_ms, self.position
            stacking = self._store.stacking
        return Snapshot(self._stored, cursors, version, time_ms, table.pack(), stacking), as_of

    @property
    def is_snapshot_due(self) -> bool:
        return self._delta_bytes > max(self._snapshot_bytes, _LEAST_BYTES_BETWEEN_SNAPSHOTS)

    @property
    def trim_point(self) -> int:
        """The offset before which the log may go: two complete snapshots that were read back remain."""
        latest = self._latest_snapshots
        return latest[0] if len(latest) == 2 else 0

    def _open(self, settings: ModelSettings, cursors: Cursors) -> None:
        self._chosen = chosen_settings(settings, self._choices)
        self._store = Store(self._chosen)
        self._rule = Rule(View(self._store, self._chosen))
        self._cursors, self._stored = cursors, settings

    def _apply_delta(self, delta: Delta) -> Learned | None:
        if delta.start != self.cursor(delta.topic_id, delta.partition):
            return None
        table = CountTable.unpack(delta.counts)
        is_rich = self._rule.view.settings.features == "rich"
        occurrences, new_words = learned_words(self._store.counts, table, is_rich=is_rich)
        try:
            self._store.add(table)
        except InputError:
            return None  # another learner's new class came first; the writer will read again, and reject
        self._cursors.setdefault(delta.topic_id, {})[delta.partition] = delta.end
        if not table.labels:
            return None
        self._version += 1
        self._time_ms = delta.time_ms
        unit = self._store.decay.unit(table.clock)
        messages = (table.messages // unit).tolist()
        labels = delta.labels or dict(zip(map(class_name, table.labels), messages, strict=True))
        return Learned(delta.writer, labels, occurrences // unit, new_words)

    def _apply_fit(self, fit: Fit) -> None:
        if fit.stacking.clock > (self._store.stacking.clock if self._store.stacking else 0):
            self._store.stacking = fit.stacking
            self._version += 1

    def _note_chunk(self, chunk: Chunk) -> None:
        if not self._progress.advances(chunk):
            return
        if chunk.index + 1 == chunk.count:
            self._latest_snapshots = sorted({*self._latest_snapshots, chunk.as_of})[-2:]
            if chunk.as_of == self._latest_snapshots[-1]:
                self._snapshot_bytes, self._delta_bytes = self._progress.size(chunk.writer), 0
