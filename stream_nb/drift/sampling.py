"""Chooses the scored messages whose words are counted, so that the cost does not grow with traffic."""

import threading
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from stream_nb.drift.words import Seen
from stream_nb.model.labels import Label, class_name

# All the scorers together count a window a second, or so many characters, and can save up for a rush.
_CHARACTERS_A_SECOND = 400_000
MOST_SAVED_WINDOWS = 20
_MOST_WINDOWS_OF_A_FLOOD = 5  # which has to be sampled in any case
_TRAFFIC_HALF_LIFE_SECONDS = 5
_MOST_CHARACTERS = 50_000  # held of a message: a raw mail's words come after its headers
_MOST_HELD_CHARACTERS = 40_000_000


class Sampler:
    """Every message while they are few, and otherwise a uniform sample. Safe to share between threads."""

    def __init__(self, window: int) -> None:
        self._window, self._lock, self._random = window, threading.Lock(), np.random.default_rng()
        self._saved, self._windows_a_second = float(MOST_SAVED_WINDOWS), 1.0
        self._own_traffic = self._other_traffic = 0.0
        self._held: list[Seen] = []
        self._characters = 0
        self._offered, self._offered_when_asked, self._chance = 0, 0, 1.0

    def offer(self, texts: Sequence[str], verdicts: Sequence[Label], words: int, known_words: int) -> None:
        size = len(texts)
        with self._lock:
            self._offered += size
            windows = self._saved + 1
            if self._offered > windows * self._window:
                windows = 2 * min(windows, _MOST_WINDOWS_OF_A_FLOOD)
            while len(self._held) + size * self._chance > windows * self._window:
                self._halve()
            is_all = self._chance == 1
            drawn = [
                Seen(texts[at][:_MOST_CHARACTERS], class_name(verdicts[at]), words / size, known_words / size)
                for at in (
                    range(size)
                    if is_all
                    else np.flatnonzero(self._random.random(size) < self._chance).tolist()
                )
            ]
            self._held += drawn
            self._characters += sum(len(one.text) for one in drawn)
            while self._characters > _MOST_HELD_CHARACTERS:
                self._halve()

    def note_other_traffic(self, messages: float) -> None:
        """Scorers share the allowance by their traffic, so that a window is a fair sample of all of it."""
        with self._lock:
            self._other_traffic += messages

    def can_fill(self, room: int) -> bool:
        """Whether it holds so many messages, need drop none, and has had no more since it was last asked."""
        before, self._offered_when_asked = self._offered_when_asked, self._offered
        return room <= before == self._offered <= self._saved * self._window and self._chance == 1

    def take(self, seconds: float) -> tuple[list[Seen], int]:
        """In order, a sample of the messages of the `seconds` since the last call, and their number."""
        with self._lock:
            held, offered, self._held, self._offered, self._chance = self._held, self._offered, [], 0, 1.0
            self._own_traffic, self._characters = self._own_traffic + offered, 0
            self._saved = min(self._saved + seconds * self._windows_a_second, MOST_SAVED_WINDOWS)
            if held:
                of_a_window = self._window * self._own_traffic / (self._own_traffic + self._other_traffic)
                if offered > self._saved * of_a_window:
                    self._saved = min(self._saved, _MOST_WINDOWS_OF_A_FLOOD)
                if len(held) > (most := max(1, int(self._saved * of_a_window))):
                    held = [held[at] for at in np.sort(self._random.choice(len(held), most, replace=False))]
                self._saved = max(0, self._saved - len(held) / of_a_window)
                characters = self._window * fmean([len(one.text) for one in held])
                self._windows_a_second = _CHARACTERS_A_SECOND / max(characters, _CHARACTERS_A_SECOND)
            fading = 0.5 ** (seconds / _TRAFFIC_HALF_LIFE_SECONDS)
            self._own_traffic, self._other_traffic = self._own_traffic * fading, self._other_traffic * fading
        return held, offered

    def _halve(self) -> None:
        self._chance /= 2
        self._held = list(compress(self._held, self._random.random(len(self._held)) < 0.5))
        self._characters = sum(len(one.text) for one in self._held)
