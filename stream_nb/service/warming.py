"""Compiles the kernels before a service joins a group, where a member that is compiling would stall."""

import numpy as np

from stream_nb.drift.words import Seen, WordCounts
from stream_nb.kernels.ledger import settle
from stream_nb.ledger.rings import Entries, numbered_keys
from stream_nb.ledger.rows import RECORD, hashes
from stream_nb.model.classifier import TextClassifier


def compile_kernels() -> None:
    # The log may name any settings, and these reach every kernel.
    model = TextClassifier("vote", ngram_range=(1, 2), min_df=2).partial_fit(["warm up"], ["a"])
    model.predict(["warm up"])
    model.merge(model)
    model = TextClassifier(feature_cap=10).partial_fit(["warm it", "all up"] * 5, ["a", "b"] * 5)
    model.scores(["warm up"], counts_words=True)
    WordCounts.of([Seen(f"a{at} b{at} c{at}") for at in range(3000)])  # enough for a vocabulary to grow
    ledger, (keys, numbers) = Entries(1), numbered_keys(hashes(["id"]))
    entries, _ = ledger.of(keys)
    settle(np.zeros(1, RECORD), numbers, entries, np.zeros(1, np.bool_), numbers - 1, numbers[:0])
    ledger.append(entries)
