"""Whatever happens, the counts are those of the labels that stand."""

import random
from collections import defaultdict

import pytest

from stream_nb.kernels.ledger import UNDONE
from stream_nb.ledger.rows import split_place
from stream_nb.ledger.selection import Selection
from stream_nb.streaming.learner import Learner
from stream_nb.streaming.snapshots import chunk_records
from stream_nb.streaming.undoing import Undoer
from tests.support import reference
from tests.support.logs import TOPIC, Loop, replay, restore
from tests.support.reference import random_messages, replica_counts

RANKS = {"auto": 1, "user": 2, "moderator": 3}
PARTITIONS = range(3)


def random_records(choose, loop, size):
    """By partition and offset: each one's time, the document, and the text that it gives."""
    texts, _ = random_messages(choose, 25)
    refs = [loop.messages.add({"id": id, "text": text}) for id, text in enumerate(texts)]
    records = {}
    for time in range(size):
        id, dice = choose.randrange(len(texts)), choose.random()
        document = {"id": id, "label": choose.choice(["ham", "spam", "news"]), "text": texts[id]}
        if dice < 0.15:
            document = {"id": id, "retract": True}
        elif dice < 0.35:
            del document["text"]
        elif dice < 0.45:
            document["text"] = choose.choice(texts)
        elif dice < 0.6:
            del document["id"]
        document |= {"source": choose.choice([*RANKS, "user", "user"]), "reporter": choose.choice("pqrs")}
        sent, partition, time = document, choose.choice(PARTITIONS), time // 4 + choose.randrange(3)
        if dice > 0.9:
            sent = {name: value for name, value in document.items() if name not in ("id", "text")}
            sent["ref"] = refs[id]
        records[partition, len(loop.labels.partitions[partition])] = time, document
        loop.labels.add(sent, partition, time)
    return records


def standing(records):
    """The slow, obvious ledger."""
    by_id, found = defaultdict(list), []
    for place, (time, document) in records.items():
        by_id[document.get("id", place)].append((RANKS[document["source"]], time, place, document))
    for history in by_id.values():
        documents = [document for *_, document in sorted(history, reverse=True)]
        text = next((one["text"] for one in documents if "text" in one), None)
        if "label" in documents[0] and text is not None:
            found.append((text, documents[0]["label"]))
    return [text for text, _ in found], [label for _, label in found]


def journal(replica):
    with replica.reading() as state:
        return state.ledger.journal.since()


@pytest.mark.parametrize("seed", range(40))
def test_the_counts_are_always_those_of_the_standing_labels(seed):
    """Every learner believes that it owns every partition, processes crash, and appends go astray."""
    choose, loop = random.Random(seed), Loop(ledger_size=500)
    records, log, in_flight, start = random_records(choose, loop, 160), loop.log, [], 0

    class Process:
        def __init__(self):
            self.writer, self.snapshots, self.undoer = f"{choose.random()}", 0, None
            self.replica = restore(log, start)
            self.learner = Learner(self.writer, loop.reader(), TOPIC, 1700)
            self.positions = self.learner.assign(PARTITIONS, self.replica)

        def follow(self):
            self.replica = (
                replay(log, self.replica) if self.replica.position >= start else restore(log, start)
            )
            self.positions |= self.learner.reconcile(self.replica)

        def learn(self):
            for partition in choose.sample(PARTITIONS, 2) * (not self.learner.has_pending):
                if self.positions[partition] < len(loop.labels.partitions[partition]):
                    self.learner.add(
                        batch := loop.labels.batch(partition, self.positions[partition], choose.randint(1, 9))
                    )
                    self.positions[partition] = batch.end
            return self.learner.flush(self.replica, 0).deltas

        def undo(self):
            selection = Selection(reporters=(choose.choice("pq"),), since_ms=choose.randrange(20))
            self.undoer = self.undoer or Undoer(self.writer, self.replica, loop.reader(), selection, 1700)
            record = self.undoer.next_record(self.replica, 0)
            self.undoer = record and self.undoer
            return [record] if record else []

    def check(replica):
        rows = journal(replica)
        places = list(map(split_place, rows["place"].tolist()))
        cursors = replica.cursors(TOPIC.id)
        assert sorted(places) == sorted(place for place in records if place[1] < cursors.get(place[0], 0))
        kept = [place for place, outcome in zip(places, rows["outcome"], strict=True) if outcome != UNDONE]
        assert {records[place][1]["reporter"] for place in {*places} - {*kept}} <= {"p", "q"}
        assert replica_counts(replica) == reference.counts(*standing({at: records[at] for at in kept}))

    processes = [Process() for _ in range(3)]
    for _ in range(250):
        process, dice = choose.choice(processes), choose.random()
        if dice < 0.25:
            in_flight += process.learn()
        elif dice < 0.33:
            in_flight += process.undo()
        elif dice < 0.6:
            while in_flight and choose.random() < 0.85:
                log += [in_flight.pop(choose.choice([0] * 9 + [-1]))] * choose.choice([0, 2] + [1] * 10)
                check(replay(log, loop.replica))
        elif dice < 0.88:
            process.follow()
        elif dice < 0.92:
            process.snapshots += 1
            in_flight += chunk_records(*process.replica.snapshot(), process.writer, process.snapshots, 4000)
        elif dice < 0.97:
            start = max(start, process.replica.trim_point)
        else:
            processes[processes.index(process)] = Process()
    loop.append(*in_flight)
    loop.learn()
    check(loop.replica)
    loop.undo(reporters=("p", "q"))
    good = {place: record for place, record in records.items() if record[1]["reporter"] in "rs"}
    for process in [*processes, Process()]:
        process.follow()
        assert replica_counts(process.replica) == reference.counts(*standing(good))


def taught(choose, loop, size):
    """In uneven deltas, half of them with ids. Every third is from the reporter `bad`."""
    texts, labels = random_messages(choose, size)
    documents = [
        {"id": at if at % 2 else None, "text": f"{text} own{at}", "label": label, "reporter": at % 3 or "bad"}
        for at, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    done = 0
    while done < size:
        loop.give(*documents[done : (done := done + choose.choice([1, 7, 60]))])
        if choose.random() < 0.2:
            loop.restart()
    return documents


@pytest.mark.parametrize("half_life", [20, 100, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_under_decay_a_retraction_takes_the_labels_present_weight(seed, half_life):
    """The twin learns the same labels at the same moments, but the bad ones in a class of their own."""
    loop, twin = Loop(half_life=half_life), Loop(half_life=half_life)
    give = loop.give

    def give_both(*documents):
        twin.give(*(one | {"label": "bad"} if one["reporter"] == "bad" else one for one in documents))
        give(*documents)

    loop.give = give_both
    documents = taught(random.Random(seed), loop, 600)
    bad = [one for one in documents if one["reporter"] == "bad"]
    assert {*give(*({"id": one["id"], "retract": True} for one in bad if one["id"] and one["id"] < 400))} == {
        "retracted"
    }
    loop.undo(reporters=("bad",), since_ms=0)
    (messages, cells), (expected_messages, expected) = loop.counts(), twin.counts()
    del expected_messages["bad"]
    assert messages == pytest.approx(expected_messages, rel=1e-3, abs=1 / 256)
    for cell in {*cells, *expected} - {cell for cell in expected if cell[0] == "bad"}:
        assert cells.get(cell, (0, 0))[1] == pytest.approx(
            expected.get(cell, (0, 0))[1], rel=1e-3, abs=1 / 256
        )
    assert not {word for _, word in cells} & {f"own{at}" for at in range(0, 600, 3)}
    assert all(0 < containing <= occurrences for occurrences, containing in cells.values())
    assert replica_counts(replay(loop.log)) == loop.counts()


@pytest.mark.parametrize("seed", range(6))
def test_under_eviction_a_retraction_skips_rows_made_after_the_label(seed):
    """A word holds just the labels that came since it was last absent."""
    loop, holders, given = Loop(feature_cap=150), defaultdict(list), []
    give = loop.give

    def give_and_watch(*documents):
        give(*documents)
        given.extend(documents)
        for one in documents:
            for word in {*reference.words(one["text"])}:
                holders[word].append(one)
        for word in holders.keys() - {word for _, word in loop.counts()[1]}:
            del holders[word]

    loop.give, choose = give_and_watch, random.Random(seed)
    for _ in range(60):
        words = [f"w{choose.randrange(400)}" for _ in range(60)]
        loop.give(
            *(
                {
                    "id": len(given) + at if at % 2 else None,
                    "text": " ".join(words[at::10]),
                    "label": choose.choice("ab"),
                    "reporter": choose.choice("xy"),
                }
                for at in range(10)
            )
        )
        if choose.random() < 0.2:
            loop.restart()
    give(*({"id": one["id"], "retract": True} for one in given[:300] if one["id"] and one["reporter"] == "x"))
    loop.undo(reporters=("x",))

    expected = defaultdict(lambda: (0, 0))
    for word, documents in holders.items():
        for one in documents:
            if one["reporter"] == "y":
                occurrences, containing = expected[one["label"], word]
                expected[one["label"], word] = occurrences + one["text"].split().count(word), containing + 1
    kept = [one["label"] for one in given if one["reporter"] == "y"]
    assert loop.replica.snapshot()[0].history.evictions > 10
    assert loop.counts() == ({name: kept.count(name) for name in "ab"}, expected)
    assert replica_counts(replay(loop.log)) == loop.counts()
