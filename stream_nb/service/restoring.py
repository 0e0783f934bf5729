"""Reads a log of one partition, and finds the snapshot to restore it from."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from stream_nb.service.worker import POLL_SECONDS, Worker
from stream_nb.streaming.snapshots import SnapshotSearch
from stream_nb.transport.log import Reader

_FIRST_SPAN = 200  # records
_WIDENING = 8

_Search = TypeVar("_Search", bound=SnapshotSearch[Any])


def next_records(reader: Reader) -> Iterator[tuple[int, bytes | None]]:
    """Those of one read, with their offsets."""
    for batch in reader.read(POLL_SECONDS):
        yield from zip(batch.offsets, batch.values, strict=True)


def records_until(end: int, reader: Reader, worker: Worker) -> Iterator[tuple[int, bytes | None]]:
    """It ends early if the process stops."""
    while worker.is_running and reader.positions.get(0, -1) < end:
        yield from next_records(reader)


def latest_snapshot(
    new_search: Callable[[int], _Search], span: range, reader: Reader, worker: Worker
) -> _Search:
    """It looks near the end first, since a log that may not be trimmed can be very long.

    The reader is left at the snapshot's `as_of`, or with none at the log's start.
    """
    width = _FIRST_SPAN
    while True:
        search, first = new_search(span.start), max(span.start, span.stop - width)
        reader.turn_to({0: first})
        for offset, value in records_until(span.stop, reader, worker):
            search.see(offset, value)
        if search.snapshot or first == span.start or not worker.is_running:
            reader.turn_to({0: search.as_of})
            return search
        width *= _WIDENING
