"""The `rich` set, for real messages. docs/default-model.md describes it."""

import functools
import re
import unicodedata

import numpy as np

from stream_nb.kernels import rich
from stream_nb.kernels.jit import Bytes
from stream_nb.kernels.words import SEPARATOR
from stream_nb.model.features import mail
from stream_nb.model.features.base import Extractor, Features, as_bytes, joined, not_strings

MAX_TEXT_BYTES = 20_000

# A section's kind is its place here, and is stored: add to the end only.
SECTION_KINDS = {
    name: kind
    for kind, name in enumerate([mail.LINKS, "subject", mail.STRUCTURE, *mail.HEADERS[1:]], rich.LINKS)
}
_MOST_SECTION_BYTES = 1500
_MOST_BYTES_BEFORE_THE_BODY = 8000

_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff"
    "\uffa0\U000e0000-\U000e0fff]"
)
# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and Han with its extensions.
_UNSPACED = (0x0E00, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000), (0xF900, 0xFB00)
_FIRST_OF_LATER_HAN = 0x20000


class Rich(Extractor):
    def prepare(self, texts: list[str]) -> list[bytes]:
        try:
            return [_sections(text) if mail.is_mail(text) else _plain(text) for text in texts]
        except TypeError:
            raise not_strings(texts) from None

    def could_prepare(self, stored: list[bytes]) -> bool:
        return not any(SEPARATOR in text for text in stored)

    def split(self, prepared: list[bytes]) -> Features:
        return Features(*rich.split_rich(as_bytes(joined(prepared)), len(prepared), _sorts()))

    def feature_of(self, phrase: str) -> bytes:
        names = self.split(self.prepare([phrase])).names()
        return b"".join(name for name in names if is_word(name))


def is_word(feature: bytes) -> bool:
    """One word or mark of a body."""
    return feature.rfind(rich.BODY) == 0


def _plain(text: str, most: int = MAX_TEXT_BYTES) -> bytes:
    if text.isascii():
        return text[:most].encode().lower()
    # Invisible characters go before the cut, or a run of them could hide the rest.
    visible = _INVISIBLE.sub("", text[: 50 * most])[:most]
    return unicodedata.normalize("NFKC", visible).lower().encode(errors="replace")[:most]


def _sections(text: str) -> bytes:
    sections, body = mail.read_mail(text)
    head = b"".join(
        bytes([rich.SECTION, SECTION_KINDS[name]]) + _plain(value, _MOST_SECTION_BYTES)
        for name, value in sections
    )
    return (head[:_MOST_BYTES_BEFORE_THE_BODY] + bytes([rich.SECTION, rich.BODY]) + _plain(body))[
        :MAX_TEXT_BYTES
    ]


@functools.cache
def _sorts() -> Bytes:
    """By code point. The last entry stands for all later ones."""
    of_category = dict.fromkeys("LNM", rich.LETTER) | dict.fromkeys("PS", rich.MARK)
    categories = (unicodedata.category(chr(code))[0] for code in range(_FIRST_OF_LATER_HAN + 1))
    sorts = np.array([of_category.get(category, rich.BLANK) for category in categories], np.uint8)
    sorts[ord("_")] = rich.LETTER
    for start, stop in *_UNSPACED, (_FIRST_OF_LATER_HAN, None):
        script = sorts[start:stop]
        script[script == rich.LETTER] = rich.UNSPACED
    return sorts
