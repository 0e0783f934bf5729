"""Sums several kinds of evidence from the counts, for the stacker. docs/default-model.md lists them.

A message's distinct features are laid on a sheet that has a line for each class, some of one group at a
time. The sheet is then summed four features at a time.
"""

import math
from typing import Any

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.counting import MASK, MESSAGES, PRESENCES, START, Layout
from stream_nb.kernels.jit import Bytes, Floats, Ints, Rows, kernel, step
from stream_nb.kernels.listing import SPARE_PLACES, count_flagged, list_flagged
from stream_nb.kernels.machine import assume, prefetch
from stream_nb.kernels.quads import LANES, lane, lane_product, lane_sum, lesser, put_quad, quad, quad_at
from stream_nb.kernels.rich import GROUPS

MULTINOMIAL, SHARE, BERNOULLI, COMPLEMENT, LEANING, DECISIVE, RARE, COMMON, TYPICAL, KINDS = range(10)
# A group's sizes: known features once each, all, and unknown.
DISTINCT, FEATURES, UNKNOWN, MEASURES = range(4)

_SMOOTHING = 0.5
_SHORT = 30  # known features
_MOST = 0.5  # of a class's messages
_NOTHING = 1 / 1000  # of a label. Less is what rounding leaves of a faded one
_MESSAGES, _PRESENCES, _PER_MESSAGE, _BY_MESSAGES, _BY_FEATURES, CLASS_SIZES = range(6)

_WIDTH = 64  # features in a sheet: few enough that no lane's product overflows
_LINE = _WIDTH + 8  # so that lines do not compete for the same places in the cache
# Where a sheet's lines start. After these comes one for each tag, the first for free cells.
_REPEATS, _POOLED_RATE, _PER_RATE, _PER_SMOOTHED, _TRUST, _RARITY, _COMMONNESS = range(0, 7 * _LINE, _LINE)
_TAG_LINES = 7 * _LINE


@step
def _distinct(
    rows: Rows,
    groups: Bytes,
    begin: int,
    end: int,
    layout: Layout,
    met: Rows,
    flags: Bytes,
    firsts: Rows,
    bounds: Ints,
) -> int:
    """List the known rows once each, by the group that they first stand in, and count them in `met`.

    `bounds` gets where each group's rows end. Returns how many of them have counts. `flags` gets a bit for
    the group of each such first, and above those a bit for the group of each unknown feature.
    """
    cells, tags, blocks, first, filled = layout[0], layout[1], layout[2], uint64(begin), 0
    assume(cells.shape[1] == 2)
    assume(blocks.shape[1] == 2)
    for at in range(uint64(end - begin)):
        row = rows[first + at]
        repeats = met[row]
        met[row] = repeats + 1
        flags[at] = ((repeats == 0) & (row != 0) | (row == 0) << GROUPS) << groups[first + at]
        prefetch(blocks, 2 * int64(row))
    met[0] = 0
    for group in range(len(bounds) - 1):
        bounds[group + 1] = list_flagged(flags, end - begin, 1 << group, firsts, bounds[group])
    for nth in range(uint64(bounds[GROUPS])):
        firsts[nth] = row = rows[first + firsts[nth]]
        prefetch(tags, blocks[row, START])
        prefetch(cells, 2 * int64(blocks[row, START]))
    for nth in range(uint64(bounds[GROUPS])):
        row = firsts[nth]
        filled += (blocks[row, MASK] | cells[blocks[row, START], MESSAGES]) != 0
    return filled


@step
def _lay_sheet(
    firsts: Rows, begin: int, width: int, layout: Layout, met: Rows, flags: Bytes, wide: Rows, sheet: Floats
) -> None:
    """Most blocks have one cell or two, so those take no loop."""
    cells, tags, blocks = layout[0], layout[1], layout[2]
    assume(cells.shape[1] == 2)
    assume(blocks.shape[1] == 2)
    for at in range(uint64(width)):
        row = firsts[uint64(begin) + at]
        first, last = uint64(blocks[row, START]), uint64(blocks[row, START] + blocks[row, MASK])
        first_count, last_count, repeats = cells[first, MESSAGES], cells[last, MESSAGES], met[row]
        first_line = uint64(_TAG_LINES + tags[first] * _LINE)
        last_line = uint64(_TAG_LINES + tags[last] * _LINE)
        flags[at], met[row], sheet[at + uint64(_REPEATS)] = last > first + uint64(1), 0, repeats
        sheet[at + first_line], sheet[at + last_line] = first_count, last_count
    count = uint64(list_flagged(flags, width, 1, wide, 0))
    for nth in range(count):
        row = firsts[uint64(begin) + wide[nth]]
        for part in range(1, 8):  # as far as a few dozen classes reach
            prefetch(cells, 2 * (blocks[row, START] + (blocks[row, MASK] * part >> 3)))
    for nth in range(count):
        row = firsts[uint64(begin) + wide[nth]]
        for cell in range(uint64(blocks[row, START] + 1), uint64(blocks[row, START] + blocks[row, MASK])):
            sheet[uint64(wide[nth] + _TAG_LINES + tags[cell] * _LINE)] = cells[cell, MESSAGES]


@step
def _to_its_own_kind(
    rows: Rows,
    distinct: int,
    own: int,
    own_weight: int,
    per_unit: float,
    layout: Layout,
    class_sizes: Floats,
) -> None:
    """Shrink the classes' sizes to the messages that are of this one's kind.

    A long message nearly always has a feature that most of some class has. If it has none, the bulk of the
    model is of another kind, such as a flood of junk, and its commonest features measure the classes better.
    """
    cells, tags, blocks = layout[0], layout[1], layout[2]
    commonest, reach = _PER_MESSAGE, 0.0  # which is not yet in use
    for column in range(uint64(len(class_sizes))):
        class_sizes[column, commonest] = 1
    for nth in range(uint64(distinct)):
        start = uint64(blocks[rows[nth], START])
        for cell in range(start, start + uint64(blocks[rows[nth], MASK] + 1)):
            column = uint64(max(int64(tags[cell]) - 1, 0))
            count = (cells[cell, MESSAGES] - own_weight * (tags[cell] == own + 1)) * per_unit
            class_sizes[column, commonest] = max(class_sizes[column, commonest], count)
            reach = max(reach, count * (count > 1) / class_sizes[column, _MESSAGES])
        if reach >= _MOST:
            return
    for column in range(uint64(len(class_sizes))):
        share = min(class_sizes[column, commonest] / class_sizes[column, _MESSAGES], 1.0)
        share **= 1 - reach / _MOST
        class_sizes[column, _MESSAGES] *= share
        class_sizes[column, _PRESENCES] *= share


@step
def _to_the_mean(class_sizes: Floats) -> None:
    """Scale each class to the mean size, so that none gains by its own."""
    messages = presences = 0.0
    for column in range(uint64(len(class_sizes))):
        messages += class_sizes[column, _MESSAGES]
        presences += class_sizes[column, _PRESENCES]
    for column in range(uint64(len(class_sizes))):
        class_sizes[column, _PER_MESSAGE] = 1 / (class_sizes[column, _MESSAGES] + 2)
        class_sizes[column, _BY_MESSAGES] = messages / (len(class_sizes) * class_sizes[column, _MESSAGES])
        class_sizes[column, _BY_FEATURES] = presences / (len(class_sizes) * class_sizes[column, _PRESENCES])


@step
def _log_product(factors: Any) -> float:
    """One logarithm of a product spares one for each feature."""
    product, logarithm = lane_product(factors), 0.0
    if product < math.inf:
        return math.log(product) if product != 1 else 0.0
    for at in range(LANES):
        logarithm += math.log(lane(factors, at))
    return logarithm


@step
def _sum_sheet(
    sheet: Floats,
    width: int,
    own: int,
    own_weight: int,
    per_unit: float,
    class_sizes: Floats,
    sums: Floats,
    sizes: Floats,
    message: int,
    group: int,
) -> None:
    """Add to the message's sums and sizes, and leave the sheet empty."""
    zero, one = quad(0), quad(1)
    distinct, features, known, all_smoothed = zero, zero, zero, one
    for at in range(0, width, LANES):
        pooled = pooled_rate = zero
        for column in range(len(class_sizes)):
            place = at + _TAG_LINES + (column + 1) * _LINE
            count = (quad_at(sheet, place) - own_weight * (column == own)) * per_unit
            count = count * (count > _NOTHING)
            put_quad(sheet, place, count)
            pooled = pooled + count
            pooled_rate = pooled_rate + count * class_sizes[uint64(column), _BY_FEATURES]
        repeats, is_known = quad_at(sheet, at + _REPEATS), pooled > zero
        distinct = distinct + lesser(pooled, one)
        features, known = features + repeats, known + repeats * is_known
        all_smoothed = all_smoothed * (pooled_rate + one)
        put_quad(sheet, at + _REPEATS, zero)
        put_quad(sheet, at + _POOLED_RATE, pooled_rate)
        put_quad(sheet, at + _PER_RATE, one / (pooled_rate + (one - is_known)))
        put_quad(sheet, at + _PER_SMOOTHED, one / (pooled_rate + one))
        put_quad(sheet, at + _TRUST, pooled / (pooled + one))
        put_quad(sheet, at + _RARITY, lesser(pooled, one) * (quad(1.5) > pooled))
        put_quad(sheet, at + _COMMONNESS, pooled > 19.5)
    sizes[message, group, DISTINCT] += lane_sum(distinct)
    sizes[message, group, FEATURES] += lane_sum(features)
    sizes[message, group, UNKNOWN] += lane_sum(features - known)

    for column in range(uint64(len(class_sizes))):
        line, by_features = _TAG_LINES + (int64(column) + 1) * _LINE, quad(class_sizes[column, _BY_FEATURES])
        by_messages = quad(class_sizes[column, _BY_MESSAGES] / _SMOOTHING)
        shares = leaning = decisive = rare = common = typical = zero
        multinomial = bernoulli = others_smoothed = one
        for at in range(0, width, LANES):
            count = quad_at(sheet, at + line)
            put_quad(sheet, at + line, zero)
            rate = count * by_features
            share, sure = rate * quad_at(sheet, at + _PER_RATE), rate * quad_at(sheet, at + _PER_SMOOTHED)
            trusted, sure = share * quad_at(sheet, at + _TRUST), sure * sure
            shares, leaning = shares + trusted, leaning + (trusted * share) * (share * share)
            decisive, typical = decisive + (sure * sure) * (sure * sure), typical + share * count
            rare = rare + share * quad_at(sheet, at + _RARITY)
            common = common + share * quad_at(sheet, at + _COMMONNESS)
            multinomial = multinomial * (one + rate * (1 / _SMOOTHING))
            bernoulli = bernoulli * (one + count * by_messages)
            others_smoothed = others_smoothed * (quad_at(sheet, at + _POOLED_RATE) - rate + one)
        sums[message, column, group, MULTINOMIAL] += _log_product(multinomial)
        sums[message, column, group, BERNOULLI] += _log_product(bernoulli)
        sums[message, column, group, COMPLEMENT] += _log_product(all_smoothed / others_smoothed)
        sums[message, column, group, SHARE] += lane_sum(shares)
        sums[message, column, group, LEANING] += lane_sum(leaning)
        sums[message, column, group, DECISIVE] += lane_sum(decisive)
        sums[message, column, group, RARE] += lane_sum(rare)
        sums[message, column, group, COMMON] += lane_sum(common)
        sums[message, column, group, TYPICAL] += lane_sum(typical) * class_sizes[column, _PER_MESSAGE]


@kernel
def sum_evidence(
    rows: Rows,
    groups: Bytes,
    ends: Ints,
    left_out: Ints,
    unit: int,
    layout: Layout,
    met: Rows,
    class_sizes: Floats,
    has_class_sizes: bool,
    sums: Floats,
    sizes: Floats,
) -> None:
    """Fill zeros: `sums` by message, column, group and kind, and `sizes` by message, group and measure.

    `left_out` is empty, or has for each message the column and weight that it was learned with: the counts
    are then read without it. `met` has a number for each row, and stays all zero. Unless it
    `has_class_sizes`, it leaves the last message's there.
    """
    totals, per_unit = layout[4], 1 / unit
    sheet, bounds = np.zeros(_TAG_LINES + (len(totals) + 1) * _LINE), np.zeros(GROUPS + 1, np.int64)
    firsts, wide = np.empty(len(rows) + SPARE_PLACES, np.uint32), np.empty(_WIDTH + SPARE_PLACES, np.uint32)
    flags, end, own, own_weight = np.empty(len(rows) + 64, np.uint8), 0, -1, 0
    for message in range(uint64(len(ends))):
        if len(left_out):
            own, own_weight = left_out[message, 0], left_out[message, 1]
        begin, end = end, ends[message]
        filled = _distinct(rows, groups, begin, end, layout, met, flags, firsts, bounds)
        for group in range(len(bounds) - 1):
            unknown = count_flagged(flags, end - begin, 1 << GROUPS + group)
            sizes[message, group, FEATURES] = sizes[message, group, UNKNOWN] = unknown

        if not has_class_sizes:
            for column in range(uint64(len(totals))):
                weight = own_weight * (int64(column) == own)
                class_sizes[column, _MESSAGES] = max((totals[column, MESSAGES] - weight) * per_unit, 1.0)
                presences = (totals[column, PRESENCES] - weight * filled) * per_unit
                class_sizes[column, _PRESENCES] = max(presences, 1.0)
            if filled >= _SHORT:
                _to_its_own_kind(firsts, bounds[GROUPS], own, own_weight, per_unit, layout, class_sizes)
            _to_the_mean(class_sizes)

        for group in range(len(bounds) - 1):
            for first in range(bounds[group], bounds[group + 1], _WIDTH):
                width = min(bounds[group + 1] - first, _WIDTH)
                _lay_sheet(firsts, first, width, layout, met, flags, wide, sheet)
                _sum_sheet(
                    sheet, width, own, own_weight, per_unit, class_sizes, sums, sizes, message, uint64(group)
                )
