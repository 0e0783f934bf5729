"""Raw mail: one message in a file, or many in an mbox."""

import mailbox
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from stream_nb.errors import InputError
from stream_nb.files.records import Record
from stream_nb.model.features.mail import as_string, is_mail

MBOX_SUFFIXES = (".mbox", ".mbx")


def holds_mail(file: Any, name: str) -> bool:
    """`file` is binary, and can peek."""
    return name.endswith((".eml", *MBOX_SUFFIXES)) or bool(is_mail(as_string(file.peek(4096))))


def read_mails(file: Any, name: str) -> Iterator[Record]:
    if name.endswith(".eml") or not file.peek(5).startswith(b"From "):
        yield Record("the mail", None, as_string(file.read()), None)
        return
    with opened_mbox(file) as mbox:
        for key in mbox.iterkeys():
            yield Record(f"mail {int(key) + 1}", None, as_string(mbox.get_bytes(key)), None)


@contextmanager
def opened_mbox(file: Any) -> Iterator[mailbox.mbox]:
    """From a copy, since the library needs a path and opens it for writing."""
    if file.peek(5)[:5] not in (b"From ", b""):
        raise InputError("an mbox must open with a line that starts with From")
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        with closing(mailbox.mbox(copy.name, create=False)) as mbox:
            yield mbox
