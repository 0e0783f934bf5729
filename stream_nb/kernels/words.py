"""Finds the words of a batch of texts: runs of two or more letters, digits or underscores."""

import numpy as np
from numba import uint8, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Rows, kernel, step
from stream_nb.kernels.listing import list_bits
from stream_nb.kernels.machine import bit_count, having_64
from stream_nb.kernels.scanning import SEPARATOR, character_at, next_beyond_ascii

WORD_KIND = 0
NOT_IN_PLACE = 1  # in `folds`: the lower case has another length, or depends on its neighbours


@step
def _fold_ascii(packed: bytes, letters: Bytes) -> None:
    """Lower ASCII letters and blank ASCII non-word characters. Having no branch, this vectorises."""
    for at in range(uint64(len(packed))):
        byte = packed[at]
        lower = uint8(byte | 32)
        is_letter = uint8(lower - 97) < 26
        is_kept = (uint8(byte - 48) < 10) | (byte == 95) | (byte >= 128)
        letters[at] = lower if is_letter else (byte if is_kept else uint8(WORD_KIND))
    for at in range(uint64(len(packed)), uint64(len(letters))):
        letters[at] = WORD_KIND


@step
def _fold_beyond_ascii(packed: bytes, letters: Bytes, folds: Rows, text_ends: Ints) -> bool:
    """Fold the other characters and blank the separators, noting where texts end. False if it cannot."""
    at, text, opener, after_opener = 1, 0, 0, 0  # the last such character to open a word
    letters[0] = WORD_KIND
    while text < len(text_ends):
        at = next_beyond_ascii(packed, at)
        if packed[uint64(at)] == SEPARATOR:
            letters[uint64(at)], text_ends[uint64(text)], width = WORD_KIND, at, 1
            text += 1
        else:
            code, width = character_at(packed, at)
            folded = np.int64(folds[uint64(code)])
            if folded == NOT_IN_PLACE:
                return False
            if folded != code:
                is_word = folded != 0
                for following in range(at + width - 1, at, -1):
                    letters[uint64(following)] = is_word * (0x80 | folded & 0x3F)
                    folded >>= 6
                letters[uint64(at)] = is_word * (0xFF00 >> width & 0xFF | folded)
        if not letters[uint64(after_opener)]:  # which is folded by now
            for byte in range(opener, after_opener):
                letters[uint64(byte)] = WORD_KIND  # one character is no word
        if letters[uint64(at)] and not letters[uint64(at - 1)]:
            opener, after_opener = at, at + width
        at += width
    return True


@kernel
def split_words(packed: bytes, ends: Ints, folds: Rows) -> tuple[Bytes, Ints]:
    """Split well-formed texts. `folds` gives each character's lower case, or 0 if it is no letter or digit.

    Returns a buffer, and the start and stop of each word in it (flattened). A word's span takes in the blank
    before it, which is its kind byte. `ends` gets for each text the number of words up to its end, or else
    -1 at first, on meeting NOT_IN_PLACE.
    """
    letters, spans = np.empty(len(packed) + PADDING, np.uint8), np.empty(len(packed), np.int64)
    _fold_ascii(packed, letters)
    if not _fold_beyond_ascii(packed, letters, folds, ends):
        ends[0] = -1
        return letters, spans[:0]
    stops, opened, closed, text = spans[1:], 0, 0, 0
    for base in range(0, len(packed) - PADDING, 64):
        here, next, later = (
            having_64(letters, base, 0xFF),
            having_64(letters, base + 1, 0xFF),
            having_64(letters, base + 2, 0xFF),
        )
        openings = ~here & next & later  # a blank, and then two bytes of a word
        while text < len(ends) and ends[uint64(text)] < base + 64:
            before = (uint64(1) << uint64(ends[uint64(text)] - base)) - uint64(1)
            ends[uint64(text)] = opened + bit_count(openings & before)
            text += 1
        opened = list_bits(openings, base, spans, opened, 2)
        closed = list_bits(here & next & ~later, base + 2, stops, closed, 2)
    return letters, spans[: 2 * opened]
