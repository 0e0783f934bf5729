"""One process's learner, scorer or both, with the calls that HTTP makes on them."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, Self, TypeVar

from stream_nb.errors import NotReadyError, StreamNBError
from stream_nb.model.choices import new_settings
from stream_nb.model.classifier import TextClassifier
from stream_nb.monitoring.metrics import Metrics
from stream_nb.service.connect import layout_of, patiently
from stream_nb.service.fitting import FittingWorker
from stream_nb.service.following import RESTORING, Follower
from stream_nb.service.lag import LagWorker
from stream_nb.service.learning import LearningWorker
from stream_nb.service.scoring import ScoringWorker
from stream_nb.service.settings import Settings
from stream_nb.service.snapshotting import SnapshotWorker
from stream_nb.service.worker import Context, Worker, logger
from stream_nb.streaming.learner import admit
from stream_nb.streaming.records import Outgoing
from stream_nb.streaming.rejects import UnusableError, fitting
from stream_nb.streaming.replica import Summary
from stream_nb.streaming.scorer import Prediction, predict
from stream_nb.transport.log import Log, Offsets

_TOPICS_OF = {"learner": ("labels", "rejected"), "scorer": ("messages", "predictions", "rejected")}
_STOP_SECONDS = 10
_READ_YOUR_WRITES_SECONDS = 10

_Item = TypeVar("_Item")


class Service:
    """Creates its topics, and runs within a `with` block. Leaving that raises any failure of a worker."""

    def __init__(self, settings: Settings, log: Log, roles: Collection[str]) -> None:
        self.roles = roles
        layout = layout_of(settings)
        new_settings(settings.choices())  # a bad one is refused before any topic is made
        _compile_kernels()
        topics = {"model": patiently(partial(log.ensure, settings.topic("model"), is_model_log=True))}
        for needed in dict.fromkeys(topic for role in roles for topic in _TOPICS_OF[role]):
            topics[needed] = patiently(partial(log.ensure, settings.topic(needed)))
        self.metrics = Metrics(self.summary, lambda: self.why_not_ready() is None)
        self.context = context = Context(settings, layout, log, topics, self.metrics)
        self._follower = Follower(context)
        self._workers: list[Worker] = [self._follower]
        progress: dict[str, Callable[[], Offsets]] = {
            topics["model"].name: lambda: {0: self._follower.position}
        }

        if "learner" in roles:
            self._learning = LearningWorker(context, self._follower)
            patiently(self._learning.open_model)
            helpers = (
                make(context, self._follower, self._learning) for make in (SnapshotWorker, FittingWorker)
            )
            self._workers += [self._learning, *helpers]
            progress[topics["labels"].name] = self._cursors
            self.metrics.watch_topic(topics["labels"].name)
        if "scorer" in roles:
            self._scoring = ScoringWorker(context, self._follower)
            patiently(self._scoring.start_group)
            self._workers.append(self._scoring)
            progress[topics["messages"].name] = lambda: log.committed(
                topics["messages"].name, settings.group("scorer")
            )
            self.metrics.watch_topic(topics["messages"].name)
        self._workers.append(LagWorker(context, progress))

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

    def summary(self) -> Summary:
        return self._follower.replica.summary()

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
        classes = self._follower.replica.classes

        def record(document: Any) -> Outgoing:
            nonlocal classes
            classes = admit(classes, layout.label_in(document)[1])
            return fitting(layout.record(document), topic.max_record_bytes)

        log.write(topic, _each(record, documents))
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

    def score(self, documents: Sequence[Any]) -> list[Prediction]:
        messages = _each(self.context.layout.message_in, documents)
        self.require_restored()
        predictions = predict(self._follower.replica, messages, [None] * len(messages))
        self.metrics.count_predictions(predictions)
        return predictions.items

    def _cursors(self) -> Offsets:
        return self._follower.replica.cursors(self._learning.topic_id)


def _each(read: Callable[[Any], _Item], documents: Sequence[Any]) -> list[_Item]:
    items: list[_Item] = []
    try:
        items.extend(map(read, documents))
    except UnusableError as error:
        raise UnusableError(error.reason, f"item {len(items)} cannot be used: {error}") from None
    return items


def _compile_kernels() -> None:
    """Before joining a group, where a member that is compiling would stall its partitions."""
    notice = threading.Timer(1.5, logger.info, ["compiling the kernels, which are then cached"])
    notice.start()
    try:
        # The log may name any settings, and these reach every kernel.
        model = TextClassifier("vote", ngram_range=(1, 2), min_df=2).partial_fit(["warm up"], ["a"])
        model.predict(["warm up"])
        model.merge(model)
        TextClassifier("stack").partial_fit(["warm", "up"] * 2, ["a", "b"] * 2).predict(["warm up"])
    finally:
        notice.cancel()
