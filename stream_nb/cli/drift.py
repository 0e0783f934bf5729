"""Prints a file's windows as they close."""

import logging

import click

from stream_nb.drift.lines import Line
from stream_nb.evaluation.drifting import drift_lines
from stream_nb.files.checked import checked_file
from stream_nb.files.formats import unusable
from stream_nb.files.options import FileOptions
from stream_nb.model.classifier import TextClassifier
from stream_nb.streaming.documents import encode_json

_FIGURES = {  # by heading: the key, and its form
    "window": ("window", ","),
    "up to message": ("last", ","),
    "divergence": ("divergence", ".4f"),
    "  noise": ("noise", ".4f"),
    "new words": ("new_word_rate", ".1%"),
    "coverage": ("coverage", ".1%"),
    "accuracy": ("accuracy", ".1%"),
}
_SHOWN_WORDS = 8

logger = logging.getLogger("stream_nb")


def print_drift(
    path: str, options: FileOptions, window: int, model: TextClassifier, *, as_json: bool, keeps_lines: bool
) -> list[Line]:
    kept, has_label = [], options.label is not None
    with checked_file(
        path, options, needs_labels=has_label, uses_labels=True, learned=model.class_counts
    ) as file:
        if options.label_column and file.labels == [None]:
            raise unusable(path, f"no message has a label at {options.label_column!r} (--label-column)")
        if file.size <= window:
            logger.warning(
                "with one window there is nothing to compare: choose a --window below %d", file.size
            )
        if not as_json:
            click.echo("  ".join([*_FIGURES, "alarms"]))
        for line in drift_lines(file, window, model):
            click.echo(encode_json(line) if as_json else _row(line))
            kept += [line] * keeps_lines
    return kept


def _row(line: Line) -> str:
    cells = [
        ("-" if line[key] is None else format(line[key], form)).rjust(len(heading))
        for heading, (key, form) in _FIGURES.items()
    ]
    alarms = ["accuracy fell"] * line["accuracy_alarm"]
    if line["alarm"]:
        alarms.append(line["rolling"].in_brief(_SHOWN_WORDS))
    return "  ".join([*cells, "; ".join(alarms)]).rstrip()
