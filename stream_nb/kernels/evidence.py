"""Sums several kinds of evidence from the counts, for the stacker. docs/default-model.md lists them."""

import math

import numpy as np
from numba import int64, uint64

from stream_nb.kernels.counting import MASK, MESSAGES, PRESENCES, START
from stream_nb.kernels.jit import Bytes, Floats, Ints, Rows, Tags, kernel
from stream_nb.kernels.rich import GROUPS, OPENING_WORDS, RUNS, WORDS

MULTINOMIAL, SHARE, BERNOULLI, COMPLEMENT, LEANING, DECISIVE, RARE, COMMON, TYPICAL, KINDS = range(10)
_ALSO_AVERAGED = 2  # the first kinds are given a second time, as means
INPUTS = GROUPS * (KINDS + _ALSO_AVERAGED)
DISTINCT, FEATURES, UNKNOWN = range(3)  # a group's sizes: known features once each, all, and unknown
TRAITS = 4

_LOGARITHMS = (MULTINOMIAL, BERNOULLI, COMPLEMENT)
_SMOOTHING = 0.5
_WIDE_LEAD = 8.0
_SHORT = 30  # known features
_MOST = 0.5  # of a class's messages
_NOTHING = 1 / 1000  # of a label. Less is what rounding leaves of a faded one
_UNMET, _KNOWN, _NOVEL = range(3)


@kernel
def _to_its_own_kind(
    rows: Rows,
    places: Rows,
    own: int,
    own_weight: int,
    unit: float,
    cells: Ints,
    tags: Tags,
    blocks: Rows,
    messages: Floats,
    presences: Floats,
) -> None:
    """Shrink the classes' sizes to the messages that are of this one's kind.

    A long message nearly always has a feature that most of some class has. If it has none, the bulk of the
    model is of another kind, such as a flood of junk, and its commonest features measure the classes better.
    """
    if len(places) < _SHORT:
        return
    commonest, reach = np.ones(len(messages)), 0.0
    for at in places:
        start = uint64(blocks[rows[at], START])
        for cell in range(start, start + uint64(blocks[rows[at], MASK] + 1)):
            column = int64(tags[cell]) - 1
            count = (cells[cell, MESSAGES] - own_weight * (column == own)) / unit
            if count > commonest[column]:
                commonest[column], reach = count, max(reach, count / messages[column])
        if reach >= _MOST:
            return
    for column in range(len(messages)):
        share = min(commonest[column] / messages[column], 1) ** (1 - reach / _MOST)
        messages[column] *= share
        presences[column] *= share


@kernel
def sum_evidence(
    rows: Rows,
    groups: Bytes,
    ends: Ints,
    left_out: Ints,
    unit: float,
    totals: Ints,
    cells: Ints,
    tags: Tags,
    blocks: Rows,
    met: Bytes,
    class_sizes: Floats,
    has_class_sizes: bool,
) -> tuple[Floats, Floats]:
    """Returns sums by message, column, group and kind; and sizes by message, group and measure.

    `left_out` is empty, or has for each message the column and weight that it was learned with: the counts
    are then read without it. `met` has a byte for each row, and stays all zero. Unless it
    `has_class_sizes`, it leaves the last message's there: the messages and presences of each column.
    """
    classes = len(totals)
    sums, sizes = np.zeros((len(ends), classes, GROUPS, KINDS)), np.zeros((len(ends), GROUPS, 3))
    slots, first_slot = sums.reshape(-1, KINDS), uint64(0)  # a slot is a message's column and group
    products, firsts = np.empty((classes * GROUPS, len(_LOGARITHMS))), np.empty(len(rows) + 1, np.uint32)
    messages, presences, per_message = class_sizes[0], class_sizes[1], np.empty(classes)
    by_features, by_messages = np.empty(classes), np.empty(classes)
    per_unit = 1 / unit
    columns, counts = np.empty(classes + 1, np.uint64), np.empty(classes + 1)
    begin, own, own_weight = 0, -1, 0
    for message in range(len(ends)):
        if len(left_out):
            own, own_weight = left_out[message, 0], left_out[message, 1]
        # With no branch to mispredict, the cache misses of this first pass overlap.
        distinct = uint64(0)
        for at in range(uint64(begin), uint64(ends[message])):
            row = rows[at]
            firsts[distinct] = at
            is_filled = (blocks[row, MASK] | cells[blocks[row, START], MESSAGES]) != 0
            distinct += uint64((met[row] == _UNMET) & is_filled)
            met[row] = _NOVEL

        if not has_class_sizes:
            for column in range(classes):
                weight = own_weight * (column == own)
                messages[column] = max((totals[column, MESSAGES] - weight) * per_unit, 1)
                presences[column] = max((totals[column, PRESENCES] - weight * int64(distinct)) * per_unit, 1)
            places = firsts[:distinct]
            _to_its_own_kind(rows, places, own, own_weight, unit, cells, tags, blocks, messages, presences)
        mean_messages, mean_features = messages.mean(), presences.mean()
        for column in range(classes):  # scale each class to the mean size, so that none gains by its own
            per_message[column] = 1 / (messages[column] + 2)
            by_messages[column] = mean_messages / messages[column]
            by_features[column] = mean_features / presences[column]

        products[:] = 1  # a logarithm of a product spares one for each feature
        for at in firsts[:distinct]:
            row, group = rows[at], uint64(groups[at])
            start, filled, pooled, pooled_rate = uint64(blocks[row, START]), uint64(0), 0.0, 0.0
            for cell in range(start, start + uint64(blocks[row, MASK] + 1)):
                column = int64(tags[cell]) - 1
                count = (cells[cell, MESSAGES] - own_weight * (column == own)) * per_unit
                count *= count > _NOTHING
                columns[filled], counts[filled] = column, count
                filled += uint64(count > 0)
                pooled += count
                pooled_rate += count * by_features[uint64(max(column, 0))]
            met[row] = _KNOWN if filled else _NOVEL
            sizes[message, group, DISTINCT] += min(pooled, 1.0)
            trust, per_rate, per_smoothed_rate = pooled / (pooled + 1), 1 / pooled_rate, 1 / (pooled_rate + 1)
            rarity, commonness = min(pooled, 1.0) * (pooled < 1.5), 1.0 * (pooled > 19.5)
            for nth in range(filled):
                k, count = columns[nth], counts[nth]
                rate = count * by_features[k]
                share, sure = rate * per_rate, (rate * per_smoothed_rate) ** 2
                slot = k * uint64(GROUPS) + group
                own_sums = first_slot + slot
                slots[own_sums, SHARE] += share * trust
                slots[own_sums, LEANING] += (share * share) ** 2 * trust
                slots[own_sums, DECISIVE] += (sure * sure) ** 2
                slots[own_sums, RARE] += share * rarity
                slots[own_sums, COMMON] += share * commonness
                slots[own_sums, TYPICAL] += share * count * per_message[k]
                products[slot, 0] *= 1 + rate / _SMOOTHING
                products[slot, 1] *= 1 + count * by_messages[k] / _SMOOTHING
                products[slot, 2] *= 1 + rate / (pooled_rate - rate + 1)
                if products[slot, 0] + products[slot, 1] > 1e250:  # the third is less than the first
                    for nth_log in range(len(_LOGARITHMS)):
                        slots[own_sums, _LOGARITHMS[nth_log]] += math.log(products[slot, nth_log])
                        products[slot, nth_log] = 1
        for slot in range(uint64(len(products))):
            for nth_log in range(len(_LOGARITHMS) * (products[slot, 0] != 1)):
                slots[first_slot + slot, _LOGARITHMS[nth_log]] += math.log(products[slot, nth_log])
        first_slot += uint64(len(products))

        for at in range(uint64(begin), uint64(ends[message])):
            sizes[message, groups[at], FEATURES] += 1
            sizes[message, groups[at], UNKNOWN] += met[rows[at]] == _NOVEL
        for at in range(uint64(begin), uint64(ends[message])):
            met[rows[at]] = _UNMET
        begin = ends[message]
    return sums, sizes


@kernel
def scale_evidence(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Returns the stacker's inputs by message and column, and each message's traits.

    Features overlap, so twice as many are far from twice the evidence: sums grow by the root of their number.
    """
    inputs, traits = np.empty((len(sums), sums.shape[1], INPUTS)), np.empty((len(sums), TRAITS))
    for message in range(len(sums)):
        size = sizes[message]
        for group in range(GROUPS):
            root, mean = 1 / math.sqrt(size[group, DISTINCT] + 4), 5 / (size[group, DISTINCT] + 3)
            first = group * (KINDS + _ALSO_AVERAGED)
            for column in range(sums.shape[1]):
                for kind in range(KINDS):
                    inputs[message, column, first + kind] = sums[message, column, group, kind] * root
                for kind in range(_ALSO_AVERAGED):
                    inputs[message, column, first + KINDS + kind] = sums[message, column, group, kind] * mean
        words = size[OPENING_WORDS, FEATURES] + size[WORDS, FEATURES]
        traits[message, 0] = 1
        traits[message, 1] = math.log(words + 1) / 3 - 1
        traits[message, 2] = (size[OPENING_WORDS, UNKNOWN] + size[WORDS, UNKNOWN]) / (words + 1)
        traits[message, 3] = size[RUNS, UNKNOWN] / (size[RUNS, FEATURES] + 1)
    return inputs, traits


@kernel
def soften(scores: Floats, base: Floats) -> Floats:
    """Add `base` to each message's scores, and shrink them where one class leads by far. Returns the factors.

    Evidence can be overwhelming and still wrong, so a wide lead counts only by its logarithm.
    """
    factors = np.ones(len(scores))
    for message in range(len(scores)):
        first = second = -math.inf
        for column in range(len(base)):
            scores[message, column] += base[column]
            second = max(second, min(first, scores[message, column]))
            first = max(first, scores[message, column])
        if 0 < first - second < math.inf:
            factors[message] = math.asinh((first - second) / _WIDE_LEAD) * _WIDE_LEAD / (first - second)
        for column in range(len(base)):
            scores[message, column] *= factors[message]
    return factors
