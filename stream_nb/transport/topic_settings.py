"""What Kafka's settings must be for each kind of topic."""

from collections.abc import Iterator, Mapping

from stream_nb.transport.log import TopicKind

DEFAULT_RECORD_BYTES = 1_048_588  # Kafka's own
_LEAST_RECORD_BYTES = 8192
_LEAST_RETENTION_MS = 2000

# The log is the model, so at best only its own trims delete from it.
_KEPT_WHOLE = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_SEGMENTS = {
    "segment.bytes": str(16 << 20),  # a trim frees whole segments only
    "segment.ms": "300000",  # so that the words of retracted labels leave the disk too
    "unclean.leader.election.enable": "false",
}
_DRIFT = _KEPT_WHOLE | {"retention.bytes": str(128 << 20)}  # for when its scorers may not trim it

# In order of choice, since a managed cluster may refuse the first.
NEW_CONFIGS: dict[TopicKind, list[dict[str, str]]] = {
    "records": [{}],
    "model": [_KEPT_WHOLE | _SEGMENTS, _KEPT_WHOLE],
    "drift": [_DRIFT | _SEGMENTS, _DRIFT],
}


def faults(kind: TopicKind, ends: Mapping[int, int], configs: Mapping[str, str]) -> Iterator[str]:
    """Why a topic with these end offsets will not do, and the remedy."""
    if kind == "records":
        return
    # Partitions cannot be taken away, so those added to a log in use are left empty.
    if len(ends) > 1 and not 0 < ends[0] == sum(ends.values()):
        yield f"has {len(ends)} partitions and needs one: choose another"
    if not configs and kind == "model":
        yield "hides its settings: allow DescribeConfigs on it"
    if configs.get("cleanup.policy", "delete") != "delete":
        yield "would be compacted: set cleanup.policy=delete on it"
    if 0 <= int(configs.get("retention.ms", -1)) < _LEAST_RETENTION_MS:
        yield "keeps its records too briefly: set retention.ms=-1 on it"
    if int(configs.get("max.message.bytes", DEFAULT_RECORD_BYTES)) < _LEAST_RECORD_BYTES:
        yield f"takes no record of {_LEAST_RECORD_BYTES} bytes: raise its max.message.bytes"
