"""Fits the stacker on the sample, with each member scored as if it had not been learned.

The result depends on the counts and the sample alone, and so not on the order of learning.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.evidence import FEATURES, UNKNOWN
from stream_nb.kernels.jit import Floats, Ints
from stream_nb.kernels.rich import RUNS
from stream_nb.kernels.stacking import INPUTS, TRAITS
from stream_nb.model.ahead import ahead
from stream_nb.model.features.base import chunked
from stream_nb.model.labels import class_name
from stream_nb.model.sample import Member
from stream_nb.model.stack.defaults import STARTING
from stream_nb.model.stack.evidence import Evidence
from stream_nb.model.stack.regression import Cases, regress
from stream_nb.model.stack.stacking import Stacking
from stream_nb.model.store import Store

_GROWTH = 0.2  # of the labels, between fits
_LABELS_BETWEEN_FITS_WHILE_FADING = 300
_FEW_RUNS = 4
_JUNK_IMPORTANCE = 0.002
_MOST_REPEATS = 3
_MOST_RIVALS = 24  # classes for each member: its own and the likeliest others
_MOST_BIASED = 32  # classes with biases of their own: the largest


class Trial(NamedTuple):
    """All that a fit needs of a store, so that the rest of it can run while the store changes."""

    cases: Cases
    biased: list[str]
    clock: int
    messages: float
    members: int

    def fitted(self) -> Stacking:
        weights, biases = regress(self.cases, np.array(STARTING.weights), len(self.biased))
        by_class = dict(zip(self.biased, biases.tolist(), strict=True))
        return Stacking(weights.tolist(), by_class, self.clock, self.messages)


def is_fit_due(store: Store) -> bool:
    last = store.stacking or STARTING
    labels = _GROWTH * last.messages
    if store.decay.half_life:  # which is chosen for a stream that changes
        labels = min(labels, max(_LABELS_BETWEEN_FITS_WHILE_FADING, last.messages / 100))
    return bool(store.sample.size) and store.clock - last.clock >= max(labels, 1)


def refit(store: Store) -> None:
    if store.stacking and awaits_sample(store):
        store.stacking = replace(
            store.stacking, clock=store.clock, messages=sum(store.class_counts().values())
        )
    else:
        store.stacking = trial_of(store).fitted()


def awaits_sample(store: Store) -> bool:
    """A model that was saved without one needs one that is large enough, and not of one class alone."""
    if not (size := (store.stacking or STARTING).awaited):
        return False
    found = Counter(member.label for member in store.sample.members())
    messages = Counter({class_name(label): count for label, count in store.class_counts().items()})
    return found.total() < size or any(
        found[name] * messages.total() < count * found.total() / 2 for name, count in messages.most_common(2)
    )


def trial_of(store: Store) -> Trial:
    counts, evidence, members = store.counts, Evidence(store), store.sample.members()
    names, messages = list(map(class_name, counts.classes.labels)), counts.totals[:, MESSAGES]
    biased = sorted(names, key=lambda name: (-messages[counts.classes.column(name)], name))[:_MOST_BIASED]
    bias_rows = np.array([biased.index(name) if name in biased else len(biased) for name in names], np.int64)
    texts, left_out, importance = _left_out(store, members)

    width = min(len(names), _MOST_RIVALS)
    inputs, traits = np.empty((len(texts), width, INPUTS + 1), np.float32), np.empty((len(texts), TRAITS))
    rivals, done = np.empty((len(texts), width), np.int64), 0
    starting = np.array([*STARTING.weights[:-1], 0])
    store.member_rows.keep_only(texts, counts.classes)
    chunks = chunked(texts, evidence.most_messages) if texts else []
    for rows, groups, ends in ahead(partial(store.member_rows.of, store.look_up), chunks):
        own = slice(done, done := done + len(ends))
        sums, sizes = evidence.sums(rows, groups, ends, left_out[own])
        found, traits[own] = evidence.inputs(sums, sizes)
        # A message none of whose pairs of words was ever seen is likely to be junk, which teaches nothing.
        runs, unknown_runs = sizes[:, RUNS, FEATURES], sizes[:, RUNS, UNKNOWN]
        importance[own][(runs == unknown_runs) & (runs > _FEW_RUNS)] *= _JUNK_IMPORTANCE
        rivals[own] = _rivals(found @ starting, left_out[own, 0], width)
        inputs[own] = found[np.arange(len(found))[:, None], rivals[own]]
    cases = Cases(inputs, traits, bias_rows[rivals], importance)
    return Trial(cases, biased, store.clock, float(messages.sum() / store.unit), len(members))


def _left_out(store: Store, members: list[Member]) -> tuple[list[bytes], Ints, Floats]:
    """The cases to fit: each one's text, the column and weight to leave out, and its importance.

    A stream meets the first copy of a message without any other, and the later ones with. So do these.
    """
    classes, unit = store.counts.classes, store.unit
    column_of = {class_name(label): column for column, label in enumerate(classes.labels) if len(classes) > 1}
    columns = np.array([column_of.get(member.label, -1) for member in members], np.int64)
    weights = np.full((len(members), 2), unit)
    weights[:, 0] = [member.weight for member in members]
    copies = weights[:, 0] / unit
    importance = np.stack([np.minimum(copies, 1), np.minimum(copies - 1, _MOST_REPEATS)], axis=1)
    keeps_class = weights < np.append(store.counts.totals[:, MESSAGES], 0)[columns, None] - unit / 100
    chosen, copy = np.nonzero((importance > 0) & keeps_class)
    left_out = np.stack([columns[chosen], weights[chosen, copy]], axis=1)
    return [members[at].text for at in chosen.tolist()], left_out, importance[chosen, copy]


def _rivals(scores: Floats, truths: Ints, width: int) -> Ints:
    """For each message, its own column and then the likeliest others."""
    scores[np.arange(len(scores)), truths] = np.inf
    return np.argsort(-scores, axis=1, kind="stable")[:, :width]
