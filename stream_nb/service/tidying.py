"""Keeps each topic of the data folder within its limit, as a broker's retention would."""

from collections import deque
from dataclasses import dataclass

from stream_nb.service.context import Context
from stream_nb.service.worker import Worker, logger
from stream_nb.transport.sqlite import SqliteLog

_INTERVAL_SECONDS = 2
_SPAN_RECORDS = 200
_KEPT_SHARE = 0.9  # of the limit, so that trims are few


@dataclass
class _Span:
    start: int
    end: int
    size: int


class TidyingWorker(Worker):
    """It never deletes a record that a group has yet to read."""

    def __init__(self, context: Context, log: SqliteLog) -> None:
        super().__init__("tidier", context)
        self._log, self._limit = log, context.settings.data_limit << 20
        names = (topic.name for role, topic in context.topics.items() if role != "model")
        self._spans: dict[str, deque[_Span]] = {name: deque() for name in names}
        self._inputs = {context.settings.topic(role) for role in ("labels", "messages")}
        self._warned: set[str] = set()

    def work(self) -> None:
        while not self.context.stopping.wait(_INTERVAL_SECONDS):
            for name, spans in self._spans.items():
                self._measure(name, spans)
                if (size := sum(span.size for span in spans)) > self._limit:
                    self._trim(name, spans, size)

    def _measure(self, name: str, spans: deque[_Span]) -> None:
        start, end = self._log.starts(name)[0], self._log.end(name)
        while spans and spans[0].end <= start:
            spans.popleft()
        while self.is_running and (done := spans[-1].end if spans else start) < end:
            if not spans or done - spans[-1].start >= _SPAN_RECORDS or spans[-1].size > self._limit / 50:
                spans.append(_Span(done, done, 0))
            stop = min(end, spans[-1].start + _SPAN_RECORDS)
            spans[-1].end, spans[-1].size = stop, spans[-1].size + self._log.size(name, done, stop)

    def _trim(self, name: str, spans: deque[_Span], size: int) -> None:
        unread = self._log.commits(name) or ({"its first reader": 0} if name in self._inputs else {})
        cut = 0
        for span in spans:
            if size <= _KEPT_SHARE * self._limit:
                break
            if waiting := [group for group, position in unread.items() if position < span.end]:
                if size > 2 * self._limit and name not in self._warned:
                    self._warned.add(name)
                    logger.warning("%s is past --data-limit, since %s has yet to read it", name, waiting[0])
                break
            cut, size = span.end, size - span.size
        if cut:
            self._log.trim(name, cut)
