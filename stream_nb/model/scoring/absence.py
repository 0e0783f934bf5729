"""What Bernoulli makes of the words that a message lacks, without a walk through the vocabulary."""

import numpy as np

from stream_nb.kernels.jit import Floats, Ints
from stream_nb.kernels.tallying import log_all_absent, recount

_NO_KEYS = np.zeros(0, np.int64)


class CountOfCounts:
    """Features in equally many of a class's messages weigh the same, and few such numbers are distinct.

    `stream_nb.kernels.tallying` describes the keys. Append those of changed cells to `left` and `entered`.
    """

    def __init__(self) -> None:
        self.left: list[Ints] = []
        self.entered: list[Ints] = []
        self._keys = self._features = _NO_KEYS

    def settle(self) -> None:
        if not self.entered and not self.left:
            return
        changes = _sorted(self.left), _sorted(self.entered)
        self._keys, self._features = recount(self._keys, self._features, *changes)
        self.left, self.entered = [], []

    def log_all_absent(self, messages: Ints, vocabulary: int, smoothing: float) -> Floats:
        """As of the last `settle`. `messages` has each column's, in the keys' unit."""
        return log_all_absent(self._keys, self._features, messages, vocabulary, smoothing)


def _sorted(parts: list[Ints]) -> Ints:
    keys = parts[0] if len(parts) == 1 else np.concatenate([_NO_KEYS, *parts])
    keys.sort()
    return keys
