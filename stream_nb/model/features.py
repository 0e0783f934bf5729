"""From texts to features.

A feature is bytes: one for its kind, then its text in UTF-8. The `words` set has one kind, the words of
scikit-learn's `CountVectorizer`.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Bytes, Ints
from stream_nb.kernels.words import SEPARATOR, split_words

# This interpreter's own idea of a letter or digit, which is what `\w` matches.
_IS_ALPHANUMERIC = np.strings.isalnum(np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1"))
_SEPARATOR = bytes([SEPARATOR])
# Small enough that a chunk's working arrays stay in the processor's cache.
_CHUNK_BYTES = 1 << 17


class Features(NamedTuple):
    """The features of some consecutive texts."""

    buffer: Bytes
    spans: Ints  # the start and stop of each feature in the buffer, flattened
    ends: Ints  # for each text, the number of features up to its end


def extract(texts: list[str]) -> Iterator[Features]:
    """The features of the texts, a chunk at a time. Bad input raises at once, before any chunk."""
    is_ascii = str.isascii
    try:
        # The kernel lowers ASCII. Beyond it, case depends on context (a final sigma), which Python knows.
        encoded = [
            text.encode() if is_ascii(text) else text.lower().encode(errors="replace") for text in texts
        ]
    except TypeError:
        at = next(at for at, text in enumerate(texts) if not isinstance(text, str))
        raise InputError(f"texts must be strings, but text {at} is {type(texts[at]).__name__}") from None
    chunks = sum(map(len, encoded)) // _CHUNK_BYTES + 1
    step = len(encoded) // chunks + 1
    return (_split(encoded[first : first + step]) for first in range(0, len(encoded), step))


def _split(encoded: list[bytes]) -> Features:
    packed = np.frombuffer(_SEPARATOR.join([b"", *encoded, b""]), np.uint8)
    return Features(*split_words(packed, len(encoded), _IS_ALPHANUMERIC))
