"""Checks a whole file before any of it is used. Half a file, sent again, would count its labels twice."""

import logging
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, NamedTuple

from stream_nb.errors import InputError
from stream_nb.files.formats import read_documents
from stream_nb.files.options import FileOptions
from stream_nb.model.labels import Classes, Label
from stream_nb.streaming.documents import Document, decode_json
from stream_nb.streaming.layout import MAX_RECORD_BYTES, Layout
from stream_nb.streaming.rejects import fitting

logger = logging.getLogger("stream_nb")


class CheckedFile(NamedTuple):
    size: int
    documents: Iterator[Document]


@contextmanager
def checked_file(
    path: str,
    layout: Layout,
    options: FileOptions,
    *,
    needs_labels: bool,
    max_bytes: int = MAX_RECORD_BYTES,
    most: int | None = None,
) -> Iterator[CheckedFile]:
    """The documents wait in a temporary file, so memory stays constant and standard input works too."""
    spellings: Counter[str] = Counter()
    classes, size = Classes(), 0
    with tempfile.TemporaryFile() as spool:
        try:
            for place, document in islice(
                read_documents(path, layout, options, needs_labels=needs_labels), most
            ):
                try:
                    if needs_labels:
                        _, label = layout.label_in(document)
                        classes = classes.including([label])
                        if isinstance(label, str):
                            spellings[label] += 1
                    else:
                        layout.message_in(document)
                    spool.write(fitting(layout.record(document), max_bytes)[1] + b"\n")
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None
                size += 1
            if not size:
                raise InputError("it holds no messages")
        except InputError as error:
            raise InputError(f"cannot use {'standard input' if path == '-' else path}: {error}") from None
        spool.seek(0)
        yield CheckedFile(
            size, _replay(spool, layout, {} if options.exact_labels else _corrections(spellings))
        )


def _corrections(spellings: Counter[str]) -> dict[Label, str]:
    """Labels that differ only in case, width, outer spaces or a full stop take their commonest form."""
    usual: dict[str, str] = {}
    corrections: dict[Label, str] = {}
    for label in sorted(spellings, key=lambda label: (-spellings[label], label != _plain(label), label)):
        meant = usual.setdefault(_plain(label), label.strip())
        if meant != label:
            corrections[label] = meant
            logger.info("reading the label %r as %r (--exact-labels keeps it)", label, meant)
    return corrections


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")


def _replay(spool: IO[bytes], layout: Layout, corrections: dict[Label, str]) -> Iterator[Document]:
    for line in spool:
        document = decode_json(line)
        if corrections and (meant := corrections.get(layout.label_in(document)[1])):
            layout.relabel(document, meant)
        yield document
