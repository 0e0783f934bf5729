"""Runs the services' drift detectors over a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from stream_nb.drift.accuracy import AccuracyWatch, Check
from stream_nb.drift.lines import Line, accuracy_of, line_of
from stream_nb.drift.vocabulary import Detector
from stream_nb.drift.words import Seen, WordCounts
from stream_nb.files.records import Record, record_batches
from stream_nb.model.classifier import TextClassifier
from stream_nb.model.labels import class_name
from stream_nb.pages.render import legend_name, render

_SCORED_TOGETHER = 50  # before their labels are learned, as in a learner's round
_MOST_CLASSES = 8
_MOST_ALARMS = 200


def drift_lines(records: Iterable[Record], size: int, model: TextClassifier) -> Iterator[Line]:
    """One for each window, of which the last may be short. The model learns any labels."""
    detector, watch, records, done = Detector(), AccuracyWatch(), iter(records), 0
    while True:
        checks: list[Check] = []
        words, alarms = WordCounts(), watch.alarms
        for batch in record_batches(islice(records, size)):
            seen: list[Seen] = []
            for start in range(0, len(batch), _SCORED_TOGETHER):
                _score_then_learn(model, batch[start : start + _SCORED_TOGETHER], seen, checks)
            words.add(WordCounts.of(seen))
        if not words.messages:
            return
        window = detector.add(words, words.messages)
        assert window
        watch.add(checks)
        line = line_of(window) | accuracy_of(watch.figures(checks))
        line["accuracy_alarm"] |= watch.alarms > alarms  # even if it has cleared since
        yield line | {"first": done + 1, "last": done + words.messages}
        done += words.messages


def drift_page(lines: list[Line], source: str) -> str:
    shares: Counter[str] = Counter()
    for line in lines:
        shares.update(line["predicted"])
    return render(
        "drift.html",
        source=source,
        size=lines[0]["messages"],
        messages=lines[-1]["last"],
        has_labels=any(line["labels"] for line in lines),
        windows=[
            {key: value for key, value in line.items() if isinstance(value, float | int | None)}
            for line in lines
        ],
        mix=[
            {"name": legend_name(name), "y": [line["predicted"].get(name, 0) for line in lines]}
            for name, _ in shares.most_common(_MOST_CLASSES)
        ],
        alarms=[line for line in lines if line["alarm"]][:_MOST_ALARMS],
        most_alarms=_MOST_ALARMS,
    )


def _score_then_learn(
    model: TextClassifier, batch: list[Record], seen: list[Seen], checks: list[Check]
) -> None:
    texts = [record.text for record in batch]
    if len(model.class_counts) < 2:
        seen += map(Seen, texts)
    else:
        scores = model.scores(texts, counts_words=True)
        names, coverage = (
            list(map(class_name, scores.outcomes)),
            (scores.words / len(texts), scores.known_words / len(texts)),
        )
        seen += (Seen(text, names[at], *coverage) for text, at in zip(texts, scores.verdicts(), strict=True))
        for record, row in zip(batch, scores.probabilities, strict=True):
            if record.label is not None:
                by_name, label = dict(zip(names, row.tolist(), strict=False)), class_name(record.label)
                checks.append(Check(label, names[row.argmax()], by_name.get(label, 0)))
    if labelled := [record for record in batch if record.label is not None]:
        model.partial_fit([record.text for record in labelled], [record.label for record in labelled])
