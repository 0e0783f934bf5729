"""The one store of counts that every scoring rule reads."""

from typing import Any

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.counting import MESSAGES, OCCURRENCES, add_cells, count_messages, read_cells
from stream_nb.kernels.jit import Ints, Rows
from stream_nb.model.features import extract
from stream_nb.model.labels import Classes, Label, checked_label
from stream_nb.model.table import CountTable
from stream_nb.model.vocabulary import Vocabulary, as_buffer

ONE = 1 << 16  # counts are fixed-point, so that a label can come to weigh less than one


class Counts:
    """Per class its messages, and per class and feature its occurrences and messages.

    What a message adds never depends on what is here, so learning is addition, unlearning is subtraction
    and stores merge exactly. A feature or class whose counts return to zero is as if never seen.
    """

    def __init__(self) -> None:
        self.tick = 0  # rises with every change
        self._clear()

    def _clear(self) -> None:
        self.classes = Classes()
        self.vocabulary = Vocabulary()
        self.live_features = 0
        self.cells = np.zeros((0, 0, 2), np.int64)  # by column and row
        self.totals = np.zeros((0, 2), np.int64)  # by column
        self.stamps = np.zeros(1, np.int64)  # by row: the tick of its last change, 0 if it has no counts

    def learn(self, texts: list[str], labels: list[Any]) -> None:
        """Add each message's features to its label's class."""
        if len(texts) != len(labels):
            raise InputError(f"there are {len(texts)} texts but {len(labels)} labels")
        chunks = extract(texts)
        columns = self._admit_labels(labels)
        for buffer, spans, ends in chunks:
            rows = self.vocabulary.rows(buffer, spans, admit=True)
            self._make_room()
            self.live_features += count_messages(
                rows, ends, columns, ONE, self.cells, self.totals, self.stamps, self.tick
            )
            self.tick += len(ends)
            columns = columns[len(ends) :]

    def add(self, table: CountTable) -> None:
        """Add signed counts: all of them, or none if that would take away more than is here."""
        classes = self.classes.including(table.labels)
        class_columns = np.array([classes.column(label) for label in table.labels], np.int64)
        columns = np.repeat(class_columns, table.sizes)
        buffer, spans = as_buffer(table.names, table.lengths)
        totals = table.totals()
        if (table.values <= 0).any() or (table.messages <= 0).any():
            known_rows = self.vocabulary.rows(buffer, spans, admit=False)[table.features]
            if classes is not self.classes or not self._covers(known_rows, columns, class_columns, table):
                raise InputError("cannot unlearn what was not learned: check the texts and their labels")

        self.classes = classes
        rows = self.vocabulary.rows(buffer, spans, admit=True)[table.features]
        self._make_room()
        self.tick += 1
        self.live_features += add_cells(rows, columns, table.values, self.cells, self.stamps, self.tick)
        self.totals[class_columns] += totals
        if (
            self.vocabulary.size > 2 * self.live_features + 1
            or not self.totals[class_columns, MESSAGES].all()
        ):
            self._free_empty_rows_and_columns()

    def table(self) -> CountTable:
        size, classes = self.vocabulary.size, len(self.classes)
        sizes, rows, values = read_cells(self.cells, classes, size)
        is_live = self.stamps[:size] != 0
        names, lengths = self.vocabulary.features(is_live)
        kept = np.flatnonzero(self.totals[:classes, MESSAGES])
        return CountTable(
            labels=[self.classes.labels[column] for column in kept],
            messages=self.totals[kept, MESSAGES],
            sizes=sizes[kept],
            names=names,
            lengths=lengths,
            features=np.cumsum(is_live)[rows] - 1,
            values=values,
        )

    def class_counts(self) -> dict[Label, int]:
        return self.by_class(self.totals[:, MESSAGES])

    def by_class(self, column_counts: Ints) -> dict[Label, int]:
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
            labels = [checked_label(label) for label in labels]
            self.classes = self.classes.including(labels)
            column_of = self.classes.column
        return np.fromiter(map(column_of, labels), np.int64, len(labels))

    def _covers(self, rows: Rows, columns: Ints, class_columns: Ints, table: CountTable) -> bool:
        """Whether real messages could have made the counts that would remain."""
        cells = self.cells[columns, rows] + table.values
        totals = self.totals[class_columns] + table.totals()
        occurrences, messages = cells[:, OCCURRENCES], cells[:, MESSAGES]
        return bool(
            ((messages >= 0) & (occurrences >= messages) & ((messages > 0) | (occurrences == 0))).all()
            and (messages <= np.repeat(totals[:, MESSAGES], table.sizes)).all()
            and ((totals[:, MESSAGES] > 0) | ~totals.any(axis=1)).all()
        )

    def _make_room(self) -> None:
        columns, rows = self.cells.shape[:2]
        if len(self.classes) > columns or self.vocabulary.capacity > rows:
            if len(self.classes) > columns:
                columns = max(len(self.classes), columns * 3 // 2)
            self.cells = enlarged(self.cells, (columns, self.vocabulary.capacity, 2))
            self.totals = enlarged(self.totals, (columns, 2))
            self.stamps = enlarged(self.stamps, (self.vocabulary.capacity,))

    def _free_empty_rows_and_columns(self) -> None:
        table = self.table()
        self._clear()
        self.add(table)


def enlarged(array: Any, shape: tuple[int, ...]) -> Any:
    """A copy with zeros added. Unlike `np.pad`, it leaves their memory untouched until it is used."""
    larger = np.zeros(shape, array.dtype)
    larger[tuple(slice(length) for length in array.shape)] = array
    return larger
