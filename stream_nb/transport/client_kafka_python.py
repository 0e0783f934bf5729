"""Reads and writes batches with kafka-python."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from stream_nb.streaming.records import Batch, Offsets, Outgoing, Topic
from stream_nb.transport import client
from stream_nb.transport.client import Connection, KafkaReader
from stream_nb.transport.kafka_python import connected, trying_to
from stream_nb.transport.log import StartOf

_JOIN_POLL_MS = 1000


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Called on the client's I/O thread, while the reader's own thread waits in `poll`."""

    def __init__(self, on_change: Callable[[list[int] | None], None]) -> None:
        self._on_change = on_change

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._on_change([owned.partition for owned in assigned])

    def on_partitions_revoked(self, revoked: Any) -> None:
        self._on_change(None)


class Reader(KafkaReader):
    def __init__(
        self, connection: Connection, name: str, group: str | None, start_of: StartOf | None
    ) -> None:
        """With no `start_of` it is a seeker."""
        super().__init__(start_of or (lambda _: {}))
        self._name, self._is_joining = name, group is not None
        with trying_to(f"read {name}"):
            self._consumer = connected(
                KafkaConsumer,
                connection,
                group_id=group,
                session_timeout_ms=connection.session_timeout_ms,
                heartbeat_interval_ms=connection.heartbeat_ms,
                enable_auto_commit=False,
                auto_offset_reset="none",  # the default skips to the end when a position is trimmed
                isolation_level="read_committed",
                allow_auto_create_topics=False,
                max_poll_records=client.READ_RECORDS,
                max_partition_fetch_bytes=client.FETCH_BYTES if start_of else client.SEEK_BYTES,
                fetch_max_wait_ms=client.FETCH_WAIT_MS if start_of else client.SEEK_WAIT_MS,
                metadata_max_age_ms=30_000,
                metrics_enabled=False,
            )
            try:
                if group is None:
                    self.turn_to(self._start_of([0]))
                else:
                    self._consumer.subscribe([name], listener=_Listener(self._on_change))
                    self._consumer.partitions_for_topic(name)  # or the first assignment may be empty
            except BaseException:
                self.close()
                raise

    def seek(self, partition: int, offset: int) -> None:
        super().seek(partition, offset)
        self._consumer.seek(TopicPartition(self._name, partition), offset)

    def turn_to(self, positions: Offsets) -> None:
        super().turn_to(positions)
        self._consumer.assign([TopicPartition(self._name, partition) for partition in positions])
        for partition, offset in positions.items():
            self.seek(partition, offset)

    def close(self) -> None:
        with suppress(KafkaError):  # the group will notice by itself
            self._consumer.close(autocommit=False, timeout_ms=3000)

    def _on_change(self, partitions: list[int] | None) -> None:
        self._is_joining = partitions is None
        self._assign(partitions or [])
        for partition, offset in self.positions.items():
            self.seek(partition, offset)

    def _poll(self, timeout: float) -> list[Batch]:
        with trying_to(f"read {self._name}"):
            fetched = self._consumer.poll(timeout_ms=timeout * 1000)
            if self._is_joining and not fetched:
                # A join that ends between two polls is thrown away, so stay in one.
                fetched = self._consumer.poll(timeout_ms=_JOIN_POLL_MS)
        return [
            Batch(
                owned.partition,
                records[-1].offset + 1,
                [record.offset for record in records],
                [record.timestamp for record in records],
                [record.key for record in records],
                [record.value for record in records],
                [record.headers for record in records],
            )
            for owned, records in fetched.items()
        ]

    def _client_positions(self, partitions: set[int]) -> Offsets:
        with trying_to(f"read {self._name}"):
            return {
                partition: self._consumer.position(TopicPartition(self._name, partition), timeout_ms=0) or 0
                for partition in partitions
            }

    def _client_commit(self, offsets: Offsets) -> bool:
        with trying_to(f"commit offsets of {self._name}"):
            self._consumer.commit(commits(self._name, offsets), timeout_ms=3000)
        return True


def commits(name: str, offsets: Offsets) -> dict[Any, Any]:
    return {TopicPartition(name, at): OffsetAndMetadata(offset, "", -1) for at, offset in offsets.items()}


class Writer:
    def __init__(self, connection: Connection, topic: Topic) -> None:
        self._name, self._partition = topic.name, topic.partition
        with trying_to(f"write to {self._name}"):
            self._producer = connected(
                KafkaProducer,
                connection,
                acks="all",
                enable_idempotence=True,
                linger_ms=20,  # `flush` does not wait for it
                batch_size=min(client.WRITE_BATCH_BYTES, topic.max_record_bytes),
                max_request_size=topic.max_record_bytes + client.FRAMING_BYTES,
                delivery_timeout_ms=client.DELIVERY_TIMEOUT_MS,
                max_block_ms=client.DELIVERY_TIMEOUT_MS,
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )

    def write(self, records: Sequence[Outgoing]) -> list[Any]:
        """Gives the records' futures."""
        send, name, partition = self._producer.send, self._name, self._partition
        with trying_to(f"write to {name}"):
            # This client refuses a header whose value is null.
            futures = [
                send(
                    name,
                    value,
                    key,
                    [(field, content or b"") for field, content in headers] if headers else None,
                    partition,
                )
                for key, value, headers in records
            ]
            self._producer.flush(timeout=client.DELIVERY_TIMEOUT_MS / 1000 + 5)
            for future in futures:  # a flush also ends when records fail
                if not future.succeeded():
                    future.get(timeout=5)
        return futures

    def close(self) -> None:
        try:
            self._producer.close(timeout=0)
        except KafkaError:
            return  # records were left unsent, which `write` has reported
