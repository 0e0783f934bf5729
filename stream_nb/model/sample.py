"""A bounded sample of the labelled messages, on which the stacker is fitted.

It holds those of the lowest rank. A rank comes from the message's own bytes, so that the order of learning
cannot matter and samples merge. Under a half-life, ranks fall by one each half-life, to favour the recent.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from stream_nb.kernels.jit import Floats
from stream_nb.model.features.normalising import MAX_TEXT_BYTES

_RANK, _ORDER = attrgetter("rank"), attrgetter("rank", "text", "label")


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

    def offer(self, messages: Iterable[tuple[bytes, str]], weight: int, half_lives: float) -> None:
        """Each is a prepared text and its class's name."""
        members = []
        for text, label in messages:
            rank = math.log2(-math.log1p(-(_draw(zlib.crc32(text)) + 0.5) / 2**32)) - half_lives
            if rank <= self.bound and len(text) <= MAX_TEXT_BYTES:
                members.append(Member(label, text, weight, rank))
        self._take(members)
        if len(self._members) > 1.1 * self.size:  # some slack, since a trim walks them all
            self._trim()

    def candidates(self, texts: Sequence[bytes], half_lives: float) -> list[int]:
        """Which of many are worth an offer. Most are not."""
        reach = -math.expm1(-(2 ** min(self.bound + half_lives, 10))) * 2**32 + 2
        draws = _draw(np.fromiter(map(zlib.crc32, texts), np.uint64, len(texts)))
        return np.flatnonzero(draws < reach).tolist()

    def add(self, members: Iterable[Member]) -> None:
        """With no slack, or replicas would differ by when they had last been read."""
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
        members = sorted(self._members.values(), key=_RANK)  # which is far quicker, and ties are rare
        ranks = _ranks(members)
        for rank in np.unique(ranks[1:][ranks[1:] == ranks[:-1]]):
            tied = slice(ranks.searchsorted(rank), ranks.searchsorted(rank, "right"))
            members[tied] = sorted(members[tied], key=_ORDER)
        return members

    def _take(self, members: Iterable[Member]) -> None:
        for member in members:
            if known := self._members.get(key := (member.label, member.text)):
                weight, rank = known.weight + member.weight, min(known.rank, member.rank)
                self._members[key] = Member(known.label, known.text, weight, rank)
            elif member.rank <= self.bound and self.size:
                self._members[key] = member

    def _trim(self) -> None:
        if (excess := len(self._members) - self.size) > 0:
            members = list(self._members.values())
            ranks = _ranks(members)
            bound = float(np.partition(ranks, int(self.size) - 1)[int(self.size) - 1])
            highest = sorted([members[at] for at in np.flatnonzero(ranks >= bound).tolist()], key=_ORDER)
            for member in highest[-int(excess) :]:
                del self._members[member.label, member.text]
            self.bound = bound


def _ranks(members: list[Member]) -> Floats:
    return np.fromiter(map(_RANK, members), np.float64, len(members))


def _draw(checksum: Any) -> Any:
    """Stirred, it is uniform enough."""
    return checksum * 0x9E3779B1 & 0xFFFFFFFF


def member_digest(label: str, text: bytes) -> int:
    """Names a message without repeating its text."""
    return xxh3_64_intdigest(text, zlib.crc32(label.encode()))


def rescaled(members: Iterable[Member], factor: float, shift: float = 0) -> list[Member]:
    return [Member(one.label, one.text, round(one.weight * factor), one.rank + shift) for one in members]
