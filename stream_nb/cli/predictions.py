"""Prints a stored model's predictions and explanations."""

import csv
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from stream_nb.cli import printing
from stream_nb.errors import NotReadyError
from stream_nb.files.formats import read_records
from stream_nb.files.mailboxes import holds_mail
from stream_nb.files.opening import as_text, decompressed
from stream_nb.files.options import FileOptions
from stream_nb.files.records import record_batches
from stream_nb.model.choices import Choices
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.features.mail import as_string
from stream_nb.model.labels import class_name
from stream_nb.streaming.documents import encode_json

_FORMULA = re.compile(r"\s*(?![-+][\d.]+$)[-+=@]")

logger = logging.getLogger("stream_nb")


def scoring_model(path: Path, choices: Choices) -> TextClassifier:
    model = TextClassifier.load(path, **choices)
    if len(model.class_counts) < 2:
        raise NotReadyError(f"{path} needs labels of two classes before it can score: train it on more")
    return model


def print_predictions(model: TextClassifier, path: str, options: FileOptions, as_json: bool) -> None:
    names, table = list(map(class_name, model.class_counts)), csv.writer(sys.stdout, lineterminator="\n")
    # A bar would run into results on the same terminal.
    records = read_records(
        path, options, needs_labels=False, doing=None if sys.stdout.isatty() else "scoring"
    )
    for number, batch in enumerate(record_batches(records)):
        scores = model.scores([record.text for record in batch])
        labels, cells = scores.outcomes, [_cell(class_name(label)) for label in scores.outcomes]
        rows = zip(batch, scores.verdicts().tolist(), scores.probabilities.tolist(), strict=True)
        if as_json:
            predictions = (
                {
                    "id": one.id,
                    "label": labels[best],
                    "probabilities": dict(zip(names, row, strict=True)),
                    "ref": one.where,
                }
                for one, best, row in rows
            )
            click.echo(b"\n".join(map(encode_json, predictions)))
        else:
            table.writerows(
                [["id", "ref", "label", *(f"p({printing.printable(name)})" for name in names)]] * (not number)
            )
            table.writerows([_cell(one.id), _cell(one.where), cells[best], *row] for one, best, row in rows)


def print_explanations(
    model: TextClassifier, text: str | None, path: str | None, options: FileOptions, top: int, as_json: bool
) -> None:
    if path is not None:
        for record in read_records(path, options, needs_labels=False, doing=None):
            why, heading = model.explain(record.text), f"{record.where}: {record.text[:80]!r}"
            content = {"id": record.id, "ref": record.where, **vars(why)}
            printing.show(content, as_json, lambda: f"{heading}\n{printing.explanation(why, top)}\n")  # noqa: B023
        return
    if text == "-":
        with decompressed(sys.stdin.buffer) as data, as_text(data, options.encoding) as lines:
            text = as_string(data.read()) if holds_mail(data, "") else lines.read()
    elif os.path.isfile(text or ""):
        logger.info("explaining the words %r; --file would explain the messages in that file", text)
    why = model.explain(text or "")
    printing.show(why, as_json, lambda: printing.explanation(why, top))


def _cell(value: Any) -> str:
    """A spreadsheet would run text that opens like a formula."""
    text = printing.printable("" if value is None else str(value))
    return f"'{text}" if _FORMULA.match(text) else text
