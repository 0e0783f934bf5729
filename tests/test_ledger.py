"""The ledger's rules, case by case, on the streaming logic alone."""

import json
import random

import numpy as np
import pytest
from msgspec import to_builtins

from stream_nb.errors import FormatError, InputError
from stream_nb.ledger import rows
from stream_nb.ledger.rings import Entries
from stream_nb.model.labels import MAX_CLASSES
from stream_nb.streaming.entries import ENTRY, Pin
from stream_nb.streaming.layout import Layout, Message
from stream_nb.streaming.scorer import predict
from tests.support.logs import Loop, replay
from tests.support.reference import counts, two_classes

PRIZE, LUNCH = "win a free prize", "lunch at noon"
NOTHING = counts([], [])


def label(id, label, text=None, **more):
    return {"id": id, "label": label, "text": text, **more}


def retraction(id, **more):
    return {"id": id, "retract": True, **more}


def prediction(loop, text):
    return predict(loop.replica, [Message(None, text)], [None]).items[0]


def test_repeat_correct_and_retract():
    loop = Loop()
    assert loop.give(label("m", "spam", PRIZE)) == ["learned"]
    version = loop.replica.summary().version
    assert loop.give(label("m", "spam", PRIZE), label("m", "spam")) == ["repeat", "repeat"]
    assert (loop.counts(), loop.replica.summary().version) == (counts([PRIZE], ["spam"]), version)
    assert (loop.give(label("m", "ham")), loop.counts()) == (["corrected"], counts([PRIZE], ["ham"]))
    assert (loop.give(label("m", "ham", LUNCH)), loop.counts()) == (["corrected"], counts([LUNCH], ["ham"]))
    assert (loop.give(retraction("m"), retraction("m")), loop.counts()) == (["retracted", "repeat"], NOTHING)
    assert (loop.give(label("m", "spam")), loop.counts()) == (["learned"], counts([LUNCH], ["spam"]))
    assert loop.give(label(7, 1, PRIZE), label("7", "1", PRIZE)) == ["learned", "repeat"]
    assert not loop.rejects


def test_an_automatic_label_never_overrides_a_persons():
    loop = Loop()
    assert loop.give(
        label("m", "spam", PRIZE, source="auto"),
        label("m", "ham", source="web form"),
        label("m", "spam", PRIZE, source="Auto "),
        retraction("m", source="rules"),
        label("m", "news", source="MODERATOR"),
        label("m", "ham"),
        retraction("m"),
    ) == ["learned", "corrected", "outranked", "outranked", "corrected", "outranked", "outranked"]
    assert loop.counts() == counts([PRIZE], ["news"])


@pytest.mark.parametrize(("later", "left"), [(label("m", "ham"), ["ham"]), (retraction("m"), [])])
def test_a_later_record_may_be_met_first(later, left):
    loop = Loop()
    loop.time = 100
    assert loop.give(later) == ["unknown"]
    assert loop.rejects == ["missing_text"] * len(left)
    loop.time = 0
    assert loop.give(label("m", "spam", PRIZE), partition=1) == ["outranked"]
    assert loop.counts() == counts([PRIZE] * len(left), left)


def test_of_two_learners_that_meet_one_id_the_second_is_refused():
    loop = Loop()
    loop.labels.add(label("m", "spam", PRIZE), 0, 1)
    first = loop.learner().flush(loop.replica, 0).deltas
    loop.labels.add(label("m", "ham", PRIZE), 1, 2)
    second = loop.learner()
    second.assign([1], loop.replica)
    second.add(loop.labels.batch(1, 0))
    loop.append(*first, *second.flush(loop.replica, 0).deltas)
    assert (loop.counts(), second.reconcile(loop.replica)) == (counts([PRIZE], ["spam"]), {1: 0})
    loop.learn()
    assert loop.counts() == counts([PRIZE], ["ham"])


def test_a_label_that_loses_is_not_held_up_by_a_busy_id():
    loop = Loop()
    loop.give(label("m", "spam", PRIZE))
    loop.labels.add(label("m", "ham", PRIZE, source="auto"), 1, 0)
    slow = loop.learner().flush(loop.replica, 0).deltas
    loop.labels.add(label("m", "news"), 0, 5)
    loop.append(*loop.learner().flush(loop.replica, 0).deltas[:1], *slow)
    assert loop.replica.cursors(loop.labels.topic_id) == {0: 2, 1: 1}


def test_labels_by_ref():
    loop = Loop()
    named, bare = loop.messages.add({"id": "m", "text": PRIZE}), loop.messages.add({"text": LUNCH}, 3)
    clicks = [{"ref": ref, "label": "spam"} for ref in (named, named, bare, bare.replace(":0", ":00"))]
    assert loop.give(*clicks) == ["learned", "repeat"] * 2
    assert loop.give(label("m", "ham"), {"ref": bare, "retract": True}) == ["corrected", "retracted"]
    assert loop.counts() == counts([PRIZE], ["ham"])

    junk = loop.messages.add({"no": "text"})
    refs = [
        f"{loop.labels.topic_id}:0:0",
        "messages-id:0:99",
        "messages-id:9:0",
        "messages-id:0:-1",
        "x",
        junk,
    ]
    assert {*loop.give(*({"ref": ref, "label": "spam"} for ref in refs))} == {"rejected"}
    loop.messages.expire()
    assert loop.give(clicks[0], retraction("m")) == ["rejected", "expired"]
    assert loop.rejects == ["invalid_ref"] * len(refs) + ["expired_ref"]
    assert loop.give({"ref": "order 17", "text": LUNCH, "label": "ham"}) == ["learned"]


def test_past_retention_a_label_stays_until_its_text_comes_again():
    loop = Loop()
    loop.give(label("a", "spam", PRIZE), label("b", "spam", LUNCH))
    loop.labels.expire()
    assert loop.give(retraction("a"), label("b", "ham")) == ["expired", "expired"]
    assert loop.counts() == counts([PRIZE, LUNCH], ["spam", "spam"])
    loop.give(retraction("a", text=PRIZE), label("b", "ham", LUNCH))
    assert loop.counts() == counts([LUNCH], ["ham"])


def test_the_ledger_forgets_past_its_horizon_and_no_sooner():
    loop = Loop(ledger_size=100)
    for start in range(0, 250, 50):
        loop.give(*(label(id, "spam", f"w{id}") for id in range(start, start + 50)))
    loop.restart()
    assert loop.give(retraction(150)) + loop.give(retraction(149)) == ["retracted", "unknown"]
    assert (loop.replica.summary().ids, loop.counts()[0]) == (100, {"spam": 249})


def test_with_no_ledger_every_record_counts():
    loop = Loop(ledger_size=0)
    loop.give(label("m", "spam", PRIZE), label("m", "spam", PRIZE), retraction("m"), label("m", "ham"))
    loop.restart()
    assert (loop.counts(), loop.rejects) == (counts([PRIZE] * 2, ["spam"] * 2), ["missing_text"])


def test_a_label_that_waited_while_the_classes_filled_up_stops_nothing():
    loop = Loop()
    loop.give(label("m", "late", source="moderator"))
    loop.give(*({"text": "", "label": number} for number in range(MAX_CLASSES)))
    loop.give(label("m", 0, PRIZE), {"text": "", "label": 1})
    assert (loop.counts()[0][0], loop.counts()[0][1]) == (1, 2)


def test_each_reporter_has_a_limit_in_each_hour_across_learners_and_restarts():
    loop = Loop(limit=2)

    def reports(*ids, reporter="r"):
        return [label(id, "spam", PRIZE, reporter=reporter) for id in ids]

    assert loop.give(*reports(1, 1, 2, 3), *reports(4, reporter="s"), *reports(5, 6, 7, reporter=None)) == [
        *("learned", "repeat", "learned", "limited"),
        *["learned"] * 4,
    ]
    loop.restart()
    assert loop.give(retraction(4, reporter="r"), partition=1) == ["limited"]
    loop.time += 3_600_000
    rivals = []
    for partition in 2, 3:
        for report in reports(f"{partition}a", f"{partition}b"):
            loop.labels.add(report, partition, loop.time)
        (learner := loop.learner()).assign([partition], loop.replica)
        learner.add(loop.labels.batch(partition, 0))
        rivals += learner.flush(loop.replica, 0).deltas
    loop.append(*rivals)
    loop.learn()
    assert loop.counts()[0] == {"spam": 8}


def test_a_moderators_label_overrides_while_it_stands():
    loop = Loop()
    loop.give(*two_classes(20), label("u", "ham", PRIZE), label("a", "ham", PRIZE, source="auto"))
    plain = prediction(loop, PRIZE)
    assert (plain.label, plain.override) == ("spam", None)
    loop.give(label("u", "ham", source="moderator"))
    for _ in range(2):
        found = prediction(loop, PRIZE)
        assert (found.label, found.override.model_label) == ("ham", "spam")
        assert found.probabilities == plain.probabilities
        assert prediction(loop, PRIZE + "!").override is None
        loop.restart()
    loop.give(label("v", "news", PRIZE, source="moderator", reporter="r"))
    assert prediction(loop, PRIZE).label == "news"
    loop.undo(reporters=("r",))
    assert prediction(loop, PRIZE).label == "ham"
    loop.labels.expire()
    assert loop.give(retraction("u", source="moderator")) == ["expired"]
    assert prediction(loop, PRIZE).override is None


def test_an_undo_brings_back_what_was_displaced_and_happens_once():
    loop = Loop()
    loop.give(label("a", "ham", LUNCH), label("b", "spam", PRIZE), label("c", "ham", "cc"))
    good = [label("c", "news"), {"text": "dd", "label": "ham"}]
    bad = [label("a", "spam"), retraction("b"), label("c", "spam", "other"), {"text": "dd", "label": "ham"}]
    loop.give(*(one | {"source": "moderator"} for one in bad), *good, label("e", 5, "ee", source="moderator"))
    rival = loop.undoer(sources=("moderator",))
    record = rival.next_record(loop.replica, 0)
    assert loop.undo(sources=("Moderator",))[:3] == (5, 4, 3)
    loop.append(record, loop.log[-1])
    assert loop.undo(sources=("moderator",)).undone == 0
    assert loop.counts() == counts([LUNCH, PRIZE, "cc", "dd"], ["ham", "spam", "news", "ham"])


def test_an_undo_notices_a_label_that_lost_meanwhile():
    loop = Loop()
    loop.give(label("m", "spam", PRIZE, source="moderator"))
    undoer = loop.undoer(sources=("moderator",))
    stale = undoer.next_record(loop.replica, 0)
    loop.give(label("m", "ham", PRIZE))
    loop.labels.add(label("m", "news", PRIZE), 1, 99)
    in_flight = loop.learner().flush(loop.replica, 0).deltas
    loop.append(stale)
    assert (loop.finish(undoer).undone, loop.counts()) == (1, counts([PRIZE], ["ham"]))
    loop.append(*in_flight)
    loop.learn()
    assert loop.counts() == counts([PRIZE], ["news"])


def test_an_undo_by_time_says_what_it_cannot_reach():
    loop = Loop()
    loop.give({"text": "aa", "label": "x"}, label("m", "x", "bb"))
    loop.labels.expire()
    loop.give(*({"text": text, "label": "x"} for text in ("cc", "dd")))
    with pytest.raises(InputError, match="--text-path"):
        loop.undo(since_ms=1, layout=Layout(text_paths=["label"]))
    result = loop.undo(since_ms=1, until_ms=4)
    assert (result.removed, result.expired, loop.counts()) == (1, 2, counts(["aa", "bb", "dd"], "xxx"))


def test_the_stacker_is_fitted_again_after_an_undo_and_the_sample_forgets():
    loop = Loop(scoring="stack")
    loop.give(*two_classes(30), label("m", "spam", "my secret", reporter="r"), label("n", "ham", PRIZE))
    loop.append(ENTRY.seal(loop.replica.fit_if_due()[0]()))
    assert loop.replica.fit_if_due() is None
    loop.undo(reporters=("r",))
    assert "secret" not in repr(loop.replica.snapshot()[0])
    loop.append(ENTRY.seal(loop.replica.fit_if_due()[0]()))
    assert loop.replica.fit_if_due() is None
    loop.undo(since_ms=0)
    loop.append(ENTRY.seal(loop.replica.fit_if_due()[0]()))
    assert (loop.counts(), loop.replica.snapshot()[0].counts.members) == (NOTHING, [])


def test_a_pin_holds_through_snapshots_and_a_second_pin():
    loop = Loop(scoring="stack")
    loop.give(*two_classes(20))
    loop.append(ENTRY.seal(Pin(True)))
    held = prediction(loop, PRIZE)
    loop.give(*[{"text": PRIZE, "label": "ham"}] * 200)
    loop.append(ENTRY.seal(loop.replica.fit_if_due()[0]()), ENTRY.seal(Pin(True)))
    loop.restart()
    assert (prediction(loop, PRIZE), loop.counts()[0]["ham"]) == (held, 220)
    loop.append(ENTRY.seal(Pin(False)))
    assert prediction(loop, PRIZE).model_version > held.model_version
    assert to_builtins(prediction(loop, PRIZE).probabilities)["ham"] > to_builtins(held.probabilities)["ham"]


def test_names_that_nothing_uses_are_dropped():
    loop = Loop(ledger_size=500)
    for start in range(0, 12_000, 1000):
        loop.give(*(label(id, f"class {id}") for id in range(start, start + 1000)))
    assert len(loop.replica.snapshot()[0].ledger.names) < 6500
    loop.give(label(11_999, "x", PRIZE, source="auto"))
    assert loop.counts() == counts([PRIZE], ["class 11999"])


@pytest.mark.parametrize("size", [1, 7, 300])
def test_the_index_equals_a_dict(size):
    choose, entries, order = random.Random(size), Entries(size), []
    for _ in range(300):
        keys = [key for key in choose.sample(range(1, 2000), choose.randrange(20)) if key not in order]
        new = np.zeros(len(keys), rows.ENTRY)
        new["key"] = new["label"] = keys
        entries.append(new)
        order = (order + keys)[-size:]
        found, marks = entries.of(np.arange(1, 2000, dtype=np.uint64))
        assert found["label"][marks != 0].tolist() == sorted(order)
        assert entries.since()["key"].tolist() == order


def test_rows_survive_packing_and_a_damaged_ledger_is_refused():
    given = np.frombuffer(random.Random(0).randbytes(50 * rows.RECORD.itemsize), rows.RECORD).copy()
    given["time"], given["source"], given["step"] = -5, 9, 0
    for count in 0, 1, 2, 50:
        assert (rows.unpack(rows.pack(given[:count]), rows.RECORD) == given[:count]).all()
    loop = Loop()
    loop.give(label("a", "x", ""), label("b", "x", ""))
    for column, value in ("key", bytes(8)), ("key", b"odd"), ("novel", b""), ("count", b"\xff" * 8):
        delta = ENTRY.open(loop.log[-1])
        delta.amendment.entries[column] = value
        with pytest.raises(FormatError, match="ledger is malformed"):
            replay([loop.log[0], ENTRY.seal(delta)])


def test_odd_ids_sources_and_times_stop_nothing():
    loop = Loop(limit=5)
    for at, odd in enumerate(["\ud83d", 1.5, True, ["a"], {"a": 1}, 2**70, "\0", "x" * 100_000]):
        document = label(odd, "spam", "cut \ud83d", source=odd, reporter=odd, ref=odd)
        for time in -1, 2**63 - 1:
            loop.labels.add(document, at, time)
    loop.learn()
    assert loop.counts() == counts(["cut"] * 8, ["spam"] * 8)
    assert json.dumps(loop.undo(since_ms=-1)._asdict()).startswith('{"undone": 16, "removed": 8')
    assert loop.counts() == NOTHING
