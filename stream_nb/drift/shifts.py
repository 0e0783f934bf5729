"""Compares a window's words with a reference's. docs/drift.md gives the method."""

from itertools import compress, repeat
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import betainc, rel_entr

from stream_nb.drift.words import WordCounts
from stream_nb.kernels.jit import Floats
from stream_nb.model.features.sets import phrase_of

SIGNIFICANCE = 0.002  # the most chance that any word of a window passes, with no drift
LEAST_RATIO = 1.5
LEAST_CHANGE = 0.005  # of the messages
LEAST_DIVERGENCE = 0.02
_LEAST_TIMES_NOISE = 3
_LISTED_SIGNIFICANCE = 0.1  # beside an alarm, less certain words are listed too
_MOST_LISTED = 20
_LEAST_EXPECTED = 5  # messages, for a word to stand by itself in the divergence


class Word(msgspec.Struct, forbid_unknown_fields=True):
    word: str
    share: float  # of the window's messages
    reference_share: float
    p_value: float  # for the word alone


class Shift(msgspec.Struct, forbid_unknown_fields=True):
    alarm: bool
    reference_messages: int
    divergence: float  # less the noise
    noise: float
    rising: list[Word]
    falling: list[Word]

    def in_brief(self, most: int) -> str:
        """Features hold no control characters, so this is safe on a terminal."""
        words = ", ".join(one.word for one in (self.rising or self.falling)[:most])
        return f"{'rising' if self.rising else 'falling'} words: {words}" if words else "many rare words"


class Paired(NamedTuple):
    """The window's words and the reference's common ones, with the messages that have each."""

    words: list[bytes]
    own: Floats
    other: Floats
    size: int
    reference_size: int
    reference_total: float  # over all its words

    @classmethod
    def of(cls, window: WordCounts, reference: WordCounts) -> "Paired":
        held = np.fromiter(reference.containing.values(), np.float64, len(reference.containing))
        is_common = held * window.messages >= _LEAST_EXPECTED * reference.messages
        missing = [
            word
            for word in compress(reference.containing, is_common.tolist())
            if word not in window.containing
        ]
        words = [*window.containing, *missing]
        own = np.array([*window.containing.values(), *repeat(0, len(missing))], np.float64)
        other = np.fromiter(map(reference.containing.get, words, repeat(0)), np.float64, len(words))
        return cls(words, own, other, window.messages, reference.messages, float(held.sum()))

    def divergence(self) -> tuple[float, float]:
        """Jensen and Shannon's in bits, with rare words pooled, and what sampling alone would give."""
        total, shares = self.own.sum(), (self.own / self.size + self.other / self.reference_size) / 2
        is_common = shares * min(self.size, self.reference_size) >= _LEAST_EXPECTED
        if not total or not self.reference_total:
            return float(total != self.reference_total), 0.0
        own, other = self.own[is_common] / total, self.other[is_common] / self.reference_total
        own, other = (np.append(part, max(0, 1 - part.sum())) for part in (own, other))
        raw = (rel_entr(own, (own + other) / 2) + rel_entr(other, (own + other) / 2)).sum() / 2
        noise = (1 - shares[is_common]).sum() * (1 / total + 1 / self.reference_total) / 8
        return float(raw / np.log(2)), float(noise / np.log(2))

    def moved(self, significance: float, has_diverged: bool = False) -> tuple[bool, list[Word], list[Word]]:
        """Whether words have moved both surely and far; and if so, those that rose and those that fell."""
        both, part = self.own + self.other, self.size / (self.size + self.reference_size)
        # Only words that are common enough to reach significance count as tests.
        tests = max(1, int((both * np.log(min(part, 1 - part)) < np.log(significance / 100)).sum()))
        share, before = self.own / self.size, self.other / self.reference_size
        is_far = np.maximum(share, before) >= LEAST_RATIO * np.minimum(share, before)
        far = np.flatnonzero(is_far & (np.abs(share - before) >= LEAST_CHANGE))
        # With no drift, each of a word's messages lies in the window with the chance `part`.
        rose, own, other = share[far] > before[far], self.own[far], self.other[far]
        chances = betainc(
            np.where(rose, own, other), np.where(rose, other, own) + 1, np.where(rose, part, 1 - part)
        )
        if not has_diverged and not (chances < significance / tests).any():
            return False, [], []
        order = np.lexsort([-np.abs(own - other), chances])
        order = order[chances[order] < _LISTED_SIGNIFICANCE / max(tests, 100)]

        def listed(chosen: np.ndarray) -> list[Word]:
            pairs = zip(far[chosen].tolist(), chances[chosen].tolist(), strict=True)
            return [
                Word(phrase_of(self.words[at]), float(share[at]), float(before[at]), p) for at, p in pairs
            ]

        return True, listed(order[rose[order]][:_MOST_LISTED]), listed(order[~rose[order]][:_MOST_LISTED])


def shift(paired: Paired, longer: Paired | None = None) -> Shift:
    """A window that passes by itself may still fail as part of a `longer` one."""
    raw, noise = paired.divergence()
    # A flood of words that never repeat moves no one word. The last term is for small windows.
    has_diverged = raw - noise > max(LEAST_DIVERGENCE, _LEAST_TIMES_NOISE * noise, 2 / paired.size)
    alarm, rising, falling = paired.moved(SIGNIFICANCE / 2, has_diverged)
    if longer and not alarm:
        alarm, rising, falling = longer.moved(SIGNIFICANCE / 2)
    return Shift(alarm, paired.reference_size, max(0, raw - noise), noise, rising, falling)
