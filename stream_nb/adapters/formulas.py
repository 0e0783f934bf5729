"""The classic rules on dense counts. Each takes the counts by class and feature, of all features or of some.

A class's own figures come as a column, so that they broadcast. `mass` is alpha summed over the vocabulary.
"""

import numpy as np

from stream_nb.kernels.jit import Floats

Smoothing = float | Floats  # one for all features, or one each


def multinomial(counts: Floats, totals: Floats, alpha: Smoothing, mass: float) -> Floats:
    """log P(w|c)."""
    logs: Floats = np.log(counts + alpha)
    logs -= np.log(totals + mass)
    return logs


def complement(counts: Floats, totals: Floats, alpha: Smoothing, mass: float) -> Floats:
    """-log P(w|not c)."""
    return -multinomial(np.add.reduce(counts) - counts, np.add.reduce(totals) - totals, alpha, mass)


def bernoulli(counts: Floats, messages: Floats, alpha: Smoothing) -> tuple[Floats, Floats]:
    """The log probabilities that a message of the class has the feature, and that it lacks it."""
    whole = np.log(messages + 2 * alpha)
    lacking = np.maximum(messages - counts, 0)  # below 0 where weights round
    return np.log(counts + alpha) - whole, np.log(lacking + alpha) - whole
