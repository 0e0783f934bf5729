"""The one store of counts that every scoring rule reads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.counting import (
    MESSAGES,
    OCCURRENCES,
    add_cells,
    claim_cells,
    count_messages,
    find_cells,
    list_cells,
)
from stream_nb.kernels.jit import Ints, Rows
from stream_nb.model.features import Extractor, feature_of
from stream_nb.model.growth import enlarged, grown
from stream_nb.model.inputs import refuse_missing
from stream_nb.model.labels import Classes, Label, checked_label
from stream_nb.model.table import CountTable
from stream_nb.model.vocabulary import Vocabulary, as_buffer, pack_names

ONE = 1 << 16  # counts are fixed-point, so that a label can come to weigh less than one


class Counts:
    """Per class its messages, and per class and feature its occurrences and messages.

    What a message adds never depends on what is here, so learning is addition, unlearning is subtraction
    and stores merge exactly. A feature or class whose counts return to zero is as if never seen.
    """

    def __init__(self, extractor: Extractor) -> None:
        self.extractor = extractor
        self.before_change: Callable[[Counts, Rows], None] | None = None  # told which rows are about to
        self.tick = 0  # rises with every change
        self._clear()

    def _clear(self) -> None:
        self.classes = Classes()
        self.vocabulary = Vocabulary()
        self.totals = np.zeros((0, 2), np.int64)  # by column: occurrences and messages
        # stream_nb.kernels.counting describes these.
        self.cells = np.zeros((self.vocabulary.capacity, 2), np.int64)
        self.tags = np.zeros(self.vocabulary.capacity, np.uint16)
        self.blocks = np.zeros((self.vocabulary.capacity, 2), np.uint32)
        self.stamps = np.zeros(self.vocabulary.capacity, np.int64)
        self._used_cells = 1
        self.live_features = 0

    def learn(self, texts: list[str], labels: list[Any]) -> None:
        """Add each message's features to its label's class."""
        if len(texts) != len(labels):
            raise InputError(f"there are {len(texts)} texts but {len(labels)} labels")
        chunks = self.extractor.extract(texts)
        columns = self._admit_labels(labels)
        try:
            for buffer, spans, ends in chunks:
                rows = self.vocabulary.rows(buffer, spans, admit=True)
                self._claim(rows, ends, columns)
                self.live_features += count_messages(
                    rows, ends, columns, ONE, self.tick, self.cells, self.blocks, self.stamps, self.totals
                )
                self.tick += len(ends)
                columns = columns[len(ends) :]
        except KeyboardInterrupt:  # keep the messages that were counted, and no trace of the rest
            self._fit_classes_and_rows()
            self._free_empty_rows_and_columns()
            raise

    def add(self, table: CountTable) -> None:
        """Add signed counts: all of them, or none if that would take away more than is here."""
        classes = self.classes.including(table.labels)
        class_columns = np.array([classes.column(label) for label in table.labels], np.int64)
        columns = np.repeat(class_columns, table.sizes)
        buffer, spans = as_buffer(table.names, table.lengths)
        is_subtracting = (table.values <= 0).any() or (table.messages <= 0).any()
        rows = self.vocabulary.rows(buffer, spans, admit=not is_subtracting)[table.features]
        if is_subtracting and not (
            classes is self.classes and rows.all() and self._covers(rows, columns, class_columns, table)
        ):
            raise InputError("cannot unlearn what was not learned: check the texts and their labels")

        self.classes = classes
        self.tick += 1
        self._claim(rows, np.cumsum(table.sizes), class_columns)
        found = find_cells(rows, columns, self.tags, self.blocks)
        self.live_features += add_cells(
            rows, found, table.values, self.tick, self.cells, self.blocks, self.stamps
        )
        np.add.at(self.totals, class_columns, table.totals())  # two of its labels may be one class
        if self.vocabulary.size > 2 * self.live_features + 1 or not self.totals[:, MESSAGES].all():
            self._free_empty_rows_and_columns()

    def table(self) -> CountTable:
        rows, found = self.filled_cells()
        tags = self.tags[found]
        by_column = np.argsort(tags, kind="stable")  # linear, on 16-bit keys
        is_live = self.stamps[: self.vocabulary.size] != 0
        names, lengths = self.vocabulary.features(is_live)
        kept = np.flatnonzero(self.totals[:, MESSAGES])
        return CountTable(
            labels=[self.classes.labels[column] for column in kept],
            messages=self.totals[kept, MESSAGES],
            sizes=np.bincount(tags, minlength=len(self.classes) + 1)[kept + 1],
            names=names,
            lengths=lengths,
            features=np.cumsum(is_live)[rows[by_column]] - 1,
            values=self.cells.take(found[by_column], axis=0),
        )

    def filled_cells(self) -> tuple[Ints, Ints]:
        """The row and place of each cell that holds counts, row by row."""
        rows, found = np.empty((2, self._used_cells), np.int64)
        count = list_cells(self.cells, self.blocks[: self.vocabulary.size], rows, found)
        return rows[:count], found[:count]

    def cells_at(self, rows: Rows, columns: Ints) -> Ints:
        """The occurrences and messages of each row in the column beside it."""
        return self.cells[find_cells(rows, columns, self.tags, self.blocks)]

    def word_counts(self, phrase: str) -> dict[Label, int]:
        row = self.vocabulary.rows(*pack_names([feature_of(phrase)]), admit=False)
        columns = np.arange(len(self.classes))
        return self._by_class(self.cells_at(row.repeat(len(columns)), columns)[:, OCCURRENCES])

    def class_counts(self) -> dict[Label, int]:
        return self._by_class(self.totals[:, MESSAGES])

    def _by_class(self, column_counts: Ints) -> dict[Label, int]:
        """Fixed-point counts, one for each column, as whole numbers under sorted labels."""
        labels = self.classes.labels
        return {labels[column]: int(column_counts[column]) // ONE for column in self.classes.sorted_columns()}

    def _admit_labels(self, labels: list[Any]) -> Ints:
        """Each label's column. A bad label raises before any class is added."""
        if set(map(type, labels)) in ({str}, {int}, {bool}):
            # Within one plain type, equal values are one label, so each needs checking only once.
            distinct = {label: checked_label(label) for label in dict.fromkeys(labels)}
            self.classes = self.classes.including(distinct.values())
            column_of = {label: self.classes.column(label) for label in distinct}.__getitem__
        else:
            refuse_missing(labels, "label")
            labels = [checked_label(label) for label in labels]
            self.classes = self.classes.including(labels)
            column_of = self.classes.column
        return np.fromiter(map(column_of, labels), np.int64, len(labels))

    def _covers(self, rows: Rows, columns: Ints, class_columns: Ints, table: CountTable) -> bool:
        """Whether real messages could have made the counts that would remain."""
        cells = self.cells_at(rows, columns) + table.values
        totals = self.totals[class_columns] + table.totals()
        occurrences, messages = cells[:, OCCURRENCES], cells[:, MESSAGES]
        return bool(
            ((messages >= 0) & (occurrences >= messages) & ((messages > 0) | (occurrences == 0))).all()
            and (messages <= np.repeat(totals[:, MESSAGES], table.sizes)).all()
            and ((totals[:, MESSAGES] > 0) | ~totals.any(axis=1)).all()
        )

    def _claim(self, rows: Rows, ends: Ints, columns: Ints) -> None:
        """Make the cells that these groups of rows will be counted in."""
        self._fit_classes_and_rows()
        if self.before_change:
            self.before_change(self, rows)
        done = 0
        while True:
            done, self._used_cells = claim_cells(
                rows, ends, columns, done, self.cells, self.tags, self.blocks, self._used_cells
            )
            if done == len(ends):
                return
            self.cells = enlarged(self.cells, grown(len(self.cells)))
            self.tags = enlarged(self.tags, len(self.cells))

    def _fit_classes_and_rows(self) -> None:
        if len(self.totals) < len(self.classes):
            self.totals = enlarged(self.totals, len(self.classes))
        if len(self.stamps) < self.vocabulary.capacity:
            self.blocks = enlarged(self.blocks, self.vocabulary.capacity)
            self.stamps = enlarged(self.stamps, self.vocabulary.capacity)

    def _free_empty_rows_and_columns(self) -> None:
        table = self.table()
        self._clear()
        self.add(table)
