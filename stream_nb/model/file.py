"""The model file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stream_nb.errors import FormatError
from stream_nb.model.choices import Choices, chosen_settings
from stream_nb.model.envelope import Envelope
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.stacking import Stacking
from stream_nb.model.store import Store
from stream_nb.model.table import CountTable, PackedTable


class StoredModel(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    settings: ModelSettings
    counts: PackedTable
    stacking: Stacking | None = None
    stream: bytes | None = None  # in a backup of a live model: its cursors and ledger


MODEL_FILE = Envelope[StoredModel]("model file", b"SNBMODEL", 1, StoredModel)


def model_bytes(
    settings: ModelSettings, store: Store, *, with_sample: bool = True, stream: bytes | None = None
) -> bytes:
    stacking = store.stacking
    if stacking and not with_sample:
        stacking = replace(stacking, awaited=max(stacking.awaited, len(store.sample.members()) // 2, 1))
    table = store.table(with_sample=with_sample).pack()
    if stream is None:  # only a ledger needs them
        table.ages = None
    return MODEL_FILE.seal(StoredModel(settings, table, stacking, stream))


def model_from(data: bytes, choices: Choices) -> tuple[ModelSettings, Store]:
    stored = MODEL_FILE.open(data)
    store = Store(settings := chosen_settings(stored.settings, choices))
    store.add(CountTable.unpack(stored.counts))
    store.stacking = stored.stacking
    return settings, store


def read_model(path: Path, choices: Choices) -> tuple[ModelSettings, Store]:
    with _loading(path):
        return model_from(path.read_bytes(), choices)


def read_settings(path: Path, choices: Choices) -> ModelSettings:
    with _loading(path):
        return chosen_settings(MODEL_FILE.open(path.read_bytes()).settings, choices)


@contextmanager
def _loading(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"cannot load {path}: {error}") from None


def replace_file(path: Path, data: bytes) -> None:
    """After a crash the path holds the old content or the new, whole. A new file is private to its owner."""
    path = path.resolve()  # write through a link, not over it
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        if path.exists():
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
    if os.name == "posix":  # the rename is durable only once its folder is
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
