"""Reads the rows of CSV and TSV, and loses no cell of text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from stream_nb.errors import InputError
from stream_nb.files.options import FileOptions
from stream_nb.files.records import Record
from stream_nb.streaming.layout import MAX_RECORD_BYTES


class Shape(NamedTuple):
    separator: str
    has_quoting: bool
    first_line: int  # lines before it are the header, and whatever stands above that
    width: int  # up to the last named column
    texts: list[int]
    label: int | None = None
    id: int | None = None
    source: int | None = None
    reporter: int | None = None


def read_rows(lines: Iterable[str], shape: Shape, options: FileOptions) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = iter(lines)
    above = list(islice(lines, shape.first_line - 1))
    header = next(cell_reader(above[-1:], shape.separator, has_quoting=shape.has_quoting), None)
    header = header if shape.width > 1 else None  # in one column, its name may well be a message
    reader = cell_reader(lines, shape.separator, has_quoting=shape.has_quoting, strict=True)
    line, is_in_doubt = shape.first_line, shape.separator == "\t" and options.literal_quotes is None
    try:
        for cells in reader:
            if is_in_doubt and reader.line_num > line - shape.first_line + 1:
                _refuse_swallowed_rows(line, cells, shape)
            if cells != header and "".join(cells).strip():  # files joined end to end repeat their header
                yield _row(line, cells, shape)
            line = shape.first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line}: {error}. If quotation marks are just text, add --literal-quotes"
        ) from None


def cell_reader(
    lines: Iterable[str], separator: str, *, has_quoting: bool = True, strict: bool = False
) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict)


def _refuse_swallowed_rows(line: int, cells: list[str], shape: Shape) -> None:
    """Many TSV files have no quoting, and there two stray marks would join the rows between them."""
    rows = [row.split("\t") for row in "\t".join(cells).split("\n") if row.strip()]
    if len(rows) > 1 < shape.width and all(len(row) >= shape.width and row[0].strip() for row in rows):
        raise InputError(
            f"line {line} opens a quotation that takes in {len(rows)} whole rows: add --literal-quotes if "
            "the marks are just text, or else --no-literal-quotes"
        )


def _row(line: int, cells: list[str], shape: Shape) -> Record:
    spilled = [cell for cell in cells[shape.width :] if cell.strip()] if len(cells) > shape.width else ()
    if len(cells) <= max(shape.texts) or (spilled and shape.texts[-1] != shape.width - 1):
        raise InputError(f"line {line} has {len(cells)} cells, and the table has {shape.width} columns")
    text = cells[shape.texts[0]] if len(shape.texts) == 1 else "\n".join([cells[at] for at in shape.texts])
    if spilled:  # past a last column of text, it is the rest of that text, split at its own separators
        text = f"{shape.separator} ".join([text, *spilled])
    id, label = _filled(cells, shape.id), _filled(cells, shape.label)
    return Record(line, id, text, label, None, _filled(cells, shape.source), _filled(cells, shape.reporter))


def _filled(cells: list[str], at: int | None) -> str | None:
    return None if at is None or at >= len(cells) else cells[at].strip() or None
