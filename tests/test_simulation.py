"""Whatever happens, every copy's counts are those of the labels that stand."""

from collections import Counter

import pytest
from msgspec.structs import replace

from stream_nb.errors import StreamNBError
from stream_nb.ledger.book import Ledger
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.state import State
from tests.support.simulation import simulate

SHARDS = 4


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_schedules(shard, is_long):
    events = Counter()
    for seed in range(shard, 10_000 if is_long else 160, SHARDS):
        try:
            events += simulate(seed)
        except Exception as error:
            error.add_note(f"in the schedule of seed {seed}")
            raise
    print(dict(events))
    assert {"lost", "repeated", "overtaken", "crash", "rebalance", "undo", "score"} <= events.keys()


def taking(is_taken):
    """A rule that passes some deltas off as starting at the cursor."""
    real = State.apply_delta

    def apply_delta(state, delta, offset):
        cursor = state.cursor(delta.topic_id, delta.partition)
        return real(state, replace(delta, start=cursor) if is_taken(delta, cursor) else delta, offset)

    return State, "apply_delta", apply_delta


BROKEN = {
    "a delta past the cursor": taking(lambda delta, cursor: delta.start > cursor),
    "a delta across the cursor": taking(lambda delta, cursor: delta.start < cursor < delta.end),
    "a stale entry": (Ledger, "accepts", lambda *_: True),
    "a stale undo": (Ledger, "can_undo", lambda *_: True),
    "a trim past the snapshots": (Replica, "trim_point", property(lambda replica: replica.position)),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_rule_is_caught(name, monkeypatch):
    monkeypatch.setattr(*BROKEN[name])
    with pytest.raises((AssertionError, StreamNBError)):
        list(map(simulate, range(160)))
