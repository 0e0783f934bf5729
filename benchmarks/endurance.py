"""Whether memory and lag stay flat under a steady load, and whether restoring slows as labels add up."""

import itertools
import json
import re
import statistics
import time
import urllib.request

from common import (
    fill_topic,
    parser,
    print_machine,
    print_table,
    scratch_model,
    service,
    wait_until,
)
from confluent_kafka import Producer
from ledger import records_of
from services import PARTITIONS, drain_rate

from stream_nb.operating.console import open_console
from stream_nb.service.settings import Settings

PEAK_RECORDS = 400_000
ROWS = 10


def metric(address, name):
    with urllib.request.urlopen(f"{address}/metrics", timeout=60) as answer:
        return sum(map(float, re.findall(rf"(?m)^{name}\S* (\S+)$", answer.read().decode())))


def peak_rate(arguments):
    """Of a learner and a scorer that drain their topics at once. It is the slower one's."""
    records = list(records_of(arguments, arguments.name, PEAK_RECORDS))
    with scratch_model(arguments.kafka, arguments.client, PARTITIONS) as (name, flags, admin):
        for topic in "labels", "messages":
            fill_topic(arguments.kafka, admin, f"{name}.{topic}", PARTITIONS, records)
        with (
            service("learner", *flags, scoring="stack"),
            service("scorer", *flags, scoring="stack") as scorer,
        ):
            began, done = time.perf_counter(), metric(scorer, "stream_nb_predictions_total")
            for group in "learners", "scorers":
                drain_rate(admin, f"{name}.{group}", PEAK_RECORDS)
            return (PEAK_RECORDS - done) / (time.perf_counter() - began)


def soak(arguments, rate):
    """Every record has an id and a text of its own, and is both a label and a message."""
    records, seconds = records_of(arguments, arguments.name, 1 << 60), arguments.minutes * 60 / ROWS
    producer = Producer({"bootstrap.servers": arguments.kafka, "linger.ms": 20})
    with (
        scratch_model(arguments.kafka, arguments.client, PARTITIONS) as (name, flags, _),
        service("learner", *flags, scoring="stack") as learner,
        service("scorer", *flags, scoring="stack") as scorer,
    ):
        began, sent = time.monotonic(), 0
        for row in range(1, ROWS + 1):
            samples = []
            while (elapsed := time.monotonic() - began) < row * seconds:
                for record in itertools.islice(records, int(elapsed * rate) - sent):
                    for topic in "labels", "messages":
                        producer.produce(f"{name}.{topic}", record, partition=sent % PARTITIONS)
                    sent += 1
                producer.flush()
                if elapsed - (row - 1) * seconds > len(samples):
                    memory = [metric(one, "process_resident_memory_bytes") / 1e6 for one in (learner, scorer)]
                    lags = [
                        metric(scorer, rf'stream_nb_consumer_lag\S*reader="{one}"')
                        for one in ("learners", "scorers")
                    ]
                    samples.append([*memory, *lags])
                time.sleep(0.02)
            cells = (f"{statistics.median(own):,.0f} / {max(own):,.0f}" for own in zip(*samples, strict=True))
            yield f"{row * seconds / 60:g}", f"{sent:,}", *cells
        wait_until(lambda: metric(learner, "stream_nb_labels_total") == sent)


def restore_seconds(arguments, size):
    """The median of five, each by a new reader. The ledger is full at either size."""
    with scratch_model(arguments.kafka, arguments.client, PARTITIONS) as (name, flags, admin):
        fill_topic(
            arguments.kafka, admin, f"{name}.labels", PARTITIONS, records_of(arguments, arguments.name, size)
        )
        with service("learner", *flags, scoring="stack") as learner:
            wait_until(lambda: metric(learner, "stream_nb_labels_total") == size, 1200)
            time.sleep(12)  # for any snapshot that is due
            with urllib.request.urlopen(f"{learner}/model") as answer:
                features = json.load(answer)["vocabulary_size"]
        times = []
        for _ in range(5):
            began = time.perf_counter()
            with open_console(Settings(name=name, kafka=arguments.kafka, client=arguments.client)):
                times.append(time.perf_counter() - began)
    return f"{size:,}", f"{features:,}", f"{statistics.median(times):.2f}"


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--client", default="confluent-kafka")
    options.add_argument("--name", default="sms")
    options.add_argument("--minutes", type=float, default=20)
    options.add_argument("--parts", nargs="+", default=["restore", "soak"])
    arguments = options.parse_args()

    print_machine()
    if "restore" in arguments.parts:
        rows = (restore_seconds(arguments, size) for size in (1_000_000, 10_000_000))
        print_table(["Labels", "Features", "Seconds to restore"], rows)
    if "soak" in arguments.parts:
        peak = peak_rate(arguments)
        print(f"The peak is {peak:,.0f} labels and as many messages a second. Cells are medians / maxima.\n")
        headings = ["Minute", "Records", "Learner, MB", "Scorer, MB", "Labels waiting", "Messages waiting"]
        print_table(headings, soak(arguments, peak / 2))


if __name__ == "__main__":
    main()
