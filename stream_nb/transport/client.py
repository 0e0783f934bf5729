"""What the two Kafka clients share. Each only reads batches and writes them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from stream_nb.errors import DeniedError, StreamNBError, UnavailableError
from stream_nb.streaming.records import Batch, Offsets, Outgoing
from stream_nb.transport.log import Reader
from stream_nb.transport.oauth import Tokens

READ_RECORDS = 10_000
FETCH_BYTES = 4 << 20  # for each partition
FETCH_WAIT_MS = 100  # after a seek, the fetch in flight must end before the next begins
SEEK_BYTES = 128 << 10  # a broker sends a whole batch even if it is larger
SEEK_WAIT_MS = 5
WRITE_BATCH_BYTES = 256 << 10
FRAMING_BYTES = 1024  # kept free in a topic's `max.message.bytes`
DELIVERY_TIMEOUT_MS = 35_000
RECONNECT_MS = 1000

# Kafka's error codes for what trying again cannot mend: a topic's name, a record's size or form, and rights.
_DENIED = {29, 30, 31}
_PERMANENT = {10, 17, 18, 26, 37, 38, 40, 44, 87, *_DENIED}


@dataclass(frozen=True)
class Connection:
    servers: str
    session_timeout_ms: int
    properties: dict[str, str] = field(repr=False)  # by librdkafka's names
    tokens: Tokens | None

    @property
    def heartbeat_ms(self) -> int:
        """Members hear of a rebalance at their next heartbeat, so this is how long one stalls the group."""
        return min(1000, self.session_timeout_ms // 3)


class Writer(Protocol):
    def write(self, records: Sequence[Outgoing]) -> Any:
        """Returns once the broker has acknowledged every record."""

    def close(self) -> None: ...


class KafkaReader(Reader):
    def _fetch(self, timeout: float) -> list[Batch]:
        batches = self._poll(timeout)
        # Transaction markers and aborted records take offsets too, and only the position shows them passed.
        quiet = self.positions.keys() - {batch.partition for batch in batches}
        reached = self._client_positions(quiet) if quiet else {}
        return batches + [Batch(at, offset) for at, offset in reached.items() if offset > self.positions[at]]

    def _commit(self, offsets: Offsets) -> bool:
        try:
            return self._client_commit(offsets)
        except UnavailableError:  # as during a rebalance
            return False

    @abstractmethod
    def _client_commit(self, offsets: Offsets) -> bool: ...

    @abstractmethod
    def _poll(self, timeout: float) -> list[Batch]: ...

    @abstractmethod
    def _client_positions(self, partitions: set[int]) -> Offsets: ...


def kafka_failure(action: str, code: int | None, detail: object) -> StreamNBError:
    if code in _DENIED:
        return DeniedError(
            f"these credentials may not {action}: `stream-nb check` says what to create and allow"
        )
    return (StreamNBError if code in _PERMANENT else UnavailableError)(f"Kafka could not {action}: {detail}")
