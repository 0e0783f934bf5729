"""From a path to text, and to a progress bar."""

import codecs
import gzip
import io
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

from tqdm import tqdm

from stream_nb.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_PART_CHARACTERS = 1 << 20

NumberedLines = tuple[range, list[str]]
_Item = TypeVar("_Item")


@contextmanager
def decompressed(file: Any) -> Iterator[Any]:
    """A binary file's own bytes, as a file that can peek."""
    file = file if hasattr(file, "peek") else io.BufferedReader(file)
    try:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is damaged: {error}") from None


@contextmanager
def as_text(file: Any, encoding: str) -> Iterator[IO[str]]:
    try:
        # With or without the mark that Windows puts first.
        text = io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}") from None
    try:
        yield text
    except UnicodeError:
        raise InputError(
            f"it is not in {encoding}: name its encoding, as in --encoding latin-1, cp1252 or utf-16"
        ) from None
    finally:
        text.detach()  # the file is its opener's to close


def numbered_lines(head: list[str], file: IO[str]) -> Iterator[NumberedLines]:
    """The lines that were read first, and then the rest in parts."""
    first, lines = 1, head
    while lines:
        yield range(first, first := first + len(lines)), lines
        lines = file.readlines(_PART_CHARACTERS)


def refuse_binary(opening: str) -> None:
    if opening[:20].count("\0") > 2:
        raise InputError("it is not plain text: save it as CSV, or give its --encoding")


def progress(doing: str | None, total: int | None, unit: str = " messages", items: Any = None) -> Any:
    """A bar on standard error, if that is a terminal and there is something to call it."""
    return tqdm(items, doing, total, leave=False, disable=None if doing else True, unit=unit, unit_scale=True)


def with_progress(
    items: Iterable[_Item], doing: str | None, total: int | None
) -> Generator[_Item, None, None]:
    with progress(doing, total, items=items) as bar:
        yield from bar
