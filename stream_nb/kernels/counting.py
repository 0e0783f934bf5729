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

from stream_nb.kernels.jit import Bytes, Ints, Rows, Tags, kernel, step
from stream_nb.kernels.listing import SPARE_PLACES, list_flagged
from stream_nb.kernels.machine import assume, prefetch

OCCURRENCES, MESSAGES = 0, 1  # a cell's fields, and a class's totals
PRESENCES = 2  # a third total: the sum of its cells' messages
START, MASK = 0, 1  # a block's fields

Layout = tuple[Ints, Tags, Rows, Ints, Ints, Ints]  # cells, tags, blocks, stamps, totals, and cells in use


@step
def _claim(
    rows: Rows, begin: int, end: int, column: int, flags: Bytes, missing: Rows, layout: Layout
) -> bool:
    """Give these rows a cell for the column. Returns whether `cells` had room."""
    cells, tags, blocks, stamps, _, used_cells = layout
    assume(cells.shape[1] == 2)
    assume(blocks.shape[1] == 2)
    for at in range(uint64(begin), uint64(end)):
        prefetch(blocks, 2 * int64(rows[at]))
        prefetch(stamps, rows[at])
    for at in range(uint64(end - begin)):
        row = rows[uint64(begin) + at]
        cell = uint64(blocks[row, START] + (column & blocks[row, MASK]))
        prefetch(cells, cell + cell)
        flags[at] = tags[cell] != column + 1
    for at in range(uint64(list_flagged(flags, end - begin, 1, missing, 0))):
        row, used = rows[uint64(begin) + missing[at]], used_cells[0]
        start, mask = int64(blocks[row, START]), int64(blocks[row, MASK])
        holder = tags[uint64(start + (column & mask))] - 1
        if start == 0 or (holder >= 0 and holder != column):
            # The new mask reaches the lowest bit in which the two columns differ.
            new_mask = (holder ^ column) ^ (holder ^ column) - 1 if start else 0
            if used + new_mask >= len(cells):
                return False
            for old in range(uint64(start), uint64(start + mask + (start != 0))):
                if tags[old]:
                    new = uint64(used + (tags[old] - 1 & new_mask))
                    tags[new] = tags[old]
                    cells[new, OCCURRENCES] = cells[old, OCCURRENCES]
                    cells[new, MESSAGES] = cells[old, MESSAGES]
            blocks[row, START], blocks[row, MASK] = start, mask = used, new_mask
            used_cells[0] = used + new_mask + 1
        tags[uint64(start + (column & mask))] = column + 1
    return True


@kernel
def count_messages(
    rows: Rows, ends: Ints, columns: Ints, first: int, weight: int, tick: int, layout: Layout
) -> tuple[int, int]:
    """Count the messages from the `first` on, a tick each. A weight of 0 only makes their cells.

    Returns how many are done, which falls short when `cells` needs room, and how many rows came alive.
    """
    cells, _, blocks, stamps, totals, _ = layout
    assume(cells.shape[1] == 2)
    assume(blocks.shape[1] == 2)
    flags, missing, born = (
        np.empty(len(rows) + 64, np.uint8),
        np.empty(len(rows) + SPARE_PLACES, np.uint32),
        0,
    )
    for message in range(first, len(ends)):
        column, begin, end = columns[message], ends[message - 1] if message else 0, ends[message]
        if not _claim(rows, begin, end, column, flags, missing, layout):
            return message, born
        distinct, now = 0, tick + message + 1
        for at in range(uint64(begin), uint64(end if weight else begin)):
            row = rows[at]
            cell, stamp = uint64(blocks[row, START] + (column & blocks[row, MASK])), stamps[row]
            cells[cell, OCCURRENCES] += weight
            cells[cell, MESSAGES] += weight * (stamp != now)
            distinct += stamp != now
            born += stamp == 0
            stamps[row] = now
        totals[column, OCCURRENCES] += weight * (end - begin)
        totals[column, MESSAGES] += weight
        totals[column, PRESENCES] += weight * distinct
    return len(ends), born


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


@kernel
def sort_cells(rows: Ints, found: Ints, layout: Layout, sizes: Ints, features: Ints, values: Ints) -> None:
    """Lay out what `list_cells` found column by column, with the rows numbered from 0 without gaps."""
    cells, tags, nexts, start, feature = layout[0], layout[1], np.empty(len(sizes) + 1, np.int64), 0, -1
    for at in range(uint64(len(found))):
        sizes[uint64(tags[uint64(found[at])] - 1)] += 1
    for column in range(len(sizes)):
        nexts[column + 1], start = start, start + sizes[column]
    for at in range(len(found)):
        cell = uint64(found[at])
        place, feature = uint64(nexts[tags[cell]]), feature + (at == 0 or rows[at] != rows[at - 1])
        features[place], nexts[tags[cell]] = feature, place + uint64(1)
        values[place, OCCURRENCES], values[place, MESSAGES] = cells[cell, OCCURRENCES], cells[cell, MESSAGES]


@kernel
def copy_rows(rows: Rows, source: Layout, tick: int, target: Layout) -> None:
    """Make these the rows of an empty layout, from 1 on, and add their cells to its totals."""
    cells, tags, blocks = source[0], source[1], source[2]
    new_cells, new_tags, new_blocks, stamps, totals, used = target
    for at in range(len(rows)):
        start, mask, first = uint64(blocks[rows[at], START]), blocks[rows[at], MASK], uint64(used[0])
        new_blocks[at + 1, START], new_blocks[at + 1, MASK], stamps[at + 1] = first, mask, tick
        for place in range(uint64(mask + 1)):
            tag, occurrences, messages = (
                tags[start + place],
                cells[start + place, OCCURRENCES],
                cells[start + place, MESSAGES],
            )
            new_tags[first + place] = tag
            new_cells[first + place, OCCURRENCES], new_cells[first + place, MESSAGES] = occurrences, messages
            totals[uint64(max(tag - 1, 0)), OCCURRENCES] += occurrences
            totals[uint64(max(tag - 1, 0)), PRESENCES] += messages
        used[0] += mask + 1
