"""Turns records of the labels topic into rows for the ledger, and reads their texts again later."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Octets, Structs
from stream_nb.kernels.ledger import REJECTED
from stream_nb.ledger.rows import (
    RECORD,
    Names,
    by_partition,
    hash_of,
    hashes,
    place_of,
    topic_tag,
)
from stream_nb.ledger.sources import Sources, source_name
from stream_nb.model.labels import Classes, Label, numbered_values
from stream_nb.streaming.layout import Feedback, Layout, usable_label
from stream_nb.streaming.records import Archive, Batch, Topic
from stream_nb.streaming.refs import with_messages
from stream_nb.streaming.rejects import Reason, Reject, UnusableError

Texts = NDArray[np.object_]  # None where there is none

_BLANK = Feedback(None, None, None)


@dataclass
class Run:
    """Consecutive records of one partition, without its tombstones."""

    batch: Batch
    rows: Structs
    texts: Texts
    names: Names
    sources: dict[int, str]  # by hash: the name that metrics show

    def __len__(self) -> int:
        return len(self.rows)

    def since(self, first: int) -> "Run":
        rest = slice(first, None)
        return replace(self, batch=self.batch.part(rest), rows=self.rows[rest], texts=self.texts[rest])

    def reject(self, at: int, error: UnusableError, topic: Topic) -> Reject:
        self.rows["outcome"][at], self.rows["reason"][at] = REJECTED, list(Reason).index(error.reason) + 1
        return Reject.of(error, topic, self.batch, at)


@dataclass(frozen=True)
class LabelReader:
    layout: Layout
    sources: Sources
    labels: Archive
    messages: Archive

    def feedback(self, values: Sequence[bytes]) -> list[Feedback | UnusableError]:
        found = self.layout.read_feedback(values)
        return (
            with_messages(found, self.layout, self.messages) if Feedback in set(map(type, found)) else found
        )

    def run(self, batch: Batch, topic: Topic, classes: Classes, has_ledger: bool) -> tuple[Run, list[Reject]]:
        found: list[Any] = self.feedback(batch.values)  # type: ignore[arg-type]
        errors: dict[int, UnusableError] = {}
        if UnusableError in set(map(type, found)):
            errors = {at: one for at, one in enumerate(found) if isinstance(one, UnusableError)}
            found = [_BLANK if at in errors else one for at, one in enumerate(found)]

        def column(name: str) -> list[Any]:
            return list(map(attrgetter(name), found))

        rows, texts = np.zeros(len(found), RECORD), column("text")
        rows["topic"], rows["time"] = topic_tag(topic.id), batch.timestamps
        rows["place"] = place_of(batch.partition, 0) + np.array(batch.offsets, np.int64)
        rows["label"], names = _label_hashes(column("label"), classes, errors)
        rows["source"], rows["rank"], sources = self._source_hashes(column("source"))
        rows["reporter"] = _name_hashes(column("reporter"))
        if has_ledger:
            rows["key"], rows["digest"] = _name_hashes(column("id")), _name_hashes(texts)
        else:
            rows["digest"] = 1 if None not in texts else [text is not None for text in texts]
        run = Run(batch, rows, np.fromiter(texts, object, len(texts)), names, sources)
        return run, [run.reject(at, errors[at], topic) for at in sorted(errors)]

    def feedback_at(self, places: Iterable[int]) -> dict[int, Feedback | UnusableError]:
        """Those that the labels topic still has."""
        found: dict[int, Feedback | UnusableError] = {}
        for partition, offsets in by_partition(places).items():
            stored, first = self.labels.read(partition, offsets), place_of(partition, 0)
            records = self.feedback([value for _, value in stored.values()])
            found.update(zip((first + offset for offset in stored), records, strict=True))
        return found

    def _source_hashes(self, given: list[Any]) -> tuple[Any, Any, dict[int, str]]:
        distinct, numbers = numbered_values(given)
        names = list(map(source_name, distinct))
        keys, ranks = hashes(names), np.array(list(map(self.sources.rank, names)), np.uint8)
        return (
            keys[numbers],
            ranks[numbers],
            dict(zip(keys.tolist(), map(self.sources.shown, names), strict=True)),
        )


def joined(batches: Sequence[Batch]) -> tuple[Batch, int]:
    """One partition's batches as one, and the tombstones that this leaves out."""
    if len(batches) == 1:
        return batches[0].without_tombstones()
    columns: list[Any] = [list(chain.from_iterable(parts)) for parts in list(zip(*batches, strict=True))[2:]]
    return Batch(batches[0].partition, batches[-1].end, *columns).without_tombstones()


def admit(classes: Classes, label: Label) -> Classes:
    try:
        return classes.including([label])
    except InputError as error:
        raise UnusableError(Reason.CLASS_REFUSED, str(error)) from None


def _label_hashes(
    labels: list[Any], classes: Classes, errors: dict[int, UnusableError]
) -> tuple[Octets, Names]:
    """A label that cannot be a class adds to the errors."""
    distinct, numbers = numbered_values(labels)
    if not {*map(type, distinct)} <= {str, type(None)}:  # True == 1
        typed, numbers = numbered_values(list(zip(labels, map(type, labels), strict=True)))
        distinct = [label for label, _ in typed]
    keys, refused = np.zeros(len(distinct), np.uint64), {}
    names: Names = {}
    for number, label in enumerate(distinct):
        try:
            if label is not None:
                classes = admit(classes, usable_label(label))
                keys[number] = key = hash_of(label)
                names.setdefault(key, label)
        except UnusableError as error:
            refused[number] = error
    if refused:
        errors.update(
            (at, refused[number]) for at, number in enumerate(numbers.tolist()) if number in refused
        )
    return keys[numbers], names


def _name_hashes(names: list[Any]) -> Octets | int:
    """0 for None."""
    try:
        return hashes(names)
    except TypeError:
        if names.count(None) == len(names):
            return 0
        return np.where([name is not None for name in names], hashes(list(map(str, names))), 0)
