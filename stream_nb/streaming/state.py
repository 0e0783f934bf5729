"""What the model log has made so far: the counts, the ledger and the cursors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_nb.errors import FormatError, InputError
from stream_nb.kernels.jit import Structs
from stream_nb.ledger.book import Amendment, Ledger
from stream_nb.ledger.rows import CHECK, Names
from stream_nb.ledger.size import DEFAULT_IDS
from stream_nb.model.choices import Choices, chosen_settings
from stream_nb.model.coverage import learned_words
from stream_nb.model.decay import ONE
from stream_nb.model.labels import Label, class_name
from stream_nb.model.scoring.rule import Rule
from stream_nb.model.scoring.view import View
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.fitting import awaits_sample, is_fit_due
from stream_nb.model.store import Store
from stream_nb.model.table import CountTable
from stream_nb.streaming.entries import Cursors, Delta, Fit, History, Removal, Snapshot, Undo

_REMOVED_SHARE_BETWEEN_FITS = 0.01  # what is taken back was wrong, and has misled the last fit


class Learned(NamedTuple):
    """What an accepted delta did."""

    writer: str
    labels: dict[str, int]  # by class name
    words: int
    new_words: int
    outcomes: list[tuple[str, str, int]]
    checks: Structs
    names: Names


class Summary(NamedTuple):
    version: int  # how many records have changed the model
    time_ms: int  # of the last of them
    class_counts: dict[Label, float]
    vocabulary_size: int
    settings: ModelSettings | None  # as this reader scores
    has_faded: bool  # whether a whole half-life has passed
    ids: int  # in the ledger
    history: History
    pinned_version: int | None = None


class State:
    """`choices` override the stored settings for scoring."""

    def __init__(self, stored: ModelSettings, choices: Choices, cursors: Cursors, ledger: Ledger) -> None:
        self.stored, self.chosen = stored, chosen_settings(stored, choices)
        self.store = Store(self.chosen)
        self.rule = Rule(View(self.store, self.chosen))
        self.cursors, self.ledger, self.history = cursors, ledger, History()
        self.version = self.time_ms = 0

    @classmethod
    def restored(cls, snapshot: Snapshot, choices: Choices) -> "State":
        ledger = Ledger.unpack(snapshot.ledger) if snapshot.ledger else Ledger(DEFAULT_IDS)
        state = cls(snapshot.settings, choices, snapshot.cursors, ledger)
        state.store.add(CountTable.unpack(snapshot.counts))
        state.store.stacking, state.store.evictions = snapshot.stacking, snapshot.history.evictions
        state.version, state.time_ms, state.history = snapshot.version, snapshot.time_ms, snapshot.history
        return state

    def frozen(self, *, with_ledger: bool = True) -> Callable[[], Snapshot]:
        """Copies the state. The rest of the work on its snapshot needs no lock."""
        cursors = {topic_id: dict(offsets) for topic_id, offsets in self.cursors.items()}
        head = self.stored, cursors, self.version, self.time_ms
        table, stacking = self.store.table(with_sample=with_ledger), self.store.stacking
        ledger = self.ledger.frozen() if with_ledger else None
        history = replace(self.history, evictions=self.store.evictions)
        return lambda: Snapshot(*head, table.pack(), stacking, ledger and ledger.pack(), history)

    def summary(self) -> Summary:
        store, half_life = self.store, self.store.decay.half_life
        sizes = store.class_counts(), store.counts.live_features
        has_faded, ids = half_life is not None and store.clock >= half_life, len(self.ledger.entries)
        return Summary(self.version, self.time_ms, *sizes, self.chosen, has_faded, ids, self.history)

    def cursor(self, topic_id: str, partition: int) -> int:
        return self.cursors.get(topic_id, {}).get(partition, 0)

    @property
    def is_fit_due(self) -> bool:
        removed, stacking = self.history.removed - self.history.removed_when_fitted, self.store.stacking
        is_misled = stacking is not None and removed > _REMOVED_SHARE_BETWEEN_FITS * stacking.messages
        is_due = is_fit_due(self.store) or (is_misled and bool(self.store.sample.size))
        return is_due and not awaits_sample(self.store)

    def apply_delta(self, delta: Delta, offset: int) -> Learned | None:
        if (delta.start, delta.generation) != (
            self.cursor(delta.topic_id, delta.partition),
            self.history.generation,
        ):
            return None
        table = CountTable.unpack(delta.counts)
        amendment = Amendment.unpack(delta.amendment) if delta.amendment else None
        if not self._accepts(table, amendment):
            return None  # another learner's entry or class came first; the writer will read again
        is_rich = self.stored.features == "rich"
        occurrences, new_words = learned_words(self.store.counts, table, is_rich=is_rich)
        self._change(table, delta.removals, amendment, offset, delta.time_ms)
        self.cursors.setdefault(delta.topic_id, {})[delta.partition] = delta.end
        unit = self.store.decay.unit(table.clock)
        messages = (table.messages // unit).tolist()
        labels = delta.labels or dict(zip(map(class_name, table.labels), messages, strict=True))
        checks = (amendment.checks, amendment.names) if amendment else (np.zeros(0, CHECK), {})
        return Learned(delta.writer, labels, occurrences // unit, new_words, delta.outcomes, *checks)

    def apply_undo(self, undo: Undo, offset: int) -> None:
        table, amendment = CountTable.unpack(undo.counts), Amendment.unpack(undo.amendment)
        serials, history = _numbers(undo.serials, "<i8").cumsum(), self.history
        if (
            undo.generation == history.generation
            and self.ledger.can_undo(serials, amendment.entries["key"], undo.as_of)
            and self._accepts(table, amendment)
        ):
            # Entries can now fall, so whatever was worked out from them before must be worked out again.
            generation = history.generation + bool(len(amendment.entries))
            self.history = replace(history, generation=generation, undone=history.undone + len(serials))
            self.ledger.mark_undone(serials)
            self._change(table, undo.removals, amendment, offset, undo.time_ms)

    def apply_fit(self, fit: Fit) -> None:
        standing = self.store.stacking.clock if self.store.stacking else 0, self.history.removed_when_fitted
        if fit.generation == self.history.generation and (fit.stacking.clock, fit.removed) > standing:
            self.store.stacking = fit.stacking
            self.history = replace(self.history, removed_when_fitted=fit.removed)
            self.version += 1

    def _accepts(self, table: CountTable, amendment: Amendment | None) -> bool:
        try:
            self.store.counts.classes.including(table.labels)
        except InputError:
            return False
        return amendment is None or self.ledger.accepts(amendment)

    def _change(
        self,
        table: CountTable,
        removals: list[Removal],
        amendment: Amendment | None,
        offset: int,
        time_ms: int,
    ) -> None:
        store, removed = self.store, 0
        for removal in removals:
            taken = CountTable.unpack(removal.counts)
            store.take_back(taken, _numbers(removal.members, "<u8").tolist(), removal.step, removal.evictions)
            removed += int(taken.messages.sum()) // ONE
        if removals:
            self.history = replace(self.history, removed=self.history.removed + removed, last_removal=offset)
        evictions = store.evictions  # the next may come with these very counts
        store.add(table)
        if amendment:
            self.ledger.amend(amendment, store.decay.step(store.clock), evictions)
        if table.labels or removals:
            self.version, self.time_ms = self.version + 1, time_ms


def _numbers(data: bytes, kind: str) -> np.ndarray:
    if len(data) % 8:
        raise FormatError("its ledger is malformed: its lengths disagree")
    return np.frombuffer(data, kind)
