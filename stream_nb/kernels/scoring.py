"""Turns counts into weights, a weight for each cell, and weights into probabilities."""

import math

import numpy as np
from numba import uint64

from stream_nb.kernels.counting import MASK, OCCURRENCES, START
from stream_nb.kernels.jit import Floats, Ints, Rows, Tags, kernel

_BURST = 256


@kernel
def refresh_weights(
    rows: Rows, cells: Ints, blocks: Rows, stamps: Ints, smoothing: float, weighed: Ints, weights: Floats
) -> None:
    """Set a cell's weight to log(1 + occurrences / smoothing), in those of the rows that have changed."""
    stale, found, widest = np.empty(len(rows) + 1, np.uint32), uint64(0), 0
    for at in range(len(rows)):  # with no branch to mispredict
        row = stale[found] = rows[at]
        found += uint64(weighed[row] != stamps[row])
        weighed[row] = stamps[row]
    for at in range(found):
        widest = max(widest, blocks[stale[at], MASK] + 1)
    # Many cells are empty, so the others are listed, and take their logarithms in bursts.
    filled, count = np.empty(_BURST + widest, np.uint32), uint64(0)
    for at in range(found):
        start = uint64(blocks[stale[at], START])
        for cell in range(start, start + uint64(blocks[stale[at], MASK] + 1)):
            weights[cell], filled[count] = cells[cell, OCCURRENCES], cell
            count += uint64(cells[cell, OCCURRENCES] != 0)
        if count >= _BURST or at + uint64(1) == found:
            for cell in filled[:count]:
                weights[cell] = math.log(1 + weights[cell] / smoothing)
            count = uint64(0)


@kernel
def score_messages(
    rows: Rows,
    ends: Ints,
    tags: Tags,
    blocks: Rows,
    stamps: Ints,
    weights: Floats,
    columns: Ints,
    base: Floats,
    per_feature: Floats,
    scores: Floats,
) -> int:
    """Score each message: the softmax of `base`, plus `per_feature` and its weights for each live row.

    `columns` gives the order of `base`, `per_feature` and `scores`. Past its last cell, `weights` has a
    zero for each class. Returns how many of `rows` were live.
    """
    classes, one = uint64(len(columns)), uint64(1)
    sums = np.empty(len(columns) + 1)  # by tag
    vectors, others = np.empty(len(rows) + 4, np.uint32), np.empty(len(rows) + 1, np.uint32)
    all_known, begin = 0, 0
    for message in range(len(ends)):
        # Common words have blocks that are plain vectors. Sort them from the others without a branch.
        known, vector_count, other_count = 0, uint64(0), uint64(0)
        for at in range(begin, ends[message]):
            row = rows[uint64(at)]
            is_known, is_vector = stamps[row] != 0, uint64(blocks[row, MASK]) + one >= classes
            vectors[vector_count], others[other_count] = blocks[row, START], row
            vector_count += uint64(is_known & is_vector)
            other_count += uint64(is_known & (not is_vector))
            known += is_known

        sums[:] = 0
        for at in range(4):
            vectors[vector_count + uint64(at)] = len(weights) - len(columns)  # which are zeros
        for at in range(0, np.int64(vector_count), 4):  # four a pass, for fewer trips through memory
            a, b, c, d = vectors[at], vectors[at + 1], vectors[at + 2], vectors[at + 3]
            for k in range(classes):
                sums[k + one] += (weights[a + k] + weights[b + k]) + (weights[c + k] + weights[d + k])
        wide_count = uint64(0)
        for at in range(other_count):  # most have one cell, and this loop lets their cache misses overlap
            row = others[wide_count] = others[at]
            sums[tags[blocks[row, START]]] += weights[blocks[row, START]]
            wide_count += uint64(blocks[row, MASK] != 0)
        for at in range(wide_count):
            start = uint64(blocks[others[at], START])
            for cell in range(start + one, start + one + uint64(blocks[others[at], MASK])):
                sums[uint64(tags[cell])] += weights[cell]

        highest, total = -math.inf, 0.0
        for k in range(classes):
            scores[message, k] = base[k] + known * per_feature[k] + sums[uint64(columns[k]) + one]
            highest = max(highest, scores[message, k])
        for k in range(classes):
            scores[message, k] = math.exp(scores[message, k] - highest)
            total += scores[message, k]
        for k in range(classes):
            scores[message, k] /= total
        all_known += known
        begin = ends[message]
    return all_known
