"""Fits the stacker's starting weights on many corpora at once, and prints them."""

import numpy as np
from common import parser
from corpora import ALL_CORPORA, read_corpus

from stream_nb.kernels.stacking import INPUTS, TRAITS
from stream_nb.model.choices import new_settings
from stream_nb.model.stack.evidence import Evidence
from stream_nb.model.stack.regression import Cases, regress
from stream_nb.model.store import Store

RIVALS = 20
POINTS = 2500  # in each stream, mostly early, which is when these weights matter
PULL = 10.0


def cases_of(texts, labels):
    """Messages as a model meets them, before it learns them. Each corpus weighs about the same."""
    store, inputs, learned = Store(new_settings({})), [], 0
    evidence = Evidence(store)
    for at in np.unique(np.geomspace(10, len(texts) - 1, POINTS).astype(int)):
        store.learn(texts[learned:at], labels[learned:at])
        learned, classes = at, store.counts.classes
        if labels[at] in classes and len(classes) > 1:
            features, rows = store.look_up(store.extractor.prepare([texts[at]]))
            (found,), _ = evidence.inputs(*evidence.sums(rows, features.groups, features.ends))
            found = np.roll(found, -classes.column(labels[at]), axis=0)
            absent = np.tile([0] * INPUTS + [-1000], (RIVALS - len(found), 1))  # rivals that cannot win
            inputs.append(np.vstack([found, absent]))
    return np.array(inputs, np.float32), np.full(len(inputs), 1 if len(set(labels)) == 2 else 0.2)


def starting_weights(cases):
    inputs, importance = map(np.concatenate, zip(*cases, strict=True))
    pooled = Cases(inputs, np.zeros((len(inputs), TRAITS)), np.zeros(inputs.shape[:2], np.int64), importance)
    return regress(pooled, np.array([0] * INPUTS + [0.5]), 0, PULL)[0]


def main():
    folder = parser(__doc__).parse_args().corpora
    weights = starting_weights([cases_of(*read_corpus(folder, name)) for name in ALL_CORPORA])
    for row in [*weights[:-1].reshape(4, -1), weights[-1:]]:
        print("   ", *(f"{weight:.3f}," for weight in row))


if __name__ == "__main__":
    main()
