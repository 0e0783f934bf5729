"""Takes records of the journal back, as if they had never come. What they displaced stands again."""

from typing import NamedTuple

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Flags, Ints, Structs
from stream_nb.kernels.ledger import LEARNED, LIMITED, PENDING, REJECTED, UNDONE, settle
from stream_nb.ledger.book import Amendment, Ledger
from stream_nb.ledger.rings import numbered_keys
from stream_nb.ledger.rows import CHECK
from stream_nb.ledger.selection import Selection
from stream_nb.streaming.entries import ENTRY, Undo
from stream_nb.streaming.reading import LabelReader
from stream_nb.streaming.recounting import TextFinder, additions, recount, removals
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.sizing import PieceSize

_MOST_REFUSALS = 20  # in a row


class UndoResult(NamedTuple):
    undone: int  # records
    removed: int  # labels that left the counts
    restored: int  # labels that they had displaced
    expired: int  # labels that stay in the counts, since their text has gone
    unknown: int  # records that have passed the ledger's horizon
    busy: int  # records whose ids kept getting new labels


class Undoer:
    """Write each `next_record` to the log, and let the replica read it, until there is none."""

    def __init__(
        self, writer: str, replica: Replica, reader: LabelReader, selection: Selection, max_bytes: int
    ):
        self._writer, self._reader, self._size = writer, reader, PieceSize(max_bytes)
        with replica.reading() as state:
            journal, first = state.ledger.journal.since(), state.ledger.journal.start
        is_chosen = selection.of(journal) & _took_part(journal)
        self.chosen, self._todo = journal.compress(is_chosen), first + np.flatnonzero(is_chosen)
        self._keys = np.unique(self.chosen["key"][self.chosen["key"] != 0])
        self._related = first + np.flatnonzero(np.isin(journal["key"], self._keys))  # with any of those keys
        self._as_of = first + len(journal)
        self._counts = dict.fromkeys(UndoResult._fields, 0)
        self._sent: tuple[Ints, Ints, dict[str, int]] | None = None  # serials undone and passed over; counts
        self._refusals = 0

    @property
    def result(self) -> UndoResult:
        return UndoResult(**self._counts)

    def next_record(self, replica: Replica, time_ms: int) -> bytes | None:
        with replica.reading() as state:
            self._reckon(state.ledger)
        while len(self._todo):
            sealed, size = self._plan(replica, time_ms)
            if not size:
                continue
            if self._size.fits(size, len(sealed)):
                return sealed
            if size == 1:
                raise InputError(
                    f"one label's words take {len(sealed)} bytes, more than the model topic allows"
                )
        return None

    def _reckon(self, ledger: Ledger) -> None:
        """See whether the log took the last record."""
        if self._sent is None:
            return
        (serials, passed, counts), self._sent = self._sent, None
        serials, done = serials[serials >= ledger.journal.start], len(serials) + len(passed)
        if (ledger.journal.at(serials)["outcome"] == UNDONE).all():
            self._counts = {name: total + counts.get(name, 0) for name, total in self._counts.items()}
            self._todo, self._refusals = self._todo[done:], 0
            return
        self._refusals += 1
        self._size.items = max(1, done // 2)  # so that one busy id does not hold up the rest
        if self._refusals > _MOST_REFUSALS:
            self._counts["busy"] += done
            self._todo, self._refusals = self._todo[done:], 0

    def _plan(self, replica: Replica, time_ms: int) -> tuple[bytes, int]:
        """The record for the next piece, and its number of labels."""
        with replica.reading() as state:
            ledger, generation = state.ledger, state.history.generation
            serials, rows = self._next_rows(ledger)
            keys, numbers = numbered_keys(rows["key"])
            (before, replaced), history = ledger.entries.of(keys), self._history(ledger, keys, serials)
            names, blank, classes = dict(ledger.names), state.store.blank(), state.store.counts.classes
        after, finder = _without(before, rows, numbers, history), TextFinder(self._reader)
        plain = np.flatnonzero((numbers < 0) & (rows["outcome"] == LEARNED))
        texts, is_found = finder.find(*(rows[name][plain] for name in ("digest", "topic", "place")))
        moved = recount(before, after, finder, names, classes)
        if finder.misread:
            raise InputError(
                f"{finder.misread} of these labels no longer give the text that was learned: "
                "use the learners' --text-path and topics, or their --config"
            )
        counts, after["step"][moved.added] = additions(
            blank, moved.added_texts, after["counted"][moved.added], names
        )
        found = rows.take(plain[is_found])
        taken = removals(blank, texts[is_found], found["label"], found, names)
        taken += removals(blank, moved.removed_texts, moved.removed["counted"], moved.removed, names)
        passed, undone = serials[plain[~is_found]], np.delete(serials, plain[~is_found])
        tally = {
            "undone": len(undone),
            "removed": len(found) + len(moved.removed),
            "restored": len(moved.added),
        }
        self._sent = undone, passed, tally | {"expired": len(passed) + int(moved.is_lost.sum())}
        amendment = Amendment({}, rows[:0], after, replaced, np.zeros(0, CHECK), {}, 0).pack()
        steps = np.diff(undone, prepend=0).astype("<i8").tobytes()
        undo = Undo(self._writer, time_ms, generation, self._as_of, steps, counts, taken, amendment)
        return ENTRY.seal(undo), len(serials)

    def _next_rows(self, ledger: Ledger) -> tuple[Ints, Structs]:
        """Without those that the ledger has forgotten, or that another undo has taken."""
        serials, rest = np.split(self._todo, [self._size.items])
        rows = ledger.journal.at(serials)
        is_known = (serials >= ledger.journal.start) & (
            (rows["key"] == 0) | (ledger.entries.positions(rows["key"]) >= 0)
        )
        self._counts["unknown"] += int((~is_known).sum())
        is_open = is_known & _took_part(rows)
        self._todo = np.concatenate([serials[is_open], rest])
        return serials[is_open], rows.compress(is_open)

    def _history(self, ledger: Ledger, keys: np.ndarray, undone: Ints) -> Structs:
        """The other records of these keys."""
        journal = ledger.journal
        later = np.flatnonzero(np.isin(journal.since(self._as_of)["key"], self._keys))
        related = np.concatenate([self._related, max(self._as_of, journal.start) + later])
        self._related, self._as_of = related[related >= journal.start], journal.end
        others = self._related[~np.isin(self._related, undone)]
        others = others[np.isin(journal.rows["key"][others % len(journal.rows)], keys)]
        rows = journal.at(others)
        return rows.compress(_took_part(rows))


def _took_part(rows: Structs) -> Flags:
    return ~np.isin(rows["outcome"], [LIMITED, REJECTED, UNDONE])


def _without(entries: Structs, undone: Structs, numbers: Ints, history: Structs) -> Structs:
    """The entries that the history would have made by itself."""
    entries = entries.take(np.arange(len(entries)))
    undone, numbers = undone.compress(numbers >= 0), numbers[numbers >= 0]
    for prefix, content in ("", "label"), ("text_", "digest"):
        own = entries.take(numbers)
        held = numbers[(own[f"{prefix}place"] == undone["place"]) & (own[f"{prefix}time"] == undone["time"])]
        for name in content, f"{prefix}rank", f"{prefix}time", f"{prefix}place":
            entries[name][held] = 0
    history["outcome"] = PENDING
    numbers = numbered_keys(np.concatenate([entries["key"], history["key"]]))[1][len(entries) :]
    no_quota = np.full(len(history), -1, np.int64)
    settle(history, numbers, entries, np.zeros(len(entries), np.bool_), no_quota, no_quota[:0])
    return entries
