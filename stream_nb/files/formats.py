"""Streams the messages of JSON Lines, a JSON list, a table, plain lines, mail or a folder."""

import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, compress, islice
from pathlib import Path
from typing import IO, Any

import click

from stream_nb.errors import InputError
from stream_nb.files.folders import read_folder
from stream_nb.files.mailboxes import holds_mail, read_mails
from stream_nb.files.objects import ObjectReader
from stream_nb.files.opening import (
    NumberedLines,
    as_text,
    decompressed,
    numbered_lines,
    progress,
    refuse_binary,
    with_progress,
)
from stream_nb.files.options import FileOptions
from stream_nb.files.records import Block, Record, blocks_of, where
from stream_nb.files.shapes import SEPARATORS, find_shape
from stream_nb.files.tables import read_rows
from stream_nb.model.labels import Classes, checked_label
from stream_nb.streaming.documents import decode_json
from stream_nb.streaming.layout import Layout

_HEAD_LINES = 200
_JSON_LIST = re.compile(r"\s*\[\s*[{\]]")


def read_records(path: str, options: FileOptions, **purpose: Any) -> Generator[Record, None, None]:
    """As `read_blocks`, one by one."""
    with closing(read_blocks(path, options, **purpose)) as blocks:
        for block in blocks:
            yield from block.records()


def read_blocks(
    path: str,
    options: FileOptions,
    *,
    needs_labels: bool,
    uses_labels: bool = False,
    target: Layout | None = None,
    doing: str | None = "reading",
) -> Generator[Block, None, None]:
    """The path `-` is standard input. `target` is the layout to send them in, and `doing` names the bar.

    With `uses_labels`, a message may lack a label, but one that it has must be sound.
    """
    label = options.label if needs_labels else None
    try:
        with closing(_read(path, options, needs_labels and label is None, target, doing)) as blocks:
            labelled = blocks if label is None else (block.labelled(label) for block in blocks)
            yield from _with_sound_labels(labelled, needs_labels) if needs_labels or uses_labels else blocks
    except InputError as error:
        raise unusable(path, error) from None


def unusable(path: str, reason: object) -> InputError:
    return InputError(f"cannot use {'standard input' if path == '-' else path}: {reason}")


def _read(
    path: str, options: FileOptions, needs_labels: bool, target: Layout | None, doing: str | None
) -> Generator[Block, None, None]:
    if os.path.isdir(path):
        yield from blocks_of(
            read_folder(Path(path), options.encoding, needs_labels=needs_labels, doing=doing)
        )
        return
    name = path.lower().removesuffix(".gz")
    with click.open_file(path, "rb") as file, decompressed(file) as data:
        if options.lines or not holds_mail(data, name):
            with as_text(data, options.encoding) as text:
                yield from _with_bar(_parse(text, name, options, target, needs_labels), file, doing)
        elif needs_labels:
            raise InputError("mail carries no label: give --label, or a folder that has one for each class")
        else:
            yield from blocks_of(with_progress(read_mails(data, name), doing, None))


def _parse(
    file: IO[str], name: str, options: FileOptions, target: Layout | None, needs_labels: bool
) -> Iterator[Block]:
    head = list(islice(file, _HEAD_LINES))
    lines, opening = chain(head, file), "".join(head).lstrip()
    parts, objects = numbered_lines(head, file), ObjectReader(options, target, needs_labels=needs_labels)
    first_line = opening.partition("\n")[0]
    refuse_binary(opening)
    if options.lines and needs_labels:
        raise InputError("--lines reads messages without labels, so give --label too")
    if not opening and any(not line.isspace() for line in file):
        raise InputError(f"its first {_HEAD_LINES} lines are blank")
    if options.lines or not opening:
        return _plain_lines(parts)
    if _JSON_LIST.match(opening):
        items = enumerate(decode_json("".join(lines).encode()), 1)
        return blocks_of(objects.record(f"item {at}", item) for at, item in items)
    if opening.startswith("{") or name.endswith((".jsonl", ".ndjson", ".json")):
        return objects.of_lines(parts)
    may_be_plain = not needs_labels and not options.text_column
    if may_be_plain and name.endswith(".txt") and "\t" not in first_line:
        return _plain_lines(parts)
    if shape := find_shape(head, options, needs_labels=needs_labels):
        return read_rows(lines, shape, options)
    if may_be_plain and name == "-" and not set(SEPARATORS) & set(first_line):
        return _plain_lines(parts)
    raise InputError(
        "no header names a column of text: give --text-column and --label-column, by name or, with no "
        f"header, by number{'' if needs_labels else '; or --lines for a message on each line'}. "
        f"The first line is {first_line[:100]!r}"
    )


def _plain_lines(parts: Iterable[NumberedLines]) -> Iterator[Block]:
    for numbers, lines in parts:
        is_filled = [not line.isspace() for line in lines]
        if texts := [line.rstrip("\n") for line in compress(lines, is_filled)]:
            yield Block(list(compress(numbers, is_filled)), [None] * len(texts), texts, [None] * len(texts))


def _with_sound_labels(blocks: Iterable[Block], are_needed: bool) -> Iterator[Block]:
    classes, sound = Classes(), set[str]()
    for block in blocks:
        if set(map(type, block.labels)) != {str} or not sound.issuperset(block.labels):
            classes = _including(classes, block, are_needed)
            sound.update(label for label in block.labels if type(label) is str)
        yield block


def _including(classes: Classes, block: Block, are_needed: bool) -> Classes:
    for at, label in enumerate(block.labels):
        try:
            if classes.as_batch(label):
                continue
            if label is not None:
                classes = classes.including([checked_label(label)])
            elif are_needed and not (block.kept and (block.kept[at].whole or {}).get("retract")):
                raise InputError("it has no label")
        except InputError as error:
            raise InputError(f"{where(block.places[at])}: {error}") from None
    return classes


def _with_bar(blocks: Iterable[Block], file: IO[Any], doing: str | None) -> Iterator[Block]:
    has_length = os.path.isfile(getattr(file, "name", ""))  # a pipe has none
    with progress(doing, os.path.getsize(file.name), "B") if has_length else progress(doing, None) as bar:
        for block in blocks:
            yield block
            bar.update(file.tell() - bar.n if has_length else len(block.texts))
