"""Scores labels just before they are learned, for the accuracy figures."""

import numpy as np

from stream_nb.kernels.jit import Flags, Ints, Structs
from stream_nb.ledger.rows import CHECK, Names, hash_of, split_place
from stream_nb.streaming.replica import Replica

# A round that holds no more than this is checked whole.
_LABELS = 250
_BYTES = 256 << 10
_LEAST_SHARE = 0.01


def checked_share(labels: int, size: int) -> float:
    return max(min(1, _LABELS / max(labels, 1), _BYTES / max(size, 1)), _LEAST_SHARE)


def is_drawn(places: Ints, share: float) -> Flags:
    """By place alone, so that two models on one topic check the same labels."""
    return places * 0x9E3779B1 & 0xFFFFFFFF < share * 2**32


def checks_of(replica: Replica, rows: Structs, texts: list[str], live_from: int) -> tuple[Structs, Names]:
    """By the model that learns, whatever is pinned or overridden. The names are those of its guesses."""
    with replica.reading() as state:
        if not texts or len(state.store.counts.classes) < 2:
            return np.zeros(0, CHECK), {}
        scores = state.rule.score(texts)
    checks, keys = np.zeros(len(rows), CHECK), np.array(list(map(hash_of, scores.classes)), np.uint64)
    for name in "topic", "place", "time", "label":
        checks[name] = rows[name]
    best = scores.probabilities.argmax(axis=1)
    checks["guess"] = keys[best]
    checks["probability"] = (scores.probabilities * (rows["label"][:, None] == keys)).sum(axis=1)
    checks["is_live"] = split_place(rows["place"])[1] >= live_from
    return checks, {int(keys[at]): scores.classes[at] for at in np.unique(best).tolist()}
