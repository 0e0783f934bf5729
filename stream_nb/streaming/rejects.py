"""Records that cannot be used, and how the rejected topic reports them."""

from enum import StrEnum
from typing import NamedTuple

import msgspec

from stream_nb.errors import InputError
from stream_nb.streaming.records import Batch, Outgoing, Topic

_LONGEST_KEY = 1024
_LONGEST_DETAIL = 500
_ROOM_FOR_THE_REST = 6000


class Reason(StrEnum):
    """The journal stores a reason's place here: add to the end only."""

    INVALID_JSON = "invalid_json"
    NOT_AN_OBJECT = "not_an_object"
    NOT_TEXT = "not_text"
    MISSING_TEXT = "missing_text"
    INVALID_TEXT = "invalid_text"
    MISSING_LABEL = "missing_label"
    INVALID_LABEL = "invalid_label"
    CLASS_REFUSED = "class_refused"
    TOO_LARGE = "too_large"
    MISSING_ID = "missing_id"
    INVALID_RETRACT = "invalid_retract"
    INVALID_REF = "invalid_ref"
    EXPIRED_REF = "expired_ref"


class UnusableError(InputError):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def fitting(record: Outgoing, max_bytes: int, what: str = "it") -> Outgoing:
    """The record, if a topic can take it. One that the broker refused would be retried for ever."""
    key, value, headers = record
    size = len(value) + len(key or b"")
    for name, content in headers or ():
        size += len(name.encode()) + len(content or b"") + 10  # the two lengths take at most 10 bytes
    if size > max_bytes:
        raise UnusableError(Reason.TOO_LARGE, f"{what} takes {size} bytes, and the topic allows {max_bytes}")
    return record


class Reject(NamedTuple):
    error: UnusableError
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes

    @classmethod
    def of(cls, error: UnusableError, topic: Topic, batch: Batch, at: int) -> "Reject":
        return cls(
            error, topic.name, batch.partition, batch.offsets[at], batch.keys[at], batch.values[at] or b""
        )

    def record(self, destination: Topic) -> Outgoing:
        """Keyed by origin, so that a repeat can be told apart. What would not fit is cut off."""
        room = max(0, destination.max_record_bytes - _ROOM_FOR_THE_REST) * 3 // 4
        report = {
            "reason": self.error.reason,
            "detail": str(self.error)[:_LONGEST_DETAIL],
            "topic": self.topic,
            "partition": self.partition,
            "offset": self.offset,
            "key_base64": self.key and self.key[:_LONGEST_KEY],
            "value_base64": self.value[:room],
            "truncated": len(self.value) > room or len(self.key or b"") > _LONGEST_KEY,
        }
        return f"{self.topic}:{self.partition}:{self.offset}".encode(), msgspec.json.encode(report), None
