"""Lists and undoes the labels in a live model's journal."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Flags, Structs
from stream_nb.kernels.ledger import LEARNED
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.rows import split_place, topic_tag
from stream_nb.ledger.selection import Selection
from stream_nb.ledger.sources import source_name
from stream_nb.model.labels import Label, class_name
from stream_nb.operating.console import Console, now_ms
from stream_nb.service.connect import label_reader, patiently
from stream_nb.streaming.reading import LabelReader
from stream_nb.streaming.records import iso_time
from stream_nb.streaming.rejects import Reason, UnusableError
from stream_nb.streaming.undoing import Undoer, UndoResult

_EXAMPLES = 5


class Listed(msgspec.Struct):
    """What only the record itself holds is None once it has expired."""

    time: str | None
    partition: int
    offset: int
    outcome: str
    reason: str | None
    standing: bool
    label: Label | None
    id: str | int | None = None
    source: str | None = None
    reporter: str | int | None = None
    text: str | None = None


class Preview(msgspec.Struct):
    records: int
    standing: dict[str, int]  # by class: the labels that would leave the counts
    first: str | None
    last: str | None
    examples: list[Listed]
    reach: str | None  # the time of the journal's oldest record, if older ones have left it


def list_labels(console: Console, selection: Selection, most: int) -> tuple[list[Listed], dict[str, int]]:
    """The latest that are chosen, and the outcomes of all."""
    journal = _journal(console)
    chosen = journal.compress(selection.of(journal))
    totals = {
        OUTCOMES[code]: count for code, count in enumerate(np.bincount(chosen["outcome"]).tolist()) if count
    }
    latest = chosen.take(np.argsort(chosen["time"], kind="stable")[-most:])
    with label_reader(console.context.settings, console.context.log) as reader:
        return _listed(console, reader, latest), totals


def undo_labels(
    console: Console, selection: Selection, agrees: Callable[[Preview], bool]
) -> tuple[Preview, UndoResult | None]:
    """Just those that the preview counts. Labels that come after it stay."""
    context, reach = console.context, None
    context.append_to_model_log([])  # connects while the labels are read
    if len(oldest := _journal(console, only_if_full=True)):
        reach = iso_time(int(oldest["time"][0]))
    with label_reader(context.settings, context.log) as reader:
        undoer = Undoer(context.writer, console.replica, reader, selection, console.max_bytes)
        preview = _preview(console, reader, undoer.chosen, reach)
        if not agrees(preview):
            return preview, None
        while record := patiently(lambda: undoer.next_record(console.replica, now_ms())):
            console.append([record])
    return preview, undoer.result


def _journal(console: Console, *, only_if_full: bool = False) -> Structs:
    settings, log = console.context.settings, console.context.log
    with console.replica.reading() as state:
        journal, topic_ids = state.ledger.journal, set(state.cursors)
        if not state.ledger.size:
            raise InputError("this model has no ledger: it was made with --ledger-size 0")
        rows = journal.since(0 if not only_if_full or len(journal) == state.ledger.size else journal.end)
    name = settings.topic("labels")
    if not log.has(name) or log.topic_id(name) not in topic_ids:  # every label would seem to have expired
        raise InputError(f"this model has not learned from {name}: give its --labels-topic or --shadow")
    return rows


def _preview(console: Console, reader: LabelReader, rows: Structs, reach: str | None) -> Preview:
    standing = rows["label"][_stands(console, rows)]
    with console.replica.reading() as state:
        by_class = Counter(
            {class_name(state.ledger.names[key]): n for key, n in Counter(standing.tolist()).items()}
        )
    times = [iso_time(int(end(rows["time"]))) if len(rows) else None for end in (np.min, np.max)]
    examples = rows.take(np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _EXAMPLES)).astype(int)))
    return Preview(len(rows), dict(by_class.most_common()), *times, _listed(console, reader, examples), reach)  # type: ignore[call-arg,arg-type]


def _stands(console: Console, rows: Structs) -> Flags:
    """Whether each is a label that the counts hold."""
    with console.replica.reading() as state:
        entries, _ = state.ledger.entries.of(rows["key"])
    is_entry = (entries["place"] == rows["place"]) & (entries["time"] == rows["time"]) & (rows["label"] != 0)
    is_entry &= entries["counted"] == rows["label"]
    stands: Flags = np.where(rows["key"] == 0, rows["outcome"] == LEARNED, is_entry)
    return stands


def _listed(console: Console, reader: LabelReader, rows: Structs) -> list[Listed]:
    is_here = rows["topic"] == topic_tag(reader.labels.topic_id)
    records, listed = patiently(partial(reader.feedback_at, rows["place"][is_here].tolist())), []
    with console.replica.reading() as state:
        names = dict(state.ledger.names)
    for row, stands, here in zip(rows, _stands(console, rows).tolist(), is_here, strict=True):
        reason = list(Reason)[row["reason"] - 1] if row["reason"] else None
        partition, offset = split_place(int(row["place"]))
        outcome, label = OUTCOMES[row["outcome"]], names.get(int(row["label"]))
        one = Listed(iso_time(int(row["time"])), partition, offset, outcome, reason, stands, label)
        record = records.get(int(row["place"])) if here else None
        if record is not None and not isinstance(record, UnusableError):
            one.id, one.source, one.reporter = record.id, source_name(record.source), record.reporter
            one.text = record.text
        listed.append(one)
    return listed
