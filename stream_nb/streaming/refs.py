"""Gives a label that carries a prediction's `ref` the text and the id of that message."""

import re

from stream_nb.errors import DeniedError
from stream_nb.ledger.rows import MOST_PARTITIONS, by_partition, place_of
from stream_nb.streaming.layout import Feedback, Layout, as_name
from stream_nb.streaming.records import Archive
from stream_nb.streaming.rejects import Reason, UnusableError

_REF = re.compile(r"(.+):(\d{1,5}):(\d{1,14})", re.ASCII)


def ref_prefix(topic_id: str, partition: int) -> str:
    """A ref is this and an offset."""
    return f"{topic_id}:{partition}:"


def with_messages(
    found: list[Feedback | UnusableError], layout: Layout, messages: Archive
) -> list[Feedback | UnusableError]:
    """What a label gives itself comes first. A message that has no id goes by its ref."""
    needy = {at: one for at, one in enumerate(found) if isinstance(one, Feedback) and _needs_message(one)}
    why_not = "its ref is not from this model's messages topic"
    try:
        places = {at: place for at, one in needy.items() if (place := _place(one.ref or "", messages))}
        wanted = by_partition(place_of(*place) for place in places.values())
        stored = {partition: messages.read(partition, offsets) for partition, offsets in wanted.items()}
    except DeniedError:  # one label must not stop a learner that has no need of this right
        places, stored, why_not = {}, {}, "its ref needs the right to read the messages topic"
    for at, one in needy.items():
        is_enough = one.text is not None and one.label is not None
        try:
            if at not in places:
                raise UnusableError(Reason.INVALID_REF, why_not)
            partition, offset = places[at]
            own_ref = f"{ref_prefix(messages.topic_id, partition)}{offset}"
            if offset in stored[partition]:
                id, text = _message(layout, *stored[partition][offset])
            elif is_enough:
                id, text = None, ""
            elif messages.has_reached(partition, offset):
                raise UnusableError(Reason.EXPIRED_REF, "its ref has expired: the message has left its topic")
            else:
                raise UnusableError(Reason.INVALID_REF, "its ref names a message that never was")
            one.id = next(name for name in (one.id, id, own_ref) if name is not None)
            one.text = text if one.text is None else one.text
        except UnusableError as error:
            if not is_enough:  # or `ref` is some field of the user's own
                found[at] = error
    return found


def _needs_message(one: Feedback) -> bool:
    return one.ref is not None and (one.id is None or (one.text is None and one.label is not None))


def _place(ref: str, messages: Archive) -> tuple[int, int] | None:
    parts = _REF.fullmatch(ref)
    is_own = parts and int(parts[2]) < MOST_PARTITIONS and parts[1] == messages.topic_id
    return (int(parts[2]), int(parts[3])) if parts and is_own else None


def _message(layout: Layout, key: bytes | None, value: bytes) -> tuple[str | int | None, str]:
    try:
        message = layout.read_message(key, value)
    except UnusableError as error:
        raise UnusableError(Reason.INVALID_REF, f"its ref names an unusable message: {error}") from None
    return as_name(message.id), message.text
