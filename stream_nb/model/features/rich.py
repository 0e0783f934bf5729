"""The `rich` set, for real messages. docs/default-model.md describes it."""

import functools
import unicodedata

import numpy as np

from stream_nb.kernels import rich
from stream_nb.kernels.jit import Bytes
from stream_nb.model.features.base import SEPARATOR_BYTE, Extractor, Features, joined, not_strings
from stream_nb.model.features.normalising import normalised

# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and Han with its extensions.
_UNSPACED = (0x0E00, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000), (0xF900, 0xFB00)
_FIRST_OF_LATER_HAN = 0x20000


class Rich(Extractor):
    def prepare(self, texts: list[str]) -> list[bytes]:
        try:
            return normalised(texts)
        except TypeError:
            raise not_strings(texts) from None

    def could_prepare(self, stored: list[bytes]) -> bool:
        return not any(SEPARATOR_BYTE in text for text in stored)

    def split(self, prepared: list[bytes]) -> Features:
        ends = np.empty(len(prepared), np.int64)
        buffer, spans, groups = rich.split_rich(joined(prepared), ends, sorts())
        return Features(buffer, spans, ends, groups)

    def feature_of(self, phrase: str) -> bytes:
        names = self.split(self.prepare([phrase])).names()
        return b"".join(name for name in names if is_word(name))


def is_word(feature: bytes) -> bool:
    """One word or mark of a body."""
    return feature.rfind(rich.BODY) == 0


@functools.cache
def sorts() -> Bytes:
    """By code point. The last entry stands for all later ones."""
    of_category = dict.fromkeys("LNM", rich.LETTER) | dict.fromkeys("PS", rich.MARK)
    categories = (unicodedata.category(chr(code))[0] for code in range(_FIRST_OF_LATER_HAN + 1))
    table = np.array([of_category.get(category, rich.BLANK) for category in categories], np.uint8)
    table[ord("_")] = rich.LETTER
    for start, stop in *_UNSPACED, (_FIRST_OF_LATER_HAN, None):
        script = table[start:stop]
        script[script == rich.LETTER] = rich.UNSPACED
    return table
