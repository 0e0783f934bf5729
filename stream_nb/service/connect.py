"""From settings to the things that they describe."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from stream_nb.errors import InputError, UnavailableError
from stream_nb.ledger.sources import Sources
from stream_nb.service.settings import Settings
from stream_nb.streaming.layout import Layout
from stream_nb.streaming.reading import LabelReader
from stream_nb.streaming.records import Offsets
from stream_nb.transport.archive import TopicArchive
from stream_nb.transport.log import Log
from stream_nb.transport.oauth import ClientCredentials, Tokens, tokens_in

_START_SECONDS = 20

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


def patiently(call: Callable[[], _Result]) -> _Result:
    """For the steps of starting up, when a new topic or a new broker may not be ready yet."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            return call()
        except UnavailableError as error:
            if time.monotonic() > deadline:
                raise
            logger.info("%s; trying again", error)
            time.sleep(0.25)


def open_log(settings: Settings) -> Log:
    if settings.kafka is None:
        from stream_nb.transport.sqlite import SqliteLog

        return SqliteLog(settings.data)
    from stream_nb.transport.client import Connection
    from stream_nb.transport.kafka import KafkaLog

    properties = settings.client_properties()
    for name, path in properties.items():
        if name.endswith(".location") and not os.access(path, os.R_OK):
            raise InputError(f"the file for {name} cannot be read")
    tokens = _tokens(settings, properties)
    connection = Connection(settings.kafka, int(settings.session_timeout * 1000), properties, tokens)
    return KafkaLog(connection, settings.client, settings.partitions)


def _tokens(settings: Settings, properties: dict[str, str]) -> Tokens | None:
    """One is fetched at once, since a client would hide the cause of a failure."""
    tokens: Tokens | None = None
    if settings.oauth_token_file:
        tokens = tokens_in(Path(settings.oauth_token_file))
    elif settings.oauth_url:
        client = properties.pop("sasl.username"), properties.pop("sasl.password")
        tokens = ClientCredentials(settings.oauth_url, *client, settings.oauth_scope)
    if tokens:
        tokens()
    return tokens


def layout_of(settings: Settings) -> Layout:
    return Layout(
        *(settings.id_path, settings.text_path, settings.label_path, settings.keep, settings.message_format),
        source_path=settings.source_path,
        reporter_path=settings.reporter_path,
    )


@contextmanager
def label_reader(settings: Settings, log: Log) -> Iterator[LabelReader]:
    """For one thread."""
    with (
        closing(TopicArchive(log, lambda: log.ensure(settings.topic("labels")))) as labels,
        closing(TopicArchive(log, lambda: log.ensure(settings.topic("messages")))) as messages,
    ):
        yield LabelReader(layout_of(settings), Sources(settings.source_rank), labels, messages)


def first_offsets(settings: Settings, log: Log, topic: str) -> Offsets:
    """Where `--from` starts a topic."""
    if settings.start == "earliest":
        return log.starts(topic)
    if settings.start == "latest":
        return log.ends(topic)
    return log.offsets_at(topic, settings.start_time_ms())
