"""A copy of a live model, and a way to append to its log."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial

from stream_nb.errors import InputError, StreamNBError
from stream_nb.model.options import ModelOptions
from stream_nb.model.settings import ModelSettings
from stream_nb.monitoring.metrics import Metrics
from stream_nb.service.connect import layout_of, open_log, patiently
from stream_nb.service.context import Context
from stream_nb.service.following import Follower
from stream_nb.service.settings import Settings
from stream_nb.streaming.replica import Replica


class Console:
    def __init__(self, context: Context, follower: Follower) -> None:
        self.context, self._follower = context, follower
        self.max_bytes = context.topics["model"].max_record_bytes

    @property
    def replica(self) -> Replica:
        return self._follower.replica

    def append(self, entries: list[bytes]) -> None:
        """Returns once the replica has read them. The log's rules make it safe to try again."""
        for entry in entries:
            patiently(partial(self.context.append_to_model_log, [entry]))
        if not patiently(self._follower.catch_up):
            raise StreamNBError(str(self._follower.failure))


@contextmanager
def open_console(settings: Settings, create: ModelSettings | None = None) -> Iterator[Console]:
    """A model that does not exist is an error, unless there are settings to `create` it with."""
    name = settings.topic("model")
    if not create and settings.kafka is None and not (settings.data / "log.sqlite3").exists():
        raise InputError(f"there is no model in the folder {settings.data}: give --data, or --kafka")
    with closing(open_log(settings)) as log:
        if not create and not (log.has(name) and patiently(lambda: log.end(name))):
            raise InputError(f"{log.description} has no model in the topic {name}: check --name")
        topics = {"model": patiently(partial(log.ensure, name, "model"))}
        metrics = Metrics(lambda: follower.replica.summary(), lambda: True)
        context = Context(settings, layout_of(settings), log, topics, metrics)
        if create:
            topics["labels"] = patiently(partial(log.ensure, settings.topic("labels")))
            patiently(partial(context.open_model, create))
        # It reads the model as it is stored, whatever a shared file of settings would choose.
        context.settings = replace(settings, ledger_size=None, **asdict(ModelOptions()))
        follower: Follower = Follower(context)
        follower.start()
        try:
            console = Console(context, follower)
            console.append([])
            yield console
        finally:
            context.stopping.set()
            follower.join(5)


def now_ms() -> int:
    return int(time.time() * 1000)
