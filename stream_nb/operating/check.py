"""Tries a cluster's set-up, and says what to create or change. It changes nothing itself."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Literal

import msgspec

from stream_nb.errors import StreamNBError
from stream_nb.service.connect import layout_of, open_log, patiently
from stream_nb.service.settings import Settings
from stream_nb.service.worker import POLL_SECONDS
from stream_nb.streaming.entries import read_entry
from stream_nb.streaming.layout import Layout, usable_label
from stream_nb.streaming.records import Topic
from stream_nb.streaming.rejects import UnusableError
from stream_nb.transport.kafka import KafkaLog
from stream_nb.transport.log import TopicKind
from stream_nb.transport.topic_settings import NEW_CONFIGS

_RECORDS = 20  # the latest of each partition
_PARTITIONS = 8
_READ_SECONDS = 5

# By role and topic: the operations that it needs. Either of Read and Write brings Describe.
_NEEDS = {
    "learner": {"labels": ["Read"], "rejected": ["Write"], "model": ["Read", "Write", "DescribeConfigs"]},
    "scorer": {
        "messages": ["Read"],
        "predictions": ["Write"],
        "rejected": ["Write"],
        "model": ["Read", "DescribeConfigs"],
    },
}
# And those that it can do without, at a cost.
_WANTS = {
    "learner": [
        ("labels", "Write", "POST /learn fails"),
        ("messages", "Read", "a label that needs its ref is rejected"),
        ("model", "Delete", "only retention trims the log, and retracted words stay until it does"),
        ("drift", "Read", "this role shows no drift"),
    ],
    "scorer": [
        ("drift", "Read", "drift is not tracked"),
        ("drift", "Write", "drift is not tracked"),
        ("drift", "Delete", "only retention trims it"),
    ],
}


Level = Literal["ok", "note", "fault"]


class Result(msgspec.Struct):
    level: Level
    subject: str
    detail: str


def check_cluster(settings: Settings, roles: Collection[str]) -> Iterator[Result]:
    try:
        log = open_log(settings)
    except StreamNBError as error:
        yield Result("fault", "connection", str(error))
        return
    assert isinstance(log, KafkaLog)
    with closing(log):
        yield Result("ok", "connection", log.description)
        needed = {topic for role in roles for topic in _NEEDS[role]}
        wanted = {topic for role in roles for topic, _, _ in _WANTS[role]}
        for topic in "labels", "messages", "predictions", "rejected", "model", "drift":
            if topic in needed | wanted and (topic != "drift" or settings.drift_window):
                for result in _guarded(settings.topic(topic), _topic(settings, log, topic, roles)):
                    result.level = "note" if result.level == "fault" and topic not in needed else result.level
                    yield result
        for role in roles:
            yield from _guarded(settings.group(role), _group(log, settings.group(role)))


def _guarded(subject: str, results: Iterator[tuple[Level, str]]) -> Iterator[Result]:
    try:
        yield from (Result(level, subject, detail) for level, detail in results)
    except StreamNBError as error:
        yield Result("fault", subject, str(error))


def _group(log: KafkaLog, group: str) -> Iterator[tuple[Level, str]]:
    if "read" in patiently(lambda: log.group_rights(group)):
        yield "ok", "the group may be joined"
    else:
        yield "fault", "allow Read on this group, or name another with --learner-group or --scorer-group"


def _topic(
    settings: Settings, log: KafkaLog, role: str, roles: Collection[str]
) -> Iterator[tuple[Level, str]]:
    name = settings.topic(role)
    needs = dict.fromkeys(right for one in roles for right in _NEEDS[one].get(role, []))
    wants = {right: cost for one in roles for topic, right, cost in _WANTS[one] if topic == role}
    kind: TopicKind = "model" if role == "model" else "drift" if role == "drift" else "records"
    creation = _creation(settings, name, kind)
    if not log.has(name):
        if log.may_create(name, kind):
            yield "ok", "it is missing, and will be created"
        else:
            yield "fault", f"it is missing, and these credentials may not create it:\n{creation}"
        return
    rights = log.topic_rights(name)
    if not rights:
        allow = ", ".join(needs | wants)
        yield "fault", f"allow {allow} on it. If it is missing too:\n{creation}"
        return
    if lacking := [right for right in needs if right.lower() not in rights]:
        yield "fault", f"allow {', '.join(lacking)} on it"
        return
    topic, replicas = log.ensure(name, kind), log.replicas(name)
    shape = f"{len(log.ends(name))} partition(s), {replicas} replica(s)"
    yield "ok", f"{shape}, records of up to {topic.max_record_bytes:,} bytes"
    for right, cost in wants.items():
        if right.lower() not in rights:
            yield "note", f"without {right} on it, {cost}"
    if role == "model" and (caution := topic.retention_caution()):
        yield "note", caution
    if role == "model" and replicas == 1:
        yield "note", "its one replica is the only copy of the model: add replicas, or export it"
    if role in ("labels", "messages", "model") and "read" in rights:
        yield _records(log, topic, role, layout_of(settings))


def _creation(settings: Settings, name: str, kind: TopicKind) -> str:
    configs = "".join(f" --config {key}={value}" for key, value in NEW_CONFIGS[kind][0].items())
    partitions = settings.partitions if kind == "records" else 1
    command = f"kafka-topics.sh --bootstrap-server {settings.kafka} --create"
    return f"{command} --topic {name} --partitions {partitions}{configs}"


def _records(log: KafkaLog, topic: Topic, role: str, layout: Layout) -> tuple[Level, str]:
    """Only counts and reasons are told, never a record's text."""
    values, reasons = _latest_values(log, topic), Counter[str]()
    for offset, value in values:
        try:
            if role == "model" and read_entry(offset, value) is None:
                reasons["it is no record of a model log (--model-topic)"] += 1
            elif role == "messages":
                layout.read_message(None, value)
            elif role == "labels":
                _check_label(layout, value)
        except UnusableError as error:
            reasons[str(error)] += 1
    if not reasons:
        return "ok", f"its latest {len(values)} records can be used" if values else "it has no records to try"
    reason, _ = reasons.most_common(1)[0]
    level: Level = "fault" if reasons.total() > len(values) / 2 else "note"
    return level, f"{reasons.total()} of its latest {len(values)} records cannot be used. Of one, {reason}"


def _check_label(layout: Layout, value: bytes) -> None:
    (found,) = layout.read_feedback([value])
    if isinstance(found, UnusableError):
        raise found
    if found.label is not None:
        usable_label(found.label)
        if found.text is None and found.ref is None:  # a correction, or else the text lies elsewhere
            raise layout.missing_text(", and can only correct an earlier label")


def _latest_values(log: KafkaLog, topic: Topic) -> list[tuple[int, bytes]]:
    starts, ends, values = log.starts(topic.name), log.ends(topic.name), []
    filled = [at for at, end in sorted(ends.items()) if end > starts[at]][:_PARTITIONS]
    if not filled:
        return []
    with closing(log.seeker(topic.name)) as seeker:
        seeker.turn_to({at: max(starts[at], ends[at] - _RECORDS) for at in filled})
        deadline = time.monotonic() + _READ_SECONDS
        while any(seeker.positions[at] < ends[at] for at in filled) and time.monotonic() < deadline:
            for batch in seeker.read(POLL_SECONDS):
                values += [
                    pair for pair in zip(batch.offsets, batch.values, strict=True) if pair[1] is not None
                ]
        if not values and time.monotonic() >= deadline:
            raise StreamNBError(f"{log.description} could read none of its records")
    return values  # type: ignore[return-value]
