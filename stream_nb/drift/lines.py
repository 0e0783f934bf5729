"""A window's report as users see it, from `stream-nb drift --json` and from `/drift`."""

from typing import Any

from stream_nb.drift.accuracy import Accuracy
from stream_nb.drift.shifts import Shift
from stream_nb.drift.vocabulary import Window

Line = dict[str, Any]


def figures_of(window: Window) -> Line:
    """Without words."""
    rolling, pinned = window.rolling, window.pinned
    return {
        "window": window.number,
        "messages": window.messages,
        "time_ms": window.time_ms,
        "alarm": window.alarm,
        "divergence": rolling and rolling.divergence,
        "noise": rolling and rolling.noise,
        "pinned_alarm": bool(pinned and pinned.alarm),
        "pinned_divergence": pinned and pinned.divergence,
        "pinned_noise": pinned and pinned.noise,
        "coverage": window.coverage,
        "new_word_rate": window.new_word_rate,
        "surprise": window.surprise,
    }


def line_of(window: Window) -> Line:
    rolling = window.rolling or Shift(False, 0, 0, 0, [], [])
    return figures_of(window) | {
        "predicted": window.predicted,
        "rising_words": [one.word for one in rolling.rising],
        "falling_words": [one.word for one in rolling.falling],
        "new_words": window.new_words,
        "rolling": window.rolling,
        "pinned": window.pinned,
    }


def accuracy_of(figures: Accuracy | None) -> Line:
    if figures is None:
        return dict.fromkeys(_ACCURACY_KEYS) | {"labels": 0, "accuracy_alarm": False}
    return {key: getattr(figures, key) for key in _ACCURACY_KEYS} | {"accuracy_alarm": figures.alarm}


_ACCURACY_KEYS = "labels", "accuracy", "accuracy_before", "log_loss", "precision", "recall"
