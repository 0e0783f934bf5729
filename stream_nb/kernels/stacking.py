"""Turns evidence into the stacker's inputs, and those into scores."""

import math

import numpy as np
from numba import uint64

from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.evidence import DISTINCT, FEATURES, KINDS, UNKNOWN
from stream_nb.kernels.jit import Floats, Ints, kernel
from stream_nb.kernels.rich import GROUPS, OPENING_WORDS, RUNS, WORDS

_ALSO_AVERAGED = 2  # the first kinds are given a second time, as means
INPUTS = GROUPS * (KINDS + _ALSO_AVERAGED)  # and after these comes one more: the log of the class's messages
TRAITS = 4

_HALF_SURE_MESSAGES = 2
_WIDE_LEAD = 8.0


@kernel
def scale_evidence(
    sums: Floats, sizes: Floats, totals: Ints, unit: int, inputs: Floats, traits: Floats
) -> None:
    """Write the stacker's inputs by message and column, and each message's traits.

    Features overlap, so twice as many are far from twice the evidence: sums grow by the root of their number.
    """
    for column in range(uint64(len(totals))):
        log_messages = math.log1p(totals[column, MESSAGES] / unit)
        for message in range(uint64(len(sums))):
            inputs[message, column, INPUTS] = log_messages
    for message in range(uint64(len(sums))):
        for group in range(GROUPS):
            distinct, first = sizes[message, group, DISTINCT], group * (KINDS + _ALSO_AVERAGED)
            root, mean = 1 / math.sqrt(distinct + 4), 5 / (distinct + 3)
            for column in range(uint64(len(totals))):
                for kind in range(KINDS):
                    inputs[message, column, first + kind] = sums[message, column, group, kind] * root
                for kind in range(_ALSO_AVERAGED):
                    inputs[message, column, first + KINDS + kind] = sums[message, column, group, kind] * mean
        words = sizes[message, OPENING_WORDS, FEATURES] + sizes[message, WORDS, FEATURES]
        traits[message, 0] = 1
        traits[message, 1] = math.log(words + 1) / 3 - 1
        traits[message, 2] = (sizes[message, OPENING_WORDS, UNKNOWN] + sizes[message, WORDS, UNKNOWN]) / (
            words + 1
        )
        traits[message, 3] = sizes[message, RUNS, UNKNOWN] / (sizes[message, RUNS, FEATURES] + 1)


@kernel
def weigh_inputs(
    inputs: Floats,
    traits: Floats,
    weights: Floats,
    biases: Floats,
    shifts: Floats,
    totals: Ints,
    unit: int,
    columns: Ints,
    scores: Floats,
) -> tuple[float, float]:
    """Write each message's scores. `columns` gives the order of those, the biases and the priors' `shifts`.

    They shrink twice, and it returns both factors of the last. Until a second class has some messages, no fit
    can have seen how the model goes wrong. And evidence can be overwhelming and still wrong, so a wide lead
    counts only by its logarithm.
    """
    most = next_most = totals[0, MESSAGES] if len(totals) == 1 else 0
    for column in range(uint64(len(totals))):
        next_most, most = (
            max(next_most, min(most, totals[column, MESSAGES])),
            max(most, totals[column, MESSAGES]),
        )
    sureness, softness = next_most / (next_most + _HALF_SURE_MESSAGES * unit), 1.0
    for message in range(uint64(len(scores))):
        first = second = -np.inf
        for k in range(uint64(len(columns))):
            column, even, odd = uint64(columns[k]), 0.0, 0.0  # two sums wait less for each other
            for at in range(0, INPUTS, 2):
                even += inputs[message, column, at] * weights[at]
                odd += inputs[message, column, at + 1] * weights[at + 1]
            for trait in range(TRAITS):
                even += traits[message, trait] * biases[k, trait]
            score = (even + odd + inputs[message, column, INPUTS] * weights[INPUTS]) * sureness + shifts[k]
            scores[message, k], first, second = score, max(first, score), max(second, min(first, score))
        lead = (first - second) / _WIDE_LEAD
        softness = math.asinh(lead) / lead if 0 < lead < np.inf else 1.0
        for k in range(uint64(len(columns))):
            scores[message, k] *= softness
    return sureness, softness
