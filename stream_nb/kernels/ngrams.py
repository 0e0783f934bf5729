"""Drops stop words, and makes runs of the words that remain."""

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Rows, kernel


@kernel
def join_words(
    letters: Bytes, spans: Ints, ends: Ints, stopped: Rows, shortest: int, longest: int
) -> tuple[Bytes, Ints, Ints]:
    """Takes and gives features in the form of `split_words`. A word is dropped if its `stopped` is not 0.

    The words are laid end to end, so that a run of them is one span and needs no copy of its own.
    """
    buffer = np.zeros(len(letters) + PADDING, np.uint8)
    starts = np.zeros(len(stopped) + 1, np.int64)
    runs, run_ends = np.empty(len(spans) * (longest - shortest + 1), np.int64), np.empty_like(ends)
    words = found = begin = 0
    for text in range(len(ends)):
        first = words
        for word in range(begin, ends[text]):
            if not stopped[word]:
                source, target = spans[2 * word], starts[words]
                for byte in range(spans[2 * word + 1] - source):
                    buffer[uint64(target + byte)] = letters[uint64(source + byte)]
                words += 1
                starts[words] = target + spans[2 * word + 1] - source
        for length in range(shortest, longest + 1):
            for word in range(first, words - length + 1):
                runs[uint64(found)], runs[uint64(found + 1)] = starts[word], starts[word + length]
                found += 2
        run_ends[text], begin = found // 2, ends[text]
    return buffer, runs[:found], run_ends
