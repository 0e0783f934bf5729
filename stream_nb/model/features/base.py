"""What the two sets of features share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.jit import PADDING, Bytes, Ints
from stream_nb.kernels.rich import WORDS
from stream_nb.kernels.scanning import SEPARATOR
from stream_nb.model.ahead import ahead
from stream_nb.model.inputs import describe

SEPARATOR_BYTE, _PADDING = bytes([SEPARATOR]), bytes(PADDING)
# Small enough that a chunk's working arrays stay in the processor's cache.
_CHUNK_BYTES = 1 << 17


class Features(NamedTuple):
    """The features of some consecutive texts."""

    buffer: Bytes
    spans: Ints  # the start and stop of each feature in the buffer, flattened
    ends: Ints  # for each text, the number of features up to its end
    groups: Bytes | None = None  # for each feature, where they are not all plain words

    def all_groups(self) -> Bytes:
        return np.full(len(self.spans) // 2, WORDS, np.uint8) if self.groups is None else self.groups

    def names(self) -> list[bytes]:
        data = self.buffer.data
        return [bytes(data[start:stop]) for start, stop in self.spans.reshape(-1, 2).tolist()]


class Extractor(ABC):
    """It never changes, so threads may share it."""

    @abstractmethod
    def prepare(self, texts: list[str]) -> list[bytes]:
        """The texts in the form that is split, and that a sample keeps. Only this step can raise."""

    @abstractmethod
    def could_prepare(self, stored: list[bytes]) -> bool:
        """Whether these are safe to split. Kernels check no bounds."""

    @abstractmethod
    def split(self, prepared: list[bytes]) -> Features: ...

    @abstractmethod
    def feature_of(self, phrase: str) -> bytes:
        """The one feature that all of a phrase's words make."""

    def chunks(self, prepared: list[bytes]) -> Iterator[Features]:
        return ahead(self.split, chunked(prepared))

    def extract(self, texts: list[str]) -> Iterator[Features]:
        """The features of the texts, a chunk at a time. Bad input raises at once, before any chunk."""
        return self.chunks(self.prepare(texts))


def chunked(prepared: list[bytes], most: int = 1 << 30) -> list[list[bytes]]:
    if len(prepared) == 1:
        return [prepared]
    step = min(len(prepared) // (sum(map(len, prepared)) // _CHUNK_BYTES + 1) + 1, most)
    return [prepared[first : first + step] for first in range(0, len(prepared), step)]


def joined(prepared: list[bytes]) -> bytes:
    return SEPARATOR_BYTE.join([b"", *prepared, _PADDING])


def not_strings(texts: list[Any]) -> InputError:
    at = next(at for at, text in enumerate(texts) if not isinstance(text, str))
    return InputError(f"texts must be strings, but text {at} is {describe(texts[at])}")
