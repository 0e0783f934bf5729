"""Finds a table's separator, header and columns from its first lines."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile

from stream_nb.errors import InputError
from stream_nb.files.options import FileOptions
from stream_nb.files.records import ID_NAMES, LABEL_NAMES, TEXT_NAMES
from stream_nb.files.tables import Shape, cell_reader

SEPARATORS = ",\t;|"
_HEADER_WITHIN_ROWS = 20


def find_shape(head: Sequence[str], options: FileOptions, *, needs_labels: bool) -> Shape | None:
    """The table's shape, judged from its first lines."""
    if shape := _numbered(head, options, needs_labels=needs_labels):
        return shape
    headed = [shape for separator in SEPARATORS for shape in _headers(head, separator, options)]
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


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip().casefold() for cell in next(cell_reader([line], separator), [])]
    return []


def _headers(head: Sequence[str], separator: str, options: FileOptions) -> Iterator[Shape]:
    for number, line in enumerate(head[:_HEADER_WITHIN_ROWS], 1):
        names = _cells(line, separator)
        texts = [_column(names, name, ()) for name in options.text_column] or [
            _column(names, None, TEXT_NAMES)
        ]
        if None not in texts:
            yield Shape(
                separator,
                has_quoting=not options.literal_quotes,
                first_line=number + 1,
                width=max(at for at, name in enumerate(names) if name) + 1,
                texts=[at for at in texts if at is not None],
                label=_column(names, options.label_column, LABEL_NAMES),
                id=_column(names, options.id_column, ID_NAMES),
                source=_column(names, None, ["source"]),
                reporter=_column(names, None, ["reporter"]),
            )


def _column(names: list[str], given: str | None, usual: Sequence[str]) -> int | None:
    wanted = [given.strip().casefold()] if given else usual
    return next((names.index(name) for name in wanted if name in names), None)


def _check_columns(names: list[str], shape: Shape, options: FileOptions, *, needs_labels: bool) -> None:
    among = f"among the columns {[name for name in names if name]}"
    if needs_labels and shape.label is None:
        raise InputError(f"there is no label {among}: name it with --label-column")
    if options.id_column and shape.id is None:
        raise InputError(f"there is no {options.id_column!r} {among}")
    for column in [*shape.texts, shape.label]:
        if column is not None and names.count(names[column]) > 1:
            raise InputError(f"{names[column]!r} stands twice {among}: rename one")


def _headless_rows(head: Sequence[str], separator: str, options: FileOptions) -> tuple[list[list[str]], bool]:
    """The filled rows without their empty last cells, and whether quotation marks are quoting."""
    # Between tabs, quotation marks are text unless they stand around every cell.
    is_all_quoted = all(line.startswith('"') for line in head if line.strip())
    is_literal = options.literal_quotes
    has_quoting = separator != "\t" or is_all_quoted if is_literal is None else not is_literal
    rows: list[list[str]] = []
    with suppress(csv.Error):
        filled = (
            row for row in cell_reader(head, separator, has_quoting=has_quoting) if "".join(row).strip()
        )
        rows = [row[:2] + list(dropwhile(lambda cell: not cell.strip(), row[:1:-1]))[::-1] for row in filled]
    return rows, has_quoting


def _label_and_text(head: Sequence[str], separator: str, options: FileOptions) -> Shape | None:
    """Two columns with no header. Labels repeat, and the first row's must, or that row may be a header."""
    rows, has_quoting = _headless_rows(head, separator, options)
    pairs = [[cell.strip().casefold() for cell in row] for row in rows if len(row) == 2]
    # A few texts may hold the separator, and the last row may be cut short.
    if not pairs or len(rows[0]) < 2 or len(pairs) < 0.8 * (len(rows) - 1):
        return None
    columns = [Counter(pair[at] for pair in pairs) for at in (0, 1)]
    label = int(len(columns[1]) < len(columns[0]))
    if len(columns[0]) == len(columns[1]) or columns[label][rows[0][label].strip().casefold()] < 2:
        return None
    return Shape(separator, has_quoting, first_line=1, width=2, texts=[1 - label], label=label)


def _numbered(head: Sequence[str], options: FileOptions, *, needs_labels: bool) -> Shape | None:
    """A table with no header, whose columns are given by their numbers from 1."""
    given = [*options.text_column, options.label_column, options.id_column]
    if not options.text_column or not all(one is None or (one.isdecimal() and int(one)) for one in given):
        return None
    if needs_labels and options.label_column is None:
        raise InputError("with no header, the labels' column needs its number too: give --label-column")
    *texts, label, id = (None if one is None else int(one) - 1 for one in given)
    least = max(int(one) for one in given if one)
    for separator in sorted(SEPARATORS, key=lambda one: -sum(one in line for line in head) - (one == "\t")):
        rows, has_quoting = _headless_rows(head, separator, options)
        if rows and (width := Counter(map(len, rows)).most_common(1)[0][0]) >= least:
            return Shape(separator, has_quoting, 1, width, [at for at in texts if at is not None], label, id)
    raise InputError(f"its rows do not have {least} columns")
