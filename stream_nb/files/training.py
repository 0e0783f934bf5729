"""Adds a labelled file to a model file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from stream_nb.files.formats import read_records, unusable
from stream_nb.files.options import FileOptions
from stream_nb.files.records import record_batches
from stream_nb.files.spellings import corrections
from stream_nb.model.choices import Choices, new_settings, refuse_other_counts
from stream_nb.model.counts import Counts
from stream_nb.model.features import Extractor
from stream_nb.model.file import model_bytes, read_model, replace_file
from stream_nb.model.labels import Label


class Trained(msgspec.Struct):
    messages: int  # from this file
    class_counts: dict[Label, int]
    vocabulary_size: int


def train_file(path: str, options: FileOptions, model_path: Path, choices: Choices) -> Trained:
    """The file is counted apart, in one pass, and merged at the end: all of it, or none."""
    settings = read_model(model_path, choices)[0] if model_path.exists() else new_settings(choices)
    counts = Counts(Extractor(settings))
    for batch in record_batches(read_records(path, options, needs_labels=True, doing="learning")):
        counts.learn([record.text for record in batch], [record.label for record in batch])
    if not (messages := counts.class_counts()):
        raise unusable(path, "it holds no messages")
    table, counts = counts.table(), Counts(counts.extractor)

    with _locked(model_path.resolve().parent):
        if model_path.exists():  # read again, since another run may have added to it
            latest, stored = read_model(model_path, choices)
            refuse_other_counts(latest, settings)
            settings = latest
            counts.add(stored)
        meant = {} if options.exact_labels else corrections(messages, counts.classes.labels)
        counts.add(replace(table, labels=[meant.get(label, label) for label in table.labels]))
        replace_file(model_path, model_bytes(settings, counts.table()))
    return Trained(sum(messages.values()), counts.class_counts(), counts.live_features)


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
