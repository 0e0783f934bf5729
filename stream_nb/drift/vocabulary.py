"""Cuts a stream into windows, and reports how each one's words differ from those before."""

import msgspec
import numpy as np

from stream_nb.drift.shifts import Paired, Shift, shift
from stream_nb.drift.words import WordCounts
from stream_nb.model.features.sets import phrase_of

REFERENCE_MESSAGES = 10_000
_LEAST_REFERENCE_WINDOWS = 4
_REFERENCE_MS = 600_000  # a busy stream renews it no faster, or a campaign would be normal within seconds
_WORDS_A_MESSAGE = 50  # distinct ones that a window keeps; only junk has more
_NEW_WORDS = 20
_LEAST_FOR_NEW = 3  # messages, so that no one message's secrets are listed


class Window(msgspec.Struct, forbid_unknown_fields=True):
    number: int = 0
    messages: int = 0
    time_ms: int | None = None
    coverage: float | None = None  # the share of its words that the model knew
    predicted: dict[str, float] = {}  # each class's share
    new_word_rate: float | None = None  # the share of its words that the rolling reference lacks
    surprise: float | None = None  # in bits a word, by the rolling reference
    new_words: list[str] = []
    rolling: Shift | None = None
    pinned: Shift | None = None

    @property
    def alarm(self) -> bool:
        return bool(self.rolling and self.rolling.alarm)


class Memory(msgspec.Struct, forbid_unknown_fields=True):
    """All that a detector knows."""

    windows: int = 0
    filling: WordCounts = msgspec.field(default_factory=WordCounts)
    last: WordCounts | None = None  # held out of the reference, so that two windows can be tested as one
    rolling: list[WordCounts] = []  # the oldest first
    was_alarm: bool = False  # of the last window, which then must not raise another
    renewed_ms: int = 0
    pinned: WordCounts = msgspec.field(default_factory=WordCounts)


class Detector:
    def __init__(self, memory: Memory | None = None) -> None:
        self.memory = memory or Memory()
        self._reference = WordCounts.total(self.memory.rolling)

    def add(self, part: WordCounts, size: int, time_ms: int | None = None) -> Window | None:
        """The report on the window that this part brings to `size` messages, if it does."""
        memory = self.memory
        memory.filling.add(part)
        if memory.filling.messages < size:
            return None
        window, memory.filling, memory.windows = memory.filling, WordCounts(), memory.windows + 1
        report = self._report(window, time_ms)
        window.keep_commonest(_WORDS_A_MESSAGE * max(size, 1000))
        self._remember(window, max(REFERENCE_MESSAGES, _LEAST_REFERENCE_WINDOWS * size), time_ms)
        return report

    def pin(self) -> None:
        """The pinned reference starts again, from the next window."""
        self.memory.pinned = WordCounts()

    def _report(self, window: WordCounts, time_ms: int | None) -> Window:
        memory, scored = self.memory, sum(window.verdicts.values())
        coverage = window.known_words / window.scored_words if window.scored_words else None
        predicted = {name: count / scored for name, count in sorted(window.verdicts.items())}
        report = Window(memory.windows, window.messages, time_ms, coverage, predicted)
        if memory.pinned.messages:
            report.pinned = shift(Paired.of(window, memory.pinned))
        if memory.last is None:
            return report
        paired, longer = Paired.of(window, self._reference if memory.rolling else memory.last), None
        if memory.rolling and not memory.was_alarm:
            longer = Paired.of(WordCounts.total([memory.last, window]), self._reference)
        report.rolling = shift(paired, longer)
        memory.was_alarm = report.alarm
        if total := paired.own.sum():
            is_new = paired.other == 0
            report.new_word_rate = float(paired.own[is_new].sum() / total)
            chances = (paired.other + 1) / (paired.reference_total + 2)
            report.surprise = float(-(paired.own * np.log2(chances)).sum() / total)
            new = np.flatnonzero(is_new & (paired.own >= _LEAST_FOR_NEW))
            commonest = new[np.argsort(-paired.own[new], kind="stable")[:_NEW_WORDS]]
            report.new_words = [phrase_of(paired.words[at]) for at in commonest.tolist()]
        return report

    def _remember(self, window: WordCounts, most: int, time_ms: int | None) -> None:
        memory, reference = self.memory, self._reference
        if memory.pinned.messages < most:
            memory.pinned.add(window)
        older, memory.last = memory.last, window
        if older is None:
            return
        is_early = (
            time_ms is not None and 0 <= time_ms - memory.renewed_ms < _REFERENCE_MS * older.messages / most
        )
        if is_early and reference.messages >= most:
            return
        memory.rolling.append(older)
        memory.renewed_ms = time_ms or 0
        reference.add(older)
        while reference.messages - memory.rolling[0].messages >= most:
            reference.add(memory.rolling.pop(0), -1)
