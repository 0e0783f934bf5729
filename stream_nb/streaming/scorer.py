"""Turns messages into predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

import msgspec

from stream_nb.model.labels import Label, class_name
from stream_nb.model.scoring.rule import Scores
from stream_nb.streaming.documents import Document, encode_all, encode_json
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
    probabilities: Any  # by class name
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
    labels: list[Label]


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
    return probabilities // max(1, len(replica.scored_classes))


def probabilities_by_name(scores: Scores) -> Iterator[Any]:
    """For each message, something that encodes as an object."""
    return map(_object_maker(tuple(map(class_name, scores.classes))), *scores.probabilities.T.tolist())


@lru_cache(8)
def _object_maker(names: tuple[str, ...]) -> Callable[..., Any]:
    """A struct is made several times faster than a dict, but takes no name that needs an escape."""
    spelled = {f"class_{at}": name for at, name in enumerate(names)}
    try:
        return msgspec.defstruct("Probabilities", list(spelled), rename=spelled, gc=False)
    except ValueError:
        return lambda *row: dict(zip(names, row, strict=True))


def predict(replica: Replica, messages: Sequence[Message], refs: Iterable[str | None]) -> Predictions:
    texts = [message.text for message in messages]
    (scores, version), overrides = replica.score(texts), replica.overrides(texts)
    labels = list(map(scores.outcomes.__getitem__, scores.verdicts().tolist()))
    ids, kept = [message.id for message in messages], [message.kept for message in messages]
    items = list(map(Prediction, ids, labels, probabilities_by_name(scores), repeat(version), refs, kept))
    for at, (label, time_ms) in overrides.items():
        items[at].override = Override(
            "a moderator gave this text that label", iso_time(time_ms), items[at].label
        )
        items[at].label = labels[at] = label
    return Predictions(items, scores.words, scores.known_words, len(overrides), texts, labels)


def score_batch(
    replica: Replica, layout: Layout, source: Topic, batch: Batch, max_record_bytes: int
) -> Scored:
    """A prediction or a reject for each record that is not a tombstone."""
    batch, tombstones = batch.without_tombstones()
    messages: list[Any] = layout.read_messages(batch.keys, batch.values)  # type: ignore[arg-type]
    rejects = []
    if UnusableError in set(map(type, messages)):
        is_read = [not isinstance(one, UnusableError) for one in messages]
        rejects = [Reject.of(one, source, batch, at) for at, one in enumerate(messages) if not is_read[at]]
        batch, messages = batch.keeping(is_read), list(compress(messages, is_read))
    origin = ref_prefix(source.id, batch.partition)
    predictions = predict(replica, messages, [f"{origin}{offset}" for offset in batch.offsets])
    if not any(batch.headers):  # then nearly always all fit, which is quicker to see than that each does
        with suppress(UnusableError):
            values, keys = encode_all(predictions.items), filter(None, batch.keys)
            if max(map(len, values), default=0) + max(map(len, keys), default=0) <= max_record_bytes:
                return Scored(predictions, list(zip(batch.keys, values, repeat(None))), rejects, tombstones)

    records, fits = [], [True] * len(messages)
    for at, prediction in enumerate(predictions.items):
        try:
            record = batch.keys[at], encode_json(prediction), batch.headers[at]
            records.append(fitting(record, max_record_bytes, "its prediction, with key and headers,"))
        except UnusableError as error:
            rejects.append(Reject.of(error, source, batch, at))
            fits[at] = False
    columns: list[list[Any]] = [predictions.items, predictions.texts, predictions.labels]
    for column in columns:
        column[:] = compress(column, fits)
    return Scored(predictions, records, rejects, tombstones)
