"""Lets a second core prepare a large batch's next chunks while this one works on the last."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_LEAST_ITEMS = 6  # for which a thread pays
_LEAD = 2

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def ahead(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """As `map`."""
    return (
        map(function, items) if len(items) < _LEAST_ITEMS or _cores() < 2 else _on_a_thread(function, items)
    )


def _on_a_thread(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(1, "stream-nb") as helper:
        for item in items:
            pending.append(helper.submit(function, item))
            if len(pending) > _LEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
