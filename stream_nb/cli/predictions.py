"""Prints a stored model's predictions and explanations."""

import csv
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from stream_nb.cli import printing
from stream_nb.errors import NotReadyError
from stream_nb.files.formats import read_blocks, read_records
from stream_nb.files.mailboxes import holds_mail
from stream_nb.files.opening import as_text, decompressed
from stream_nb.files.options import FileOptions
from stream_nb.files.records import where
from stream_nb.model.choices import Choices
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.features.mail import as_string
from stream_nb.model.labels import Label, class_name
from stream_nb.streaming.documents import encode_all
from stream_nb.streaming.scorer import probabilities_by_name

_PROBABILITIES_AT_ONCE = 100_000
_FORMULA = re.compile(r"\s*(?![-+][\d.]+$)[-+=@]")

logger = logging.getLogger("stream_nb")


def scoring_model(path: Path, choices: Choices) -> TextClassifier:
    model = TextClassifier.load(path, **choices)
    if len(model.class_counts) < 2:
        raise NotReadyError(f"{path} needs labels of two classes before it can score: train it on more")
    return model


class _Line(msgspec.Struct, gc=False):
    id: Any
    label: Label
    probabilities: Any
    ref: str


def print_predictions(model: TextClassifier, path: str, options: FileOptions, as_json: bool) -> None:
    names, table = list(map(class_name, model.class_counts)), csv.writer(sys.stdout, lineterminator="\n")
    heading, most = (
        [["id", "ref", "label", *(f"p({printing.printable(name)})" for name in names)]],
        _PROBABILITIES_AT_ONCE // len(names),
    )
    # A bar would run into results on the same terminal.
    for block in read_blocks(
        path, options, needs_labels=False, doing=None if sys.stdout.isatty() else "scoring"
    ):
        for first in range(0, len(block.texts), most):
            part = slice(first, first + most)
            scores, ids, refs = (
                model.scores(block.texts[part]),
                block.ids[part],
                map(where, block.places[part]),
            )
            outcomes = scores.outcomes if as_json else [_cell(class_name(label)) for label in scores.outcomes]
            labels = map(outcomes.__getitem__, scores.verdicts().tolist())
            if as_json:
                click.echo(
                    b"\n".join(encode_all(list(map(_Line, ids, labels, probabilities_by_name(scores), refs))))
                )
            else:
                table.writerows(heading)
                table.writerows(
                    zip(
                        map(_cell, ids),
                        map(_cell, refs),
                        labels,
                        *scores.probabilities.T.tolist(),
                        strict=True,
                    )
                )
                heading = []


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
