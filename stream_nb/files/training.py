"""Adds a labelled file to a model file."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from stream_nb.files.formats import read_blocks, unusable
from stream_nb.files.options import FileOptions
from stream_nb.files.spellings import corrections
from stream_nb.model.choices import Choices, new_settings, refuse_other_counts
from stream_nb.model.file import model_bytes, read_model, read_settings, replace_file
from stream_nb.model.labels import Label
from stream_nb.model.stack.fitting import refit
from stream_nb.model.store import Store


class Trained(msgspec.Struct):
    messages: int  # from this file
    class_counts: dict[Label, float]
    vocabulary_size: int


def train_file(
    path: str, options: FileOptions, model_path: Path, choices: Choices, *, with_sample: bool
) -> Trained:
    """The file is counted apart, in one pass, and added at the end: all of it, or none."""
    settings = read_settings(model_path, choices) if model_path.exists() else new_settings(choices)
    store, messages = Store(settings), Counter[Label]()
    for block in read_blocks(path, options, needs_labels=True, doing="learning"):
        store.learn(block.texts, block.labels)
        messages.update(block.labels)
    if not messages:
        raise unusable(path, "it holds no messages")
    table, store = store.table(), Store(settings)

    with _locked(model_path.resolve().parent):
        if model_path.exists():  # read again, since another run may have added to it
            latest, store = read_model(model_path, choices)
            refuse_other_counts(latest, settings)
            settings = latest
        store.add(
            table.relabelled(
                {} if options.exact_labels else corrections(messages, store.counts.classes.labels)
            )
        )
        if store.sample.size:
            refit(store)
        replace_file(model_path, model_bytes(settings, store, with_sample=with_sample))
    return Trained(messages.total(), store.class_counts(), store.counts.live_features)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The model file itself is replaced, so a lock on it would not hold."""
    if os.name != "posix":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
