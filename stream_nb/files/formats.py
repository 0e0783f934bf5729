"""Streams the messages of JSON Lines, a JSON list, a table, plain lines, mail or a folder."""

import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import click

from stream_nb.errors import InputError
from stream_nb.files.folders import read_folder
from stream_nb.files.mailboxes import holds_mail, read_mails
from stream_nb.files.objects import json_lines, read_objects
from stream_nb.files.opening import as_text, decompressed, progress, refuse_binary, with_progress
from stream_nb.files.options import FileOptions
from stream_nb.files.records import Record
from stream_nb.files.shapes import SEPARATORS, find_shape
from stream_nb.files.tables import read_rows
from stream_nb.model.labels import Classes, checked_label
from stream_nb.streaming.documents import decode_json
from stream_nb.streaming.layout import Layout

_HEAD_LINES = 200
_JSON_LIST = re.compile(r"\s*\[\s*[{\]]")
_RECORDS_A_PROGRESS_STEP = 200


def read_records(
    path: str,
    options: FileOptions,
    *,
    needs_labels: bool,
    uses_labels: bool = False,
    target: Layout | None = None,
    doing: str | None = "reading",
) -> Generator[Record, None, None]:
    """The path `-` is standard input. `target` is the layout to send them in, and `doing` names the bar.

    With `uses_labels`, a message may lack a label, but one that it has must be sound.
    """
    label = options.label if needs_labels else None
    try:
        with closing(_read(path, options, needs_labels and label is None, target, doing)) as records:
            labelled = records if label is None else (record._replace(label=label) for record in records)
            yield from _with_sound_labels(labelled, needs_labels) if needs_labels or uses_labels else records
    except InputError as error:
        raise unusable(path, error) from None


def unusable(path: str, reason: object) -> InputError:
    return InputError(f"cannot use {'standard input' if path == '-' else path}: {reason}")


def _read(
    path: str, options: FileOptions, needs_labels: bool, target: Layout | None, doing: str | None
) -> Generator[Record, None, None]:
    if os.path.isdir(path):
        yield from read_folder(Path(path), options.encoding, needs_labels=needs_labels, doing=doing)
        return
    name = path.lower().removesuffix(".gz")
    with click.open_file(path, "rb") as file, decompressed(file) as data:
        if options.lines or not holds_mail(data, name):
            with as_text(data, options.encoding) as text:
                yield from _with_bar(_parse(text, name, options, target, needs_labels), file, doing)
        elif needs_labels:
            raise InputError("mail carries no label: give --label, or a folder that has one for each class")
        else:
            yield from with_progress(read_mails(data, name), doing, None)


def _parse(
    file: IO[str], name: str, options: FileOptions, target: Layout | None, needs_labels: bool
) -> Iterator[Record]:
    head = list(islice(file, _HEAD_LINES))
    lines, opening = chain(head, file), "".join(head).lstrip()
    first_line = opening.partition("\n")[0]
    refuse_binary(opening)
    if options.lines and needs_labels:
        raise InputError("--lines reads messages without labels, so give --label too")
    if not opening and any(not line.isspace() for line in file):
        raise InputError(f"its first {_HEAD_LINES} lines are blank")
    if options.lines or not opening:
        return _plain_lines(lines)
    if _JSON_LIST.match(opening):
        items = ((f"item {at}", item) for at, item in enumerate(decode_json("".join(lines).encode()), 1))
        return read_objects(items, options, target, needs_labels=needs_labels)
    if opening.startswith("{") or name.endswith((".jsonl", ".ndjson", ".json")):
        return read_objects(json_lines(lines), options, target, needs_labels=needs_labels)
    may_be_plain = not needs_labels and not options.text_column
    if may_be_plain and name.endswith(".txt") and "\t" not in first_line:
        return _plain_lines(lines)
    if shape := find_shape(head, options, needs_labels=needs_labels):
        return read_rows(lines, shape, options)
    if may_be_plain and name == "-" and not set(SEPARATORS) & set(first_line):
        return _plain_lines(lines)
    raise InputError(
        "no header names a column of text: give --text-column and --label-column, by name or, with no "
        f"header, by number{'' if needs_labels else '; or --lines for a message on each line'}. "
        f"The first line is {first_line[:100]!r}"
    )


def _plain_lines(lines: Iterable[str]) -> Iterator[Record]:
    return (
        Record(at, None, line.rstrip("\n"), None) for at, line in enumerate(lines, 1) if not line.isspace()
    )


def _with_sound_labels(records: Iterable[Record], are_needed: bool) -> Iterator[Record]:
    classes = Classes()
    sound: dict[Any, type] = {}  # with its type, since True == 1
    for record in records:
        if isinstance(record.label, dict | list) or sound.get(record.label) is not type(record.label):
            try:
                if record.label is None and (not are_needed or (record.whole or {}).get("retract")):
                    yield record
                    continue
                if record.label is None:
                    raise InputError("it has no label")
                classes = classes.including([checked_label(record.label)])
            except InputError as error:
                raise InputError(f"{record.where}: {error}") from None
            sound[record.label] = type(record.label)
        yield record


def _with_bar(records: Iterable[Record], file: IO[Any], doing: str | None) -> Iterator[Record]:
    if not os.path.isfile(getattr(file, "name", "")):  # a pipe has no length
        yield from with_progress(records, doing, None)
        return
    with progress(doing, os.path.getsize(file.name), "B") as bar:
        for number, record in enumerate(records):
            if not number % _RECORDS_A_PROGRESS_STEP:
                bar.update(file.tell() - bar.n)
            yield record
