"""The words of some messages, and what a model made of them."""

import operator
from collections import Counter
from collections.abc import Iterable
from itertools import compress, repeat
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from stream_nb.kernels import rich
from stream_nb.kernels.scoring import distinct_rows
from stream_nb.model.features.rich import Rich
from stream_nb.model.vocabulary import Vocabulary

_EXTRACTOR = Rich()  # whatever the model's features are, so that figures compare across models
_MOST_BYTES = 8000  # of a message
_IS_SHOWN = np.isin(np.arange(256), [rich.BODY, rich.SUBJECT, rich.HOST])
_IS_MARK = np.array([code < 128 and not chr(code).isalnum() for code in range(256)])

_Key = TypeVar("_Key")


class Seen(NamedTuple):
    """A message and, if it was scored, its verdict and its share of its batch's words."""

    text: str
    verdict: str | None = None
    words: float = 0
    known_words: float = 0


class WordCounts(msgspec.Struct, forbid_unknown_fields=True):
    messages: int = 0
    containing: dict[bytes, int] = {}  # by word: the messages that have it
    verdicts: dict[str, int] = {}
    scored_words: float = 0
    known_words: float = 0

    @classmethod
    def of(cls, seen: list[Seen]) -> "WordCounts":
        verdicts = Counter(one.verdict for one in seen if one.verdict is not None)
        coverage = sum(one.words for one in seen), sum(one.known_words for one in seen)
        return cls(len(seen), _containing([one.text for one in seen]), dict(verdicts), *coverage)

    @classmethod
    def total(cls, parts: Iterable["WordCounts"]) -> "WordCounts":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, other: "WordCounts", sign: int = 1) -> None:
        self.messages += sign * other.messages
        self.scored_words += sign * other.scored_words
        self.known_words += sign * other.known_words
        _add(self.containing, other.containing, sign)
        _add(self.verdicts, other.verdicts, sign)

    def keep_commonest(self, most: int) -> None:
        if len(self.containing) > most:
            self.containing = dict(Counter(self.containing).most_common(most))


def _add(counts: dict[_Key, int], changes: dict[_Key, int], sign: int) -> None:
    before = map(counts.get, changes, repeat(0))
    after = list(map(operator.add if sign == 1 else operator.sub, before, changes.values()))
    counts.update(zip(changes, after, strict=True))
    if sign != 1:
        for key in compress(changes, map(operator.not_, after)):
            del counts[key]


def _containing(texts: list[str]) -> dict[bytes, int]:
    """Words of the body and the subject, and hosts. ASCII marks say little to a reader."""
    vocabulary, found = Vocabulary(), [np.zeros(0, np.uint32)]
    for features in _EXTRACTOR.chunks([text[:_MOST_BYTES] for text in _EXTRACTOR.prepare(texts)]):
        assert features.groups is not None
        places = np.flatnonzero(features.groups <= rich.WORDS)
        starts = features.spans[2 * places]
        kinds = features.buffer[starts]
        places = places[_IS_SHOWN[kinds] & (~_IS_MARK[features.buffer[starts + 1]] | (kinds == rich.HOST))]
        spans = features.spans.reshape(-1, 2).take(places, axis=0).ravel()
        rows, ends = (
            vocabulary.rows(features.buffer, spans, admit=True),
            np.searchsorted(places, features.ends),
        )
        found.append(distinct_rows(rows, ends, rows, np.zeros(vocabulary.size, np.bool_))[0])
    counts = np.bincount(np.concatenate(found), minlength=vocabulary.size)[1:]
    return dict(
        zip(vocabulary.names(np.arange(1, vocabulary.size, dtype=np.uint32)), counts.tolist(), strict=True)
    )
