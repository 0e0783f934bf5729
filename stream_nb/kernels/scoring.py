"""Turns counts into weights, a weight for each cell, and weights into probabilities."""

import math

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.counting import MASK, MESSAGES, START, Layout
from stream_nb.kernels.jit import Bytes, Flags, Floats, Ints, Rows, kernel, step
from stream_nb.kernels.listing import SPARE_PLACES, list_flagged
from stream_nb.kernels.machine import assume, prefetch

MULTINOMIAL, BERNOULLI, COMPLEMENT = range(3)  # the formulas of a weight

_BURST = 256
_TICKS = 1 << 31  # `weighed` tells so many apart


@kernel
def log_totals(
    totals: Ints, field: int, columns: Ints, divisor: float, addend: float, sign: int, logs: Floats
) -> None:
    """One logarithm for each of these columns."""
    for k in range(len(columns)):
        logs[k] = sign * math.log(totals[columns[k], field] / divisor + addend)


@step
def _refresh_weights(
    rows: Rows,
    formula: int,
    field: int,
    smoothing: float,
    oldest: int,
    layout: Layout,
    weighed: Rows,
    weights: Floats,
    flags: Bytes,
    stale: Rows,
    filled: Rows,
) -> None:
    """Weigh the cells of those rows that are out of date, from one `field` of their counts.

    A weight is what the cell's counts add to its class's score, over what an empty cell would. It lasts
    until its row changes, or the `oldest` tick whose weights still hold moves past it.
    """
    cells, tags, blocks, stamps, totals, _ = layout
    assume(cells.shape[1] == 2)
    assume(blocks.shape[1] == 2)
    for at in range(uint64(len(rows))):
        stamp = np.uint32(max(stamps[rows[at]], oldest) % _TICKS + 1)
        flags[at], weighed[rows[at]] = weighed[rows[at]] != stamp, stamp
        prefetch(blocks, 2 * int64(rows[at]))
    found = uint64(list_flagged(flags, len(rows), 1, stale, 0))
    for at in range(found):
        row = stale[at] = rows[stale[at]]
        prefetch(cells, 2 * int64(blocks[row, START]))
        prefetch(weights, blocks[row, START])
    # Many cells are empty, so the others are listed, and take their logarithms in bursts.
    count, part = uint64(0), uint64(field)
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
            for place in range(count):
                weights[filled[place]] = math.log(1 + weights[filled[place]] / smoothing)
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
    formula: int,
    field: int,
    smoothing: float,
    oldest: int,
    layout: Layout,
    weighed: Rows,
    weights: Floats,
    columns: Ints,
    known_terms: Floats,
    unknown_terms: Floats,
    scores: Floats,
) -> None:
    """Add to each message's scores the weights of its rows, and a term for each row, live or not.

    `columns` gives the order of the terms and `scores`. Past its last cell, `weights` has a zero for each
    class.
    """
    _, tags, blocks, stamps, _, _ = layout
    assume(blocks.shape[1] == 2)
    flags, filled = np.empty(len(rows) + 64, np.uint8), np.empty(_BURST + len(columns) + 1, np.uint32)
    vectors, others = (
        np.empty(len(rows) + SPARE_PLACES, np.uint32),
        np.empty(len(rows) + SPARE_PLACES, np.uint32),
    )
    _refresh_weights(rows, formula, field, smoothing, oldest, layout, weighed, weights, flags, others, filled)
    classes, one, begin = uint64(len(columns)), uint64(1), 0
    sums = np.empty(len(columns) + 1)  # by tag
    for message in range(len(ends)):
        # Common words have blocks that are plain vectors.
        size = ends[message] - begin
        for at in range(uint64(size)):
            row = rows[uint64(begin) + at]
            flags[at] = (stamps[row] != 0) << (uint64(blocks[row, MASK]) + one >= classes)
        vector_count = uint64(list_flagged(flags, size, 2, vectors, 0))
        other_count = uint64(list_flagged(flags, size, 1, others, 0))
        for at in range(vector_count):
            vectors[at] = blocks[rows[uint64(begin) + vectors[at]], START]
        known = int64(vector_count + other_count)

        for k in range(classes + one):
            sums[k] = 0
        for at in range(4):
            vectors[vector_count + uint64(at)] = len(weights) - len(columns)  # which are zeros
        for at in range(0, np.int64(vector_count), 4):  # four a pass, for fewer trips through memory
            a, b, c, d = vectors[at], vectors[at + 1], vectors[at + 2], vectors[at + 3]
            for k in range(classes):
                sums[k + one] += (weights[a + k] + weights[b + k]) + (weights[c + k] + weights[d + k])
        wide_count = uint64(0)
        for at in range(other_count):  # most have one cell, and this loop lets their cache misses overlap
            row = others[wide_count] = rows[uint64(begin) + others[at]]
            sums[tags[blocks[row, START]]] += weights[blocks[row, START]]
            wide_count += uint64(blocks[row, MASK] != 0)
        for at in range(wide_count):
            start = uint64(blocks[others[at], START])
            for cell in range(start + one, start + one + uint64(blocks[others[at], MASK])):
                sums[uint64(tags[cell])] += weights[cell]

        unknown = size - known
        for k in range(classes):
            counted = known * known_terms[k] + unknown * unknown_terms[k]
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
