"""A file's messages, whatever its form."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from stream_nb.streaming.documents import Document, put
from stream_nb.streaming.layout import Layout

TEXT_NAMES = ("text", "message", "body", "content", "sms", "review", "tweet", "comment", "sentence", "v2")
LABEL_NAMES = ("label", "class", "category", "target", "sentiment", "v1")
ID_NAMES = ("id",)

BATCH_BYTES = 4 << 20

_Item = TypeVar("_Item")


def where(place: int | str) -> str:
    return f"line {place}" if isinstance(place, int) else place


class Record(NamedTuple):
    place: int | str  # a line's number, or words such as "item 7"
    id: Any
    text: str
    label: Any
    whole: Document | None = None  # a JSON object with its other fields, when it is to be sent
    source: Any = None
    reporter: Any = None

    @property
    def where(self) -> str:
        return where(self.place)

    def document(self, layout: Layout) -> Document:
        if self.whole is None:
            return layout.document(self.id, self.text, self.label, self.source, self.reporter)
        paths = layout.label_path, layout.source_path, layout.reporter_path
        for path, value in zip(paths, (self.label, self.source, self.reporter), strict=True):
            if value is not None:
                put(self.whole, path, value)
        return self.whole


class Block(NamedTuple):
    """Consecutive records by column. Those that came one by one are kept, with their other fields."""

    places: Sequence[int | str]
    ids: Sequence[Any]
    texts: list[str]
    labels: list[Any]
    kept: list[Record] | None = None

    @classmethod
    def of(cls, records: list[Record]) -> "Block":
        places, ids, texts, labels = ([record[at] for record in records] for at in range(4))
        return cls(places, ids, texts, labels, records)  # type: ignore[arg-type]

    def records(self) -> Iterable[Record]:
        return self.kept or map(Record, self.places, self.ids, self.texts, self.labels)

    def labelled(self, label: Any) -> "Block":
        kept = self.kept and [record._replace(label=label) for record in self.kept]
        return self._replace(labels=[label] * len(self.texts), kept=kept)


def blocks_of(records: Iterable[Record]) -> Iterator[Block]:
    return map(Block.of, record_batches(records))


def in_batches(items: Iterable[_Item], size_of: Callable[[_Item], int], most: float) -> Iterator[list[_Item]]:
    """Lists of at most so many items, and of a few megabytes."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= most or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def record_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    return in_batches(records, lambda record: len(record.text), 1000)
