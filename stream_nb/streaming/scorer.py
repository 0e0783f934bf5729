"""Turns messages into predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import msgspec

from stream_nb.model.labels import Label, class_name
from stream_nb.streaming.documents import Document, encode_json
from stream_nb.streaming.layout import Layout, Message
from stream_nb.streaming.records import Batch, Outgoing, Topic, iso_time
from stream_nb.streaming.refs import ref_prefix
from stream_nb.streaming.rejects import Reject, UnusableError, fitting
from stream_nb.streaming.replica import Replica


class Override(msgspec.Struct):
    """Why a prediction's label is not the model's to choose."""

    reason: str
    labelled_at: str | None
    model_label: Label


class Prediction(msgspec.Struct, omit_defaults=True, gc=False):
    id: Any
    label: Label
    probabilities: dict[str, float]
    model_version: int
    ref: str | None
    fields: Document | None = None
    override: Override | None = None


@dataclass
class Predictions:
    items: list[Prediction]
    words: int
    known_words: int
    overrides: int
    texts: list[str]

    @cached_property
    def labels(self) -> list[Label]:
        return [prediction.label for prediction in self.items]


@dataclass
class Scored:
    predictions: Predictions
    records: list[Outgoing]
    rejects: list[Reject]
    tombstones: int


def why_not_ready(class_counts: dict[Label, float], min_labels: int) -> str | None:
    """Why a scorer must leave its messages waiting, if it must."""
    first, second = [*sorted(class_counts.values(), reverse=True), 0, 0][:2]
    if second >= max(min_labels, 1):
        return None
    return (
        f"two classes need {min_labels} labels each (--min-labels); the largest two have {first} and {second}"
    )


def most_messages(replica: Replica, probabilities: int) -> int:
    """How many messages' predictions hold at most so many."""
    return probabilities // max(1, len(replica.summary(as_scored=True).class_counts))


def predict(replica: Replica, messages: Sequence[Message], refs: Iterable[str | None]) -> Predictions:
    texts = [message[1] for message in messages]
    (scores, version), overrides = replica.score(texts), replica.overrides(texts)
    classes, names = scores.outcomes, [class_name(label) for label in scores.classes]
    best, rows = scores.verdicts().tolist(), scores.probabilities.tolist()
    items = [
        Prediction(id, classes[column], dict(zip(names, row)), version, ref, kept)  # noqa: B905 (strict is slow)
        for (id, _, kept), column, row, ref in zip(messages, best, rows, refs, strict=True)
    ]
    for at, (label, time_ms) in overrides.items():
        items[at].override = Override(
            "a moderator gave this text that label", iso_time(time_ms), items[at].label
        )
        items[at].label = label
    return Predictions(items, scores.words, scores.known_words, len(overrides), texts)


def score_batch(
    replica: Replica, layout: Layout, source: Topic, batch: Batch, max_record_bytes: int
) -> Scored:
    """A prediction or a reject for each record that is not a tombstone."""
    messages, places, rejects, tombstones = [], [], [], 0
    for at, (key, value) in enumerate(zip(batch.keys, batch.values, strict=True)):
        if value is None:
            tombstones += 1
            continue
        try:
            messages.append(layout.read_message(key, value))
            places.append(at)
        except UnusableError as error:
            rejects.append(Reject.of(error, source, batch, at))

    origin = ref_prefix(source.id, batch.partition)
    predictions = predict(replica, messages, [f"{origin}{batch.offsets[at]}" for at in places])
    records, unfit = [], set()
    for at, prediction in zip(places, predictions.items, strict=True):
        try:
            record = batch.keys[at], encode_json(prediction), batch.headers[at]
            records.append(fitting(record, max_record_bytes, "its prediction, with key and headers,"))
        except UnusableError as error:
            rejects.append(Reject.of(error, source, batch, at))
            unfit.add(at)
    if unfit:
        fits = [at not in unfit for at in places]
        predictions.items = list(compress(predictions.items, fits))
        predictions.texts = list(compress(predictions.texts, fits))
    return Scored(predictions, records, rejects, tombstones)
