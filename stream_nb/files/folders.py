"""Reads a folder that has a folder for each class, and a file for each message."""

import logging
import os
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from stream_nb.errors import InputError
from stream_nb.files.mailboxes import MBOX_SUFFIXES, holds_mail, opened_mbox
from stream_nb.files.opening import as_text, decompressed, refuse_binary, with_progress
from stream_nb.files.records import Record
from stream_nb.model.features.mail import as_string

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}
_MAILDIR_FOLDERS = {"cur", "new"}

logger = logging.getLogger("stream_nb")


def read_folder(root: Path, encoding: str, *, needs_labels: bool, doing: str | None) -> Iterator[Record]:
    """A file's id is its path within the folder, and its label the first step of that."""
    names = sorted(_file_names(root, ""))
    if needs_labels:
        loose, names = [name for name in names if not _label_of(name)], list(filter(_label_of, names))
        if not names or _is_maildir(root):
            raise InputError("it needs a folder for each class, or --label to give all its messages one")
        if loose:
            logger.info("skipping %d file(s) in no class's folder, such as %r", len(loose), loose[0])
    with ExitStack() as stack:
        mboxes = {}
        for name in filter(_is_mbox, names):
            with _opened(root, name) as file:
                mboxes[name] = stack.enter_context(opened_mbox(file))
        messages = [
            (name, key) for name in names for key in (mboxes[name].keys() if name in mboxes else [""])
        ]
        if needs_labels:
            # A stream of one class after another would be like no real one.
            random.Random(0).shuffle(messages)
        for name, key in with_progress(messages, doing, len(messages)):
            if name in mboxes:
                id, text = f"{name}#{int(key) + 1}", as_string(mboxes[name].get_bytes(key))
            else:
                id, text = name, _text_of(root, name, encoding)
            yield Record(f"file {id!r}", id, text, _label_of(name) if needs_labels else None)


@contextmanager
def _opened(root: Path, name: str) -> Iterator[Any]:
    try:
        with open(root / name, "rb") as file, decompressed(file) as data:
            yield data
    except InputError as error:
        raise InputError(f"file {name!r}: {error}") from None


def _text_of(root: Path, name: str, encoding: str) -> str:
    with _opened(root, name) as file:
        if holds_mail(file, name.lower()):  # which names its own encodings
            return as_string(file.read())
        with as_text(file, encoding) as lines:
            text = lines.read()
        refuse_binary(text)
    return text


def _is_mbox(name: str) -> bool:
    return f"/{name}".lower().removesuffix(".gz").endswith((*MBOX_SUFFIXES, "/mbox"))


def _label_of(name: str) -> str:
    """The class's folder, or an mbox's own name. It is empty for a file in no class."""
    first, slash, _ = name.partition("/")
    stem = first.removesuffix(".gz")
    return stem.rpartition(".")[0] if stem.lower().endswith(MBOX_SUFFIXES) else first * bool(slash)


def _is_maildir(folder: Path) -> bool:
    return all((folder / name).is_dir() for name in _MAILDIR_FOLDERS)


def _file_names(root: Path, within: str) -> Iterator[str]:
    is_maildir = _is_maildir(root / within)  # whose other entries are indexes and unfinished deliveries
    with os.scandir(root / within) as entries:
        for entry in entries:
            is_skipped = entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES
            if is_skipped or (is_maildir and entry.name not in _MAILDIR_FOLDERS):
                continue
            if entry.is_dir():
                yield from _file_names(root, f"{within}{entry.name}/")
            else:
                yield within + entry.name
