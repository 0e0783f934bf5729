"""One text through all the kernels in one call, since a call takes longer than a short text's work.

Constants are cast, or numba would compile each kernel again for that very value.
"""

import numpy as np
from numba import boolean, int64

from stream_nb.kernels.counting import MESSAGES, OCCURRENCES, Layout, count_messages
from stream_nb.kernels.evidence import CLASS_SIZES, KINDS, MEASURES, sum_evidence
from stream_nb.kernels.jit import Bytes, Floats, Ints, Rows, kernel
from stream_nb.kernels.rich import GROUPS, split_rich
from stream_nb.kernels.scoring import MULTINOMIAL, log_totals, score_messages, softmax
from stream_nb.kernels.stacking import INPUTS, TRAITS, scale_evidence, weigh_inputs
from stream_nb.kernels.table import Table, place
from stream_nb.kernels.words import split_words


@kernel
def learn_text(
    packed: bytes,
    folds: Rows | None,
    sorts: Bytes | None,
    columns: Ints,
    weight: int,
    tick: int,
    table: Table,
    layout: Layout,
) -> int:
    """With `folds` its words, or with `sorts` its rich features. Returns how many rows came alive.

    It returns -1 and counts nothing if something needs room, or if the text needs lowering first.
    """
    ends = np.empty(1, np.int64)
    if folds is not None:
        buffer, spans = split_words(packed, ends, folds)
    if sorts is not None:
        buffer, spans, _ = split_rich(packed, ends, sorts)
    rows = np.empty(len(spans) // 2, np.uint32)
    if ends[0] < 0 or place(buffer, spans, rows, int64(0), boolean(True), table) < len(rows):
        return -1
    done, born = count_messages(rows, ends, columns, int64(0), weight, tick, layout)
    return born if done else -1


@kernel
def multinomial_of_text(
    packed: bytes,
    folds: Rows,
    smoothing: float,
    oldest: int,
    features: int,
    columns: Ints,
    weighed: Rows,
    weights: Floats,
    table: Table,
    layout: Layout,
    probabilities: Floats,
) -> bool:
    """Takes zeros for the probabilities. False if the text needs lowering first."""
    ends, totals = np.empty(1, np.int64), layout[4]
    buffer, spans = split_words(packed, ends, folds)
    if ends[0] < 0:
        return False
    rows, terms, zeros = np.empty(len(spans) // 2, np.uint32), np.empty(len(columns)), np.zeros(len(columns))
    place(buffer, spans, rows, int64(0), boolean(False), table)
    log_totals(totals, int64(OCCURRENCES), columns, smoothing, float(max(features, 1)), int64(-1), terms)
    score_messages(
        rows,
        ends,
        int64(MULTINOMIAL),
        int64(OCCURRENCES),
        smoothing,
        oldest,
        layout,
        weighed,
        weights,
        columns,
        terms,
        zeros,
        probabilities,
    )
    log_totals(totals, int64(MESSAGES), columns, 1.0, 0.0, int64(1), terms)
    softmax(probabilities, terms)
    return True


@kernel
def stack_of_text(
    packed: bytes,
    sorts: Bytes,
    unit: int,
    met: Rows,
    weights: Floats,
    biases: Floats,
    shifts: Floats,
    columns: Ints,
    table: Table,
    layout: Layout,
    probabilities: Floats,
) -> None:
    ends, totals, classes = np.empty(1, np.int64), layout[4], len(columns)
    buffer, spans, groups = split_rich(packed, ends, sorts)
    rows = np.empty(len(groups), np.uint32)
    place(buffer, spans, rows, int64(0), boolean(False), table)
    sums, sizes = np.zeros((1, classes, GROUPS, KINDS)), np.zeros((1, GROUPS, MEASURES))
    none_left_out, class_sizes = np.empty((0, 2), np.int64), np.empty((classes, CLASS_SIZES))
    sum_evidence(
        rows, groups, ends, none_left_out, unit, layout, met, class_sizes, boolean(False), sums, sizes
    )
    inputs, traits = np.empty((1, classes, INPUTS + 1)), np.empty((1, TRAITS))
    scale_evidence(sums, sizes, totals, unit, inputs, traits)
    weigh_inputs(inputs, traits, weights, biases, shifts, totals, unit, columns, probabilities)
    softmax(probabilities, np.zeros(classes))
