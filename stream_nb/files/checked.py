"""Checks a whole file before any of it is used. Half a file, sent again, could count labels twice."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from stream_nb.errors import InputError
from stream_nb.files.formats import read_records, unusable
from stream_nb.files.options import FileOptions
from stream_nb.files.records import Record, record_batches
from stream_nb.files.spellings import corrections
from stream_nb.model.labels import Label
from stream_nb.streaming.documents import decode_json, encode_json
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.records import MAX_RECORD_BYTES
from stream_nb.streaming.rejects import fitting


@dataclass(frozen=True)
class CheckedFile:
    """Its records can be read again and again, one reading at a time."""

    size: int
    labels: list[Label]
    _corrections: dict[Label, Label]
    _spool: IO[bytes]

    def __iter__(self) -> Iterator[Record]:
        self._spool.seek(0)
        for line in self._spool:
            for place, id, text, label, *rest in decode_json(line):
                yield Record(place, id, text, self._corrections.get(label, label), *rest)


@contextmanager
def checked_file(
    path: str,
    options: FileOptions,
    *,
    needs_labels: bool = True,
    uses_labels: bool = False,
    learned: Collection[Label] = (),
    target: Layout | None = None,
    max_bytes: int = MAX_RECORD_BYTES,
    most: int | None = None,
) -> Iterator[CheckedFile]:
    """The records wait in a temporary file, so memory stays constant and standard input works too.

    With a `target`, each must make a record of at most `max_bytes` in that layout.
    """
    messages: Counter[Any] = Counter()
    with tempfile.TemporaryFile() as spool:
        records = read_records(
            path, options, needs_labels=needs_labels, uses_labels=uses_labels, target=target
        )
        with closing(records):
            for batch in record_batches(islice(records, most)):
                if target:
                    _check_sizes(path, batch, target, max_bytes)
                messages.update(record.label for record in batch)
                spool.write(encode_json(batch) + b"\n")
        if not messages:
            raise unusable(path, "it holds no messages")
        meant = (
            corrections(messages, learned)
            if (needs_labels or uses_labels) and not options.exact_labels
            else {}
        )
        labels = list(dict.fromkeys(meant.get(label, label) for label in messages))
        yield CheckedFile(messages.total(), labels, meant, spool)


def _check_sizes(path: str, records: list[Record], layout: Layout, max_bytes: int) -> None:
    for record in records:
        try:
            fitting(layout.record(record.document(layout)), max_bytes)
        except InputError as error:
            raise unusable(path, f"{record.where}: {error}") from None
