"""How fast one learner, and one scorer, drain four filled partitions on a real broker, beside their peers."""

import itertools
import secrets
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
from common import fill_topic, parser, print_table, run_parts, running, scratch_model, service, wait_until
from corpora import endless, read_corpus

PARTITIONS = 4
ROLES = "learner", "scorer"
PEER_SECONDS = 4
STREAM_BYTES = 150 << 20


def drain_rate(admin, group, records, seconds=600):
    """Records a second from the group's first commit to its last, so without start-up."""
    commits = []

    def is_over():
        done = sum(entry.offset for entry in admin.list_group_offsets(group)[group].values())
        if done > (commits[-1][0] if commits else 0):
            commits.append((done, time.perf_counter()))
        return done == records or (len(commits) > 1 and commits[-1][1] - commits[0][1] > seconds)

    wait_until(is_over, 600)
    return (commits[-1][0] - commits[0][0]) / (commits[-1][1] - commits[0][1])


def records_of(arguments, name, *, has_ids=True):
    """An endless stream, as JSON."""
    for at, (text, label) in enumerate(endless(*read_corpus(arguments.corpora, name))):
        yield msgspec.json.encode(
            ({"id": f"message-{at:012x}"} if has_ids else {}) | {"text": text, "label": label}
        )


class Race:
    """Every contender reads one topic from its start, as labels and then as messages."""

    def __init__(self, arguments, name, stack, *, is_default):
        self._arguments, self._name, self._is_default = arguments, name, is_default
        self._prefix, _, self._admin = stack.enter_context(scratch_model(arguments.kafka, "", PARTITIONS))
        self._topic, stream = (
            f"{self._prefix}.records",
            partial(records_of, arguments, name, has_ids=is_default),
        )
        self._size = STREAM_BYTES * 1000 // sum(map(len, itertools.islice(stream(), 1000)))
        fill_topic(
            arguments.kafka, self._admin, self._topic, PARTITIONS, itertools.islice(stream(), self._size)
        )

    def ours(self, client):
        name, rates = self._new_name(), []
        flags = ["--kafka", self._arguments.kafka, "--name", name, "--client", client]
        flags += ["--labels-topic", self._topic, "--messages-topic", self._topic]
        for role in ROLES:
            with service(role, *flags, scoring="stack" if self._is_default else "multinomial"):
                rates.append(drain_rate(self._admin, f"{name}.{role}s", self._size, 4 * PEER_SECONDS))
        return rates

    def theirs(self, loop):
        arguments, rates = self._arguments, []
        for role in ROLES:
            group = self._new_name()  # which is also the topic that it writes to
            self._admin.create_topics({group: {"num_partitions": PARTITIONS}})
            python, script = (
                (sys.executable, "kafka_loop.py") if loop else (arguments.quix_python, "quix_loop.py")
            )
            command = [
                python,
                Path(__file__).with_name(script),
                arguments.corpora,
                self._name,
                *filter(None, [loop]),
            ]
            with running(
                *command, role, arguments.kafka, self._topic, group, *["--pairs"] * self._is_default
            ):
                rates.append(drain_rate(self._admin, group, self._size, PEER_SECONDS))
        return rates

    def _new_name(self):
        return f"{self._prefix}-{secrets.token_hex(4)}"


def races(is_default, arguments):
    def rows(name):
        with ExitStack() as stack:
            race = Race(arguments, name, stack, is_default=is_default)
            peers = {"scikit-learn": "scikit-learn", "Vowpal Wabbit": "Vowpal Wabbit"}
            peers |= {"Quix Streams with river": None} if arguments.quix_python else {}
            heats = {"confluent-kafka": peers} | (
                {} if is_default else {"kafka-python": {"No model": "no model"}}
            )
            for client, loops in heats.items():
                ours = race.ours(client)
                yield [name, f"stream-nb on {client}", *(f"{rate:,.0f}" for rate in ours)]
                for title, loop in loops.items():
                    pairs = zip(ours, race.theirs(loop), strict=True)
                    yield [name, title, *(f"{rate:,.0f} ({own / rate:.2f}x)" for own, rate in pairs)]

    headings = ["Corpus", "Contender", "Labels a second", "Messages a second"]
    print_table(headings, itertools.chain.from_iterable(map(rows, arguments.names)))


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--names", nargs="+", default=["sms", "enron1"])
    options.add_argument("--quix-python", metavar="PATH", help="a Python that has quixstreams and river")
    run_parts(options, {"multinomial": partial(races, False), "default": partial(races, True)})


if __name__ == "__main__":
    main()
