"""Topics on a Kafka cluster. kafka-python does all the administration, whichever client moves the batches."""

import importlib
import importlib.util
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any

from kafka import IsolationLevel, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import (
    GroupAuthorizationFailedError,
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from stream_nb.errors import DeniedError, InputError, StreamNBError, UnavailableError
from stream_nb.streaming.records import MAX_RECORD_BYTES, Offsets, Outgoing, Topic
from stream_nb.transport import client_kafka_python, kafka_python
from stream_nb.transport.client import DELIVERY_TIMEOUT_MS, FRAMING_BYTES, Connection, Writer, kafka_failure
from stream_nb.transport.client_kafka_python import commits
from stream_nb.transport.log import Reader, StartOf, TopicKind
from stream_nb.transport.topic_settings import DEFAULT_RECORD_BYTES, NEW_CONFIGS, faults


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
        for name in connection.properties:
            if not kafka_python.knows(name) and not (
                client == "confluent-kafka" and self._client.knows(name)
            ):
                raise InputError(f"--kafka-option names a property that {client} does not have: {name}")
        self._admins = kafka_python.Admins(connection)

    def ensure(self, name: str, kind: TopicKind = "records") -> Topic:
        if not self.has(name):
            self._create(name, kind)
        described, configs = self._describe(name), {}
        if "describeconfigs" in _rights(described):
            with self._admins.to(f"read the settings of {name}") as admin:
                found = admin.describe_configs([ConfigResource("topic", name)], config_filter="all")
            configs = {key: entry["value"] for key, entry in found["topic"][name].items()}
            if not configs:  # the broker that answered has not heard of it yet
                raise UnavailableError(f"Kafka gave no settings for the topic {name}")
        if kind != "records" and (fault := next(faults(kind, self.ends(name), configs), None)):
            raise InputError(f"the {kind} topic {name} {fault}")
        record_bytes = int(configs.get("max.message.bytes", DEFAULT_RECORD_BYTES)) - FRAMING_BYTES
        retention = (int(configs.get(key, -1)) for key in ("retention.ms", "retention.bytes"))
        partition = None if kind == "records" else 0
        return Topic(
            name, str(described["topic_id"]), min(record_bytes, MAX_RECORD_BYTES), partition, *retention
        )

    def may_create(self, name: str, kind: TopicKind) -> bool:
        try:
            self._create(name, kind, validate_only=True)
        except UnavailableError:
            raise
        except StreamNBError:
            return False
        return True

    def topic_rights(self, name: str) -> set[str]:
        """Operations, in lower case and without underscores."""
        try:
            return _rights(self._describe(name))
        except DeniedError:
            return set()

    def group_rights(self, group: str) -> set[str]:
        """Of a group that does not exist yet, Kafka tells only whether it may be described."""
        with self._admins.to(f"describe the group {group}") as admin, suppress(GroupAuthorizationFailedError):
            return _rights(admin.describe_groups([group])[group])
        return set()

    def replicas(self, name: str) -> int:
        return len(self._describe(name)["partitions"][0]["replica_nodes"])

    def has(self, name: str) -> bool:
        with self._admins.to(f"find the topic {name}") as admin:
            return bool(admin.describe_topics([name])[0]["error_code"] != UnknownTopicOrPartitionError.errno)

    def topic_id(self, name: str) -> str:
        return str(self._describe(name)["topic_id"])

    def starts(self, name: str) -> Offsets:
        return self._offsets(name, OffsetSpec.EARLIEST)

    def ends(self, name: str) -> Offsets:
        return self._offsets(name, OffsetSpec.LATEST)

    def end(self, name: str) -> int:
        return self._offsets(name, OffsetSpec.LATEST, [0])[0]

    def offsets_at(self, name: str, time_ms: int) -> Offsets:
        return self.ends(name) | {
            at: offset for at, offset in self._offsets(name, time_ms).items() if offset >= 0
        }

    def committed(self, name: str, group: str) -> Offsets:
        with self._admins.to(f"read the offsets of the group {group}") as admin:
            found = admin.list_group_offsets({group: None})[group]
        return {
            at.partition: entry.offset
            for at, entry in found.items()
            if at.topic == name and entry.offset >= 0
        }

    def start_group(self, name: str, group: str, offsets: Offsets) -> None:
        with self._admins.to(f"start the group {group}") as admin:
            for outcome in admin.alter_group_offsets(group, commits(name, offsets)).values():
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
        with self._admins.to(f"trim {name}") as admin:
            admin.delete_records({TopicPartition(name, 0): offset})

    def delete(self, names: Sequence[str]) -> None:
        with self._admins.to("delete topics") as admin:
            admin.delete_topics(list(names))

    def close(self) -> None:
        for writer in list(self._writers.values()):
            writer.close()
        self._admins.close()

    def _write(
        self, kind: Callable[[Connection, Topic], Writer], topic: Topic, records: Sequence[Outgoing]
    ) -> Any:
        if not self._writing[key := (kind, topic.name)].acquire(timeout=DELIVERY_TIMEOUT_MS / 1000):
            raise UnavailableError(f"Kafka has yet to take earlier writes to {topic.name}")
        try:
            if key not in self._writers:
                self._writers[key] = kind(self._connection, topic)
            return self._writers[key].write(records) if records else None
        except Exception:
            if failed := self._writers.pop(key, None):  # it may stay broken
                failed.close()
            raise
        finally:
            self._writing[key].release()

    def _create(self, name: str, kind: TopicKind, *, validate_only: bool = False) -> None:
        """With the broker's own replication factor."""
        partitions, (*better, last) = self._partitions if kind == "records" else 1, NEW_CONFIGS[kind]
        with self._admins.to(f"create the topic {name}") as admin:
            for configs in *better, last:
                refusals = () if configs is last else (InvalidConfigurationError, PolicyViolationError)
                with suppress(*refusals):
                    with suppress(TopicAlreadyExistsError):  # another process won the race
                        options = {"num_partitions": partitions, "configs": configs}
                        admin.create_topics({name: options}, validate_only=validate_only)
                    break
            admin.wait_for_topics([] if validate_only else [name])

    def _describe(self, name: str) -> Any:
        with self._admins.to(f"find the topic {name}") as admin:
            (described,) = admin.describe_topics([name])
        if (code := described["error_code"]) == UnknownTopicOrPartitionError.errno:
            raise UnavailableError(f"there is no topic {name}: if it was deleted, create it again or restart")
        if code:
            raise kafka_failure(f"find the topic {name}", code, for_code(code)())
        return described

    def _offsets(self, name: str, spec: Any, partitions: Sequence[int] = ()) -> Offsets:
        partitions = partitions or [entry["partition_index"] for entry in self._describe(name)["partitions"]]
        with self._admins.to(f"read the offsets of {name}") as admin:
            specs = {TopicPartition(name, partition): spec for partition in partitions}
            found = admin.list_partition_offsets(specs, IsolationLevel.READ_COMMITTED)
        return {at.partition: entry.offset for at, entry in found.items()}


def _rights(described: dict[str, Any]) -> set[str]:
    """A cluster that does not tell is taken to allow everything."""
    told = described.get("authorized_operations") or ["READ", "WRITE", "DELETE", "DESCRIBE_CONFIGS"]
    return {operation.lower().replace("_", "") for operation in told}
