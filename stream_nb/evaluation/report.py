"""An evaluation as one page that asks for nothing from outside."""

from typing import Any

import numpy as np

from stream_nb.evaluation.runs import Evaluation, Summary
from stream_nb.model.choices import described
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.labels import class_name
from stream_nb.pages.render import legend_name, render

_TOP_WORDS = 10


def report_page(evaluation: Evaluation, model: TextClassifier, source: str) -> str:
    summary, shown = evaluation.summary, evaluation.summary.largest_classes()
    top_words = {class_name(label): words for label, words in model.top_words(_TOP_WORDS).items()}
    return render(
        "evaluation.html",
        source=source,
        settings=described(model.settings),
        summary=summary,
        shown=shown,
        top_words={name: top_words.get(name, []) for name in shown},
        charts={"roc": _roc_lines(evaluation, shown), **_other_lines(summary)},
    )


def _roc_lines(evaluation: Evaluation, shown: list[str]) -> list[dict[str, Any]]:
    lines = []
    for name in shown[-1:] if len(evaluation.summary.classes) == 2 else shown:  # two would mirror each other
        if curve := evaluation.figures.roc(name):
            x, y = np.unique(np.round(curve, 4), axis=1).tolist()
            lines.append({"name": legend_name(name), "x": x, "y": y})
    return lines


def _other_lines(summary: Summary) -> dict[str, list[dict[str, Any]]]:
    curve, bins = summary.learning_curve, summary.reliability
    x = [point.messages for point in curve]
    learning = [{"name": "on the test file", "x": x, "y": [point.accuracy for point in curve]}]
    if curve[0].so_far is not None:
        so_far = {"name": "so far", "x": x, "y": [point.so_far for point in curve], "mode": "lines"}
        learning = [learning[0] | {"name": "since the last point"}, so_far]
    reliability = {
        "name": "verdicts",
        "x": [one.probability for one in bins],
        "y": [one.accuracy for one in bins],
        "text": [f"{one.messages:,} messages" for one in bins],
        "marker": {"size": [6 + 16 * (one.messages / summary.scored) ** 0.5 for one in bins]},
    }
    return {"learning": learning, "reliability": [reliability]}
