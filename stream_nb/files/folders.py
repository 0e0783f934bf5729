"""Reads a folder that has a folder for each class, and a file for each message."""

import logging
import os
import random
from collections.abc import Iterator
from pathlib import Path

from stream_nb.errors import InputError
from stream_nb.files.opening import as_text, refuse_binary, with_progress
from stream_nb.files.records import Record

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}

logger = logging.getLogger("stream_nb")


def read_folder(root: Path, encoding: str, *, needs_labels: bool, doing: str | None) -> Iterator[Record]:
    """A file's id is its path within the folder, and its label the first step of that."""
    names = sorted(_file_names(root, ""))
    if needs_labels:
        loose, names = [name for name in names if "/" not in name], [name for name in names if "/" in name]
        if not names:
            raise InputError("it needs a folder for each class, with a file for each message")
        if loose:
            logger.info("skipping %d file(s) in no class's folder, such as %r", len(loose), loose[0])
        random.Random(0).shuffle(names)  # a stream of one class after another would be like no real one
    for name in with_progress(names, doing, len(names)):
        try:
            with open(root / name, "rb") as file, as_text(file, encoding) as lines:
                text = lines.read()
            refuse_binary(text)
        except InputError as error:
            raise InputError(f"file {name!r}: {error}") from None
        yield Record(f"file {name!r}", name, text, name.partition("/")[0] if needs_labels else None)


def _file_names(root: Path, within: str) -> Iterator[str]:
    with os.scandir(root / within) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES:
                continue
            if entry.is_dir():
                yield from _file_names(root, f"{within}{entry.name}/")
            else:
                yield within + entry.name
