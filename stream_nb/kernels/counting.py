"""Adds to the counts and reads them out.

`cells[column, row]` holds two numbers for one class and one feature: its occurrences, and the messages that
contain it. `stamps[row]` is the tick of the row's last change, or 0 when it has no counts.
"""

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import Ints, Rows, kernel

OCCURRENCES, MESSAGES = 0, 1


@kernel
def count_messages(
    rows: Rows, ends: Ints, columns: Ints, weight: int, cells: Ints, totals: Ints, stamps: Ints, tick: int
) -> int:
    """Count each message's rows under its column, a tick a message. Returns how many rows came alive."""
    born, begin = 0, 0
    for message in range(len(ends)):
        column, end = uint64(columns[message]), ends[message]
        tick += 1
        for at in range(begin, end):
            row = rows[uint64(at)]
            stamp = stamps[row]
            cells[column, row, OCCURRENCES] += weight
            cells[column, row, MESSAGES] += weight * (stamp != tick)
            born += stamp == 0
            stamps[row] = tick
        totals[column, OCCURRENCES] += weight * (end - begin)
        totals[column, MESSAGES] += weight
        begin = end
    return born


@kernel
def add_cells(rows: Rows, columns: Ints, changes: Ints, cells: Ints, stamps: Ints, tick: int) -> int:
    """Add signed changes to single cells. Returns the change in the number of live rows."""
    born = 0
    for at in range(len(rows)):
        row, column = rows[at], columns[at]
        cells[column, row, OCCURRENCES] += changes[at, OCCURRENCES]
        cells[column, row, MESSAGES] += changes[at, MESSAGES]
        is_alive = cells[column, row, OCCURRENCES] != 0
        other = 0
        while not is_alive and other < len(cells):
            is_alive = cells[other, row, OCCURRENCES] != 0
            other += 1
        born += int(is_alive) - int(stamps[row] != 0)
        stamps[row] = tick if is_alive else 0
    return born


@kernel
def read_cells(cells: Ints, classes: int, size: int) -> tuple[Ints, Ints, Ints]:
    """The cells that hold counts, class by class: how many each class has, their rows and their values."""
    sizes = np.empty(classes, np.int64)
    filled = 0
    for column in range(classes):
        before = filled
        for row in range(size):
            filled += cells[column, row, OCCURRENCES] != 0
        sizes[column] = filled - before
    rows = np.empty(filled + 1, np.int64)
    values = np.empty((filled + 1, 2), np.int64)
    at = 0
    for column in range(classes):
        for row in range(size):
            rows[at] = row
            values[at, OCCURRENCES] = cells[column, row, OCCURRENCES]
            values[at, MESSAGES] = cells[column, row, MESSAGES]
            at += cells[column, row, OCCURRENCES] != 0
    return sizes, rows[:filled], values[:filled]
