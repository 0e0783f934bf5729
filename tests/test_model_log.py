"""The log's rules, on the streaming logic alone."""

import copy
import json
import random
from collections import Counter

import pytest

from stream_nb import TextClassifier
from stream_nb.errors import FormatError
from stream_nb.model.choices import new_settings
from stream_nb.model.labels import MAX_CLASSES
from stream_nb.model.settings import ModelSettings
from stream_nb.streaming.entries import ENTRY, Fit, Opening
from stream_nb.streaming.learner import Learner
from stream_nb.streaming.records import Batch
from stream_nb.streaming.replica import Replica
from stream_nb.streaming.snapshots import chunk_records, model_search
from tests.support import reference
from tests.support.logs import TOPIC, Loop, Topics, replay, restore
from tests.support.reference import labelled, random_messages, replica_counts

OPENING = ENTRY.seal(Opening(ModelSettings(), {}))


def batch_of(records, partition=0):
    """From offsets and documents."""
    offsets, nothing = [offset for offset, _ in records], [None] * len(records)
    values = [json.dumps(document).encode() for _, document in records]
    return Batch(partition, offsets[-1] + 1, offsets, [0] * len(records), nothing, values, nothing)


def learner_on(replica, partitions=(0,), writer="writer", max_bytes=1 << 20):
    learner = Learner(writer, Topics().reader(), TOPIC, max_bytes)
    learner.assign(partitions, replica)
    return learner


def flush(learner, replica, *labels, first=0, partition=0):
    learner.add(batch_of(list(enumerate(labelled(["some words"] * len(labels), labels), first)), partition))
    return learner.flush(replica, 0)


def learn(log, *labels):
    replica = replay(log)
    log += flush(learner_on(replica), replica, *labels, first=replica.cursor(TOPIC.id, 0)).deltas


def snapshot_of(log, writer, sequence=1):
    chunks = chunk_records(*replay(log).snapshot(), writer, sequence, 512 + 64)
    assert len(chunks) > 2
    return chunks


def test_a_retry_and_a_zombie_count_once():
    replica = replay([OPENING])
    (delta,) = flush(learner_on(replica), replica, "a", "b").deltas
    (zombies,) = flush(learner_on(replica, writer="zombie"), replica, "a", "b", "c").deltas
    assert replay([OPENING, delta, delta, zombies]).summary().class_counts == {"a": 1, "b": 1}


def test_a_lost_delta_leaves_no_hole():
    replica = replay([OPENING])
    learner = learner_on(replica)
    flush(learner, replica, "lost")
    replay([OPENING, *flush(learner, replica, "later", first=1).deltas], replica)
    assert replica.summary().class_counts == {}
    assert learner.reconcile(replica) == {0: 0}


def test_gaps_in_offsets_do_not_freeze_the_model():
    replica = replay([OPENING])
    learner = learner_on(replica)
    log = [OPENING, *flush(learner, replica, "a", first=5).deltas]
    learner.add(Batch(0, 9))
    log += learner.flush(replica, 0).deltas + flush(learner, replica, "b", first=12).deltas
    summary = replay(log, replica).summary()
    assert (summary.class_counts, summary.version, learner.reconcile(replica)) == ({"a": 1, "b": 1}, 2, {})


def test_the_first_opening_stands():
    second = ENTRY.seal(Opening(ModelSettings(alpha=9), {TOPIC.id: {0: 50}}))
    replica = replay([OPENING, second])
    assert (replica.cursor(TOPIC.id, 0), replica.summary().settings.alpha) == (0, 1)
    assert replay([second], Replica({"alpha": 2})).summary().settings.alpha == 2


def test_deltas_are_split_to_fit_and_a_label_that_never_would_is_rejected():
    choose = random.Random(0)
    texts, labels = random_messages(choose, 300)
    documents = labelled(texts, labels)
    documents.insert(100, {"text": choose.randbytes(5000).hex(" ", 4), "label": "spam"})
    replica = replay([OPENING])
    learner = learner_on(replica, max_bytes=1500)
    learner.add(batch_of(list(enumerate(documents))))
    result = learner.flush(replica, 0)
    assert max(map(len, result.deltas)) <= 1500
    assert [(reject.offset, reject.error.reason) for reject in result.rejects] == [(100, "too_large")]
    assert replica_counts(replay([OPENING, *result.deltas])) == reference.counts(texts, labels)


def test_learners_that_race_for_the_last_class_agree():
    log = [OPENING]
    learn(log, *range(MAX_CLASSES - 1))
    replica = replay(log)
    winner, loser = learner_on(replica, [1]), learner_on(replica, [2])
    log += (
        flush(winner, replica, "won", partition=1).deltas
        + flush(loser, replica, "late", 0, partition=2).deltas
    )
    assert loser.reconcile(replay(log, replica)) == {2: 0}
    result = flush(loser, replica, "late", 0, partition=2)
    assert [reject.error.reason for reject in result.rejects] == ["class_refused"]
    counts = replay(log + result.deltas).summary().class_counts
    assert (counts["won"], counts[0], len(counts)) == (1, 2, MAX_CLASSES)


def test_deltas_written_during_a_snapshot_are_replayed():
    log = [OPENING]
    learn(log, "before")
    chunks, as_of = snapshot_of(log, "writer"), len(log)
    learn(log, "meanwhile")
    log += chunks[:1]
    learn(log, "between")
    log += chunks[1:]
    assert restore(log, as_of).summary() == replay(log).summary()


def test_torn_and_stale_snapshots_are_neither_restored_nor_trimmed_to():
    log = [OPENING]
    learn(log, "a")
    zombies = snapshot_of(log, "zombie")
    learn(log, "b")
    first = len(log)
    log += snapshot_of(log, "writer")
    assert replay(log).trim_point == 0
    learn(log, "c")
    second = len(log)
    log += [chunk for chunk in snapshot_of(log, "writer", 2) for _ in range(2)]  # each retried
    learn(log, "d")
    torn, holed = snapshot_of(log, "killed"), snapshot_of(log, "unlucky")
    log += torn[:-1] + holed[:1] + holed[2:] + zombies
    assert replay(log).trim_point == first
    for start, as_of in (0, second), (first, second), (second + 1, None):
        search = model_search(start)
        for offset in range(start, len(log)):
            search.see(offset, log[offset])
        assert (search.snapshot and search.as_of) == as_of
    assert restore(log, first).summary() == replay(log).summary()


def test_a_snapshot_is_due_once_deltas_outweigh_the_last():
    choose, log, offset = random.Random(0), [OPENING], 0
    replica = replay(log)
    learner = learner_on(replica)

    def bytes_until_due():
        nonlocal offset
        before = len(log)
        while not replay(log, replica).is_snapshot_due:
            learner.add(batch_of([(offset, {"text": choose.randbytes(4000).hex(" ", 8), "label": "a"})]))
            log.extend(learner.flush(replica, 0).deltas)
            offset += 1
        return sum(map(len, log[before:]))

    bytes_until_due()
    for sequence in range(4):
        chunks = chunk_records(*replica.snapshot(), "writer", sequence, 50_000)
        log += chunks
        assert bytes_until_due() == pytest.approx(sum(map(len, chunks)), rel=0.15)


def test_foreign_damaged_and_newer_records():
    log = [OPENING, b"typed into the wrong topic", None]
    learn(log, "a")
    assert replay(log).summary().class_counts == {"a": 1}
    for bad, cause in (
        ([b"someone's data"], "other than a model log"),
        ([OPENING, log[-1][:-1]], "offset 1 .* damaged"),
        ([OPENING, log[-1][:8] + b"\2" + log[-1][9:]], "newer stream-nb"),
    ):
        with pytest.raises(FormatError, match=cause):
            replay(bad)


@pytest.mark.parametrize("seed", range(30))
def test_replicas_equal_the_offline_counts_under_any_schedule(seed):
    """Every learner believes that it owns every partition, and appends are lost, repeated and delayed."""
    choose = random.Random(seed)
    texts, labels = random_messages(choose, 120)
    topic = {0: [], 1: []}
    for document in labelled(texts, labels):
        records = topic[choose.randrange(2)]
        records.append(((records[-1][0] if records else 0) + choose.choice([1, 1, 4]), document))
    log, in_flight, start = [OPENING], [], 0

    class Process:
        def __init__(self):
            self.writer, self.snapshots = f"{choose.random()}", 0
            self.replica = restore(log, start)
            self.learner = Learner(self.writer, Topics().reader(), TOPIC, 1000)
            self.positions = self.learner.assign(topic, self.replica)

        def follow(self):
            self.replica = (
                replay(log, self.replica) if self.replica.position >= start else restore(log, start)
            )
            self.positions |= self.learner.reconcile(self.replica)

        def learn(self, partition, most):
            records = [record for record in topic[partition] if record[0] >= self.positions[partition]][:most]
            if records:
                self.learner.add(batch_of(records, partition))
                self.positions[partition] = records[-1][0] + 1
            return self.learner.flush(self.replica, 0).deltas

    processes = [Process() for _ in range(3)]
    for _ in range(200):
        process, dice = choose.choice(processes), choose.random()
        if dice < 0.3:
            in_flight += process.learn(choose.randrange(2), choose.randint(1, 15))
        elif dice < 0.6:
            while in_flight and choose.random() < 0.8:
                log += [in_flight.pop(choose.choice([0] * 9 + [-1]))] * choose.choice([0, 2] + [1] * 10)
        elif dice < 0.85:
            process.follow()
        elif dice < 0.9:
            process.snapshots += 1
            in_flight += chunk_records(*process.replica.snapshot(), process.writer, process.snapshots, 1000)
        elif dice < 0.97:
            start = max(start, process.replica.trim_point)
        else:
            processes[processes.index(process)] = Process()
    processes[0].follow()
    log += processes[0].learn(0, 1000) + processes[0].learn(1, 1000) + in_flight
    for process in [*processes, Process()]:
        process.follow()
        assert replica_counts(process.replica) == reference.counts(texts, labels)


@pytest.mark.parametrize(
    "choices", [{}, {"half_life": 40}, {"feature_cap": 400}, {"half_life": 200, "feature_cap": 400}]
)
def test_replicas_of_a_default_model_agree_through_fits_fading_eviction_and_snapshots(choices):
    choose, settings = random.Random(0), new_settings({"sample_size": 60, **choices})
    log, (texts, labels) = [ENTRY.seal(Opening(settings, {}))], random_messages(random.Random(1), 900)
    live, counted = replay(log), Counter()
    for start in range(0, 900, 30):
        learner = learner_on(live)
        learner.add(batch_of(list(enumerate(labelled(texts, labels)))[start : start + 30]))
        log += learner.flush(live, 0).deltas
        counted.update(live.apply(len(log) - 1, log[-1]).labels)
        if due := live.fit_if_due():
            log.append(ENTRY.seal(due[0]()))
        if choose.random() < 0.2:
            log += chunk_records(*replay(log, live).snapshot(), "writer", start, 1 << 20)
        replay(log, live)
    log.append(next(record for record in log if isinstance(ENTRY.open(record), Fit)))  # a zombie's

    (expected, version), restored = live.score(texts), restore(log, 1)
    for replica in replay(log), restored:
        assert replica_counts(replica) == replica_counts(live)
        assert replica.snapshot()[0].counts.members == live.snapshot()[0].counts.members
        assert replica.score(texts)[0].probabilities == pytest.approx(expected.probabilities, abs=1e-12)
        assert replica.summary().version == version > 30
    assert counted == Counter(labels)
    offline = TextClassifier(sample_size=60, **choices).fit(texts, labels)
    assert live.summary().class_counts == pytest.approx(offline.class_counts, rel=0.05)
    if not choices:
        assert live.snapshot()[0].counts.members == offline._store.sample.members()


def test_a_replica_never_fits():
    log = [ENTRY.seal(Opening(new_settings({}), {}))]
    log += flush(learner_on(replica := replay(log)), replica, *"ab" * 30).deltas
    replay(log, replica).score(["some words"])
    assert replica.snapshot()[0].stacking is None
    assert replica.fit_if_due() is not None


def test_labels_gathered_ahead_of_a_lost_delta_leave_room_for_the_next_round():
    loop = Loop()
    loop.labels.add({"text": "win", "label": "spam"})
    learner = loop.learner()
    learner.flush(loop.replica, 0)  # which never reaches the log
    loop.labels.add({"text": "lunch", "label": "ham"})
    learner.add(loop.labels.batch(0, 1))
    assert learner.reconcile(loop.replica) == {0: 0}
    assert (learner.has_pending, learner.pending_bytes) == (False, 0)


def test_large_deltas_are_written_early_and_after_their_rejects(monkeypatch):
    monkeypatch.setattr("stream_nb.streaming.learner._EARLY_BYTES", 3000)
    loop, rounds = Loop(), []
    documents = labelled(*random_messages(random.Random(0), 400))
    for document in {"text": "no label"}, *documents:
        loop.labels.add(document)
    rest = loop.learner(max_bytes=3000).flush(loop.replica, 0, lambda early: rounds.append(copy.copy(early)))
    assert [len(one.rejects) for one in [*rounds, rest]] == [1] + [0] * len(rounds) != [1]
    loop.append(*(delta for one in [*rounds, rest] for delta in one.deltas))
    assert sum(loop.replica.summary().class_counts.values()) == len(documents)
