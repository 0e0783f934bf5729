"""Finds the rich features of a batch of texts.

A token is a word, a mark or a character of an unspaced script. Tokens are laid end to end, each after its
section's kind byte, so that a run of them is one span. An empty token stands for a section's start or end.
"""

import numpy as np
from numba import int64, uint8, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, Rows, kernel, step
from stream_nb.kernels.listing import list_bits, list_flagged
from stream_nb.kernels.machine import copy_32, having_32, having_64, lowest_bit, octet, without_lowest_bit
from stream_nb.kernels.scanning import SEPARATOR, character_at, next_beyond_ascii

SECTION = 0xFE  # never occurs in UTF-8. The section's kind follows it
BODY, SHAPE, STEM, HOST = range(4)  # kinds. In a section but the body, its kind follows one of the last three
LINKS, SUBJECT, STRUCTURE = range(8, 11)  # more kinds of section. The headers' follow, up to 31
OPENING_WORDS, WORDS, RUNS, HEADERS, GROUPS = range(5)  # a feature's part in one message

# Sorts of character, as flags on their first bytes. A later byte is _CONTINUED, and a LETTER if it is of one.
BLANK, LETTER, MARK, UNSPACED, _CONTINUED, _DIGIT, _BREAK = 0, 1, 2, 4, 8, 16, 32
_ALONE = MARK | UNSPACED | _BREAK

_OPENING_TOKENS = 12
_STEM_CHARACTERS = 4
_MOST_STEM_BYTES = 2 + 4 * _STEM_CHARACTERS  # each takes as much room, so that none waits for the last
_MOST_TOKEN_BYTES = 48
_MOST_HOST_BYTES = 64
_DOT, _HYPHEN, _SLASH, _COLON, _AT, _ZERO = b".-/:@0"
_WWW = int.from_bytes(b"www.", "little")


@step
def _sort_bytes(packed: bytes, sorts: Bytes, found: Bytes) -> None:
    """Malformed bytes are blanks."""
    for at in range(uint64(len(packed))):  # with no branch, this vectorises
        byte = packed[at]
        is_letter = (uint8(uint8(byte | 32) - 97) < 26) | (byte == 95)
        sort = uint8(MARK) if uint8(byte - 33) < 94 else uint8(_BREAK * (byte >= SECTION))
        sort = uint8(LETTER) if is_letter else sort
        found[at] = uint8(LETTER | _DIGIT) if uint8(byte - _ZERO) < 10 else sort
    found[len(packed)], place = BLANK, 0
    while place < len(packed) - PADDING:
        place, width = next_beyond_ascii(packed, place), 1
        if 0xC0 <= packed[uint64(place)] < 0xF8:
            code, whole = character_at(packed, place)
            later_bytes = (1 << 8 * whole) - 256
            if (int64(octet(packed, place)) ^ 0x80808080) & 0xC0C0C0C0 & later_bytes == 0:
                sort, width = sorts[uint64(min(code, len(sorts) - 1))], whole
                found[uint64(place)] = sort
                for following in range(place + 1, place + width):
                    found[uint64(following)] = (_CONTINUED | sort & LETTER) * (sort != BLANK)
        place += width


@step
def _find_tokens(sort_at: Bytes, starts: Rows, stops: Rows) -> int:
    """Returns how many. Each break after the first counts as one."""
    opened = closed = 0
    for base in range(0, len(sort_at) - 1 - PADDING, 64):
        letters, next_letters = having_64(sort_at, base, LETTER), having_64(sort_at, base + 1, LETTER)
        openings = having_64(sort_at, base + 1, _ALONE) | next_letters & ~letters
        goes_on = having_64(sort_at, base + 1, _CONTINUED) | next_letters & letters
        closings = having_64(sort_at, base, 0xFF) & ~goes_on & ~uint64(base == 0)
        opened = list_bits(openings, base + 1, starts, opened, 1)
        closed = list_bits(closings, base + 1, stops, closed, 1)
    return opened


@step
def _host(packed: bytes, sort_at: Bytes, start: int) -> tuple[int, int]:
    """The span of the host that this word opens, which is empty if it opens none."""
    first = end = start
    if int64(octet(packed, start)) & 0xFFFFFFFF == _WWW:
        first = end = start + 4
    elif packed[start - 1] != _AT and not (packed[start - 2] == _SLASH and packed[start - 3] == _COLON):
        return start, start
    for place in range(first, first + _MOST_HOST_BYTES):
        if sort_at[place] & LETTER:
            end = place + 1
        elif packed[place] != _DOT and packed[place] != _HYPHEN:
            break
    return first, end


@step
def _derive(packed: bytes, first: int, kind: int, section: int, buffer: Bytes, at: int) -> int:
    """Begin a feature that is made from a word, with 32 of its bytes. Returns where those start."""
    buffer[uint64(at)], buffer[uint64(at + 1)] = kind, section
    at += 1 + (section != BODY)
    copy_32(packed, first, buffer, at)
    return at


@step
def _add(spans: Ints, groups: Bytes, found: int, start: int, stop: int, group: int) -> int:
    spans[uint64(2 * found)], spans[uint64(2 * found + 1)], groups[uint64(found)] = start, stop, group
    return found + 1


@kernel
def split_rich(packed: bytes, ends: Ints, sorts: Bytes) -> tuple[Bytes, Ints, Bytes]:
    """Split lower-case texts as `split_words` does. Also returns each feature's group."""
    sort_at = np.empty(len(packed) + 1, np.uint8)
    _sort_bytes(packed, sorts, sort_at)
    starts, stops = np.empty(len(packed), np.uint32), np.empty(len(packed), np.uint32)
    count = _find_tokens(sort_at, starts, stops)
    derived = len(packed) + count * 2 + PADDING  # the part of the buffer after the tokens
    buffer = np.empty(derived + 2 * len(packed) + (4 + _MOST_STEM_BYTES) * count, np.uint8)
    spans, groups = np.empty(10 * count, np.int64), np.empty(5 * count, np.uint8)
    found = text = tokens = unspaced = last = before_last = host_stop = 0
    buffer[0], used, section, word, run = BODY, 1, BODY, WORDS, RUNS
    for number in range(uint64(count)):
        start, stop = int64(starts[number]), int64(stops[number])
        sort, length = sort_at[uint64(start)], stop - start
        buffer[uint64(used)] = section
        if sort == _BREAK:
            if tokens and section <= SUBJECT:
                found = _add(spans, groups, found, last, used + 1, RUNS)
            section = BODY
            if packed[uint64(start)] == SEPARATOR:
                ends[uint64(text)] = found
                text += 1
            elif LINKS <= packed[uint64(stop)] < 32:
                section = int64(packed[uint64(stop)])
            word, run = (WORDS, RUNS) if section <= SUBJECT else (HEADERS, HEADERS)
            buffer[uint64(used + 1)], last, used, tokens, unspaced = section, used + 1, used + 2, 0, 0
            continue

        copy_32(packed, start, buffer, used + 1)
        has_digit = lowest_bit(having_32(sort_at, start, _DIGIT)) < min(length, 32)
        if length > 32:
            copy_32(packed, start + 32, buffer, used + 33)
            for place in range(start + 32, stop):
                has_digit |= sort_at[uint64(place)] & _DIGIT != 0
            length = min(length, _MOST_TOKEN_BYTES)
            while sort_at[uint64(start + length)] & _CONTINUED:
                length -= 1
        token, used = used, used + 1 + length
        is_opening = (section == BODY) & (tokens < _OPENING_TOKENS)
        found = _add(spans, groups, found, token, used, OPENING_WORDS if is_opening else word)
        if section <= SUBJECT or (tokens > 0 and section != STRUCTURE):
            found = _add(spans, groups, found, last, used, run)
        unspaced = (unspaced + 1) * (sort == UNSPACED)
        if unspaced >= 3:
            found = _add(spans, groups, found, before_last, used, run)
        before_last, last, tokens = last, token, tokens + 1
        if section == STRUCTURE or unspaced:
            continue

        if has_digit:
            at = _derive(packed, start, SHAPE, section, buffer, derived)
            for place in range(length):
                byte = packed[uint64(start + place)]
                buffer[uint64(at + place)] = _ZERO if uint8(byte - _ZERO) < 10 else byte
            found, derived = _add(spans, groups, found, derived, at + length, word), at + length
        characters = ~having_32(sort_at, start, _CONTINUED)
        for _ in range(_STEM_CHARACTERS):
            characters = without_lowest_bit(characters)
        at, stem = _derive(packed, start, STEM, section, buffer, derived), lowest_bit(characters)
        _add(spans, groups, found, derived, at + stem, word)
        found, derived = found + (stem <= length), derived + _MOST_STEM_BYTES

        before = packed[uint64(start - 1)]
        may_open_host = (
            (before == _AT) | (before == _SLASH) | (int64(octet(packed, start)) & 0xFFFFFFFF == _WWW)
        )
        if may_open_host and sort & LETTER and start >= host_stop:
            first, end = _host(packed, sort_at, start)
            if end > first:
                at = _derive(packed, first, HOST, section, buffer, derived)
                copy_32(packed, first + 32, buffer, at + 32)
                found, derived = (
                    _add(spans, groups, found, derived, at + end - first, word),
                    at + end - first,
                )
            host_stop = end
    return buffer, spans[: 2 * found], groups[:found]


@kernel
def list_words(buffer: Bytes, spans: Ints, places: Ints) -> int:
    """List which rich features are one word or mark of a body. Returns how many."""
    flags = np.empty(len(spans) // 2 + 64, np.uint8)
    for at in range(uint64(len(spans) // 2)):
        start, stop = spans[at + at], spans[at + at + uint64(1)]
        second_kind = lowest_bit(without_lowest_bit(~having_64(buffer, start, 0xFF)))
        flags[at] = (buffer[uint64(start)] == BODY) & (second_kind >= stop - start)
    return list_flagged(flags, len(spans) // 2, 1, places, 0)
