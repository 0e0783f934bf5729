"""Follows how well the model foresees its labels, and notices when that falls."""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterable
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import msgspec
from river.drift import ADWIN

RECENT_CHECKS = 1000
LEAST_RISE = 0.05  # in the share of errors
_RECOVERY_CHECKS = 200
_NEW_NORMAL_CHECKS = 10_000
_LEAST_PROBABILITY = 1e-15


class Check(NamedTuple):
    """A label, and what the model said just before it learned it."""

    label: str
    guess: str
    probability: float  # of the label


class Accuracy(msgspec.Struct):
    labels: int  # the recent ones, that the figures are of
    accuracy: float
    log_loss: float
    precision: dict[str, float]
    recall: dict[str, float]
    alarm: bool
    accuracy_before: float | None  # the alarm


class AccuracyWatch:
    def __init__(self) -> None:
        self.checks = self.alarms = 0
        self.raised_at: int | None = None  # the number of the check that raised the standing alarm
        self._recent: deque[Check] = deque(maxlen=RECENT_CHECKS)
        self._adwin: Any = ADWIN()
        self._usual_errors = 0.0

    def add(self, checks: Iterable[Check]) -> None:
        for check in checks:
            self._recent.append(check)
            self.checks += 1
            before = self._adwin.estimation
            self._adwin.update(check.label != check.guess)
            if self._adwin.drift_detected:
                self._on_change(before)
            if self.raised_at is not None and not self.checks % 10:
                self._clear_if_over(self.checks - self.raised_at)

    def recent_accuracy(self) -> float | None:
        """Over few enough labels to show a change at once."""
        checks = self._last(_RECOVERY_CHECKS)
        return fmean([one.label == one.guess for one in checks]) if checks else None

    def figures(self, checks: Collection[Check] | None = None) -> Accuracy | None:
        """Of the recent checks, unless others are given."""
        if not (checks := self._recent if checks is None else checks):
            return None
        labels, guesses = Counter(one.label for one in checks), Counter(one.guess for one in checks)
        right = Counter(one.label for one in checks if one.label == one.guess)
        return Accuracy(
            labels=len(checks),
            accuracy=right.total() / len(checks),
            log_loss=fmean([-math.log(max(one.probability, _LEAST_PROBABILITY)) for one in checks]),
            precision={name: right[name] / count for name, count in sorted(guesses.items())},
            recall={name: right[name] / count for name, count in sorted(labels.items())},
            alarm=self.raised_at is not None,
            accuracy_before=None if self.raised_at is None else 1 - self._usual_errors,
        )

    def _on_change(self, before: float) -> None:
        """ADWIN has cut its window down to what came after the change."""
        if self.raised_at is None and self._adwin.estimation >= before + LEAST_RISE:
            self.raised_at, self._usual_errors, self.alarms = self.checks, before, self.alarms + 1
        # It would now start empty, and have nothing to hold a change that follows against.
        kept, self._adwin = self._last(int(self._adwin.width)), ADWIN()
        for check in reversed(kept):
            self._adwin.update(check.label != check.guess)

    def _clear_if_over(self, since: int) -> None:
        errors = 1 - (self.recent_accuracy() or 0)
        if since >= _NEW_NORMAL_CHECKS or (
            since >= _RECOVERY_CHECKS and errors < self._usual_errors + LEAST_RISE / 2
        ):
            self.raised_at = None

    def _last(self, count: int) -> list[Check]:
        """The latest first."""
        return list(islice(reversed(self._recent), count))
