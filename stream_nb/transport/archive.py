"""Reads records of a topic again, by their offsets."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence

from stream_nb.errors import UnavailableError
from stream_nb.streaming.records import Stored, Topic
from stream_nb.transport.log import Log, Reader

_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 30
_WORTH_A_SEEK = 500  # offsets


class TopicArchive:
    """For one thread. It connects when it is first needed, and `topic` is called only then."""

    def __init__(self, log: Log, topic: Callable[[], Topic]) -> None:
        self._log, self._find_topic = log, topic
        self._topic: Topic | None = None
        self._seeker: Reader | None = None

    @property
    def topic_id(self) -> str:
        return self._found().id

    def has_reached(self, partition: int, offset: int) -> bool:
        return offset < self._log.ends(self._found().name).get(partition, 0)

    def read(self, partition: int, offsets: Sequence[int]) -> Stored:
        """The offsets must rise."""
        name = self._found().name
        start, end = self._log.starts(name).get(partition, 0), self._log.ends(name).get(partition, 0)
        offsets = offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]
        if not offsets:
            return {}
        self._seeker = self._seeker or self._log.seeker(name)
        try:
            stored = self._gather(self._seeker, partition, offsets)
            self._seeker.turn_to({})  # or it would go on fetching
            if self._log.topic_id(name) != self.topic_id:
                raise UnavailableError(f"{name} was deleted and created again")
        except UnavailableError:
            self.close()
            raise
        return stored

    def close(self) -> None:
        """It can still be used, and then finds its topic anew."""
        seeker, self._seeker, self._topic = self._seeker, None, None
        if seeker:
            seeker.close()

    def _found(self) -> Topic:
        self._topic = self._topic or self._find_topic()
        return self._topic

    def _gather(self, seeker: Reader, partition: int, offsets: Sequence[int]) -> Stored:
        stored: Stored = {}
        done, wanted, deadline = 0, set(offsets), time.monotonic() + _PATIENCE_SECONDS
        while done < len(offsets):
            if offsets[done] - seeker.positions.get(partition, -_WORTH_A_SEEK) >= _WORTH_A_SEEK:
                seeker.turn_to({partition: offsets[done]})
            for batch in seeker.read(_POLL_SECONDS):
                records = zip(batch.offsets, batch.keys, batch.values, strict=True)
                stored |= {
                    at: (key, value) for at, key, value in records if at in wanted and value is not None
                }
                done, deadline = bisect_left(offsets, batch.end), time.monotonic() + _PATIENCE_SECONDS
            if time.monotonic() > deadline:
                raise UnavailableError(f"{self._log.description} gave no records of {self._found().name}")
        return stored
