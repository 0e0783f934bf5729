"""Turns counts into weights, and weights into probabilities."""

import math

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import Floats, Ints, Rows, kernel


@kernel
def refresh_weights(
    rows: Rows, counts: Ints, columns: Ints, smoothing: float, stamps: Ints, weighed: Ints, weights: Floats
) -> None:
    """Set `weights[row, k]` to log(1 + counts[columns[k], row] / smoothing) where a row has changed."""
    stale, found = np.empty(len(rows) + 1, np.uint32), uint64(0)
    for at in range(len(rows)):
        row = stale[found] = rows[at]
        found += uint64(weighed[row] != stamps[row])
        weighed[row] = stamps[row]
    # Most counts are zero. Listing the others first keeps both loops free of mispredicted branches.
    filled = np.empty(len(columns) + 1, np.uint32)
    for row in stale[:found]:
        nonzero = uint64(0)
        for k in range(len(columns)):
            count = counts[uint64(columns[k]), row]
            weights[row, k], filled[nonzero] = count, k
            nonzero += uint64(count != 0)
        for at in range(nonzero):
            weights[row, filled[at]] = math.log(1 + weights[row, filled[at]] / smoothing)


@kernel
def score_messages(
    rows: Rows, ends: Ints, stamps: Ints, weights: Floats, base: Floats, per_feature: Floats, scores: Floats
) -> int:
    """Score each message: the softmax of `base` plus `weights[row] + per_feature` for each live row.

    Rows that are not live must have zero weights. Returns how many of `rows` were live.
    """
    classes = len(base)
    all_known, begin = 0, 0
    for message in range(len(ends)):
        end, known = ends[message], 0
        for at in range(begin, end):
            known += stamps[rows[uint64(at)]] != 0
        for k in range(classes):
            scores[message, k] = base[k] + known * per_feature[k]
        # Four rows a pass, so that each sum makes fewer trips through memory.
        at = begin
        while at + 4 <= end:
            a, b, c, d = rows[uint64(at)], rows[uint64(at + 1)], rows[uint64(at + 2)], rows[uint64(at + 3)]
            for k in range(classes):
                scores[message, k] += (weights[a, k] + weights[b, k]) + (weights[c, k] + weights[d, k])
            at += 4
        for rest in range(at, end):
            for k in range(classes):
                scores[message, k] += weights[rows[uint64(rest)], k]
        highest, total = -math.inf, 0.0
        for k in range(classes):
            highest = max(highest, scores[message, k])
        for k in range(classes):
            scores[message, k] = math.exp(scores[message, k] - highest)
            total += scores[message, k]
        for k in range(classes):
            scores[message, k] /= total
        all_known += known
        begin = end
    return all_known
