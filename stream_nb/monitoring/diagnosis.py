"""Tells apart a campaign, bad labels, a stalled reader and a quiet hour."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal, NamedTuple

import msgspec

from stream_nb.drift.accuracy import Accuracy
from stream_nb.drift.vocabulary import Window
from stream_nb.monitoring.progress import Standing

TROUBLE_SECONDS = 20  # longer than a dead member's partitions take to move, by default
QUIET_SECONDS = 60
_SUSPECT_GAP = 0.2  # in accuracy, between the worst source and the best
_NAMED_WORDS = 5
_USUAL_AFTER_MS = 3_600_000


class Signs(NamedTuple):
    why_not_ready: str | None
    unmeasured_seconds: float
    standings: dict[str, Standing]
    quiet_seconds: tuple[float, float]  # of labels, and of messages
    windows: Sequence[Window]
    accuracy: Accuracy | None
    accuracy_by_source: dict[str, float]


class Finding(msgspec.Struct):
    level: Literal["alarm", "notice", "well"]
    about: str | None  # the figure that shows it
    title: str
    detail: str


def diagnose(signs: Signs) -> list[Finding]:
    if signs.unmeasured_seconds > TROUBLE_SECONDS:
        detail = (
            f"Nothing could be measured for {_span(signs.unmeasured_seconds)}, so the figures below are old."
        )
        return [Finding("alarm", "lag", "The broker or the storage does not answer.", detail)]
    found = [*_readers(signs), *_drift(signs), *_quiet(signs)]
    found.sort(key=lambda one: one.level != "alarm")
    return found or [Finding("well", None, "All is well.", "Readers keep up, and no alarm stands.")]


def _readers(signs: Signs) -> Iterator[Finding]:
    if signs.why_not_ready:
        yield Finding("notice", None, "The model is not ready.", f"Waiting: {signs.why_not_ready}.")
    for reader, standing in signs.standings.items():
        if standing.wait_seconds <= TROUBLE_SECONDS or (signs.why_not_ready and reader != "learners"):
            continue
        waiting = f"{standing.arrived - standing.done:,} records wait in {standing.topic}"
        if reader == "follower":
            yield Finding("alarm", "lag", "This copy of the model is stale.", f"{waiting}.")
        elif standing.stall_seconds > TROUBLE_SECONDS:
            detail = f"{waiting}, and a partition has not moved for {_span(standing.stall_seconds)}."
            yield Finding("alarm", "lag", f"A {reader[:-1]} has stalled.", detail)
        else:
            detail = f"{waiting}, some for {_span(standing.wait_seconds)}. They are being read."
            yield Finding("notice", "lag", f"The {reader} are behind.", detail)


def _drift(signs: Signs) -> Iterator[Finding]:
    shift, accuracy = signs.windows[-1].rolling if signs.windows else None, signs.accuracy
    has_moved = bool(shift and shift.alarm)
    if shift and has_moved:
        detail = f"The last window has {shift.in_brief(_NAMED_WORDS)}."
        if _is_as_usual(signs.windows):
            yield Finding("notice", "drift", "The words keep moving, as they usually do.", detail)
        elif shift.falling and not shift.rising:
            yield Finding("alarm", "drift", "Some of the usual words have gone.", detail)
        else:
            yield Finding("alarm", "drift", "A campaign, or a new topic.", detail)
    if accuracy and accuracy.alarm:
        before, sources = f"It was {accuracy.accuracy_before:.0%}", signs.accuracy_by_source
        worst = min(sources, key=sources.__getitem__, default=None)
        blame = ""
        if worst is not None and sources[worst] < max(sources.values()) - _SUSPECT_GAP:
            blame = f" Only {sources[worst]:.0%} of the labels from the source {worst} agree with the model."
        if has_moved:
            detail = f"{before}. The words have moved too, so more labels should mend it.{blame}"
            yield Finding("alarm", "accuracy", "Accuracy has fallen.", detail)
        else:
            detail = f"{before}, and no change in the words of the traffic explains that.{blame}"
            yield Finding("alarm", "accuracy", "Accuracy has fallen: suspect the labels.", detail)


def _is_as_usual(windows: Sequence[Window]) -> bool:
    """Mail and news raise the alarm in most windows. Then only a greater divergence is news."""
    shifts = [one.rolling for one in windows if one.rolling]
    is_long = (windows[-1].time_ms or 0) - (windows[0].time_ms or 0) > _USUAL_AFTER_MS and len(shifts) >= 10
    is_steady = shifts[-1].divergence <= 2 * median(one.divergence for one in shifts)
    return is_long and is_steady and sum(one.alarm for one in shifts) > len(shifts) / 2


def _quiet(signs: Signs) -> Iterator[Finding]:
    labels, messages = signs.quiet_seconds
    if min(labels, messages) > QUIET_SECONDS:
        yield Finding(
            "well", None, "It is quiet.", f"Nothing has arrived for {_span(min(labels, messages))}."
        )
    elif labels > 10 * QUIET_SECONDS:
        detail = f"Messages are, but the last label came at least {_span(labels)} ago."
        yield Finding("notice", "throughput", "No labels are arriving.", detail)


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
