"""Topics on a Kafka cluster. kafka-python does all the administration, whichever client moves the batches."""

import importlib
import importlib.util
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from stream_nb.errors import InputError, UnavailableError
from stream_nb.streaming.layout import MAX_RECORD_BYTES
from stream_nb.streaming.records import Outgoing, Topic
from stream_nb.transport import client_kafka_python
from stream_nb.transport.client import FRAMING_BYTES, Connection, Writer
from stream_nb.transport.client_kafka_python import commits, common_settings, trying_to
from stream_nb.transport.log import Offsets, Reader, StartOf, TopicKind

# The log is the model: only its own trims may delete from it.
_MODEL_LOG_NEEDS = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_MODEL_LOG_CONFIGS = _MODEL_LOG_NEEDS | {
    "segment.bytes": str(16 << 20),  # a trim frees whole segments only
    "segment.ms": "300000",  # so that the words of retracted labels leave the disk too
    "unclean.leader.election.enable": "false",
}
# Its scorers trim it. The cap is for when they may not.
_CONFIGS = {"model": _MODEL_LOG_CONFIGS, "drift": _MODEL_LOG_CONFIGS | {"retention.bytes": str(128 << 20)}}


class KafkaLog:
    is_local = False

    def __init__(self, connection: Connection, client: str | None, partitions: int) -> None:
        has_confluent = importlib.util.find_spec("confluent_kafka") is not None
        client = client or ("confluent-kafka" if has_confluent else "kafka-python")
        if client == "confluent-kafka" and not has_confluent:
            raise InputError("confluent-kafka is not installed: install stream-nb with its `fast` extra")
        module = "client_confluent" if client == "confluent-kafka" else "client_kafka_python"
        self.description = f"Kafka at {connection.servers} through {client}"
        self._client = importlib.import_module(f"stream_nb.transport.{module}")
        self._connection, self._partitions = connection, partitions
        self._writers: dict[Hashable, Writer] = {}
        self._writing: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        try:
            self._admin = KafkaAdminClient(**common_settings(connection))
        except KafkaError as error:
            raise UnavailableError(
                f"no Kafka broker answers at {connection.servers}: check --kafka and the broker ({error})"
            ) from error
        except ValueError:
            raise InputError(f"--kafka takes HOST:PORT, not {connection.servers!r}") from None

    def ensure(self, name: str, kind: TopicKind = "records") -> Topic:
        with trying_to(f"create the topic {name}"):
            if not self.has(name):
                partitions = self._partitions if kind == "records" else 1
                options = {"num_partitions": partitions, "configs": _CONFIGS.get(kind, {})}
                with suppress(TopicAlreadyExistsError):  # another process won the race
                    self._admin.create_topics({name: options})
                self._admin.wait_for_topics([name])
        described = self._describe(name)
        with trying_to(f"read the settings of {name}"):
            found = self._admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
        configs = {key: entry["value"] for key, entry in found["topic"][name].items()}
        if not configs:  # the broker that answered has not heard of it yet
            raise UnavailableError(f"Kafka gave no settings for the topic {name}")
        if kind != "records" and (partitions := len(described["partitions"])) != 1:
            raise InputError(
                f"the {kind} topic {name} has {partitions} partitions and needs one: choose another"
            )
        if kind == "model":
            _check_model_log(name, configs)
        max_record_bytes = min(int(configs["max.message.bytes"]) - FRAMING_BYTES, MAX_RECORD_BYTES)
        return Topic(name, str(described["topic_id"]), max_record_bytes)

    def has(self, name: str) -> bool:
        with trying_to(f"find the topic {name}"):
            return bool(
                self._admin.describe_topics([name])[0]["error_code"] != UnknownTopicOrPartitionError.errno
            )

    def topic_id(self, name: str) -> str:
        return str(self._describe(name)["topic_id"])

    def starts(self, name: str) -> Offsets:
        return self._offsets(name, OffsetSpec.EARLIEST)

    def ends(self, name: str) -> Offsets:
        return self._offsets(name, OffsetSpec.LATEST)

    def offsets_at(self, name: str, time_ms: int) -> Offsets:
        return self.ends(name) | {
            at: offset for at, offset in self._offsets(name, time_ms).items() if offset >= 0
        }

    def committed(self, name: str, group: str) -> Offsets:
        with trying_to(f"read the offsets of the group {group}"):
            found = self._admin.list_group_offsets({group: None})[group]
        return {
            at.partition: entry.offset
            for at, entry in found.items()
            if at.topic == name and entry.offset >= 0
        }

    def start_group(self, name: str, group: str, offsets: Offsets) -> None:
        with trying_to(f"start the group {group}"):
            for outcome in self._admin.alter_group_offsets(group, commits(name, offsets)).values():
                if outcome.errno and not self.committed(name, group):
                    raise outcome()

    def reader(self, name: str, group: str | None, start_of: StartOf) -> Reader:
        reader: Reader = self._client.Reader(self._connection, name, group, start_of)
        return reader

    def seeker(self, name: str) -> Reader:
        reader: Reader = self._client.Reader(self._connection, name, None, None)
        return reader

    def write(self, topic: Topic, records: Sequence[Outgoing]) -> None:
        self._write(self._client.Writer, topic, records)

    def place(self, topic: Topic, records: Sequence[Outgoing]) -> list[tuple[int, int]]:
        futures = self._write(client_kafka_python.Writer, topic, records) or []
        return [(future.value.partition, future.value.offset) for future in futures]

    def trim(self, name: str, offset: int) -> None:
        with trying_to(f"trim {name}"):
            self._admin.delete_records({TopicPartition(name, 0): offset})

    def delete(self, names: Sequence[str]) -> None:
        with trying_to("delete topics"):
            self._admin.delete_topics(list(names))

    def close(self) -> None:
        for writer in list(self._writers.values()):
            writer.close()
        self._admin.close()

    def _write(
        self, kind: Callable[[Connection, Topic], Writer], topic: Topic, records: Sequence[Outgoing]
    ) -> Any:
        with self._writing[key := (kind, topic.name)]:
            if key not in self._writers:
                self._writers[key] = kind(self._connection, topic)
            try:
                return self._writers[key].write(records) if records else None
            except Exception:
                self._writers.pop(key).close()  # a producer that has failed may stay broken
                raise

    def _describe(self, name: str) -> Any:
        with trying_to(f"find the topic {name}"):
            (described,) = self._admin.describe_topics([name])
            if described["error_code"]:
                raise for_code(described["error_code"])()
        return described

    def _offsets(self, name: str, spec: Any) -> Offsets:
        partitions = [entry["partition_index"] for entry in self._describe(name)["partitions"]]
        with trying_to(f"read the offsets of {name}"):
            specs = {TopicPartition(name, partition): spec for partition in partitions}
            found = self._admin.list_partition_offsets(specs, IsolationLevel.READ_COMMITTED)
        return {at.partition: entry.offset for at, entry in found.items()}


def _check_model_log(name: str, configs: dict[str, str]) -> None:
    if wrong := [f"{key}={value}" for key, value in _MODEL_LOG_NEEDS.items() if configs[key] != value]:
        raise InputError(f"Kafka would delete the model from the topic {name}: set {', '.join(wrong)} on it")
