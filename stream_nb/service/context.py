"""What the jobs of one process share."""

import logging
import threading
import uuid
from dataclasses import dataclass, field

from stream_nb.errors import DeniedError, StreamNBError
from stream_nb.ledger.size import DEFAULT_IDS
from stream_nb.model.settings import ModelSettings
from stream_nb.monitoring.metrics import Metrics
from stream_nb.service.connect import first_offsets
from stream_nb.service.settings import Settings
from stream_nb.streaming.entries import ENTRY, Opening
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.records import Offsets, Topic
from stream_nb.streaming.rejects import Reject
from stream_nb.transport.log import Log

logger = logging.getLogger("stream_nb")


@dataclass
class Context:
    settings: Settings
    layout: Layout
    log: Log
    topics: dict[str, Topic]  # by role, as they were at the start
    metrics: Metrics
    writer: str = field(default_factory=lambda: uuid.uuid4().hex)  # this process's name in the model log
    stopping: threading.Event = field(default_factory=threading.Event)
    untrimmable: set[str] = field(default_factory=set)

    def report_skipped(self, source: Topic, rejects: list[Reject], tombstones: int) -> None:
        rejected = self.topics["rejected"]
        self.log.write(rejected, [reject.record(rejected) for reject in rejects])
        self.metrics.count_skipped(source.name, rejects, tombstones)

    def append(self, topic: Topic, entries: list[bytes]) -> None:
        self.log.write(topic, [(None, entry, None) for entry in entries])

    def append_to_model_log(self, entries: list[bytes]) -> None:
        self.append(self.topics["model"], entries)

    def trim(self, topic: Topic, offset: int) -> None:
        """Nothing is lost if it fails, and the next snapshot brings another try."""
        try:
            self.log.trim(topic.name, offset)
        except StreamNBError as error:
            if topic.name not in self.untrimmable:
                logger.warning("%s; until then only its retention trims it", error)
            if isinstance(error, DeniedError):
                self.untrimmable.add(topic.name)

    def refuse_to_forget(self) -> None:
        """A new model in place of a deleted one would lack, unnoticed, the labels that have gone since."""
        settings, log, labels = self.settings, self.log, self.topics["labels"].name
        group, model = settings.group("learner"), self.topics["model"].name
        if (
            log.committed(labels, group)
            and not log.end(model)
            and any(first_offsets(settings, log, labels).values())
        ):
            raise StreamNBError(
                f"{model} is empty, but the group {group} has learned labels that would not be read again: "
                "import an export, or start afresh by deleting that group or under a new --name"
            )

    def open_model(self, model: ModelSettings) -> None:
        """Create the model if its log is empty. This fixes where `--from` starts it."""
        settings, labels = self.settings, self.topics["labels"]
        if self.log.end(self.topics["model"].name) == 0:
            size = DEFAULT_IDS if settings.ledger_size is None else settings.ledger_size
            opening = Opening(model, {labels.id: first_offsets(settings, self.log, labels.name)}, size)
            self.append_to_model_log([ENTRY.seal(opening)])

    def past_any_loss(self, topic: str, partitions: list[int], wanted: Offsets) -> Offsets:
        """Each partition's wanted offset, or else the first that retention has left. A loss is reported."""
        starts = self.log.starts(topic)
        for partition, offset in wanted.items():
            if (lost := starts[partition] - offset) > 0:
                self.metrics.count_lost(topic, lost)
                logger.error(
                    "%s partition %d lost %d offsets from %d on: they were deleted before they were read",
                    *(topic, partition, lost, offset),
                )
        return {partition: max(wanted.get(partition, 0), starts[partition]) for partition in partitions}
