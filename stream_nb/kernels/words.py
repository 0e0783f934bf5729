"""Finds the words of a batch of texts: runs of two or more letters, digits or underscores."""

import numpy as np
from numba import uint8, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Rows, kernel

SEPARATOR = 0xFF  # never occurs in UTF-8
WORD_KIND = 0
NOT_IN_PLACE = 1  # in `folds`: the lower case has another length, or depends on its neighbours

# For each byte, how many bits are set and, first in its row, which.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_BIT_COUNTS = _BITS.sum(axis=1, dtype=np.uint64)
_SET_BITS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.int64)


@kernel
def _width(lead: int) -> int:
    """The bytes in a UTF-8 character, from its first."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@kernel
def _fold_ascii(packed: Bytes, letters: Bytes) -> None:
    """Lower ASCII letters and blank ASCII non-word characters. Having no branch, this vectorises."""
    for at in range(len(packed)):
        byte = packed[at]
        lower = uint8(byte | 32)
        is_letter = uint8(lower - 97) < 26
        is_kept = (uint8(byte - 48) < 10) | (byte == 95) | (byte >= 128)
        letters[at] = lower if is_letter else (byte if is_kept else uint8(WORD_KIND))
    for at in range(len(packed), len(letters)):
        letters[at] = WORD_KIND


@kernel
def _fold_beyond_ascii(letters: Bytes, folds: Rows, text_ends: Ints) -> bool:
    """Fold the other characters and blank the separators, noting where texts end. False if it cannot."""
    octets = letters.view(np.uint64)
    at, text = 1, 0
    letters[0] = WORD_KIND
    while text < len(text_ends):
        lead = letters[uint64(at)]
        if lead < 128:
            at += 1
            if at & 7 == 0:
                while octets[uint64(at >> 3)] & uint64(0x8080808080808080) == 0:
                    at += 8
        elif lead == SEPARATOR:
            letters[at] = WORD_KIND
            at += 1
            text_ends[text] = at
            text += 1
        else:
            width = _width(lead)
            code = lead & (0x7F >> width)
            for following in range(at + 1, at + width):
                code = code << 6 | letters[uint64(following)] & 0x3F
            folded = np.int64(folds[uint64(code)])
            if folded == NOT_IN_PLACE:
                return False
            if folded != code:
                is_word = folded != 0
                for following in range(at + width - 1, at, -1):
                    letters[uint64(following)] = is_word * (0x80 | folded & 0x3F)
                    folded >>= 6
                letters[uint64(at)] = is_word * (0xFF00 >> width & 0xFF | folded)
            at += width
    return True


@kernel
def _find_edges(letters: Bytes, edges: Ints) -> int:
    """Write where each run of non-blank bytes starts and stops, eight bytes a step. Returns how many."""
    octets = letters.view(np.uint64)
    low_bits, found, carry = uint64(0x7F7F7F7F7F7F7F7F), uint64(0), uint64(0)
    for at in range(len(octets)):
        high_bit_if_not_blank = ((octets[at] & low_bits) + low_bits | octets[at]) & ~low_bits
        inside = high_bit_if_not_blank * uint64(0x02040810204081) >> uint64(56)  # a bit a byte
        changes = (inside ^ (inside << uint64(1) | carry)) & uint64(0xFF)
        carry = inside >> uint64(7)
        for nth in range(8):
            edges[found + uint64(nth)] = 8 * at + _SET_BITS[changes, nth]
        found += _BIT_COUNTS[changes]
    return found  # type: ignore[no-any-return]


@kernel
def split_words(packed: Bytes, texts: int, folds: Rows) -> tuple[Bytes, Ints, Ints]:
    """Split well-formed UTF-8 texts, with a SEPARATOR before, between and after them.

    `folds` gives each character's lower case, or 0 if that is no letter or digit. Returns a buffer, the start
    and stop of each word in it (flattened), and for each text the number of words up to its end. A word's
    span takes in the blank before it, which is its kind byte. On meeting NOT_IN_PLACE it returns no ends.
    """
    letters = np.empty((len(packed) + PADDING + 7) // 8 * 8, np.uint8)
    ends = np.empty(texts, np.int64)
    _fold_ascii(packed, letters)
    if not _fold_beyond_ascii(letters, folds, ends):
        return letters, ends[:0], ends[:0]

    spans = np.empty(len(letters) + 8, np.int64)
    edges = _find_edges(letters, spans)

    # Drop single characters. Always writing, and advancing only to keep, beats a mispredicted branch.
    edge, kept, one, two = uint64(0), uint64(0), uint64(1), uint64(2)
    for text in range(texts):
        end = ends[text]
        while edge < edges and spans[edge] < end:
            start, stop = spans[edge], spans[edge + one]
            spans[kept], spans[kept + one] = start - 1, stop
            kept += two * uint64(stop - start > _width(letters[uint64(start)]))
            edge += two
        ends[text] = kept >> one
    return letters, spans[:kept], ends
