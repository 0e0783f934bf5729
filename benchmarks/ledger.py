"""What the ledger costs a learner on a real broker, and how long an undo takes beside the learning."""

import itertools
import json
import statistics
import time
from contextlib import contextmanager

from common import fill_topic, parser, print_machine, print_table, scratch_model, service
from corpora import read_corpus
from services import PARTITIONS, drain_rate

from stream_nb.ledger.selection import Selection
from stream_nb.operating.console import open_console
from stream_nb.operating.labels import undo_labels
from stream_nb.service.settings import Settings

UNDONE = 100_000
# Enough for ten seconds or more, so that snapshots and the horizon are in it.
RECORDS = {
    ("sms", "multinomial"): 5_000_000,
    ("sms", "stack"): 2_500_000,
    ("enron1", "multinomial"): 1_300_000,
}
_BLANKS = str.maketrans("01", " \t")  # they make texts differ, and add no word


def records_of(arguments, name, size, source_of=lambda _: None):
    """Each has an id and a text of its own."""
    pairs = itertools.cycle(zip(*read_corpus(arguments.corpora, name), strict=True))
    for at, (text, label) in zip(range(size), pairs, strict=False):
        document = {"id": f"message-{at:012x}", "text": text + f"{at:b}".translate(_BLANKS), "label": label}
        yield json.dumps(document | ({"source": source} if (source := source_of(at)) else {})).encode()


@contextmanager
def filled(arguments, records):
    with scratch_model(arguments.kafka, arguments.client, PARTITIONS) as (name, flags, admin):
        fill_topic(arguments.kafka, admin, f"{name}.labels", PARTITIONS, records)
        yield name, flags, admin


def learning_rate(arguments, records, scoring, *more):
    with (
        filled(arguments, records) as (name, flags, admin),
        service("learner", *flags, *more, scoring=scoring),
    ):
        return drain_rate(admin, f"{name}.learners", len(records))


def cost(arguments, name, scoring):
    """The runs with and without it take turns."""
    records = list(records_of(arguments, name, RECORDS.get((name, scoring), 300_000)))
    turns = [
        [learning_rate(arguments, records, scoring, *more) for more in (["--ledger-size", "0"], [])]
        for _ in range(arguments.rounds)
    ]
    without, with_ledger = (statistics.median(own) for own in zip(*turns, strict=True))
    return f"{without:,.0f}", f"{with_ledger:,.0f}", f"{1 - with_ledger / without:.0%}"


def undo_seconds(arguments, name, scoring):
    """Every fourth label is undone, beside a running learner. They took a quarter of the learning."""
    records = list(records_of(arguments, name, 4 * UNDONE, lambda at: "bad" if at % 16 < 4 else None))
    with filled(arguments, records) as (model, flags, admin), service("learner", *flags, scoring=scoring):
        learning = UNDONE / drain_rate(admin, f"{model}.learners", len(records))
        with open_console(Settings(name=model, kafka=arguments.kafka, client=arguments.client)) as console:
            began = time.perf_counter()
            _, result = undo_labels(console, Selection(sources=("bad",)), lambda _: True)
            undoing = time.perf_counter() - began
        if result.removed != UNDONE:
            raise RuntimeError(f"the undo ended with {result}")
    return f"{learning:.2f}", f"{undoing:.2f}", f"{undoing / learning:.1f}"


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--client", default="confluent-kafka")
    options.add_argument("--names", nargs="+", default=["sms", "enron1"])
    options.add_argument("--rules", nargs="+", default=["multinomial", "stack"])
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    cases = list(itertools.product(arguments.names, arguments.rules))

    print_machine()
    headings = ["Corpus", "Rule", "Labels a second, no ledger", "With the ledger", "Cost"]
    print_table(headings, ([*case, *cost(arguments, *case)] for case in cases))
    headings = ["Corpus", "Rule", "Learning 100,000, s", "Undoing them, s", "Ratio"]
    print_table(headings, ([*case, *undo_seconds(arguments, *case)] for case in cases))


if __name__ == "__main__":
    main()
