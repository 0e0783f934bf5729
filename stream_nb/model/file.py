"""The model file."""

import os
import shutil
import tempfile
from pathlib import Path

import msgspec

from stream_nb.errors import FormatError
from stream_nb.model.choices import Choices, chosen_settings
from stream_nb.model.envelope import Envelope
from stream_nb.model.settings import ModelSettings
from stream_nb.model.table import CountTable, PackedTable


class StoredModel(msgspec.Struct, forbid_unknown_fields=True):
    settings: ModelSettings
    counts: PackedTable


MODEL_FILE = Envelope[StoredModel]("model file", b"SNBMODEL", 1, StoredModel)


def model_bytes(settings: ModelSettings, table: CountTable) -> bytes:
    return MODEL_FILE.seal(StoredModel(settings, table.pack()))


def model_from(data: bytes, choices: Choices) -> tuple[ModelSettings, CountTable]:
    stored = MODEL_FILE.open(data)
    return chosen_settings(stored.settings, choices), CountTable.unpack(stored.counts)


def read_model(path: Path, choices: Choices) -> tuple[ModelSettings, CountTable]:
    try:
        return model_from(path.read_bytes(), choices)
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
