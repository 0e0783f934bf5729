"""Reads CSV and TSV: finds the header and its columns, and loses no cell of text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from stream_nb.errors import InputError
from stream_nb.files.options import FileOptions
from stream_nb.streaming.layout import MAX_RECORD_BYTES

_SEPARATORS = ",\t;|"
_TEXT_NAMES = ("text", "message", "body", "content", "sms", "review", "tweet", "comment", "sentence", "v2")
_LABEL_NAMES = ("label", "class", "category", "target", "sentiment", "v1")
_HEADER_WITHIN_ROWS = 20


class Shape(NamedTuple):
    separator: str
    has_quoting: bool
    first_line: int  # lines before it are the header, and whatever stands above that
    width: int  # up to the last named column
    texts: list[int]
    label: int | None = None
    id: int | None = None


class Row(NamedTuple):
    line: int
    id: str | None
    text: str
    label: str | None


def find_shape(head: Sequence[str], options: FileOptions, *, needs_labels: bool) -> Shape | None:
    """The table's shape, judged from its first lines."""
    headed = [shape for separator in _SEPARATORS for shape in _headers(head, separator, options)]
    # A title such as "SMS" can pass for a header, but the real one names more of what is looked for.
    shape = max(headed, key=lambda one: (one.label is not None, one.width > 1, -one.first_line), default=None)
    # So can a message such as "text", in a file that has no header.
    if not (options.text_column or options.label_column or (shape and shape.label is not None)):
        for separator in "\t,;":
            if bare := _label_and_text(head, separator, options):
                return bare
    if shape:
        names = _cells(head[shape.first_line - 2], shape.separator)
        _check_columns(names, shape, options, needs_labels=needs_labels)
    return shape


def read_rows(lines: Iterable[str], shape: Shape) -> Iterator[Row]:
    csv.field_size_limit(MAX_RECORD_BYTES)
    lines = iter(lines)
    for _ in range(shape.first_line - 1):
        next(lines)
    reader = _reader(lines, shape.separator, has_quoting=shape.has_quoting, strict=True)
    line = shape.first_line
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _row(line, cells, shape)
            line = shape.first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line}: {error}. If quotation marks are just text, add --literal-quotes"
        ) from None


def _reader(lines: Iterable[str], separator: str, *, has_quoting: bool = True, strict: bool = False) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict)


def _row(line: int, cells: list[str], shape: Shape) -> Row:
    spilled = [cell for cell in cells[shape.width :] if cell.strip()]
    if len(cells) <= max(shape.texts) or (spilled and shape.texts[-1] != shape.width - 1):
        raise InputError(f"line {line} has {len(cells)} cells, and the table has {shape.width} columns")
    # What spills past a last column of text is the rest of that text, split at its own separators.
    text = f"{shape.separator} ".join(["\n".join(cells[column] for column in shape.texts), *spilled])
    id, label = (
        None if at is None or at >= len(cells) else cells[at].strip() for at in (shape.id, shape.label)
    )
    return Row(line, id or None, text, label or None)


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip().casefold() for cell in next(_reader([line], separator), [])]
    return []


def _headers(head: Sequence[str], separator: str, options: FileOptions) -> Iterator[Shape]:
    for number, line in enumerate(head[:_HEADER_WITHIN_ROWS], 1):
        names = _cells(line, separator)
        texts = [_column(names, name, ()) for name in options.text_column] or [
            _column(names, None, _TEXT_NAMES)
        ]
        if None not in texts:
            yield Shape(
                separator,
                has_quoting=not options.literal_quotes,
                first_line=number + 1,
                width=max(at for at, name in enumerate(names) if name) + 1,
                texts=[at for at in texts if at is not None],
                label=_column(names, options.label_column, _LABEL_NAMES),
                id=_column(names, options.id_column, ("id",)),
            )


def _column(names: list[str], given: str | None, usual: Sequence[str]) -> int | None:
    wanted = [given.strip().casefold()] if given else usual
    return next((names.index(name) for name in wanted if name in names), None)


def _check_columns(names: list[str], shape: Shape, options: FileOptions, *, needs_labels: bool) -> None:
    among = f"among the columns {[name for name in names if name]}"
    if needs_labels and shape.label is None:
        raise InputError(f"there is no label {among}: name it with --label-column, or send --as messages")
    if options.id_column and shape.id is None:
        raise InputError(f"there is no {options.id_column!r} {among}")
    for column in [*shape.texts, shape.label]:
        if column is not None and names.count(names[column]) > 1:
            raise InputError(f"{names[column]!r} stands twice {among}: rename one")


def _label_and_text(head: Sequence[str], separator: str, options: FileOptions) -> Shape | None:
    """Two columns with no header. Labels repeat, and the first row's must, or that row may be a header."""
    # Between tabs, quotation marks are text unless they stand around every cell.
    is_all_quoted = all(line.startswith('"') for line in head if line.strip())
    has_quoting = (separator != "\t" or is_all_quoted) and not options.literal_quotes
    rows: list[list[str]] = []
    with suppress(csv.Error):
        filled = (row for row in _reader(head, separator, has_quoting=has_quoting) if "".join(row).strip())
        rows = [row[:2] + [cell for cell in row[2:] if cell.strip()] for row in filled]
    if not rows or any(len(row) != 2 for row in rows[:-1] or rows):  # the last may be cut short
        return None
    columns = [Counter(row[at] for row in rows if len(row) == 2) for at in (0, 1)]
    label = int(len(columns[1]) < len(columns[0]))
    if len(columns[0]) == len(columns[1]) or columns[label][rows[0][label]] < 2:
        return None
    return Shape(separator, has_quoting, first_line=1, width=2, texts=[1 - label], label=label)
