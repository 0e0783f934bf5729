"""Reads and writes batches with confluent-kafka, from the `fast` extra."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import filterfalse, groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from stream_nb.errors import InputError
from stream_nb.streaming.records import Batch, Offsets, Outgoing, Topic
from stream_nb.transport import client
from stream_nb.transport.client import Connection, KafkaReader, kafka_failure
from stream_nb.transport.log import PositionLostError, StartOf

_LOGGER = logging.getLogger("kafka.confluent")


@contextmanager
def _trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            raise PositionLostError(f"Kafka could not {action}: {error.str()}") from exception
        if error.code() == KafkaError._INVALID_ARG:
            raise InputError(f"confluent-kafka could not {action}: {error.str()}") from exception
        raise kafka_failure(action, error.code(), error.str()) from exception


@cache
def knows(name: str) -> bool:
    try:
        Producer({name: "", "logger": _LOGGER})
    except KafkaException as exception:
        return "No such configuration property" not in exception.args[0].str()
    return True


def _connected(kind: Any, connection: Connection, settings: dict[str, Any]) -> Any:
    """The user's properties come before `settings`."""
    settings |= {
        "bootstrap.servers": connection.servers,
        "client.id": "stream-nb",
        "reconnect.backoff.max.ms": client.RECONNECT_MS,
        "allow.auto.create.topics": False,
        "topic.metadata.refresh.interval.ms": connection.properties.get("metadata.max.age.ms", 30_000),
        "logger": _LOGGER,
    }
    if tokens := connection.tokens:
        settings["oauth_cb"] = lambda _: tokens()
    return kind(settings | {name: value for name, value in connection.properties.items() if knows(name)})


class Reader(KafkaReader):
    def __init__(
        self, connection: Connection, name: str, group: str | None, start_of: StartOf | None
    ) -> None:
        """With no `start_of` it is a seeker."""
        super().__init__(start_of or (lambda _: {}))
        self._name, self._has_group = name, group is not None
        settings = {
            "group.id": group or name,  # required, though a reader that assigns itself never uses it
            "session.timeout.ms": connection.session_timeout_ms,
            "heartbeat.interval.ms": connection.heartbeat_ms,
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
            "max.partition.fetch.bytes": client.FETCH_BYTES if start_of else client.SEEK_BYTES,
            "fetch.wait.max.ms": client.FETCH_WAIT_MS if start_of else client.SEEK_WAIT_MS,
            "fetch.queue.backoff.ms": 10,  # the default idles for a second whenever the queue was full
        }
        if not start_of:
            settings |= {"queued.max.messages.kbytes": 1024, "fetch.queue.backoff.ms": 1}
        with _trying_to(f"read {name}"):
            self._consumer = _connected(Consumer, connection, settings)
            if group is None:
                self._on_assign(self._consumer, [TopicPartition(name, 0)])
            else:
                self._consumer.subscribe(
                    [name], on_assign=self._on_assign, on_revoke=lambda *_: self._assign([])
                )

    def seek(self, partition: int, offset: int) -> None:
        super().seek(partition, offset)
        with _trying_to(f"seek in {self._name}"):
            self._consumer.seek(TopicPartition(self._name, partition, offset))

    def turn_to(self, positions: Offsets) -> None:
        super().turn_to(positions)
        with _trying_to(f"seek in {self._name}"):
            self._consumer.assign(self._places(positions))

    def close(self) -> None:
        self._consumer.close()

    def _on_assign(self, consumer: Consumer, assigned: list[TopicPartition]) -> None:
        self._assign(owned.partition for owned in assigned)
        consumer.assign(self._places(self.positions))

    def _places(self, offsets: Offsets) -> list[TopicPartition]:
        return [TopicPartition(self._name, partition, offset) for partition, offset in offsets.items()]

    def _poll(self, timeout: float) -> list[Batch]:
        with _trying_to(f"read {self._name}"):
            # `consume` waits out its whole timeout for a full batch, so wait for one record only.
            first = self._consumer.poll(timeout)
            messages = [] if first is None else [first, *self._consumer.consume(client.READ_RECORDS, 0)]
            if errors := list(filter(None, map(Message.error, messages))):
                for error in errors:
                    if self._has_group or error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                        raise KafkaException(error)
                messages = list(filterfalse(Message.error, messages))
        by_partition: dict[Any, list[Any]] = defaultdict(list)
        for partition, run in groupby(messages, Message.partition):
            by_partition[partition] += run
        return [_batch(partition, own) for partition, own in by_partition.items()]

    def _client_positions(self, partitions: set[int]) -> Offsets:
        with _trying_to(f"read {self._name}"):
            reached = self._consumer.position([TopicPartition(self._name, at) for at in partitions])
        return {place.partition: place.offset for place in reached}

    def _client_commit(self, offsets: Offsets) -> bool:
        with _trying_to(f"commit offsets of {self._name}"):
            results = self._consumer.commit(offsets=self._places(offsets), asynchronous=False)
        return not any(result.error for result in results)


def _batch(partition: int, messages: list[Any]) -> Batch:
    offsets: list[Any] = list(map(Message.offset, messages))
    timestamps = list(map(itemgetter(1), map(Message.timestamp, messages)))
    keys, values = list(map(Message.key, messages)), list(map(Message.value, messages))
    return Batch(partition, offsets[-1] + 1, offsets, timestamps, keys, values, _headers(messages))


def _headers(messages: list[Any]) -> list[Any]:
    try:
        # The client sets its error but still returns. `map` notices that at once; a direct call may not.
        return list(map(Message.headers, messages))
    except (UnicodeDecodeError, SystemError):  # a name that is not UTF-8, which the protocol forbids
        return [None] if len(messages) == 1 else [_headers([message])[0] for message in messages]


class Writer:
    def __init__(self, connection: Connection, topic: Topic) -> None:
        self._name, self._partition = topic.name, -1 if topic.partition is None else topic.partition
        errors: list[KafkaError] = []
        self._errors = errors  # a callback that held `self` would keep the producer's threads alive
        settings = {
            "enable.idempotence": True,  # implies acks=all
            "partitioner": "murmur2_random",  # as kafka-python and Java place keys
            "batch.size": min(client.WRITE_BATCH_BYTES, topic.max_record_bytes),
            "message.max.bytes": topic.max_record_bytes + client.FRAMING_BYTES,
            "delivery.timeout.ms": client.DELIVERY_TIMEOUT_MS,
            "queue.buffering.max.messages": 0,  # no limit: each write is flushed before the next
            "socket.nagle.disable": True,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: errors.append(error),
        }
        with _trying_to(f"write to {self._name}"):
            self._producer = _connected(Producer, connection, settings)

    def write(self, records: Sequence[Outgoing]) -> None:
        produce, name, partition = self._producer.produce, self._name, self._partition
        with _trying_to(f"write to {self._name}"):
            for key, value, headers in records:
                if headers:
                    produce(name, value, key, partition, headers=headers)
                else:
                    produce(name, value, key, partition)
            if self._producer.flush(client.DELIVERY_TIMEOUT_MS / 1000 + 5):
                raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
            if self._errors:
                raise KafkaException(self._errors[0])

    def close(self) -> None:
        self._producer.purge()
