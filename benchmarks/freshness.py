"""How long a label takes to change the scorers' answers, while labels arrive at a steady rate.

Two learners and two scorers run as processes. Now and then a label teaches them a word that they have never
seen, and messages with that word follow until each scorer's predictions show that it knows the word.
"""

import itertools
import json
import time
from contextlib import ExitStack, closing

import numpy as np
from common import parser, print_machine, scratch_model, service, wait_until
from confluent_kafka import Consumer, Producer, TopicPartition
from corpora import read_corpus

PARTITIONS = 4
PROBE_SECONDS = 0.05
ASK_SECONDS = 0.02


def delays(kafka, name, records, rate, seconds):
    """For each probe, the seconds from sending its label to reading a changed answer from both scorers."""
    producer = Producer({"bootstrap.servers": kafka, "linger.ms": 1, "socket.nagle.disable": True})
    settings = {"bootstrap.servers": kafka, "group.id": name, "enable.auto.commit": False}
    sent, probes, asked_at, waiting, found = 0, 0, 0, {}, []
    with closing(Consumer(settings)) as consumer:
        consumer.assign([TopicPartition(f"{name}.predictions", at, 0) for at in range(PARTITIONS)])
        began = time.perf_counter()
        while (now := time.perf_counter() - began) < seconds or waiting:
            if now > seconds + 30:
                raise TimeoutError(f"{len(waiting)} labels never changed an answer")
            while sent < now * rate:
                producer.produce(f"{name}.labels", next(records), partition=sent % PARTITIONS)
                sent += 1
            if probes * PROBE_SECONDS < now < seconds:
                label = {"text": f"probe{probes} " * 50, "label": "spam"}
                producer.produce(f"{name}.labels", json.dumps(label), partition=probes % PARTITIONS)
                waiting[probes] = now, {0, PARTITIONS - 1}  # the first and last partitions' owners differ
                probes += 1
            if now - asked_at > ASK_SECONDS:
                asked_at = now
                for probe, (_, partitions) in waiting.items():
                    for partition in partitions:
                        message = {"id": [probe, partition], "text": f"probe{probe} " * 5}
                        producer.produce(f"{name}.messages", json.dumps(message), partition=partition)
            for record in consumer.consume(1000, 0.002):
                prediction = json.loads(record.value())
                probe, partition = prediction["id"]
                if (
                    probe in waiting and prediction["probabilities"]["spam"] > 0.999
                ):  # unknown, it is the prior
                    sent_at, partitions = waiting[probe]
                    partitions.discard(partition)
                    if not partitions:
                        found.append(time.perf_counter() - began - sent_at)
                        del waiting[probe]
    producer.flush()
    return found


def run(arguments, client, records):
    with scratch_model(arguments.kafka, client, PARTITIONS) as (name, flags, admin), ExitStack() as stack:
        for role in ["learner", "scorer"] * 2:
            stack.enter_context(service(role, *flags))
        producer = Producer({"bootstrap.servers": arguments.kafka})
        for record in itertools.islice(records, 5000):
            producer.produce(f"{name}.labels", record)
        producer.flush()

        def groups_are_settled():
            groups = admin.describe_groups([f"{name}.learners", f"{name}.scorers"]).values()
            return all(group["group_state"] == "Stable" and len(group["members"]) == 2 for group in groups)

        wait_until(groups_are_settled)
        return delays(arguments.kafka, name, records, arguments.rate, arguments.seconds)


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--name", default="enron1", help="a corpus with the label spam")
    options.add_argument("--rate", type=int, default=1000, help="labels a second")
    options.add_argument("--seconds", type=int, default=60)
    arguments = options.parse_args()
    texts, labels = read_corpus(arguments.corpora, arguments.name)
    records = [json.dumps({"text": text, "label": label}) for text, label in zip(texts, labels, strict=True)]

    print_machine()
    print("| Client | Probes | Median | 99th percentile | Worst |\n|---|--:|--:|--:|--:|")
    for client in "kafka-python", "confluent-kafka":
        found = run(arguments, client, itertools.cycle(records))
        figures = " | ".join(f"{1000 * value:.0f} ms" for value in np.percentile(found, [50, 99, 100]))
        print(f"| {client} | {len(found):,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
