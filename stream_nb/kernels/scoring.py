"""Turns counts into weights, a weight for each cell, and weights into probabilities."""

import math

import numpy as np
from numba import uint64

from stream_nb.kernels.counting import MASK, MESSAGES, START
from stream_nb.kernels.jit import Flags, Floats, Ints, Rows, Tags, kernel

MULTINOMIAL, BERNOULLI, COMPLEMENT = range(3)  # the formulas of a weight
PER_KNOWN, PER_UNKNOWN = range(2)  # the rows of `terms`

_BURST = 256


@kernel
def refresh_weights(
    rows: Rows,
    formula: int,
    field: int,
    smoothing: float,
    oldest: int,
    totals: Ints,
    cells: Ints,
    tags: Tags,
    blocks: Rows,
    stamps: Ints,
    weighed: Ints,
    weights: Floats,
) -> None:
    """Weigh the cells of those rows that are out of date, from one `field` of their counts.

    A weight is what the cell's counts add to its class's score, over what an empty cell would. It lasts
    until its row changes, or the `oldest` tick whose weights still hold moves past it.
    """
    stale, found, widest = np.empty(len(rows) + 1, np.uint32), uint64(0), 0
    for at in range(len(rows)):  # with no branch to mispredict
        row = stale[found] = rows[at]
        stamp = max(stamps[row], oldest)
        found += uint64(weighed[row] != stamp)
        weighed[row] = stamp
    for at in range(found):
        widest = max(widest, blocks[stale[at], MASK] + 1)
    # Many cells are empty, so the others are listed, and take their logarithms in bursts.
    filled, count, part = np.empty(_BURST + widest, np.uint32), uint64(0), uint64(field)
    for at in range(found):
        start, first = uint64(blocks[stale[at], START]), count
        for cell in range(start, start + uint64(blocks[stale[at], MASK] + 1)):
            value = cells[cell, part]
            weights[cell], filled[count] = value, cell
            count += uint64(value != 0)
        if formula == COMPLEMENT:
            in_all_classes = 0
            for place in range(first, count):
                in_all_classes += cells[filled[place], part]
            for place in range(first, count):
                cell = filled[place]
                weights[cell] *= smoothing / (in_all_classes - cells[cell, part] + smoothing)
        elif formula == BERNOULLI:
            for place in range(first, count):
                cell = filled[place]
                messages = totals[tags[cell] - 1, MESSAGES]
                lacking = max(messages - cells[cell, part], 0)  # below 0 after a mistaken unlearn
                weights[cell] *= (messages + 2 * smoothing) / (lacking + smoothing)
        if count >= _BURST or at + uint64(1) == found:
            for cell in filled[:count]:
                weights[cell] = math.log(1 + weights[cell] / smoothing)
            count = uint64(0)


@kernel
def distinct_rows(rows: Rows, ends: Ints, identities: Rows, seen: Flags) -> tuple[Rows, Ints]:
    """Each message's rows without repeats of an identity. `seen` has room for each, and stays all False."""
    distinct, distinct_ends = np.empty(len(rows) + 1, np.uint32), np.empty_like(ends)
    count, begin = uint64(0), 0
    for message in range(len(ends)):
        for at in range(uint64(begin), uint64(ends[message])):
            distinct[count] = rows[at]
            count += uint64(not seen[identities[at]])
            seen[identities[at]] = True
        for at in range(uint64(begin), uint64(ends[message])):
            seen[identities[at]] = False
        distinct_ends[message], begin = count, ends[message]
    return distinct[:count], distinct_ends


@kernel
def score_messages(
    rows: Rows,
    ends: Ints,
    tags: Tags,
    blocks: Rows,
    stamps: Ints,
    weights: Floats,
    columns: Ints,
    terms: Floats,
    scores: Floats,
) -> None:
    """Add to each message's scores the weights of its rows, and a term for each row, live or not.

    `columns` gives the order of `terms` and `scores`. Past its last cell, `weights` has a zero for each
    class.
    """
    classes, one = uint64(len(columns)), uint64(1)
    sums = np.empty(len(columns) + 1)  # by tag
    vectors, others = np.empty(len(rows) + 4, np.uint32), np.empty(len(rows) + 1, np.uint32)
    begin = 0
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

        unknown = ends[message] - begin - known
        for k in range(classes):
            counted = known * terms[PER_KNOWN, k] + unknown * terms[PER_UNKNOWN, k]
            scores[message, k] += counted + sums[uint64(columns[k]) + one]
        begin = ends[message]


@kernel
def softmax(scores: Floats, base: Floats) -> None:
    """Turn each row, with `base` added, into probabilities."""
    classes = uint64(len(base))
    for message in range(len(scores)):
        highest, total = -math.inf, 0.0
        for k in range(classes):
            scores[message, k] += base[k]
            highest = max(highest, scores[message, k])
        for k in range(classes):
            scores[message, k] = math.exp(scores[message, k] - highest)
            total += scores[message, k]
        for k in range(classes):
            scores[message, k] /= total
