"""The demo's running figures and its summary."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
from river import metrics

from stream_nb.drift.vocabulary import Window
from stream_nb.model.labels import Label, class_name

HEADING = (
    f"{'messages':>9} {'accuracy':>9} {'overall':>8} {'known words':>12} {'new words':>10} {'vocabulary':>11}"
)
LEGEND = (
    "Each row is scored and then learned. Drift shows as a fall in known words (the share\n"
    "that the model had seen), a rise in new words (those added to its vocabulary) and an alarm."
)


class Figures:
    """Accuracy and the like, from river's metrics."""

    def __init__(self) -> None:
        self.scored = 0
        self.accuracy: Any = metrics.Accuracy()
        self.macro_f1: Any = metrics.MacroF1()
        self.log_loss: Any = metrics.CrossEntropy()

    def update(self, labels: Sequence[Label], predictions: Sequence[dict[str, Any]]) -> float:
        """Returns the accuracy of these alone."""
        recent: Any = metrics.Accuracy()
        for label, prediction in zip(labels, predictions, strict=True):
            truth, guess = class_name(label), class_name(prediction["label"])
            for metric in recent, self.accuracy, self.macro_f1:
                metric.update(truth, guess)
            # A class that the model has not met has probability 0, which river would skip rather than count.
            self.log_loss.update(truth, {truth: prediction["probabilities"].get(truth, 0.0)})
        self.scored += len(labels)
        return float(recent.get())


def row(
    streamed: int,
    recent: float,
    overall: float,
    known: float,
    new_words: int,
    vocabulary: int,
    windows: Sequence[Window],
) -> str:
    accuracy, total, share = (
        "-" if math.isnan(value) else f"{value:.1%}" for value in (recent, overall, known)
    )
    line = f"{streamed:>9,} {accuracy:>9} {total:>8} {share:>12} {new_words:>10,} {vocabulary:>11,}"
    return "".join(
        [line, *(f"  alarm, {one.rolling.in_brief(3)}" for one in windows if one.rolling and one.alarm)]
    )


class DemoSummary(msgspec.Struct):
    source: str
    available: int
    messages: int
    scored: int
    accuracy: float
    macro_f1: float
    log_loss: float
    class_counts: dict[str, float]
    vocabulary_size: int
    drift_alarms: int
    seconds: float

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def as_text(self) -> str:
        classes = ", ".join(f"{name!r} {count:,.0f}" for name, count in self.class_counts.items())
        cut_short = f" (of {self.available:,}: the demo's time ran out)" * (self.messages < self.available)
        return (
            f"Summary of {self.source}\n"
            f"  learned     {self.messages:,} messages in {self.seconds:.1f} s{cut_short}\n"
            f"  scored      {self.scored:,}, each before it was learned\n"
            f"  accuracy    {self.accuracy:.2%}\n"
            f"  macro F1    {self.macro_f1:.3f}\n"
            f"  log loss    {self.log_loss:.3f}\n"
            f"  classes     {classes}\n"
            f"  vocabulary  {self.vocabulary_size:,} features\n"
            f"  drift       {self.drift_alarms} window(s) raised the alarm"
        )
