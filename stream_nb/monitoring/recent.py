"""Shares of recent words."""

import math
import threading
from collections import deque

RECENT_WORDS = 20_000


class RecentShare:
    """A share of words, over the fewest latest batches that hold RECENT_WORDS of them."""

    def __init__(self) -> None:
        self._batches: deque[tuple[int, int]] = deque()
        self._part = self._whole = 0
        self._lock = threading.Lock()

    def add(self, part: int, whole: int) -> None:
        if not whole:
            return
        with self._lock:
            self._batches.append((part, whole))
            self._part += part
            self._whole += whole
            while self._whole - self._batches[0][1] >= RECENT_WORDS:
                oldest_part, oldest_whole = self._batches.popleft()
                self._part -= oldest_part
                self._whole -= oldest_whole

    def value(self) -> float:
        with self._lock:
            return self._part / self._whole if self._whole else math.nan
