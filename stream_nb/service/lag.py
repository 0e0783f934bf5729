"""Measures the whole model's progress on its own thread, so that a slow broker never delays a scrape.

Every process does, since only a scorer is left to tell when all the learners have died.
"""

import time
from collections import deque
from typing import NamedTuple

from stream_nb.errors import DeniedError, StreamNBError
from stream_nb.monitoring.progress import Backlog
from stream_nb.service.context import Context
from stream_nb.service.following import Follower
from stream_nb.service.worker import Worker
from stream_nb.streaming.records import Offsets

_INTERVAL_SECONDS = 1
_DENIED_SECONDS = 300
_MOST_MOMENTS = 3600
_TOPIC_OF = {"follower": "model", "learners": "labels", "scorers": "messages"}


class Moment(NamedTuple):
    """A point of the page's charts. Its dicts go by reader."""

    time: float
    arrived: dict[str, int]
    done: dict[str, int]
    scored_over_http: int
    accuracy: float | None


class LagWorker(Worker):
    def __init__(self, context: Context, follower: Follower) -> None:
        super().__init__("lag", context)
        self.moments: deque[Moment] = deque(maxlen=_MOST_MOMENTS)
        self.scored_over_http = 0
        self._follower = follower
        self._denied_until: dict[str, float] = {}  # the other role's topic may be closed to this one
        self._backlogs = {reader: Backlog(context.settings.topic(role)) for reader, role in _TOPIC_OF.items()}

    def work(self) -> None:
        context, standings = self.context, {}
        for reader, role in _TOPIC_OF.items():
            name, is_own = context.settings.topic(role), role in context.topics
            try:
                if is_own or (time.monotonic() > self._denied_until.get(role, 0) and context.log.has(name)):
                    ends = context.log.ends(name)
                    standings[reader] = self._backlogs[reader].look(ends, self._done(role), time.monotonic())
            except StreamNBError as error:
                if is_own:
                    raise
                if isinstance(error, DeniedError):  # which a broker logs each time
                    self._denied_until[role] = time.monotonic() + _DENIED_SECONDS
        if not self._follower.is_restored or standings["follower"].stall_seconds:
            standings.pop("learners", None)  # their progress shows in the model log, which this copy trails
        context.metrics.progress.standings = standings
        arrived = {reader: one.arrived for reader, one in standings.items()}
        done = {reader: one.done for reader, one in standings.items()}
        accuracy = context.metrics.accuracy.recent_accuracy()
        self.moments.append(Moment(time.time(), arrived, done, self.scored_over_http, accuracy))
        context.stopping.wait(_INTERVAL_SECONDS)

    def _done(self, role: str) -> Offsets:
        log, settings = self.context.log, self.context.settings
        if role == "labels":
            return self._follower.replica.cursors(log.topic_id(settings.topic(role)))
        if role == "messages":
            return log.committed(settings.topic(role), settings.group("scorer"))
        return {0: self._follower.position}
