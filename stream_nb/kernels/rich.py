"""Finds the rich features of a batch of texts.

A token is a word, a mark or a character of an unspaced script. Tokens are laid end to end, each after its
section's kind byte, so that a run of them is one span. An empty token stands for a section's start or end.
"""

import numpy as np
from numba import int64, uint8, uint64

from stream_nb.kernels.jit import PADDING, Bytes, Ints, kernel
from stream_nb.kernels.words import SEPARATOR

SECTION = 0xFE  # never occurs in UTF-8. The section's kind follows it
BODY, SHAPE, STEM, HOST = range(4)  # kinds. In a section but the body, its kind follows one of the last three
LINKS, SUBJECT, STRUCTURE = range(8, 11)  # more kinds of section. The headers' follow, up to 31
BLANK, LETTER, _CONTINUED, MARK, UNSPACED = range(5)  # sorts of character, and of its later bytes
OPENING_WORDS, WORDS, RUNS, HEADERS, GROUPS = range(5)  # a feature's part in one message

_OPENING_TOKENS = 12
_STEM_CHARACTERS = 4
_MOST_TOKEN_BYTES = 48
_MOST_HOST_BYTES = 64
_DOT, _HYPHEN, _SLASH, _COLON, _AT, _W, _ZERO = b".-/:@w0"


@kernel
def _sort_bytes(packed: Bytes, sorts: Bytes) -> Bytes:
    """Each character's sort, at its first byte. Malformed bytes, and the two that part texts, are blanks."""
    found = np.zeros(len(packed) + 4, np.uint8)
    for at in range(len(packed)):
        found[at] = sorts[packed[at]] * (packed[at] < 128)
    for at in range(len(packed)):
        if 0xC0 <= packed[at] < 0xF8:
            width = 2 + (packed[at] >= 0xE0) + (packed[at] >= 0xF0)
            code, stop = packed[at] & (0x7F >> width), at + 1
            while stop < at + width and packed[stop] & 0xC0 == 0x80:  # the last SEPARATOR ends it
                code = code << 6 | packed[stop] & 0x3F
                stop += 1
            found[at] = sorts[min(code, len(sorts) - 1)] * (stop == at + width)
            for following in range(at + 1, stop):
                found[following] = _CONTINUED * (found[at] != BLANK)
    return found


@kernel
def split_rich(packed: Bytes, texts: int, sorts: Bytes) -> tuple[Bytes, Ints, Ints, Bytes]:
    """Split lower-case texts that have a SEPARATOR before, between and after them.

    Returns what `split_words` does, and each feature's group.
    """
    derived = 3 * len(packed) + PADDING  # the part of the buffer after the tokens
    buffer, ends = np.empty(derived + 7 * len(packed) + PADDING, np.uint8), np.zeros(texts, np.int64)
    spans, groups = np.empty((4 * len(packed), 2), np.int64), np.empty(4 * len(packed), np.uint8)
    sort_at, found, one = _sort_bytes(packed, sorts), uint64(0), uint64(1)
    at, used, text, section, tokens, unspaced, last, before_last, host_stop = 1, 0, 0, BODY, 0, 0, 0, 0, 0
    while text < texts:
        sort = sort_at[uint64(at)]
        is_prose = section <= SUBJECT
        if sort == BLANK:
            byte = packed[uint64(at)]
            at += 1
            if byte >= SECTION:
                if tokens and is_prose:
                    buffer[used] = section
                    used += 1
                    spans[found, 0], spans[found, 1], groups[found] = last, used, RUNS
                    found += one
                section, tokens, unspaced = BODY, 0, 0
                if byte == SEPARATOR:
                    ends[text] = found
                    text += 1
                elif LINKS <= packed[at] < 32:
                    section = int64(packed[at])
            continue

        if not tokens:
            buffer[used], last = section, used
            used += 1
        start, token, characters, has_digit = at, used, 0, False
        buffer[uint64(used)] = section
        while sort_at[uint64(at)] == _CONTINUED or (
            sort_at[uint64(at)] == sort and (sort == LETTER or at == start)
        ):
            byte = buffer[uint64(token + 1 + at - start)] = packed[uint64(at)]
            has_digit |= uint8(byte - _ZERO) < 10
            characters += sort_at[uint64(at)] == sort
            at += 1
        stop = min(at, start + _MOST_TOKEN_BYTES)
        while sort_at[uint64(stop)] == _CONTINUED:
            stop -= 1
        used += 1 + stop - start

        word, run = (WORDS, RUNS) if is_prose else (HEADERS, HEADERS)
        is_opening = section == BODY and tokens < _OPENING_TOKENS
        spans[found, 0], spans[found, 1], groups[found] = token, used, OPENING_WORDS if is_opening else word
        found += one
        spans[found, 0], spans[found, 1], groups[found] = last, used, run
        found += uint64(is_prose or (tokens > 0 and section != STRUCTURE))
        unspaced = unspaced + 1 if sort == UNSPACED else 0
        spans[found, 0], spans[found, 1], groups[found] = before_last, used, run
        found += uint64(unspaced >= 3)
        before_last, last, tokens = last, token, tokens + 1

        if sort != LETTER or section == STRUCTURE:
            continue
        for kind in range(SHAPE, HOST + 1):
            first = end = start
            if kind == SHAPE and has_digit:
                end = stop
            elif kind == STEM and characters >= _STEM_CHARACTERS:
                for _ in range(_STEM_CHARACTERS):
                    end += 1
                    while sort_at[uint64(end)] == _CONTINUED:
                        end += 1
            elif kind == HOST and start >= host_stop:
                before = packed[start - 1]
                is_www = at - start == 3 and packed[start] == packed[start + 1] == packed[start + 2] == _W
                if is_www and packed[at] == _DOT:
                    first = end = at + 1
                elif not (
                    before == _AT or (before == packed[start - 2] == _SLASH and packed[start - 3] == _COLON)
                ):
                    break
                for place in range(first, min(first + _MOST_HOST_BYTES, len(packed))):
                    if LETTER <= sort_at[place] <= _CONTINUED:
                        end = place + 1
                    elif packed[place] != _DOT and packed[place] != _HYPHEN:
                        break
                host_stop = end
            if end > first:
                spans[found, 0], groups[found] = derived, word
                buffer[uint64(derived)], buffer[uint64(derived + 1)] = kind, section
                derived += 1 + (section != BODY)
                for place in range(first, end):
                    byte = packed[uint64(place)]
                    buffer[uint64(derived)] = _ZERO if kind == SHAPE and uint8(byte - _ZERO) < 10 else byte
                    derived += 1
                spans[found, 1] = derived
                found += one
    return buffer, spans.reshape(-1)[: 2 * int64(found)], ends, groups[:found]
