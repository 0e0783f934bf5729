"""What the live page shows of a service, besides drift."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from stream_nb.model.labels import class_name
from stream_nb.monitoring.diagnosis import Signs, diagnose
from stream_nb.service.lag import Moment
from stream_nb.service.service import Service

_POINTS = 120
_RATE_MOMENTS = 5


def status_of(service: Service) -> dict[str, Any]:
    summary, metrics, moments = service.summary(), service.metrics, list(service.lag.moments)
    standings = metrics.progress.standings
    signs = Signs(
        why_not_ready=service.why_not_ready(),
        unmeasured_seconds=time.time() - moments[-1].time if moments else 0,
        standings=standings,
        quiet_seconds=_quiet_seconds(moments),
        windows=service.drift.replica.findings.recent,
        accuracy=metrics.accuracy.figures(),
        accuracy_by_source=metrics.feedback.accuracy_by_source(),
    )
    classes = sorted(summary.class_counts.items(), key=lambda pair: -pair[1])
    return {
        "roles": list(service.roles),
        "scoring": summary.settings and summary.settings.scoring,
        "version": summary.version,
        "pinned_version": summary.pinned_version,
        "vocabulary_size": summary.vocabulary_size,
        "classes": [{"label": label, "name": class_name(label), "count": count} for label, count in classes],
        "findings": diagnose(signs),
        "readers": {
            reader: {"lag": one.arrived - one.done, "wait_seconds": one.wait_seconds}
            for reader, one in standings.items()
        },
        "rates": _rates(moments[-_RATE_MOMENTS:][0], moments[-1]) if moments else {"learned": 0, "scored": 0},
        "series": _series(moments),
    }


def _rates(before: Moment, after: Moment) -> dict[str, float]:
    def read(reader: str) -> int:
        return max(0, after.done.get(reader, 0) - before.done.get(reader, after.done.get(reader, 0)))

    seconds = max(after.time - before.time, 1)
    scored = read("scorers") + after.scored_over_http - before.scored_over_http
    return {"learned": read("learners") / seconds, "scored": scored / seconds}


def _series(moments: Sequence[Moment]) -> dict[str, list[float | None]]:
    step = max(1, math.ceil(len(moments) / _POINTS))
    points = moments[::-step][::-1]
    rates = [_rates(*pair) for pair in pairwise(points)]

    def lags(reader: str) -> Iterable[int | None]:
        return (one.arrived[reader] - one.done[reader] if reader in one.done else None for one in points[1:])

    return {
        "time": [one.time for one in points[1:]],
        "learned": [one["learned"] for one in rates],
        "scored": [one["scored"] for one in rates],
        "labels_lag": [*lags("learners")],
        "messages_lag": [*lags("scorers")],
        "accuracy": [one.accuracy for one in points[1:]],
    }


def _quiet_seconds(moments: Sequence[Moment]) -> tuple[float, float]:
    """Since a label last arrived, and since a message did, as far as this process has watched."""

    def since_a_change(totals: list[int | None]) -> float:
        seen = [
            (moment.time, total) for moment, total in zip(moments, totals, strict=True) if total is not None
        ]
        changes = (after[0] for before, after in pairwise(seen) if before[1] != after[1])
        return seen[-1][0] - max(changes, default=seen[0][0]) if seen else 0

    labels = since_a_change([one.arrived.get("learners") for one in moments])
    return labels, since_a_change([one.arrived.get("scorers", 0) + one.scored_over_http for one in moments])
