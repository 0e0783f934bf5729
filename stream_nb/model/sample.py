"""A bounded sample of the labelled messages, on which the stacker is fitted.

It holds those of the lowest rank. A rank comes from the message's own bytes, so that the order of learning
cannot matter and samples merge. Under a half-life, ranks fall by one each half-life, to favour the recent.
"""

import heapq
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from xxhash import xxh3_64_intdigest

from stream_nb.model.features.rich import MAX_TEXT_BYTES


class Member(msgspec.Struct, frozen=True, array_like=True, gc=False):
    label: str  # its class's name
    text: bytes  # as an extractor prepares it
    weight: int  # of all its copies, in the counts' unit
    rank: float


class Sample:
    def __init__(self, size: float) -> None:
        self.size = size
        self.bound = math.inf  # no message of a higher rank can be a member
        self._members: dict[tuple[str, bytes], Member] = {}

    def offer(self, texts: Sequence[bytes], labels: Iterable[str], weight: int, half_lives: float) -> None:
        # A checksum, stirred, is uniform enough. Most messages fail on it, and need no logarithm.
        reach = -math.expm1(-(2 ** min(self.bound + half_lives, 10))) * 2**32 + 2
        draws = [zlib.crc32(text) * 0x9E3779B1 & 0xFFFFFFFF for text in texts]
        self._take(
            Member(label, text, weight, math.log2(-math.log1p(-(draw + 0.5) / 2**32)) - half_lives)
            for draw, text, label in zip(draws, texts, labels, strict=False)
            if draw < reach and len(text) <= MAX_TEXT_BYTES
        )
        if len(self._members) > 1.1 * self.size:  # some slack, since a trim walks them all
            self._trim()

    def add(self, members: Iterable[Member]) -> None:
        self._take(members)
        self._trim()

    def remove(self, members: Iterable[Member]) -> None:
        self._trim()
        for gone in members:
            if (member := self._members.pop((gone.label, gone.text), None)) is not None:
                self.bound = math.inf
                if (left := member.weight - gone.weight) > member.weight / 1000:  # less is rounding's
                    self._members[gone.label, gone.text] = msgspec.structs.replace(member, weight=left)

    def remove_copies(self, digests: Iterable[int], weight: int) -> None:
        """Take away a copy of this weight for each `member_digest`."""
        copies, members = Counter(digests), self._members.values()
        found = [(member, copies[member_digest(member.label, member.text)]) for member in members]
        if gone := [msgspec.structs.replace(one, weight=count * weight) for one, count in found if count]:
            self.remove(gone)

    def members(self) -> list[Member]:
        """By rank."""
        self._trim()
        return sorted(self._members.values(), key=_order)

    def _take(self, members: Iterable[Member]) -> None:
        for member in members:
            if known := self._members.get((member.label, member.text)):
                weight, rank = known.weight + member.weight, min(known.rank, member.rank)
                self._members[member.label, member.text] = Member(known.label, known.text, weight, rank)
            elif member.rank <= self.bound and self.size:
                self._members[member.label, member.text] = member

    def _trim(self) -> None:
        if len(self._members) > self.size:
            *gone, last = heapq.nlargest(
                len(self._members) - int(self.size) + 1, self._members.values(), _order
            )
            for member in gone:
                del self._members[member.label, member.text]
            self.bound = last.rank


def member_digest(label: str, text: bytes) -> int:
    """Names a message without repeating its text."""
    return xxh3_64_intdigest(text, zlib.crc32(label.encode()))


def rescaled(members: Iterable[Member], factor: float, shift: float = 0) -> list[Member]:
    return [Member(one.label, one.text, round(one.weight * factor), one.rank + shift) for one in members]


def _order(member: Member) -> tuple[float, bytes, str]:
    return member.rank, member.text, member.label
