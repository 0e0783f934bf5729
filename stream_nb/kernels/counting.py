"""Adds to the counts and reads them out. They are sparse, since most words occur in few classes.

A cell holds one class's counts of one feature. Its tag is that class's column plus one, or 0 while it is
free. A row's cells lie in a block, where column c is at `start + (c & mask)`: the block moves and widens
whenever two columns would share a place. So a block with room for every class is a plain vector. Cell 0 stays
free, and is the block of every row that has no other.

`stamps[row]` is the tick of the row's last change, or 0 when it has no counts. Rows come in groups that share
a column, and `ends` gives the number of rows up to each group's end.
"""

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.jit import Ints, Rows, Tags, kernel

OCCURRENCES, MESSAGES = 0, 1  # a cell's fields, and a class's totals
PRESENCES = 2  # a third total: the sum of its cells' messages
START, MASK = 0, 1  # a block's fields


@kernel
def claim_cells(
    rows: Rows, ends: Ints, columns: Ints, first: int, cells: Ints, tags: Tags, blocks: Rows, used: int
) -> tuple[int, int]:
    """Give each row a cell for its group's column, from the `first` group on.

    Returns how many groups are done, which falls short when `cells` needs room, and the cells in use.
    """
    missing = np.empty(len(rows) + 1, np.uint32)
    for group in range(first, len(ends)):
        column, count = columns[group], uint64(0)
        for at in range(ends[group - 1] if group else 0, ends[group]):  # with no branch to mispredict
            row = missing[count] = rows[uint64(at)]
            count += uint64(tags[uint64(blocks[row, START] + (column & blocks[row, MASK]))] != column + 1)
        for at in range(count):
            row = missing[at]
            start, mask = int64(blocks[row, START]), int64(blocks[row, MASK])
            holder = tags[uint64(start + (column & mask))] - 1
            if start == 0 or (holder >= 0 and holder != column):
                # The new mask reaches the lowest bit in which the two columns differ.
                new_mask = (holder ^ column) ^ (holder ^ column) - 1 if start else 0
                if used + new_mask >= len(cells):
                    return group, used
                for old in range(uint64(start), uint64(start + mask + 1)):
                    if tags[old]:
                        new = uint64(used + (tags[old] - 1 & new_mask))
                        tags[new] = tags[old]
                        cells[new, OCCURRENCES] = cells[old, OCCURRENCES]
                        cells[new, MESSAGES] = cells[old, MESSAGES]
                blocks[row, START], blocks[row, MASK] = start, mask = used, new_mask
                used += new_mask + 1
            tags[uint64(start + (column & mask))] = column + 1
    return len(ends), used


@kernel
def count_messages(
    rows: Rows,
    ends: Ints,
    columns: Ints,
    weight: int,
    tick: int,
    cells: Ints,
    blocks: Rows,
    stamps: Ints,
    totals: Ints,
) -> int:
    """Count messages in their claimed cells, a tick each. Returns how many rows came alive."""
    born, begin = 0, 0
    for message in range(len(ends)):
        column, end, distinct = columns[message], ends[message], 0
        tick += 1
        for at in range(begin, end):
            row = rows[uint64(at)]
            cell, stamp = uint64(blocks[row, START] + (column & blocks[row, MASK])), stamps[row]
            cells[cell, OCCURRENCES] += weight
            cells[cell, MESSAGES] += weight * (stamp != tick)
            distinct += stamp != tick
            born += stamp == 0
            stamps[row] = tick
        totals[column, OCCURRENCES] += weight * (end - begin)
        totals[column, MESSAGES] += weight
        totals[column, PRESENCES] += weight * distinct
        begin = end
    return born


@kernel
def add_cells(
    rows: Rows, found: Ints, changes: Ints, tick: int, cells: Ints, blocks: Rows, stamps: Ints
) -> int:
    """Add signed changes to the cells that were found for the rows. Returns the change in live rows."""
    born = 0
    for at in range(len(rows)):
        row, cell = rows[at], uint64(found[at])
        cells[cell, OCCURRENCES] += changes[at, OCCURRENCES]
        cells[cell, MESSAGES] += changes[at, MESSAGES]
        is_alive = cells[cell, OCCURRENCES] != 0
        if not is_alive:
            for other in range(blocks[row, MASK] + 1):
                is_alive |= cells[blocks[row, START] + other, OCCURRENCES] != 0
        born += int(is_alive) - int(stamps[row] != 0)
        stamps[row] = tick if is_alive else 0
    return born


@kernel
def find_cells(rows: Rows, columns: Ints, tags: Tags, blocks: Rows) -> Ints:
    """The cell of each row and column, or 0 if it has none."""
    found = np.empty(len(rows), np.int64)
    for at in range(len(rows)):
        cell = blocks[rows[at], START] + (columns[at] & blocks[rows[at], MASK])
        found[at] = cell * (tags[uint64(cell)] == columns[at] + 1)
    return found


@kernel
def list_cells(cells: Ints, blocks: Rows, rows: Ints, found: Ints) -> int:
    """Write each cell that holds counts, and its row, row by row. Returns how many."""
    count = 0
    for row in range(len(blocks)):
        for at in range(blocks[row, MASK] + 1):
            rows[count], found[count] = row, blocks[row, START] + at
            count += cells[found[count], OCCURRENCES] != 0
    return count
