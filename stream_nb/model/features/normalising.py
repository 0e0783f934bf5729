"""Brings texts and mails into the form that the rich features are found in, and that a sample keeps."""

import re
import unicodedata
from itertools import chain

import numpy as np

from stream_nb.kernels import rich
from stream_nb.kernels.lowering import AWKWARD, LENGTH_SHIFT, MAY_BE_MAIL, NEEDS_SHIFT, UNSEEN, lower_texts
from stream_nb.model.features import mail
from stream_nb.model.features.base import SEPARATOR_BYTE, joined

MAX_TEXT_BYTES = 20_000

# A section's kind is its place here, and is stored: add to the end only.
SECTION_KINDS = {
    name: kind
    for kind, name in enumerate([mail.LINKS, "subject", mail.STRUCTURE, *mail.HEADERS[1:]], rich.LINKS)
}
_SECTION_MARKS = {name: bytes([rich.SECTION, kind]) for name, kind in SECTION_KINDS.items()}
_MOST_SECTION_BYTES = 1500
_MOST_BYTES_BEFORE_THE_BODY = 8000

_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff"
    "\uffa0\U000e0000-\U000e0fff]"
)

_FEW_TEXTS, _TEXTS_AT_ONCE = 8, 500
# What `_plain` makes of each character, for the kernel. It fills as they come, but for its last entry.
_FORMS = np.full(0x20001, UNSEEN << NEEDS_SHIFT, np.uint64)
_FORMS[-1] = AWKWARD << NEEDS_SHIFT


def normalised(texts: list[str]) -> list[bytes]:
    if len(texts) < _FEW_TEXTS:
        return list(map(_prepared, texts))
    parts = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
    return list(chain.from_iterable(map(_all_prepared, parts)))


def _prepared(text: str) -> bytes:
    return _sections(text) if mail.is_mail(text) else _plain(text)


def _all_prepared(texts: list[str]) -> list[bytes]:
    try:
        packed, needs = joined(list(map(str.encode, texts))), np.empty(len(texts), np.uint8)
    except UnicodeEncodeError:
        return list(map(_prepared, texts))
    lowered = lower_texts(packed, _FORMS, MAX_TEXT_BYTES, needs)
    if unseen := np.flatnonzero(needs & UNSEEN).tolist():
        codes = np.unique(np.frombuffer("".join([texts[at] for at in unseen]).encode("utf-32-le"), "<u4"))
        codes = codes[_FORMS.take(codes, mode="clip") == UNSEEN << NEEDS_SHIFT]
        _FORMS[codes] = [_form(chr(code)) for code in codes.tolist()]
        lowered = lower_texts(packed, _FORMS, MAX_TEXT_BYTES, needs)
    prepared, needy = lowered.tobytes().split(SEPARATOR_BYTE)[:-1], np.flatnonzero(needs)
    for at, need in zip(needy.tolist(), needs[needy].tolist(), strict=True):
        if need != MAY_BE_MAIL or mail.is_mail(texts[at]):
            prepared[at] = _prepared(texts[at])
    return prepared


def _form(character: str) -> int:
    """AWKWARD if it grows, or if what it becomes may depend on its neighbours."""
    form, visible = _plain(character), _INVISIBLE.sub("", character)
    parts = unicodedata.normalize("NFKD", visible)
    # Only marks, Hangul's vowels and final letters, and some later scripts' letters join what precedes them.
    may_join = bool(parts) and (
        unicodedata.category(parts[0])[0] == "M"
        or "\u1160" <= parts[0] <= "\u11ff"
        or (parts[0] > "\uffff" and unicodedata.category(parts[0])[0] == "L")
    )
    if may_join or "\N{GREEK CAPITAL LETTER SIGMA}" in parts or len(form) > len(character.encode()):
        return AWKWARD << NEEDS_SHIFT
    return len(form) << LENGTH_SHIFT | int.from_bytes(form, "little")


def _plain(text: str, most: int = MAX_TEXT_BYTES) -> bytes:
    if text.isascii():
        return text[:most].encode().lower()
    # Invisible characters go before the cut, or a run of them could hide the rest.
    visible = _INVISIBLE.sub("", text[: 50 * most])[:most]
    return unicodedata.normalize("NFKC", visible).lower().encode(errors="replace")[:most]


def _sections(text: str) -> bytes:
    sections, body = mail.read_mail(text)
    head = b"".join([_SECTION_MARKS[name] + _plain(value, _MOST_SECTION_BYTES) for name, value in sections])
    whole = head[:_MOST_BYTES_BEFORE_THE_BODY] + bytes([rich.SECTION, rich.BODY]) + _plain(body)
    return whole[:MAX_TEXT_BYTES]
