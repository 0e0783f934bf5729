"""Results as text for a terminal. Whatever came from a user's file goes through `printable`."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from stream_nb.evaluation.comparison import LENGTHS, Accuracy, Comparison
from stream_nb.evaluation.figures import Threshold
from stream_nb.evaluation.runs import Summary
from stream_nb.files.training import Trained
from stream_nb.model.choices import described
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.labels import Label, class_name
from stream_nb.model.scoring.explanation import Explanation
from stream_nb.model.settings import ModelSettings
from stream_nb.streaming.documents import encode_json, named_keys

_WIDEST_HEADINGS = 70


def show(content: Any, as_json: bool, as_text: Callable[[], str]) -> None:
    click.echo(encode_json(named_keys(content)) if as_json else as_text())


def printable(text: str) -> str:
    """With control characters spelled out, so that none can drive the terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(one)[1:-1] if unicodedata.category(one) in ("Cc", "Cs") else one for one in text)


def training(trained: Trained, path: Path) -> str:
    return (
        f"Learned {trained.messages:,} messages. {click.format_filename(path)} now holds "
        f"{sum(trained.class_counts.values()):,.0f}, with {trained.vocabulary_size:,} features.\n\n"
        + table(
            ["class", "messages"], ([label, f"{count:,.0f}"] for label, count in trained.class_counts.items())
        )
    )


def inspection(model: TextClassifier, top_words: dict[Label, list[tuple[str, float]]]) -> str:
    counts = model.class_counts
    rows = (
        [label, f"{counts[label]:,.0f}", ", ".join(word for word, _ in top_words[label])] for label in counts
    )
    return (
        f"{sum(counts.values()):,.0f} messages and {model.vocabulary_size:,} features. "
        f"Model: {printable(described(model.settings))}.\n\n"
        + table(["class", "messages", "top words"], rows, last="left")
    )


def explanation(why: Explanation, top: int) -> str:
    label, probability = printable(class_name(why.label)), why.probabilities[why.label]
    label = f"unsure, but most likely {label}" if why.unsure else label
    parts = [f"{label}, with probability {probability:.4f} ({why.scoring})"]
    if why.members:
        verdicts = [
            f"{name} says {printable(class_name(member.label))} ({member.probabilities[member.label]:.4f})"
            for name, member in why.members.items()
        ]
        parts.append(f"The members {'agree' if why.agree else 'disagree'}: {', and '.join(verdicts)}.")
    parts += [_contributions(one, top) for one in ([why] if why.scores else why.members.values())]
    if why.ignored:
        more = f" and {len(why.ignored) - top:,} more" * (len(why.ignored) > top)
        parts.append(f"Ignored, as unseen or masked: {printable(', '.join(why.ignored[:top]))}{more}")
    return "\n\n".join(parts)


def evaluation(summary: Summary, settings: ModelSettings) -> str:
    shown = summary.largest_classes()
    figures = [
        f"scored             {summary.scored:,}",
        f"accuracy           {summary.accuracy:.2%} ({summary.majority_accuracy:.2%} by the commonest label)",
        f"macro F1           {summary.macro_f1:.3f}",
        f"log loss           {summary.log_loss:.4f}",
        f"ROC AUC            {_figure(summary.roc_auc, '.4f')}",
        f"calibration error  {summary.calibration_error:.4f}",
    ]
    if settings.thresholds:
        rest = _figure(summary.accuracy_when_sure)
        figures.append(
            f"unsure             {summary.unsure / summary.scored:.2%}; {rest} of the rest were right"
        )
    classes = [
        [name, f"{one.messages:,}", _figure(one.precision), _figure(one.recall), _figure(one.f1, ".3f")]
        for name, one in summary.classes.items()
    ]
    is_numbered = sum(map(len, shown)) > _WIDEST_HEADINGS
    confusion = [
        [f"{at} {label}" if is_numbered else label, *(f"{summary.confusion[label][one]:,}" for one in shown)]
        for at, label in enumerate(shown, 1)
    ]
    cut = f", of the {len(shown)} largest classes (--json has all)" * (len(shown) < len(summary.classes))
    return "\n\n".join(
        [
            f"{summary.messages:,} messages: {summary.method}. Model: {printable(described(settings))}.",
            "\n".join(figures),
            table(["class", "messages", "precision", "recall", "F1"], classes),
            f"Confusion matrix{cut}: a row for each label, and a column for each verdict.",
            table(["", *(range(1, len(shown) + 1) if is_numbered else shown)], confusion),
            *([_thresholds(summary.thresholds)] if summary.thresholds else []),
        ]
    )


def comparison(result: Comparison) -> str:
    def spread(accuracy: Accuracy | None) -> str:
        if accuracy is None:
            return "-"
        return f"{accuracy.mean:.2%}" + (
            "" if accuracy.two_sd is None else f" ± {accuracy.two_sd * 100:5.2f}"
        )

    rows = [
        [
            one.scoring,
            *map(spread, [Accuracy(one.accuracy, one.two_sd), *one.by_length.values()]),
            f"{one.log_loss:.3f}",
        ]
        for one in result.rules
    ]
    rows.append(
        [
            "(messages)",
            *(f"{count:,}" for count in (result.messages, *result.messages_by_length.values())),
            "",
        ]
    )
    verdict = "It is clearly ahead of the rest."
    if result.too_close:
        verdict = f"It is too close to tell apart from: {', '.join(result.too_close)}."
    return (
        f"Accuracy over {result.folds} folds, ± 2 standard deviations in points.\n\n"
        + table(["rule", "overall", *LENGTHS, "log loss"], rows)
        + f"\n\nRecommended: --scoring {result.recommended}\n{verdict}"
    )


def _contributions(why: Explanation, top: int) -> str:
    """For the verdict and the runner-up. Each column adds up to its last row."""
    first, second = why.label, why.label if why.runner_up is None else why.runner_up
    listed, rest = why.contributions[:top], why.contributions[top:]
    parts = [(one.feature + f" (x{one.occurrences})" * (one.occurrences > 1), one.scores) for one in listed]
    if rest:
        sums = {label: sum(one.scores[label] for one in rest) for label in (first, second)}
        parts.append((f"[{len(rest):,} more]", sums))
    parts += [
        (f"[{name}]", part)
        for name, part in (("absence", why.absent), ("length and novelty", why.traits), ("prior", why.prior))
        if any(part.values())
    ]
    rows = [
        [name, f"{part[first]:.2f}", f"{part[second]:.2f}", f"{part[first] - part[second]:+.2f}"]
        for name, part in [*parts, ("[score]", why.scores)]
    ]
    return table([why.scoring, first, second, f"for {class_name(first)}"], rows)


def _thresholds(found: dict[str, Threshold | None]) -> str:
    rows = [
        [name, repr(one.threshold), f"{one.false_positive_rate:.3%}", f"{one.recall:.2%}"]
        if one
        else [name, "none", "-", "-"]
        for name, one in found.items()
    ]
    return table(["within the budget", "threshold", "false positives", "recall"], rows)


def _figure(value: float | None, form: str = ".2%") -> str:
    return "-" if value is None else format(value, form)


def table(
    headings: Sequence[Any], rows: Iterable[Sequence[Any]], middle: str = "right", last: str = "right"
) -> str:
    head, *body = ([printable(class_name(cell)) for cell in row] for row in [headings, *rows])
    alignments = ["left", *[middle] * (len(head) - 2), last]
    return tabulate(body, head, disable_numparse=True, colalign=alignments if body else None)
