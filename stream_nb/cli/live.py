"""The commands on a live model. Each imports what it needs when it runs, so that `--help` is quick."""

import logging
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from stream_nb.cli.options import (
    ACCESS,
    MODEL,
    NEW_FILE,
    build,
    config_option,
    in_a_folder,
    json_option,
    options_of,
)
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.service.settings import Settings, time_ms

_Command = TypeVar("_Command", bound=Callable[..., Any])

_WHERE = {"name", "kafka", "data", "client", "model_topic"}
_READING = {"labels_topic", "messages_topic", "shadow", "message_format"}
_READING |= {f"{part}_path" for part in ("id", "text", "label", "source", "reporter")}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def _moment(text: str) -> int:
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])", text.strip().lower()):
        return int((time.time() - float(ago[1]) * _SECONDS[ago[2]]) * 1000)
    try:
        return time_ms(text.strip())
    except ValueError:
        raise ValueError("write a time such as 2027-01-31T09:00Z, or an age such as 90m, 2h or 1d") from None


_since_option = click.option(
    "--since",
    "since_ms",
    type=_moment,
    metavar="WHEN",
    help="From this time on: ISO 8601, or an age such as 2h.",
)


def _live_options(*more: str) -> Callable[[_Command], _Command]:
    return lambda command: config_option(
        options_of(Settings, _WHERE | ACCESS | {*more}, hidden=ACCESS)(command)
    )


def _selection_options(command: _Command) -> _Command:
    for option in (
        click.option("--until", "until_ms", type=_moment, metavar="WHEN", help="Before this time."),
        _since_option,
        click.option("--id", "ids", multiple=True, help="For this message. Repeatable."),
        click.option("--reporter", "reporters", multiple=True, help="From this reporter. Repeatable."),
        click.option("--source", "sources", multiple=True, help="From this source. Repeatable."),
    ):
        command = option(command)
    return command


def _settings(values: dict[str, Any]) -> Settings:
    logging.getLogger("stream_nb").setLevel(logging.WARNING)
    return build(Settings, values)


def _asks(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        raise click.ClickException(
            "no answer came, so nothing was changed: --yes skips the question"
        ) from None


@click.group()
def labels() -> None:
    """List or undo the labels that a live model has been given."""


@labels.command("list")
@_selection_options
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(OUTCOMES[1:], case_sensitive=False),
    help="With this outcome.",
)
@click.option("--last", default=50, type=click.IntRange(1), show_default=True, help="How many to list.")
@json_option
@_live_options(*_READING)
def list_(last: int, as_json: bool, **values: Any) -> None:
    """Show the latest labels, and what became of each. With --json, each is a line."""
    from stream_nb.cli import printing, reports
    from stream_nb.ledger.selection import Selection
    from stream_nb.operating.console import open_console
    from stream_nb.operating.labels import list_labels

    with open_console(_settings(values)) as console:
        listed, totals = list_labels(console, build(Selection, values), last)
    if as_json:
        for one in listed:
            printing.show(one, True, str)
    elif listed:
        click.echo(reports.labels(listed))
    click.echo(reports.outcomes(totals, len(listed)), err=True)


@labels.command()
@_selection_options
@click.option("--dry-run", is_flag=True, help="Only show what would be undone.")
@_yes_option
@json_option
@_live_options(*_READING)
def undo(dry_run: bool, yes: bool, as_json: bool, **values: Any) -> None:
    """Take labels back, as if they had never come. It shows them first, and asks."""
    from stream_nb.cli import printing, reports
    from stream_nb.ledger.selection import Selection
    from stream_nb.operating.console import open_console
    from stream_nb.operating.labels import Preview, undo_labels

    def agrees(preview: Preview) -> bool:
        click.echo(reports.preview(preview), err=as_json or not dry_run)
        if dry_run or not preview.records:
            return False
        if not (yes or _asks("Undo them?")):
            raise click.ClickException("nothing was undone")
        return True

    if (selection := build(Selection, values)) == Selection():
        raise click.UsageError("choose the labels with --source, --reporter, --id, --since or --until")
    with open_console(_settings(values)) as console:
        preview, result = undo_labels(console, selection, agrees)
    if as_json or result:
        content = {"records": preview.records, "standing": preview.standing} | (
            result._asdict() if result else {}
        )
        printing.show(content, as_json, lambda: reports.undone(result))
    if result and result.busy:
        raise click.ClickException(
            f"{result.busy:,} were left, since their ids kept getting labels: run it again"
        )


@click.command()
@click.argument("path", type=NEW_FILE, callback=in_a_folder)
@click.option(
    "--no-sample", is_flag=True, help="Leave the sample, which holds messages' text, out of the file."
)
@_live_options()
def export(path: Path, no_sample: bool, **values: Any) -> None:
    """Back up a live model to PATH, a model file that the library and the commands on files can read."""
    from stream_nb.cli import reports
    from stream_nb.operating.console import open_console
    from stream_nb.operating.models import export_model

    with open_console(_settings(values)) as console:
        summary = export_model(console, path, with_sample=not no_sample)
    click.echo(f"Exported {reports.model(summary)} to {click.format_filename(path)}")


@click.command("import")
@click.argument("path", type=MODEL)
@click.option("--replay", is_flag=True, help="Then learn again the labels that have come since the export.")
@_yes_option
@_live_options("labels_topic", "shadow", "partitions", "start", "ledger_size")
def import_(path: Path, replay: bool, yes: bool, **values: Any) -> None:
    """Start a live model from the model file PATH, or replace one with it. Services may be running."""
    from stream_nb.cli import reports
    from stream_nb.operating.models import import_model
    from stream_nb.streaming.state import Summary

    def agrees(old: Summary) -> bool:
        return yes or _asks(f"{settings.name} is at {reports.model(old)}. Replace all that it has learned?")

    settings = _settings(values)
    if (summary := import_model(settings, path, replay=replay, agrees=agrees)) is None:
        raise click.ClickException("nothing was imported")
    held = f" Scorers stay at version {summary.pinned_version} until `model unpin`."
    click.echo(
        f"{settings.name} is now at {reports.model(summary)}." + held * (summary.pinned_version is not None)
    )


@click.command()
@_live_options()
def pin(**values: Any) -> None:
    """Hold all scorers at the present version, while learning goes on."""
    from stream_nb.operating.console import open_console
    from stream_nb.operating.models import pin_model

    with open_console(_settings(values)) as console:
        version, was_pinned = pin_model(console)
    click.echo(f"Scorers {'were already' if was_pinned else 'are'} held at version {version}.")


@click.command()
@_live_options()
def unpin(**values: Any) -> None:
    """Let the scorers follow the model again."""
    from stream_nb.operating.console import open_console
    from stream_nb.operating.models import unpin_model

    with open_console(_settings(values)) as console:
        version = unpin_model(console)
    click.echo(
        "Scorers were not held." if version is None else f"Scorers are released from version {version}."
    )


@click.command()
@click.argument("challenger")
@_since_option
@click.option(
    "--last", default=10_000, type=click.IntRange(1), show_default=True, help="The most labels to use."
)
@json_option
@_live_options()
def compare(challenger: str, since_ms: int | None, last: int, as_json: bool, **values: Any) -> None:
    """Compare the live model named CHALLENGER with the champion, --name, on the labels that both have had."""
    from stream_nb.cli import printing, reports
    from stream_nb.operating.challenge import compare_models

    champion = _settings(values)
    if challenger == champion.name:
        raise click.UsageError("give the champion as --name, and another model as CHALLENGER")
    result = compare_models(champion, replace(champion, name=challenger, model_topic=None), since_ms, last)
    printing.show(result, as_json, lambda: reports.challenge(result))
