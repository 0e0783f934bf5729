"""One process's learner, scorer or both, with the calls that HTTP makes on them."""

import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, Self, TypeVar

from stream_nb.errors import NotReadyError, StreamNBError
from stream_nb.ledger.rows import hashes
from stream_nb.ledger.sources import Sources
from stream_nb.model.choices import new_settings
from stream_nb.monitoring.metrics import Metrics
from stream_nb.service.connect import label_reader, layout_of, patiently
from stream_nb.service.context import Context
from stream_nb.service.drifting import DriftWorker
from stream_nb.service.fitting import FittingWorker
from stream_nb.service.following import RESTORING, Follower
from stream_nb.service.lag import LagWorker
from stream_nb.service.learning import LearningWorker
from stream_nb.service.scoring import ScoringWorker
from stream_nb.service.settings import Settings
from stream_nb.service.snapshotting import SnapshotWorker
from stream_nb.service.tidying import TidyingWorker
from stream_nb.service.warming import compile_kernels
from stream_nb.service.worker import Worker, logger
from stream_nb.streaming.layout import Feedback
from stream_nb.streaming.reading import admit
from stream_nb.streaming.records import Offsets, Outgoing
from stream_nb.streaming.refs import ref_prefix, with_messages
from stream_nb.streaming.rejects import Reason, UnusableError, fitting
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.scorer import Prediction, most_messages, predict
from stream_nb.streaming.state import Summary
from stream_nb.transport.log import Log
from stream_nb.transport.sqlite import SqliteLog

_TOPICS_OF = {"learner": ("labels", "rejected"), "scorer": ("messages", "predictions", "rejected")}
MAX_ANSWERED = 4_000_000  # probabilities, for one request
_STOP_SECONDS = 5
_READ_YOUR_WRITES_SECONDS = 10

_Item = TypeVar("_Item")


class Service:
    """Creates its topics, and runs within a `with` block. Leaving that raises any failure of a worker."""

    def __init__(self, settings: Settings, log: Log, roles: Collection[str]) -> None:
        self.roles = roles
        layout = layout_of(settings)
        new_model = new_settings(settings.choices())  # a bad one is refused before any topic is made
        compile_kernels()
        topics = {"model": patiently(partial(log.ensure, settings.topic("model"), "model"))}
        for needed in dict.fromkeys(topic for role in roles for topic in _TOPICS_OF[role]):
            topics[needed] = patiently(partial(log.ensure, settings.topic(needed)))
        if caution := topics["model"].retention_caution():
            logger.warning("%s", caution)
        self.metrics = Metrics(self.summary, lambda: self.why_not_ready() is None)
        self.context = context = Context(settings, layout, log, topics, self.metrics)
        self._follower = Follower(context)
        self.drift, self.lag = DriftWorker(context), LagWorker(context, self._follower)
        self._workers: list[Worker] = [self._follower, self.lag, *[self.drift] * bool(settings.drift_window)]

        if "learner" in roles:
            self._learning = LearningWorker(context, self._follower)
            patiently(context.refuse_to_forget)
            patiently(lambda: context.open_model(new_model))
            helpers = (
                make(context, self._follower, self._learning) for make in (SnapshotWorker, FittingWorker)
            )
            self._workers += [self._learning, *helpers]
            self.metrics.watch_topic(topics["labels"].name)
            self.metrics.watch_sources(Sources(settings.source_rank).all_shown())
        if "scorer" in roles:
            self._scoring = ScoringWorker(context, self._follower, self.drift)
            patiently(self._scoring.start_group)
            self._workers.append(self._scoring)
            self.metrics.watch_topic(topics["messages"].name)
        if isinstance(log, SqliteLog):
            self._workers.append(TidyingWorker(context, log))

    def __enter__(self) -> Self:
        for worker in self._workers:
            worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.context.stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in self._workers:
            worker.join(max(0, deadline - time.monotonic()))
        for worker in self._workers:
            if worker.failure:
                raise StreamNBError(f"the {worker.name} stopped: {worker.failure}") from worker.failure

    @property
    def is_running(self) -> bool:
        return not self.context.stopping.is_set()

    @property
    def replica(self) -> Replica:
        return self._follower.replica

    def summary(self) -> Summary:
        return self.replica.summary()

    def why_not_ready(self) -> str | None:
        if "scorer" in self.roles:
            return self._scoring.why_waiting()
        return None if self._follower.is_restored else RESTORING

    def require_restored(self) -> None:
        if not self._follower.is_restored:
            raise NotReadyError(RESTORING)

    def learn(self, documents: Sequence[Any]) -> int:
        """Append labels durably: all of them, or none if one cannot be used. Returns how many."""
        log, layout, topic = self.context.log, self.context.layout, self.context.topics["labels"]
        classes, found = self.replica.classes, []

        def record(document: Any) -> Outgoing:
            nonlocal classes
            found.append(one := layout.feedback_in(document))
            classes = classes if one.label is None else admit(classes, one.label)
            return fitting(layout.record(document), topic.max_record_bytes)

        records = _each(record, documents)
        self._require_texts(found)
        log.write(topic, records)
        if log.is_local:  # then the caller's next score can have these labels in it at little cost
            self.wait_until_learned(_READ_YOUR_WRITES_SECONDS)
        return len(documents)

    def wait_until_learned(self, timeout: float) -> bool:
        """Wait for the labels that are in the topic now to be in this process's model."""
        ends = self.context.log.ends(self.context.topics["labels"].name)

        def is_learned() -> bool:
            cursors = self._cursors()
            return all(cursors.get(partition, 0) >= end for partition, end in ends.items())

        return self._follower.wait_until(is_learned, timeout)

    def score(self, documents: Sequence[Any], *, store: bool = False) -> list[Prediction]:
        """With `store`, the messages also go to their topic, which gives each a ref."""
        layout, topic = self.context.layout, self.context.topics["messages"]
        messages = _each(layout.message_in, documents)
        self.require_restored()
        if len(messages) > (most := most_messages(self.replica, MAX_ANSWERED)):
            raise UnusableError(Reason.TOO_LARGE, f"with so many classes, a request may hold {most} messages")
        predictions = predict(self.replica, messages, [None] * len(messages))
        if store:  # and the scorer that finds them there counts them
            records = _each(lambda one: fitting(layout.record(one), topic.max_record_bytes), documents)
            places = self.context.log.place(topic, records)
            for prediction, (partition, offset) in zip(predictions.items, places, strict=True):
                prediction.ref = f"{ref_prefix(topic.id, partition)}{offset}"
        else:
            self.metrics.count_predictions(predictions)
            self.drift.offer(predictions)
            self.lag.scored_over_http += len(messages)
        return predictions.items

    def _require_texts(self, found: list[Any]) -> None:
        """A caller can be told at once of a label that no text will be found for."""
        if any(one.ref is not None for one in found):
            with label_reader(self.context.settings, self.context.log) as reader:
                _each(_raised, with_messages(found, reader.layout, reader.messages))
        if self._without_text(found) and self.wait_until_learned(_READ_YOUR_WRITES_SECONDS):
            for at in self._without_text(found):
                found[at] = self.context.layout.missing_text(", and none is known for its id")
            _each(_raised, found)

    def _without_text(self, found: list[Feedback]) -> list[int]:
        bare = [at for at, one in enumerate(found) if one.text is None and one.label is not None]
        if not bare:
            return []
        given = {str(one.id) for one in found if one.text is not None and one.id is not None}
        bare = [at for at in bare if str(found[at].id) not in given]
        self.require_restored()
        with self.replica.reading() as state:
            entries, _ = state.ledger.entries.of(hashes([str(found[at].id) for at in bare]))
        return [at for at, digest in zip(bare, entries["digest"].tolist(), strict=True) if not digest]

    def _cursors(self) -> Offsets:
        return self.replica.cursors(self._learning.topic_id)


def _each(read: Callable[[Any], _Item], documents: Sequence[Any]) -> list[_Item]:
    items: list[_Item] = []
    try:
        items.extend(map(read, documents))
    except UnusableError as error:
        raise UnusableError(error.reason, f"item {len(items)} cannot be used: {error}") from None
    return items


def _raised(item: object) -> None:
    if isinstance(item, UnusableError):
        raise item
