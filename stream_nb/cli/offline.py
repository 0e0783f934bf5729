"""The commands on files. Each imports what it needs when it runs, so that `--help` is quick."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream_nb.cli.options import (
    FILE,
    MODEL,
    NEW_FILE,
    build,
    config_option,
    in_a_folder,
    json_option,
    options_of,
)
from stream_nb.files.options import FileOptions
from stream_nb.model.options import ModelOptions
from stream_nb.model.settings import FIXED_SETTINGS
from stream_nb.service.settings import DEFAULT_WINDOW, LEAST_WINDOW

if TYPE_CHECKING:
    from stream_nb.model.classifier import TextClassifier

_ALL_SETTINGS = {field.name for field in fields(ModelOptions)}
_FIXED = set(FIXED_SETTINGS)  # a stored model has its own

_model_option = click.option("--model", "model_path", type=MODEL, required=True, help="The model file.")
_starting_option = click.option(
    "--model", "model_path", type=MODEL, help="Start from this model, which is left as it is."
)
_report_option = click.option(
    "--report", type=NEW_FILE, callback=in_a_folder, help="Also write an HTML page with the curves."
)


def _choices(values: dict[str, Any]) -> dict[str, Any]:
    return build(ModelOptions, values).choices()


def _starting_model(path: Path | None, values: dict[str, Any]) -> "TextClassifier":
    from stream_nb.model.classifier import TextClassifier

    return TextClassifier.load(path, **_choices(values)) if path else TextClassifier(**_choices(values))


def _check_report(report: Path | None, *inputs: str | Path | None) -> None:
    if report and report.exists() and any(one and one != "-" and report.samefile(one) for one in inputs):
        raise click.UsageError("--report would overwrite an input")


def _write_report(report: Path, page_of: Callable[[str], str], file: str) -> None:
    source = "standard input" if file == "-" else click.format_filename(Path(file).resolve().name)
    report.write_text(page_of(source), "utf-8")
    click.echo(f"Wrote {click.format_filename(report)}", err=True)


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--model", "model_path", type=NEW_FILE, callback=in_a_folder, required=True, help="The model file."
)
@click.option(
    "--no-sample", is_flag=True, help="Leave the sample, which holds messages' text, out of the file."
)
@json_option
@config_option
@options_of(ModelOptions)
@options_of(FileOptions)
def train(file: str, model_path: Path, no_sample: bool, as_json: bool, **values: Any) -> None:
    """Learn a labelled FILE, adding to the model if it exists.

    FILE is JSON Lines, CSV, TSV or mail, gzipped or not, or a folder that has a folder for each class; - is
    standard input. The model changes only if all of FILE can be learned.
    """
    from stream_nb.cli import printing
    from stream_nb.files.training import train_file

    trained = train_file(
        file, build(FileOptions, values), model_path, _choices(values), with_sample=not no_sample
    )
    printing.show(trained, as_json, lambda: printing.training(trained, model_path))


@click.command()
@click.argument("file", type=FILE)
@_model_option
@click.option(
    "--json/--csv", "as_json", default=True, help="The form of the predictions.  [default: JSON Lines]"
)
@config_option
@options_of(ModelOptions, hidden=_FIXED)
@options_of(FileOptions, hidden={"exact_labels", "label"})
def score(file: str, model_path: Path, as_json: bool, **values: Any) -> None:
    """Print a prediction for each message of FILE, in order.

    FILE is as for `train`, or has a message on each line. It needs no labels.
    """
    from stream_nb.cli.predictions import print_predictions, scoring_model

    print_predictions(scoring_model(model_path, _choices(values)), file, build(FileOptions, values), as_json)


@click.command()
@click.argument("text", required=False)
@click.option("--file", type=FILE, help="Explain each message of this file, in place of TEXT.")
@_model_option
@click.option(
    "--top", default=12, type=click.IntRange(0), show_default=True, help="Words to list; JSON has all."
)
@json_option
@config_option
@options_of(ModelOptions, hidden=_FIXED)
@options_of(FileOptions, hidden={"exact_labels", "label"})
def explain(
    text: str | None, file: str | None, model_path: Path, top: int, as_json: bool, **values: Any
) -> None:
    """Show why the model gives TEXT its label. With -, the text is all of standard input."""
    if (text is None) == (file is None):
        raise click.UsageError("give either a TEXT or --file")
    from stream_nb.cli.predictions import print_explanations, scoring_model

    model = scoring_model(model_path, _choices(values))
    print_explanations(model, text, file, build(FileOptions, values), top, as_json)


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option(
    "--delay", default=0, type=click.IntRange(0), metavar="N", help="Learn each label N messages late."
)
@click.option("--test", type=FILE, help="Learn all of FILE, and then score this labelled file.")
@_starting_option
@_report_option
@click.option(
    "--false-positives",
    "budget",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Find the thresholds at which a class takes at most this share of the others, such as 0.001.",
)
@json_option
@config_option
@options_of(ModelOptions)
@options_of(FileOptions, hidden={"lines"})
def evaluate(
    file: str | None,
    delay: int,
    test: str | None,
    model_path: Path | None,
    report: Path | None,
    **values: Any,
) -> None:
    """Measure a model on a labelled FILE: each message is scored, and then learned.

    FILE is as for `train`. It may be left out to score --test with a stored --model.
    """
    if file is None and not (test and model_path):
        raise click.UsageError("give a FILE, or both --model and --test")
    if test and delay:
        raise click.UsageError("--delay has no meaning with --test")
    _check_report(report, file, test, model_path)
    from stream_nb.cli import printing
    from stream_nb.evaluation.runs import evaluate_files

    model = _starting_model(model_path, values)
    result = evaluate_files(
        model, file, test, build(FileOptions, values), delay=delay, with_curve=bool(report)
    )
    if values["budget"] is not None:
        result.summary.thresholds = result.figures.thresholds_for(values["budget"])
    printing.show(
        result.summary, values["as_json"], lambda: printing.evaluation(result.summary, model.settings)
    )
    if report:
        from stream_nb.evaluation.report import report_page

        _write_report(report, partial(report_page, result, model), test or file or "")


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--window",
    default=DEFAULT_WINDOW,
    type=click.IntRange(LEAST_WINDOW),
    show_default=True,
    help="Messages in a window.",
)
@_starting_option
@_report_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each window.")
@config_option
@options_of(ModelOptions)
@options_of(FileOptions, hidden={"label"})
def drift(file: str, window: int, model_path: Path | None, report: Path | None, **values: Any) -> None:
    """Find where the words of FILE change and, if it has labels, where accuracy falls.

    FILE is as for `score`, in the order in which its messages came. Any labels are scored and then learned.
    """
    _check_report(report, file, model_path)
    from stream_nb.cli.drift import print_drift
    from stream_nb.evaluation.drifting import drift_page

    model, options = _starting_model(model_path, values), build(FileOptions, values)
    lines = print_drift(file, options, window, model, as_json=values["as_json"], keeps_lines=bool(report))
    if report:
        _write_report(report, partial(drift_page, lines), file)


@click.command()
@click.argument("file", type=FILE)
@json_option
@config_option
@options_of(ModelOptions, _ALL_SETTINGS - {"scoring", "half_life", "thresholds"})
@options_of(FileOptions, hidden={"lines"})
def compare(file: str, as_json: bool, **values: Any) -> None:
    """Rank the scoring rules on a labelled FILE, and recommend one. FILE is as for `train`."""
    from stream_nb.cli import printing
    from stream_nb.evaluation.comparison import compare_rules
    from stream_nb.files.checked import checked_file

    with checked_file(file, build(FileOptions, values)) as checked:
        result = compare_rules(checked, _choices(values))
    printing.show(result, as_json, lambda: printing.comparison(result))


@click.group()
def model() -> None:
    """Inspect a model file; back up, import, pin or compare a live model."""


@model.command()
@click.argument("path", type=MODEL, required=False)
@click.option("--model", "model_path", type=MODEL, help="The model file, in place of PATH.")
@click.option(
    "--top", default=10, type=click.IntRange(1), show_default=True, help="Words to list for each class."
)
@json_option
def inspect(path: Path | None, model_path: Path | None, top: int, as_json: bool) -> None:
    """Show a model file's settings, classes and top words."""
    if not (path := path or model_path):
        raise click.UsageError("give the PATH of a model file")
    from msgspec.structs import asdict

    from stream_nb.cli import printing
    from stream_nb.model.classifier import TextClassifier

    loaded = TextClassifier.load(path)
    top_words = loaded.top_words(top)
    content = {
        "settings": asdict(loaded.settings),
        "messages": sum(loaded.class_counts.values()),
        "class_counts": loaded.class_counts,
        "vocabulary_size": loaded.vocabulary_size,
        "top_words": top_words,
    }
    printing.show(content, as_json, lambda: printing.inspection(loaded, top_words))
