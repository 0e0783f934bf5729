"""From texts to features.

A feature is bytes: one for its kind, then its text in UTF-8. The `words` set has one kind, the words of
scikit-learn's `CountVectorizer`. An n-gram is its words' features, end to end.
"""

import functools
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Bytes, Ints, Rows
from stream_nb.kernels.ngrams import join_words
from stream_nb.kernels.words import NOT_IN_PLACE, SEPARATOR, WORD_KIND, split_words
from stream_nb.model.inputs import describe
from stream_nb.model.settings import ModelSettings
from stream_nb.model.vocabulary import Vocabulary, pack_names

_SEPARATOR = bytes([SEPARATOR])
_WORD = bytes([WORD_KIND])
# Small enough that a chunk's working arrays stay in the processor's cache.
_CHUNK_BYTES = 1 << 17


class Features(NamedTuple):
    """The features of some consecutive texts."""

    buffer: Bytes
    spans: Ints  # the start and stop of each feature in the buffer, flattened
    ends: Ints  # for each text, the number of features up to its end

    def names(self) -> list[bytes]:
        data = self.buffer.tobytes()
        return [data[start:stop] for start, stop in self.spans.reshape(-1, 2).tolist()]


class Extractor:
    """Runs of words, made after the stop words have gone. It never changes, so threads may share it."""

    def __init__(self, settings: ModelSettings) -> None:
        self._lengths = settings.ngram_range
        self._stop_words = None
        if settings.stop_words:
            self._stop_words = Vocabulary()
            names = [_WORD + word.encode() for word in settings.stop_words]
            self._stop_words.rows(*pack_names(names), admit=True)

    def extract(self, texts: list[str]) -> Iterator[Features]:
        """The features of the texts, a chunk at a time. Bad input raises at once, before any chunk."""
        if self._stop_words is None and self._lengths == (1, 1):
            return extract_words(texts)
        return map(self._join, extract_words(texts))

    def _join(self, words: Features) -> Features:
        if self._stop_words is None:
            stopped = np.zeros(len(words.spans) // 2, np.uint32)
        else:
            stopped = self._stop_words.rows(words.buffer, words.spans, admit=False)
        return Features(*join_words(*words, stopped, *self._lengths))


def feature_of(phrase: str) -> bytes:
    """The one feature that all of a phrase's words make."""
    (words,) = extract_words([phrase])
    return b"".join(words.names())


def phrase_of(feature: bytes) -> str:
    return feature[1:].replace(_WORD, b" ").decode(errors="replace")


def extract_words(texts: list[str]) -> Iterator[Features]:
    try:
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:  # a lone surrogate, which is no letter
            encoded = [str.encode(text, errors="replace") for text in texts]
    except TypeError:
        at = next(at for at, text in enumerate(texts) if not isinstance(text, str))
        raise InputError(f"texts must be strings, but text {at} is {describe(texts[at])}") from None
    chunks = sum(map(len, encoded)) // _CHUNK_BYTES + 1
    step = len(encoded) // chunks + 1
    return (_split(encoded[first : first + step]) for first in range(0, len(encoded), step))


def _split(encoded: list[bytes]) -> Features:
    packed = np.frombuffer(_SEPARATOR.join([b"", *encoded, b""]), np.uint8)
    features = Features(*split_words(packed, len(encoded), _folds()))
    if len(features.ends) < len(encoded):  # a capital, such as a sigma, that the kernel cannot lower
        return _split([text.decode().lower().encode() for text in encoded])
    return features


@functools.cache
def _folds() -> Rows:
    """From this interpreter's own idea of case, and of the letters and digits that a regex takes as words."""
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    characters = codes.view("U1")
    folds = codes * np.strings.isalnum(characters)
    for capital in characters[np.strings.istitle(characters)].tolist():
        lower = capital.lower()
        if (
            len(lower) > 1
            or len(lower.encode()) != len(capital.encode())
            or f"a{capital}".lower()[1:] != lower
        ):
            folds[ord(capital)] = NOT_IN_PLACE
        else:
            folds[ord(capital)] = ord(lower) * lower.isalnum()
    return folds
