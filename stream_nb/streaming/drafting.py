"""Works out a round's deltas from one view of the ledger."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from stream_nb.kernels.jit import Flags, Ints, Structs
from stream_nb.kernels.ledger import CORRECTED, EXPIRED, LEARNED, REJECTED, RETRACTED, UNKNOWN, settle
from stream_nb.ledger.book import Amendment
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.rings import numbered_keys
from stream_nb.ledger.rows import Names, hash_of, labels_in, named
from stream_nb.model.labels import class_name
from stream_nb.streaming.checking import checks_of, is_drawn
from stream_nb.streaming.reading import LabelReader, Run, Texts
from stream_nb.streaming.recounting import Recount, TextFinder, additions, recount, removals
from stream_nb.streaming.replica import Replica

_HOUR_MS = 3_600_000


class Piece(NamedTuple):
    """Some consecutive records, as one delta."""

    content: dict[str, Any]  # the delta's fields
    written: Ints  # the numbers of the entries that it changes
    left: Ints  # of each quota
    textless: Ints  # its labels that wait for a text
    has_effect: bool


class Draft:
    """No two of its pieces touch one entry, so each stands or falls by itself."""

    def __init__(
        self, replica: Replica, reader: LabelReader, runs: dict[int, Run], limit: int, checked_share: float
    ) -> None:
        self._replica, self._runs, self._limit, self._share = replica, dict(runs), limit, checked_share
        self._finders = {at: TextFinder(reader, run.rows, run.texts) for at, run in runs.items()}
        keys, self._numbers = _numbered({at: run.rows["key"] for at, run in runs.items()})
        self._quotas, self._quota_numbers = _numbered(
            {at: _quotas(run.rows, limit) for at, run in runs.items()}
        )
        with replica.reading() as state:
            self._entries, self._replaced = state.ledger.entries.of(keys)
            used = [state.ledger.used.get(quota, 0) for quota in self._quotas.tolist()]
            known = labels_in(self._entries, "label", "counted")
            self._names = {key: state.ledger.names[key] for key in known}
            self._model, self._classes = state.store.blank(), state.store.counts.classes
            self._generation, self._has_ledger = state.history.generation, state.ledger.size > 0
        for run in runs.values():
            self._names = run.names | self._names
        self._left = self._first_left = limit - np.array(used, np.int64)
        self._is_written = np.zeros(len(keys) + 1, np.bool_)  # the last is for number -1

    def piece(self, partition: int, span: slice, live_from: int) -> Piece | None:
        """None if it must wait until the log has taken an earlier piece."""
        run, finder = self._runs[partition], self._finders[partition]
        numbers, quotas = self._numbers[partition][span], self._quota_numbers[partition][span]
        if self._is_written[numbers].any() or self._may_exhaust(quotas):
            return None
        rows, left = run.rows[span].copy(), self._left.copy()
        written, before, after = self._settle(rows, numbers, quotas, left)
        moved = recount(before, after, finder, self._names, self._classes)
        if moved.is_lost.any():
            is_change = np.isin(rows["outcome"], [LEARNED, CORRECTED, RETRACTED])
            rows["outcome"][is_change & np.isin(numbers, written[moved.is_lost])] = EXPIRED
        content = self._counts(rows, run.texts[span], after, moved)
        checks, names = self._checks(rows, numbers, run, span, finder, live_from)
        names |= {key: self._names[key] for key in labels_in(rows, "label")}
        spent = np.flatnonzero(left != self._left)
        used = dict(zip(self._quotas[spent].tolist(), (self._left - left)[spent].tolist(), strict=True))
        records = rows if self._has_ledger else rows[:0]
        amendment = Amendment(names, records, after, self._replaced[written], checks, used, self._limit)
        content |= {
            "generation": self._generation,
            "amendment": amendment.pack(),
            "outcomes": _tally(rows, run),
        }
        textless = np.flatnonzero((rows["outcome"] == UNKNOWN) & (rows["label"] != 0))
        has_effect = len(rows) > 1 or bool((rows["outcome"] != REJECTED).any())
        return Piece(content, written, left, textless, has_effect)

    def keep(self, piece: Piece) -> None:
        self._is_written[piece.written], self._left = True, piece.left

    def _may_exhaust(self, quotas: Ints) -> bool:
        """An earlier piece that the log refuses must not have cost this one's labels their turn."""
        wanted = np.bincount(quotas + 1, minlength=len(self._left) + 1)[1:]
        return bool(((wanted > np.maximum(self._left, 0)) & (self._left != self._first_left)).any())

    def _settle(
        self, rows: Structs, numbers: Ints, quotas: Ints, left: Ints
    ) -> tuple[Ints, Structs, Structs]:
        """The numbers of the entries that these rows change, and those entries before and after."""
        distinct, own_numbers = numbered_keys((numbers + 1).view(np.uint64))
        own = distinct.view(np.int64) - 1
        before, after = self._entries.take(own), self._entries.take(own)
        is_written: Flags = np.zeros(len(own), np.bool_)
        settle(rows, own_numbers, after, is_written, quotas, left)
        if is_written.all():
            return own, before, after
        return own[is_written], before.compress(is_written), after.compress(is_written)

    def _counts(self, rows: Structs, texts: Texts, after: Structs, moved: Recount) -> dict[str, Any]:
        plain = np.flatnonzero((rows["outcome"] == LEARNED) & (rows["key"] == 0))
        labels = np.concatenate([rows["label"][plain], after["counted"][moved.added]])
        texts, blank = np.concatenate([texts[plain], moved.added_texts]), self._model.blank()
        order: Ints | slice = slice(None)
        if blank.decay.half_life:  # where a label's weight depends on its turn
            order = np.argsort(np.concatenate([rows["place"][plain], after["place"][moved.added]]))
        steps = np.empty(len(texts), np.int64)
        counts, steps[order] = additions(blank, texts[order], labels[order], self._names)
        rows["step"][plain], after["step"][moved.added] = np.split(steps, [len(plain)])
        taken = removals(blank, moved.removed_texts, moved.removed["counted"], moved.removed, self._names)
        tally = None
        if blank.decay.half_life:
            tally = {class_name(self._names[key]): count for key, count in Counter(labels.tolist()).items()}
        return {"counts": counts, "labels": tally, "removals": taken}

    def _checks(
        self, rows: Structs, numbers: Ints, run: Run, span: slice, finder: TextFinder, live_from: int
    ) -> tuple[Structs, Names]:
        is_new = (rows["outcome"] == LEARNED) | (rows["outcome"] == CORRECTED)
        drawn = np.flatnonzero(is_new & is_drawn(rows["place"], self._share))
        texts, has_text = run.texts[span][drawn], rows["digest"][drawn] != 0
        known = self._entries.take(numbers[drawn[~has_text]])
        texts[~has_text], has_text[~has_text] = finder.find(
            known["digest"], known["topic"], known["text_place"]
        )
        chosen = rows.take(drawn[has_text])
        checks, names = checks_of(self._replica, chosen, texts[has_text].tolist(), live_from)
        shown = {key: run.sources[key] for key in labels_in(chosen[: len(checks)], "source")}
        for key, source in shown.items():
            checks["source"][chosen["source"] == key] = hash_of(source)
        return checks, names | named(shown.values())


def _numbered(keys: dict[int, Any]) -> tuple[Any, dict[int, Ints]]:
    """The distinct keys of all partitions, and for each partition its keys' numbers."""
    distinct, numbers = numbered_keys(np.concatenate(list(keys.values())))
    return distinct, dict(zip(keys, np.split(numbers, np.cumsum([*map(len, keys.values())])), strict=False))


def _quotas(rows: Structs, limit: int) -> Any:
    """One for each reporter and hour of the records' own time, so a backlog is limited as if it were live."""
    if not limit:
        return np.zeros(len(rows), np.uint64)
    return (rows["reporter"] + (rows["time"] // _HOUR_MS).view(np.uint64)) * (rows["reporter"] != 0)


def _tally(rows: Structs, run: Run) -> list[tuple[str, str, int]]:
    counts: Counter[tuple[str, str]] = Counter()
    shown = np.array([*run.sources], np.uint64)
    order = np.argsort(shown)
    cells = np.bincount(
        order[np.searchsorted(shown[order], rows["source"])] * len(OUTCOMES) + rows["outcome"]
    )
    names = [*run.sources.values()]
    for cell in np.flatnonzero(cells).tolist():
        counts[names[cell // len(OUTCOMES)], OUTCOMES[cell % len(OUTCOMES)]] += int(cells[cell])
    return [(source, outcome, count) for (source, outcome), count in counts.items()]
