"""A copy of the model, as a pure function of the model log.

A delta is applied only if it starts at this copy's cursor for its partition. So a retry or a zombie cannot
count twice, a lost delta leaves no hole, and all copies agree.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from msgspec.structs import replace

from stream_nb.errors import FormatError, InputError, NotReadyError
from stream_nb.kernels.jit import Structs
from stream_nb.ledger.book import Ledger
from stream_nb.ledger.rows import Names
from stream_nb.model.choices import Choices
from stream_nb.model.labels import Classes, Label
from stream_nb.model.scoring.explanation import Explanation, explain
from stream_nb.model.scoring.rule import Scores
from stream_nb.model.scoring.top_words import top_words
from stream_nb.model.settings import FIXED_SETTINGS, ModelSettings
from stream_nb.model.stack.fitting import trial_of
from stream_nb.streaming.entries import (
    SNAPSHOT,
    Chunk,
    Delta,
    Entry,
    Fit,
    ImportPart,
    Opening,
    Pin,
    Snapshot,
    Undo,
    read_entry,
)
from stream_nb.streaming.snapshots import Progress
from stream_nb.streaming.state import Learned, State, Summary

_LEAST_BYTES_BETWEEN_SNAPSHOTS = 64 << 10

_Result = TypeVar("_Result")


class Replica:
    """Safe to share between threads. `choices` override the settings that the log records."""

    def __init__(self, choices: Choices | None = None, ledger_size: int | None = None) -> None:
        self.position = 0  # the first log offset not yet applied
        self.is_open = False
        self.arriving: list[ImportPart] = []  # of an unfinished import
        self.importer: str | None = None  # the writer of the last import that this copy saw finish
        self._choices, self._ledger_size = choices or {}, ledger_size
        self._lock = threading.RLock()
        self._state = State(ModelSettings(), {}, {}, Ledger(0))  # empty, until the log says what to count
        self._pinned: Snapshot | None = None
        self._pinned_state: State | None = None  # made when it is first scored with
        self._progress = Progress()
        self._latest_snapshots: list[int] = []  # the two greatest `as_of`
        self._snapshot_bytes = self.bytes_since_snapshot = 0

    def restore(self, snapshot: Snapshot, as_of: int) -> None:
        """Start a new replica from a snapshot."""
        self._open(State.restored(snapshot, self._choices))
        self._pinned, self.position = snapshot.pinned, as_of

    def apply(self, offset: int, value: bytes | None) -> Learned | None:
        """Take the log's next record."""
        entry, learned = read_entry(offset, value), None
        with self._lock:
            if isinstance(entry, Opening):
                if not self.is_open:
                    self._open(State(entry.settings, self._choices, entry.cursors, Ledger(entry.ledger_size)))
            elif not self.is_open:
                raise FormatError(
                    "the model topic holds something other than a model log: check --model-topic"
                )
            elif entry is not None:
                self.bytes_since_snapshot += len(value or b"") * isinstance(entry, Delta | Undo)
                learned = self._apply(entry, offset)
            self.position = offset + 1
        return learned

    @contextmanager
    def reading(self) -> Iterator[State]:
        """The state, which holds still within the block."""
        with self._lock:
            if not self.is_open:
                raise NotReadyError("the model log is empty")
            yield self._state

    def if_free(self, work: Callable[[], _Result]) -> _Result | None:
        """None, at once, while another thread holds the state."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            return work()
        finally:
            self._lock.release()

    @property
    def classes(self) -> Classes:
        with self._lock:
            return self._state.store.counts.classes

    @property
    def scored_classes(self) -> Classes:
        with self._lock:
            return self._scoring_state().store.counts.classes

    def fit_if_due(self) -> tuple[Callable[[], Fit], int] | None:
        """For the one learner that fits the stacker: the work, which needs no lock, and its sample's size."""
        with self._lock:
            if not self._state.is_fit_due:
                return None
            trial, history = trial_of(self._state.store), self._state.history
        return lambda: Fit(trial.fitted(), history.generation, history.removed), trial.members

    def cursor(self, topic_id: str, partition: int) -> int:
        return self._state.cursor(topic_id, partition)

    def cursors(self, topic_id: str) -> dict[int, int]:
        with self._lock:
            return dict(self._state.cursors.get(topic_id, {}))

    def summary(self, *, as_scored: bool = False) -> Summary:
        """Of the model that learns or, `as_scored`, of any that is pinned."""
        with self._lock:
            state = self._scoring_state() if as_scored else self._state
            summary = state.summary()._replace(pinned_version=self._pinned.version if self._pinned else None)
            return summary if self.is_open else summary._replace(settings=None)

    def score(self, texts: list[str]) -> tuple[Scores, int]:
        """The scores, and the version that gave them."""
        with self._lock:
            state = self._ready_state()
            return state.rule.score(texts, counts_words=True), state.version

    def explain(self, text: str) -> Explanation:
        with self._lock:
            return explain(self._ready_state().rule, text)

    def top_words(self, most: int) -> dict[Label, list[tuple[str, float]]]:
        with self._lock:
            return top_words(self._ready_state().rule.view, most)

    def overrides(self, texts: list[str]) -> dict[int, tuple[Label, int]]:
        with self._lock:
            return self._state.ledger.overrides(texts)

    def checks(self) -> tuple[Structs, Names]:
        with self._lock:
            return self._state.ledger.checks.since(), dict(self._state.ledger.names)

    def snapshot(self) -> tuple[Snapshot, int]:
        """The whole state, and its `as_of`."""
        with self.reading() as state:
            if self.arriving:  # a reader that restored it would miss the import's first parts
                raise NotReadyError("an import is under way")
            finish, pinned, as_of = state.frozen(), self._pinned, self.position
        return replace(finish(), pinned=pinned), as_of

    @property
    def is_snapshot_due(self) -> bool:
        return self.bytes_since_snapshot > max(self._snapshot_bytes, _LEAST_BYTES_BETWEEN_SNAPSHOTS)

    @property
    def last_removal(self) -> int:
        return self._state.history.last_removal

    @property
    def trim_point(self) -> int:
        """The offset before which the log may go: two complete snapshots that were read back remain."""
        latest = self._latest_snapshots
        return latest[0] if len(latest) == 2 else 0

    def _open(self, state: State) -> None:
        if self._ledger_size not in (None, state.ledger.size):
            raise InputError(
                f"the model was made with ledger_size {state.ledger.size}: `model export` and `model import` "
                f"can give it {self._ledger_size}"
            )
        self._state, self.is_open = state, True

    def _apply(self, entry: Entry, offset: int) -> Learned | None:
        match entry:
            case Delta():
                return self._state.apply_delta(entry, offset)
            case Undo():
                self._state.apply_undo(entry, offset)
            case Fit():
                self._state.apply_fit(entry)
            case Pin():
                self._apply_pin(entry, offset)
            case ImportPart():
                self._apply_import(entry, offset)
            case Chunk():
                self._note_chunk(entry)
        return None

    def _ready_state(self) -> State:
        if len((state := self._scoring_state()).store.counts.classes) < 2:
            raise NotReadyError("the model needs labels of two classes before it can score")
        return state

    def _scoring_state(self) -> State:
        if self._pinned and not self._pinned_state:
            choices = {name: value for name, value in self._choices.items() if name not in FIXED_SETTINGS}
            self._pinned_state = State.restored(self._pinned, choices)
        return self._pinned_state or self._state

    def _apply_pin(self, pin: Pin, offset: int) -> None:
        if pin.is_pinned:
            self._pinned = self._pinned or self._state.frozen(with_ledger=False)()
        elif self._pinned:
            # Snapshots hold its words, and some may since have been taken back.
            self._state.history = replace(self._state.history, last_removal=offset)
            self._pinned = self._pinned_state = None

    def _apply_import(self, part: ImportPart, offset: int) -> None:
        is_own = bool(self.arriving) and self.arriving[0].writer == part.writer
        if not part.count:
            self.arriving = [] if is_own else self.arriving
        elif not is_own and part.index == 0 and part.generation == self._state.history.generation:
            self.arriving = [part]
        elif is_own and part.index == len(self.arriving):
            self.arriving = [*self.arriving, part]
        if not self.arriving or len(self.arriving) < self.arriving[0].count:
            return
        old, new = self._state, SNAPSHOT.open(b"".join(one.data for one in self.arriving))
        if new.ledger:  # serials only rise, so that an undo under way cannot mistake one record for another
            new.ledger.first_serial = old.ledger.journal.end
        new.cursors, new.version = old.cursors | new.cursors, old.version + 1
        new.history = replace(
            old.history,
            generation=old.history.generation + 1,
            evictions=new.history.evictions,
            removed_when_fitted=old.history.removed,
            last_removal=offset,
        )
        self._state, self.arriving, self.importer = State.restored(new, self._choices), [], part.writer
        self.bytes_since_snapshot = 1 << 62  # a snapshot spares later readers the model that it replaced

    def _note_chunk(self, chunk: Chunk) -> None:
        if not self._progress.advances(chunk):
            return
        if chunk.index + 1 == chunk.count:
            self._latest_snapshots = sorted({*self._latest_snapshots, chunk.as_of})[-2:]
            if chunk.as_of == self._latest_snapshots[-1]:
                self._snapshot_bytes, self.bytes_since_snapshot = self._progress.size(chunk.writer), 0
