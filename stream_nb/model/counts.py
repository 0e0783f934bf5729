"""The one store of counts that every scoring rule reads."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.counting import (
    MESSAGES,
    OCCURRENCES,
    Layout,
    add_cells,
    copy_rows,
    count_messages,
    find_cells,
    list_cells,
    sort_cells,
)
from stream_nb.kernels.jit import Flags, Ints, Rows, Tags
from stream_nb.model.decay import FADED, ONE
from stream_nb.model.features.base import Features
from stream_nb.model.growth import at_least, enlarged, grown, zeros
from stream_nb.model.labels import Classes, Label
from stream_nb.model.table import CountTable
from stream_nb.model.vocabulary import Vocabulary, as_buffer, pack_names

NOT_LEARNED = "cannot unlearn what was not learned: check the texts and their labels"


class Counts:
    """Per class its messages, and per class and feature its occurrences and messages.

    What a message adds never depends on what is here, so learning is addition, unlearning is subtraction
    and stores merge exactly. A feature or class whose counts return to zero is as if never seen.
    """

    def __init__(self, capacity: int = 0) -> None:
        self.before_change: Callable[[Counts, Rows], None] | None = None  # told which rows are about to
        self.tick = 0  # rises with every change
        self.classes = Classes()
        self.vocabulary = Vocabulary(capacity)
        self.totals = np.zeros((0, 3), np.int64)  # by column: occurrences, messages and presences
        # stream_nb.kernels.counting describes these.
        self.cells: Ints = zeros((self.vocabulary.capacity, 2), np.int64)
        self.tags: Tags = zeros(self.vocabulary.capacity, np.uint16)
        self.blocks: Rows = zeros((self.vocabulary.capacity, 2), np.uint32)
        self.stamps: Ints = zeros(self.vocabulary.capacity, np.int64)
        self._used_cells = np.ones(1, np.int64)
        self.live_features = 0
        self._idle: Ints | None = None  # as in a table, by row, for the rows unchanged since `_idle_tick`
        self._idle_tick = 0
        self._ages = np.zeros(1, np.uint32)  # as in a table, by row. The last entry stands for later rows

    @property
    def has_evicted(self) -> bool:
        return self._idle is not None

    @property
    def layout(self) -> Layout:
        return self.cells, self.tags, self.blocks, self.stamps, self.totals, self._used_cells

    def has_room_for_rows(self) -> bool:
        """For all that the vocabulary can hold as it is, and for every class."""
        return len(self.stamps) >= self.vocabulary.capacity and len(self.totals) == len(self.classes.labels)

    def admit(self, labels: list[Label]) -> Ints:
        """Each label's column. A class that cannot be added raises before any is."""
        self.classes = self.classes.including(labels)
        return np.array([self.classes.column(label) for label in labels], np.int64)

    def count(self, features: Features, columns: Ints, weight: int) -> None:
        """Add each message's features to its column."""
        self._count(
            self.vocabulary.rows(features.buffer, features.spans, admit=True), features.ends, columns, weight
        )
        self.tick += len(columns)

    def add(self, table: CountTable, *, is_exact: bool = True) -> None:
        """Add signed counts: all of them, or none if that would take away more than is here.

        Counts that are not exact, after fading or eviction, need only stay above zero.
        """
        classes = self.classes.including(table.labels)
        class_columns = np.array([classes.column(label) for label in table.labels], np.int64)
        columns = np.repeat(class_columns, table.sizes)
        buffer, spans = as_buffer(table.names, table.lengths)
        is_subtracting = (table.values <= 0).any() or (table.messages <= 0).any()
        rows = self.vocabulary.rows(buffer, spans, admit=not is_subtracting)[table.features]
        if is_subtracting and not (
            classes is self.classes
            and rows.all()
            and self._covers(rows, columns, class_columns, table, is_exact)
        ):
            raise InputError(NOT_LEARNED)

        self.classes, is_first = classes, not self.live_features
        self.tick += 1
        self._count(rows, np.cumsum(table.sizes), class_columns, 0)
        found = find_cells(rows, columns, self.tags, self.blocks)
        self.live_features += add_cells(
            rows, found, table.values, self.tick, self.cells, self.blocks, self.stamps
        )
        np.add.at(self.totals, class_columns, table.totals())  # two of its labels may be one class
        if table.idle is not None and self._idle is None:
            self._idle, self._idle_tick = np.zeros(self.vocabulary.size, np.int64), self.tick
            self._idle[rows] = table.idle[table.features] * is_first
        if table.ages is not None and is_first:
            self._ages = np.zeros(self.vocabulary.size + 1, np.uint32)
            self._ages[rows] = table.ages[table.features]
        elif is_subtracting:
            self._ages.put(rows[self.stamps[rows] == 0], 0, mode="clip")
        self.free_empty_rows_and_columns()

    def table(self) -> CountTable:
        self._fit_classes_and_rows()
        rows, found = self.filled_cells()
        sizes, features = np.zeros(len(self.classes), np.int64), np.empty_like(found)
        sort_cells(rows, found, self.layout, sizes, features, values := np.empty((len(found), 2), np.int64))
        live = self.live_rows()
        names, lengths = self.vocabulary.spelled(live)
        table = CountTable(
            labels=list(self.classes.labels),
            messages=self.totals[:, MESSAGES].copy(),
            sizes=sizes,
            names=names,
            lengths=lengths,
            features=features,
            values=values,
            idle=self.idle(live) if self.has_evicted else None,
            ages=self.ages(live) if self.has_evicted else None,
        )
        return table if table.messages.all() else table.keeping(np.ones(len(found), np.bool_))

    def live_rows(self) -> Rows:
        return np.flatnonzero(self.stamps[: self.vocabulary.size]).astype(np.uint32)

    def idle(self, rows: Rows) -> Ints:
        """The evictions since each row last changed."""
        if self._idle is None:
            return np.zeros(len(rows), np.int64)
        return self._idle.take(rows, mode="clip") * (self.stamps.take(rows) <= self._idle_tick)

    def ages(self, rows: Rows | Ints) -> Ints:
        """The evictions that each row has outlived."""
        return self._ages.take(rows, mode="clip").astype(np.int64)

    def filled_cells(self) -> tuple[Ints, Ints]:
        """The row and place of each cell that holds counts, row by row."""
        rows, found = np.empty((2, self._used_cells.item()), np.int64)
        count = list_cells(self.cells, self.blocks[: self.vocabulary.size], rows, found)
        return rows[:count], found[:count]

    def cells_at(self, rows: Rows, columns: Ints) -> Ints:
        """The occurrences and messages of each row in the column beside it."""
        return self.cells[find_cells(rows, columns, self.tags, self.blocks)]

    def feature_cells(self, feature: bytes) -> Ints:
        """Its occurrences and messages in each column."""
        row, columns = self.vocabulary.rows(*pack_names([feature]), admit=False), np.arange(len(self.classes))
        return self.cells_at(row.repeat(len(columns)), columns)

    def cells_of(self, table: CountTable, least_age: int = 0) -> Ints:
        """What is here of each of the table's cells, in rows that have outlived so many evictions."""
        if not all(label in self.classes for label in table.labels):
            raise InputError(NOT_LEARNED)
        rows = self.vocabulary.rows(*as_buffer(table.names, table.lengths), admit=False)[table.features]
        if least_age:
            rows *= self.ages(rows) >= least_age
        return self.cells_at(rows, np.repeat(self.admit(table.labels), table.sizes))

    def within(self, table: CountTable, least_age: int = 0, *, is_rounded: bool = False) -> CountTable:
        """As much of the table as is here to be taken away, with any crumbs that rounding would leave."""

        def is_crumb(left: Ints, held: Ints) -> Flags:
            found: Flags = left <= np.clip(held >> 12, FADED // 2, ONE // 2) * is_rounded
            return found

        held = self.cells_of(table, least_age)
        left = np.maximum(held - table.values, 0)
        left[is_crumb(left[:, MESSAGES], held[:, MESSAGES])] = 0
        left[:, OCCURRENCES] = left.max(axis=1)
        messages = self.totals[self.admit(table.labels), MESSAGES]
        taken = np.where(is_crumb(messages - table.messages, messages) & is_rounded, messages, table.messages)
        return replace(table, messages=taken, values=held - left).keeping(held[:, MESSAGES] > 0)

    def rebuild(self, table: CountTable) -> None:
        """Hold just this table's counts, with no gaps. Rows and columns are renumbered."""
        fresh = Counts(min(self.vocabulary.capacity, 2 * len(table.lengths)))
        fresh.tick = self.tick
        fresh.add(table)
        self._become(fresh)

    def evict_all_but(self, rows: Rows) -> None:
        """Rows are renumbered, in the order of these."""
        fresh = Counts(min(self.vocabulary.capacity, 2 * len(rows)))
        fresh.vocabulary.rows(*as_buffer(*self.vocabulary.spelled(rows)), admit=True)
        fresh.cells, fresh.tags = zeros(self.cells.shape, np.int64), zeros(len(self.tags), np.uint16)
        fresh.classes, fresh.totals = Classes(self.classes.labels), self.totals * (np.arange(3) == MESSAGES)
        fresh.tick = fresh._idle_tick = self.tick + 1
        copy_rows(rows, self.layout, fresh.tick, fresh.layout)
        fresh.live_features, fresh._idle = len(rows), np.pad(self.idle(rows) + 1, (1, 0))
        fresh._ages = np.pad(self.ages(rows) + 1, 1).astype(np.uint32)
        self._become(fresh)

    def free_empty_rows_and_columns(self) -> None:
        if self.vocabulary.size > 2 * self.live_features + 1 or not self.totals[:, MESSAGES].all():
            self.rebuild(self.table())

    def _become(self, fresh: "Counts") -> None:
        fresh.before_change = self.before_change
        vars(self).update(vars(fresh))  # in one step, so that Ctrl-C finds the old counts or the new

    def _covers(
        self, rows: Rows, columns: Ints, class_columns: Ints, table: CountTable, is_exact: bool
    ) -> bool:
        """Whether real messages could have made the counts that would remain."""
        cells = self.cells_at(rows, columns) + table.values
        totals = self.totals[class_columns] + table.totals()
        if not is_exact:
            return bool((totals[:, MESSAGES] >= 0).all())
        occurrences, messages = cells[:, OCCURRENCES], cells[:, MESSAGES]
        return bool(
            ((messages >= 0) & (occurrences >= messages) & ((messages > 0) | (occurrences == 0))).all()
            and (messages <= np.repeat(totals[:, MESSAGES], table.sizes)).all()
            and ((totals[:, MESSAGES] > 0) | ~totals.any(axis=1)).all()
        )

    def _count(self, rows: Rows, ends: Ints, columns: Ints, weight: int) -> None:
        if not self.has_room_for_rows():
            self._fit_classes_and_rows()
        if self.before_change:
            self.before_change(self, rows)
        done = 0
        while True:
            done, born = count_messages(rows, ends, columns, done, weight, self.tick, self.layout)
            self.live_features += born
            if done == len(ends):
                return
            self.cells = enlarged(self.cells, grown(len(self.cells)))
            self.tags = enlarged(self.tags, len(self.cells))

    def _fit_classes_and_rows(self) -> None:
        self.totals = at_least(self.totals, len(self.classes))
        self.blocks = at_least(self.blocks, self.vocabulary.capacity)
        self.stamps = at_least(self.stamps, self.vocabulary.capacity)
