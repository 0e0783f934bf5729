"""Reads the rows of CSV and TSV, and loses no cell of text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from operator import itemgetter
from typing import Any, NamedTuple

from stream_nb.errors import InputError
from stream_nb.files.options import FileOptions
from stream_nb.files.records import BATCH_BYTES, Block, Record
from stream_nb.streaming.records import MAX_RECORD_BYTES

_MOST_ROWS = 5000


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


def read_rows(lines: Iterable[str], shape: Shape, options: FileOptions) -> Iterator[Block]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = iter(lines)
    above = list(islice(lines, shape.first_line - 1))
    header = next(cell_reader(above[-1:], shape.separator, has_quoting=shape.has_quoting), None)
    header = header if shape.width > 1 else None  # in one column, its name may well be a message
    reader = cell_reader(lines, shape.separator, has_quoting=shape.has_quoting, strict=True)
    line, size, is_in_doubt = shape.first_line, 1, shape.separator == "\t" and options.literal_quotes is None
    while True:
        rows: list[list[str]] = []
        failure = None
        try:
            rows.extend(islice(reader, size))
        except csv.Error as error:
            failure = error
        starts: Sequence[int] = range(line, line + len(rows) + 1)
        if failure or starts[-1] != shape.first_line + reader.line_num:
            starts = list(accumulate(("".join(cells).count("\n") + 1 for cells in rows), initial=line))
            for at in range(len(rows) * is_in_doubt):
                if starts[at + 1] > starts[at] + 1:
                    _refuse_swallowed_rows(starts[at], rows[at], shape)
        block, line = _block(starts[:-1], rows, shape, header), starts[-1]
        if failure:
            raise InputError(
                f"line {line}: {failure}. If quotation marks are just text, add --literal-quotes"
            )
        if not rows:
            return
        if block.texts:
            yield block
        fitting = len(rows) * BATCH_BYTES // (4 * sum(map(len, block.texts)) + 1)
        size = max(1, min(4 * size, _MOST_ROWS, fitting))


def _block(lines: Sequence[int], rows: list[list[str]], shape: Shape, header: list[str] | None) -> Block:
    is_regular = set(map(len, rows)) == {shape.width} and header not in rows
    if is_regular and len(shape.texts) == 1 and shape.source is shape.reporter is None:
        texts = list(map(itemgetter(shape.texts[0]), rows))
        if all(map(str.strip, texts)):
            ids, labels = (
                [None] * len(rows) if at is None else [cells[at].strip() or None for cells in rows]
                for at in (shape.id, shape.label)
            )
            return Block(lines, ids, texts, labels)
    # Files that were joined end to end repeat their header.
    numbered = zip(lines, rows, strict=True)
    return Block.of(
        [_row(line, cells, shape) for line, cells in numbered if cells != header and "".join(cells).strip()]
    )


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
