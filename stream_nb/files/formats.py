"""Streams a file's records as documents: JSON Lines, a JSON list, a table, or a message a line."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import click

from stream_nb.errors import InputError
from stream_nb.files.options import FileOptions
from stream_nb.files.tables import find_shape, read_rows
from stream_nb.streaming.documents import decode_json
from stream_nb.streaming.layout import Layout

_HEAD_LINES = 200
_JSON_LIST = re.compile(r"\s*\[\s*[{\]]")

Located = tuple[str, Any]  # where it stands, such as "line 7", and the document


def read_documents(
    path: str, layout: Layout, options: FileOptions, *, needs_labels: bool
) -> Iterator[Located]:
    """JSON comes as it is, and a table's rows come in the layout. The path `-` is standard input."""
    try:
        with _open(path, options.encoding) as file:
            head = list(islice(file, _HEAD_LINES))
            lines, opening, name = chain(head, file), "".join(head).lstrip(), path.lower().removesuffix(".gz")
            if not opening:
                return
            if opening[:20].count("\0") > 2:
                raise InputError("it is not plain text: save it as CSV, or give its --encoding")
            if _JSON_LIST.match(opening):
                items = decode_json("".join(lines).encode())
                yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
            elif opening.startswith("{") or name.endswith((".jsonl", ".ndjson", ".json")):
                yield from _json_lines(lines)
            elif name.endswith(".txt") and not needs_labels and "\t" not in opening.partition("\n")[0]:
                yield from (
                    (place, layout.document(None, line.rstrip("\r\n"))) for place, line in _filled(lines)
                )
            elif shape := find_shape(head, options, needs_labels=needs_labels):
                for row in read_rows(lines, shape):
                    yield f"line {row.line}", layout.document(row.id, row.text, row.label)
            else:
                raise InputError(
                    "no header names a column of text: give --text-column and --label-column, or add a "
                    f"header such as text,label. The first line is {opening.splitlines()[0][:100]!r}"
                )
    except UnicodeError:
        raise InputError(
            f"it is not in {options.encoding}: name its encoding, as in --encoding latin-1, cp1252 or utf-16"
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is damaged: {error}") from None


def _open(path: str, encoding: str) -> IO[str]:
    try:
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"  # with or without the mark that Windows puts first
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}") from None
    if path.lower().endswith(".gz"):
        return gzip.open(path, "rt", encoding=encoding)
    return click.open_file(path, encoding=encoding)


def _filled(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    return ((f"line {number}", line) for number, line in enumerate(lines, 1) if line.strip())


def _json_lines(lines: Iterable[str]) -> Iterator[Located]:
    for place, line in _filled(lines):
        try:
            yield place, decode_json(line.encode())
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
