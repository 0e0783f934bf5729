"""Makes kafka-python's clients, and turns its errors into ours."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import (
    CorruptRecordError,
    KafkaConfigurationError,
    KafkaError,
    LogTruncationError,
    OffsetOutOfRangeError,
)
from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_nb.errors import InputError, StreamNBError, UnavailableError
from stream_nb.transport import client
from stream_nb.transport.client import Connection, kafka_failure
from stream_nb.transport.log import PositionLostError
from stream_nb.transport.oauth import Tokens

# Other properties have their own names, with underscores for dots.
_NAMES = {
    "ssl.ca.location": "ssl_cafile",
    "ssl.certificate.location": "ssl_certfile",
    "ssl.key.location": "ssl_keyfile",
    "ssl.key.password": "ssl_password",
    "ssl.endpoint.identification.algorithm": "ssl_check_hostname",
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
    "fetch.wait.max.ms": "fetch_max_wait_ms",
    "topic.metadata.refresh.interval.ms": "metadata_max_age_ms",
}
_DEFAULTS = KafkaAdminClient.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG


@contextmanager
def trying_to(action: str) -> Iterator[None]:
    try:
        yield
    except (OffsetOutOfRangeError, LogTruncationError) as error:
        raise PositionLostError(f"Kafka could not {action}: {error}") from error
    except KafkaConfigurationError as error:
        raise InputError(f"kafka-python refuses its settings: {error}") from error
    except KafkaError as error:
        if isinstance(error, CorruptRecordError) and "UnicodeDecodeError" in str(error):
            raise StreamNBError(
                f"kafka-python cannot {action} past a header name that is not UTF-8: "
                "use --client confluent-kafka"
            ) from error
        raise kafka_failure(action, getattr(error, "errno", None), error) from error


def knows(name: str) -> bool:
    return _name_of(name) in _DEFAULTS


def connected(kind: Any, connection: Connection, **settings: Any) -> Any:
    """An admin client, a consumer or a producer. The user's properties come before `settings`."""
    settings |= {
        "bootstrap_servers": connection.servers.split(","),
        "client_id": "stream-nb",
        "bootstrap_timeout_ms": 5000,
        "reconnect_backoff_max_ms": client.RECONNECT_MS,
        "ssl_password": "",  # or OpenSSL would ask the terminal
        "sasl_oauth_token_provider": connection.tokens and _TokenProvider(connection.tokens),
    }
    for name, value in connection.properties.items():
        if _name_of(name) in kind.DEFAULT_CONFIG:
            settings[_name_of(name)] = _typed(name, value)
    networks = []

    def network(**configs: Any) -> Any:
        networks.append(kind.DEFAULT_CONFIG["kafka_client"](**configs))
        return networks[-1]

    try:
        return kind(kafka_client=network, **settings)
    except BaseException:
        for one in networks:  # or each failure would leave a thread and its sockets behind
            one.close()
        raise


class Admins:
    """Each call has an admin client to itself, and one that fails is not used again.

    A client keeps a group's coordinator, and a failure to authenticate, for as long as it lives.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection, self._idle, self._lock = connection, [_first_admin(connection)], threading.Lock()

    @contextmanager
    def to(self, action: str) -> Iterator[Any]:
        with self._lock:
            admin = self._idle.pop() if self._idle else None
        with trying_to(action):
            admin = admin or connected(KafkaAdminClient, self._connection)
            try:
                yield admin
            except BaseException:
                admin.close()
                raise
        with self._lock:
            self._idle.append(admin)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


def _first_admin(connection: Connection) -> Any:
    """A client that cannot connect raises only a timeout, and logs the cause."""
    causes, source = _Causes(), logging.getLogger("kafka.net.manager")
    before = source.level, source.propagate
    source.addHandler(causes)
    source.setLevel(logging.WARNING)
    source.propagate = False
    try:
        return connected(KafkaAdminClient, connection)
    except KafkaError as error:
        cause, where = causes.last or str(error), connection.servers
        if "SaslAuth" in cause or "SaslMechanism" in cause:
            raise InputError(
                f"Kafka at {where} refuses these credentials: check the SASL settings ({cause})"
            ) from None
        if "SSL" in cause:
            raise InputError(
                f"TLS to {where} failed: check --ssl-ca, --ssl-cert and the port ({cause})"
            ) from None
        # A broker hangs up on a wrong password, and the client may miss its last words.
        suspect = "the credentials" if "sasl.mechanism" in connection.properties else "the broker"
        raise UnavailableError(
            f"no Kafka broker answers at {where}: check --kafka, --security-protocol and {suspect} ({cause})"
        ) from error
    except InputError:
        raise
    except ValueError:
        raise InputError("--kafka takes HOST:PORT, with commas between several") from None
    finally:
        source.removeHandler(causes)
        source.setLevel(before[0])
        source.propagate = before[1]


class _Causes(logging.Handler):
    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        for cause in record.args or ():
            if isinstance(cause, Exception) and not re.search("Sasl|SSL", self.last):
                self.last = str(cause)


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def token(self) -> str:
        return self._tokens()[0]


def _name_of(name: str) -> str:
    return _NAMES.get(name, name.replace(".", "_"))


def _typed(name: str, value: str) -> Any:
    default = _DEFAULTS[_name_of(name)]
    if isinstance(default, bool):
        return value.lower() not in ("false", "none", "")
    if default is None or isinstance(default, str):
        return None if (name, value) == ("compression.type", "none") else value
    if isinstance(default, int | float) and value.removeprefix("-").isdecimal():
        return int(value)
    wanted = "a whole number" if isinstance(default, int | float) else "a Python object in kafka-python"
    raise InputError(f"--kafka-option {name} takes {wanted}")
