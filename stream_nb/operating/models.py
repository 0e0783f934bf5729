"""Exports, imports and pins a live model."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from stream_nb.errors import FormatError, InputError, StreamNBError
from stream_nb.ledger.book import Ledger
from stream_nb.model.choices import refuse_other_counts
from stream_nb.model.file import MODEL_FILE, model_bytes, replace_file
from stream_nb.model.settings import FIXED_SETTINGS
from stream_nb.operating.console import Console, now_ms, open_console
from stream_nb.service.settings import Settings
from stream_nb.streaming.entries import BACKUP, ENTRY, Backup, History, Pin, Snapshot
from stream_nb.streaming.snapshots import import_records
from stream_nb.streaming.state import State, Summary


def export_model(console: Console, path: Path, *, with_sample: bool) -> Summary:
    """A model file that also has the cursors and the ledger."""
    with console.replica.reading() as state:
        stream = BACKUP.seal(Backup(state.cursors, state.ledger.frozen().pack(), state.store.evictions))
        data = model_bytes(state.stored, state.store, with_sample=with_sample, stream=stream)
        summary = state.summary()
    replace_file(path, data)
    return summary


def import_model(
    settings: Settings, path: Path, *, replay: bool, agrees: Callable[[Summary], bool]
) -> Summary | None:
    """`agrees` is asked before a model that has learned something is replaced."""
    snapshot = _read(path, settings)
    with open_console(settings, create=snapshot.settings) as console:
        labels, log = console.context.topics["labels"], console.context.log
        with console.replica.reading() as state:
            old, stored, size = state.summary(), state.stored, state.ledger.size
            cursors = dict(state.cursors.get(labels.id, {}))
        is_new = not old.version
        if replay and labels.id not in snapshot.cursors:
            raise InputError(f"--replay needs a file that was exported from a model on {labels.name}")
        if not is_new:
            refuse_other_counts(stored, snapshot.settings, FIXED_SETTINGS)
            if not agrees(old):
                return None
        if replay or (is_new and labels.id in snapshot.cursors):
            cursors = _resumed(snapshot.cursors[labels.id], cursors, log.ends(labels.name), is_new)
        snapshot.cursors, snapshot.time_ms = {labels.id: cursors}, now_ms()
        snapshot.ledger = snapshot.ledger or Ledger(size).frozen().pack()
        if settings.ledger_size is not None:
            snapshot.ledger.size = settings.ledger_size
        console.append([])
        writer, generation = console.context.writer, console.replica.summary().history.generation
        console.append(import_records(snapshot, writer, generation, console.max_bytes))
        if console.replica.importer != writer:
            raise StreamNBError(
                "another import or undo came between, so this one changed nothing: run it again"
            )
        return console.replica.summary()


def pin_model(console: Console) -> tuple[int | None, bool]:
    """The pinned version, and whether it was pinned before."""
    before = console.replica.summary()
    if before.pinned_version is None:
        if len(before.class_counts) < 2:
            raise InputError("the model needs labels of two classes before scorers can be held at it")
        console.append([ENTRY.seal(Pin(is_pinned=True))])
    return console.replica.summary().pinned_version, before.pinned_version is not None


def unpin_model(console: Console) -> int | None:
    """The version that was pinned."""
    if (version := console.replica.summary().pinned_version) is not None:
        console.append([ENTRY.seal(Pin(is_pinned=False))])
    return version


def _read(path: Path, settings: Settings) -> Snapshot:
    """Loaded whole first, since every reader of the log would stop at a bad one."""
    try:
        stored = MODEL_FILE.open(path.read_bytes())
        snapshot = Snapshot(stored.settings, {}, 0, 0, stored.counts, stored.stacking)
        if stored.stream is not None:
            backup = BACKUP.open(stored.stream)
            history = History(evictions=backup.evictions)
            snapshot = msgspec.structs.replace(
                snapshot, cursors=backup.cursors, ledger=backup.ledger, history=history
            )
        State.restored(snapshot, settings.choices())
    except (FormatError, InputError) as error:
        raise type(error)(f"cannot import {path}: {error}") from None
    return snapshot


def _resumed(
    exported: dict[int, int], present: dict[int, int], ends: dict[int, int], is_new: bool
) -> dict[int, int]:
    """Where the backup left off or, for a new model, any later place that `--from` has chosen."""
    if any(offset > ends.get(partition, 0) for partition, offset in exported.items()):
        raise InputError(
            "the labels topic ends before labels that this file has counted: use another --labels-topic"
        )
    return {at: max(exported.get(at, 0), present.get(at, 0) * is_new) for at in exported.keys() | present}
