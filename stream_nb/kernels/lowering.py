"""Prepares a batch of texts for the rich features, where a table of single characters is enough."""

import numpy as np
from numba import int64, uint8, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Octets, kernel, step
from stream_nb.kernels.machine import copy_32, octet, put_octet
from stream_nb.kernels.scanning import HIGH_BIT, SEPARATOR, character_at, next_beyond_ascii

# What a text still needs, as flags. They also stand in `forms`, above a character's bytes and their number.
UNSEEN, AWKWARD, MAY_BE_MAIL = 1, 2, 4
LENGTH_SHIFT, NEEDS_SHIFT = 32, 40

_FROM = int.from_bytes(b"From ", "little")
_COLON, _SPACE, _TAB, _CR, _LF = b": \t\r\n"


@step
def _opens_header(packed: bytes, at: int) -> bool:
    while (uint8(packed[uint64(at)] - 33) < 94) & (packed[uint64(at)] != _COLON):
        at += 1
    return packed[uint64(at)] == _COLON  # type: ignore[no-any-return]


@step
def _may_be_mail(packed: bytes, at: int) -> bool:
    """Whether it opens as an mbox does, or with two lines of headers."""
    if not _opens_header(packed, at):
        return int64(octet(packed, at)) & 0xFFFFFFFFFF == _FROM  # type: ignore[no-any-return]
    while (packed[uint64(at)] != _CR) & (packed[uint64(at)] != _LF) & (packed[uint64(at)] != SEPARATOR):
        at += 1
    while (packed[uint64(at)] == _CR) | (packed[uint64(at)] == _LF):
        at += 1
    return packed[uint64(at)] == _SPACE or packed[uint64(at)] == _TAB or _opens_header(packed, at)


@kernel
def lower_texts(packed: bytes, forms: Octets, most_bytes: int, needs: Bytes) -> Bytes:
    """Lower ASCII, and replace each other character by its form, which is no longer. A SEPARATOR ends each.

    A character beyond `forms` has its last. A text of more than `most_bytes` is AWKWARD.
    """
    lowered, at, used = np.empty(len(packed) + PADDING, np.uint8), 1, 0
    for text in range(len(needs)):
        start, need = at, MAY_BE_MAIL * _may_be_mail(packed, at)
        while packed[uint64(at)] != SEPARATOR:
            if packed[uint64(at)] < HIGH_BIT:
                width = length = next_beyond_ascii(packed, at) - at
                for copied in range(0, width, 32):
                    copy_32(packed, at + copied, lowered, used + copied)
            else:
                code, width = character_at(packed, at)
                form = int64(forms[uint64(min(code, len(forms) - 1))])
                put_octet(lowered, used, form)
                length, need = form >> LENGTH_SHIFT & 0xFF, need | form >> NEEDS_SHIFT
            at, used = at + width, used + length
        needs[text], lowered[used] = need | AWKWARD * (at - start > most_bytes), SEPARATOR
        at, used = at + 1, used + 1
    for place in range(uint64(used)):
        lowered[place] |= uint8(32 * (uint8(lowered[place] - 65) < 26))
    return lowered[:used]
