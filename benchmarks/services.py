"""How fast one learner, and one scorer, drain four filled partitions on a real broker."""

import itertools
import json
import time

from common import fill_topic, parser, print_machine, scratch_model, service, wait_until
from corpora import read_corpus

PARTITIONS = 4


def drain_rate(admin, group, records):
    """Records a second from the group's first commit to its last, so without start-up."""

    def done():
        return sum(entry.offset for entry in admin.list_group_offsets(group)[group].values())

    wait_until(done)
    first, began = done(), time.perf_counter()
    wait_until(lambda: done() == records)
    return (records - first) / (time.perf_counter() - began)


def drain(arguments, client, records):
    """The rate of each role."""
    rates = []
    with scratch_model(arguments.kafka, client, PARTITIONS) as (name, flags, admin):
        for role, topic in ("learner", f"{name}.labels"), ("scorer", f"{name}.messages"):
            fill_topic(arguments.kafka, admin, topic, PARTITIONS, records)
            with service(role, *flags):
                rates.append(drain_rate(admin, f"{name}.{role}s", len(records)))
    return rates


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--names", nargs="+", default=["sms", "enron1"])
    options.add_argument("--records", type=int, default=400_000, help="each corpus repeats to this many")
    arguments = options.parse_args()

    print_machine()
    print("| Corpus | Client | Labels a second | Messages a second |\n|---|---|--:|--:|")
    for name in arguments.names:
        pairs = zip(*read_corpus(arguments.corpora, name), strict=True)
        once = [json.dumps({"text": text, "label": label}).encode() for text, label in pairs]
        records = list(itertools.islice(itertools.cycle(once), arguments.records))
        for client in "kafka-python", "confluent-kafka":
            learning, scoring = drain(arguments, client, records)
            print(f"| {name} | {client} | {learning:,.0f} | {scoring:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
