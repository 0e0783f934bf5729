"""Keeps sums over many rows up to date, at the cost of the rows that change.

A count of counts says, for each class and number of messages, how many features occur in just that many. It
is a sorted array of keys, `column << COLUMN_SHIFT | messages`, beside an array of features.
"""

import math

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.counting import MASK, MESSAGES, OCCURRENCES, START
from stream_nb.kernels.jit import Flags, Floats, Ints, Rows, Tags, kernel

COLUMN_SHIFT = 52
_MESSAGE_BITS = (1 << COLUMN_SHIFT) - 1


@kernel
def flag_rows(rows: Rows, flags: Flags) -> Rows:
    """Flag the rows. Returns those that were not flagged before, once each."""
    fresh, count = np.empty(len(rows) + 1, np.uint32), uint64(0)
    for row in rows:
        fresh[count] = row
        count += uint64(not flags[row])
        flags[row] = True
    return fresh[:count].copy()


@kernel
def sum_rows(rows: Rows, cells: Ints, blocks: Rows) -> Ints:
    """Each row's occurrences and messages, in all classes together."""
    sums = np.zeros((len(rows), 2), np.int64)
    for at in range(len(rows)):
        start = uint64(blocks[rows[at], START])
        for cell in range(start, start + uint64(blocks[rows[at], MASK] + 1)):
            sums[at, OCCURRENCES] += cells[cell, OCCURRENCES]
            sums[at, MESSAGES] += cells[cell, MESSAGES]
    return sums


@kernel
def tally_rows(rows: Rows, sign: int, cells: Ints, tags: Tags, blocks: Rows, totals: Ints) -> Ints:
    """Add the rows' cells to their columns' totals, or take them away. Returns the cells' keys."""
    room = 0
    for row in rows:
        room += blocks[row, MASK] + 1
    keys, count = np.empty(room, np.int64), 0
    for row in rows:
        start = uint64(blocks[row, START])
        for cell in range(start, start + uint64(blocks[row, MASK] + 1)):
            if cells[cell, MESSAGES]:
                column = int64(tags[cell]) - 1
                totals[column, OCCURRENCES] += sign * cells[cell, OCCURRENCES]
                totals[column, MESSAGES] += sign * cells[cell, MESSAGES]
                keys[count] = column << COLUMN_SHIFT | cells[cell, MESSAGES]
                count += 1
    return keys[:count]


@kernel
def recount(keys: Ints, features: Ints, left: Ints, entered: Ints) -> tuple[Ints, Ints]:
    """A count of counts, less the sorted keys that have left it and with those that have entered."""
    merged, counts = (
        np.empty(len(keys) + len(entered), np.int64),
        np.empty(len(keys) + len(entered), np.int64),
    )
    old = gone = new = size = 0
    while old < len(keys) or new < len(entered):
        if new == len(entered) or (old < len(keys) and keys[old] <= entered[new]):
            key, count = keys[old], features[old]
            old += 1
        else:
            key, count = entered[new], 0
        while new < len(entered) and entered[new] == key:
            count, new = count + 1, new + 1
        while gone < len(left) and left[gone] == key:
            count, gone = count - 1, gone + 1
        merged[size], counts[size] = key, count
        size += count != 0
    return merged[:size], counts[:size]


@kernel
def log_all_absent(keys: Ints, features: Ints, messages: Ints, vocabulary: int, smoothing: float) -> Floats:
    """For each column, Bernoulli's log probability that a message lacks every feature of the vocabulary."""
    logs, unseen = np.zeros(len(messages)), np.full(len(messages), vocabulary)
    for at in range(len(keys)):
        column = keys[at] >> COLUMN_SHIFT
        lacking = max(messages[column] - (keys[at] & _MESSAGE_BITS), 0)  # below 0 after a mistaken unlearn
        logs[column] += features[at] * math.log((lacking + smoothing) / (messages[column] + 2 * smoothing))
        unseen[column] -= features[at]
    for column in range(len(messages)):
        logs[column] -= unseen[column] * math.log1p(smoothing / (messages[column] + smoothing))
    return logs
