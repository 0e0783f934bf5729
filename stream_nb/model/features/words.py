"""The `words` set: those of scikit-learn's `CountVectorizer`. An n-gram is its words, end to end."""

import functools
import sys

import numpy as np

from stream_nb.kernels.jit import Rows
from stream_nb.kernels.ngrams import join_words
from stream_nb.kernels.words import NOT_IN_PLACE, WORD_KIND, split_words
from stream_nb.model.features.base import Extractor, Features, joined, not_strings
from stream_nb.model.vocabulary import Vocabulary, pack_names


class Words(Extractor):
    """Runs of words are made after the stop words have gone."""

    def __init__(
        self, ngram_range: tuple[int, int] = (1, 1), stop_words: tuple[str, ...] | None = None
    ) -> None:
        self._lengths = ngram_range
        self._stop_words = None
        if stop_words:
            self._stop_words = Vocabulary()
            names = [bytes([WORD_KIND]) + word.encode() for word in stop_words]
            self._stop_words.rows(*pack_names(names), admit=True)

    def prepare(self, texts: list[str]) -> list[bytes]:
        try:
            try:
                return list(map(str.encode, texts))
            except UnicodeEncodeError:  # a lone surrogate, which is no letter
                return [str.encode(text, errors="replace") for text in texts]
        except TypeError:
            raise not_strings(texts) from None

    def could_prepare(self, stored: list[bytes]) -> bool:
        return all(text.decode(errors="ignore").encode() == text for text in stored)

    def split(self, prepared: list[bytes]) -> Features:
        words = _words(prepared)
        if self._stop_words is not None:
            stopped = self._stop_words.rows(words.buffer, words.spans, admit=False)
        elif self._lengths != (1, 1):
            stopped = np.zeros(len(words.spans) // 2, np.uint32)
        else:
            return words
        return Features(*join_words(words.buffer, words.spans, words.ends, stopped, *self._lengths))

    def feature_of(self, phrase: str) -> bytes:
        return b"".join(_words(self.prepare([phrase])).names())


def _words(prepared: list[bytes]) -> Features:
    ends = np.empty(len(prepared), np.int64)
    buffer, spans = split_words(joined(prepared), ends, folds())
    if not len(spans) and ends[0] < 0:  # a capital, such as a sigma, that the kernel cannot lower
        return _words([text.decode().lower().encode() for text in prepared])
    return Features(buffer, spans, ends)


@functools.cache
def folds() -> Rows:
    """From this interpreter's own idea of case, and of the letters and digits that a regex takes as words."""
    codes = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    characters = codes.view("U1")
    table = codes * np.strings.isalnum(characters)
    for capital in characters[np.strings.istitle(characters)].tolist():
        lower = capital.lower()
        if (
            len(lower) > 1
            or len(lower.encode()) != len(capital.encode())
            or f"a{capital}".lower()[1:] != lower
        ):
            table[ord(capital)] = NOT_IN_PLACE
        else:
            table[ord(capital)] = ord(lower) * lower.isalnum()
    return table
