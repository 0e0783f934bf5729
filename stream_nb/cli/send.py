"""Publishes a file."""

import os
import time
from contextlib import closing
from dataclasses import replace

from stream_nb.errors import StreamNBError
from stream_nb.files.checked import checked_file
from stream_nb.files.opening import with_progress
from stream_nb.files.options import SendOptions
from stream_nb.files.records import Record, in_batches
from stream_nb.service.connect import layout_of, open_log, patiently
from stream_nb.service.settings import Settings
from stream_nb.streaming.documents import Document, put
from stream_nb.streaming.layout import Layout

_BATCH_RECORDS = 10_000
_PACED_BATCHES_A_SECOND = 50


def send_file(path: str, role: str, rate: float | None, settings: Settings, options: SendOptions) -> str:
    """Returns a line that says what was sent."""
    layout, sent = layout_of(settings), 0
    if role == "labels" and os.path.isdir(path):  # another folder may well have the same paths
        options = replace(options, no_ids=True)
    batch_records = min(rate / _PACED_BATCHES_A_SECOND, _BATCH_RECORDS) if rate else _BATCH_RECORDS
    with closing(open_log(settings)) as log:
        topic = patiently(lambda: log.ensure(settings.topic(role)))
        with checked_file(
            path, options, needs_labels=role == "labels", target=layout, max_bytes=topic.max_record_bytes
        ) as file:
            began = time.monotonic()
            records = (
                layout.record(_document(one, layout, options))
                for one in with_progress(file, "sending", file.size)
            )
            try:
                for batch in in_batches(records, lambda record: len(record[1]), batch_records):
                    if rate:
                        time.sleep(max(0, began + sent / rate - time.monotonic()))
                    log.write(topic, batch)
                    sent += len(batch)
            except (StreamNBError, KeyboardInterrupt) as error:
                raise StreamNBError(
                    f"stopped after {sent} of {file.size} {role}, and the next batch may have arrived: "
                    f"{str(error) or 'interrupted'}"
                ) from error
    return f"Sent {sent} {role} to {topic.name} on {log.description}"


def _document(record: Record, layout: Layout, options: SendOptions) -> Document:
    if options.source or options.reporter:
        record = record._replace(
            source=options.source or record.source, reporter=options.reporter or record.reporter
        )
    document = record.document(layout)
    if options.no_ids and layout.id_in(document) is not None:
        put(document, layout.id_path, None)
    return document
