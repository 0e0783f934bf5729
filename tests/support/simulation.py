"""Learners, scorers and operators on one model log, under a seeded schedule of faults."""

import random
from collections import Counter, defaultdict

from stream_nb.errors import NotReadyError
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
    texts, _ = random_messages(choose, size // 6)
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


class Process:
    """It acts on its own copy of the model, however old that is."""

    def __init__(self, world):
        self.world, self.choose = world, world.choose
        self.writer, self.snapshots, self.undoer = f"{self.choose.random()}", 0, None
        self.replica = restore(world.loop.log, world.start)
        self.learner = Learner(self.writer, world.loop.reader(), TOPIC, 1700)
        self.assign(PARTITIONS)

    def assign(self, partitions):
        self.positions = self.learner.assign(partitions, self.replica)

    def follow(self):
        log, start = self.world.loop.log, self.world.start
        self.world.events["overtaken"] += self.replica.position < start
        self.replica = replay(log, self.replica) if self.replica.position >= start else restore(log, start)
        self.positions |= self.learner.reconcile(self.replica)

    def learn(self):
        labels = self.world.loop.labels
        for partition, position in self.positions.items() if not self.learner.has_pending else ():
            if position < len(labels.partitions[partition]) and self.choose.random() < 0.7:
                self.learner.add(batch := labels.batch(partition, position, self.choose.randint(1, 9)))
                self.positions[partition] = batch.end
        return self.learner.flush(self.replica, 0).deltas

    def undo(self):
        selection = Selection(reporters=(self.choose.choice("pq"),), since_ms=self.choose.randrange(6))
        self.undoer = self.undoer or Undoer(
            self.writer, self.replica, self.world.loop.reader(), selection, 1700
        )
        record = self.undoer.next_record(self.replica, 0)
        self.undoer = record and self.undoer
        return [record] if record else []

    def snapshot(self):
        self.snapshots += 1
        if self.choose.random() < 0.7:
            self.follow()
        return chunk_records(
            *self.replica.snapshot(), self.writer, self.snapshots, self.choose.choice([2000, 50_000])
        )


def answer(replica):
    try:
        scores, version = replica.score(["free prize at noon"])
    except NotReadyError:
        return replica.summary().version, None
    return version, scores.probabilities.round(9).tolist()


class World:
    def __init__(self, seed, size):
        self.choose, self.loop, self.events = random.Random(seed), Loop(ledger_size=size * 3), Counter()
        self.records, self.in_flight, self.start = random_records(self.choose, self.loop, size), [], 0
        self.processes = [Process(self) for _ in range(3)]
        self.answers = dict([answer(self.loop.replica)])  # by version, of a reader that misses nothing

    def step(self):
        if self.choose.random() < 0.02:
            self.choose.shuffle(self.processes)
        (process,) = self.choose.choices(self.processes, [5, 5, 1])  # the last is nearly paused
        actions = {"learn": 24, "undo": 7, "snapshot": 10, "deliver": 26, "follow": 22}
        actions |= {"score": 3, "trim": 6, "rebalance": 3, "crash": 3}
        (action,) = self.choose.choices(list(actions), list(actions.values()))
        self.events[action] += 1
        if action in ("learn", "undo", "snapshot"):
            self.in_flight += [(process, record) for record in getattr(process, action)()]
        elif action == "follow":
            process.follow()
        else:
            getattr(self, action)(process)

    def deliver(self, _):
        """Out of order, twice or never."""
        while self.in_flight and self.choose.random() < 0.85:
            _, record = self.in_flight.pop(self.choose.choice([0] * 9 + [-1]))
            times = self.choose.choice([0, 2] + [1] * 10)
            self.events[("lost", "appended", "repeated")[times]] += 1
            version = self.loop.replica.summary().version
            self.loop.append(*[record] * times)
            if self.loop.replica.summary().version != version:
                self.answers.update([answer(self.loop.replica)])
                self.check()

    def score(self, process):
        version, probabilities = answer(process.replica)
        assert probabilities == self.answers[version]

    def trim(self, process):
        process.follow()
        self.start = max(self.start, process.replica.trim_point)

    def rebalance(self, zombie):
        """It does not hear of it, and keeps what it had."""
        others = [one for one in self.processes if one is not zombie]
        owners = [self.choose.choice(others) for _ in PARTITIONS]
        for one in others:
            one.assign([at for at in PARTITIONS if owners[at] is one])

    def crash(self, process):
        """What it had yet to send is gone, which tears any snapshot."""
        sent = self.choose.randint(0, len(self.in_flight))
        self.in_flight[sent:] = [pair for pair in self.in_flight[sent:] if pair[0] is not process]
        self.processes[self.processes.index(process)] = Process(self)

    def check(self):
        """Each record before a cursor is in the journal once, and the counts are those that stand."""
        replica, records = self.loop.replica, self.records
        rows, cursors = journal(replica), replica.cursors(TOPIC.id)
        places = list(map(split_place, rows["place"].tolist()))
        assert sorted(places) == sorted(place for place in records if place[1] < cursors.get(place[0], 0))
        kept = [place for place, outcome in zip(places, rows["outcome"], strict=True) if outcome != UNDONE]
        assert {records[place][1]["reporter"] for place in {*places} - {*kept}} <= {"p", "q"}
        assert replica_counts(replica) == reference.counts(*standing({at: records[at] for at in kept}))

    def settle(self):
        self.loop.append(*(record for _, record in self.in_flight))
        self.loop.learn()
        self.check()
        self.loop.undo(reporters=("p", "q"))
        good = {place: record for place, record in self.records.items() if record[1]["reporter"] in "rs"}
        expected = reference.counts(*standing(good))
        for process in [*self.processes, Process(self)]:
            process.follow()
            assert replica_counts(process.replica) == expected


def simulate(seed):
    """Gives how often each thing happened. One schedule in twenty is long."""
    size = 160 if seed % 20 == 0 else 36
    world = World(seed, size)
    for _ in range(2 * size):
        world.step()
    world.settle()
    return world.events
