"""How long a label takes to change the answers, and a message to get one, while more arrive steadily."""

import gc
import http.client
import itertools
import json
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import numpy as np
from common import fill_topic, parser, print_table, run_parts, scratch_model, service, wait_until
from confluent_kafka import Consumer, Producer, TopicPartition
from services import PARTITIONS, drain_rate, records_of

CLIENTS = "kafka-python", "confluent-kafka"
RULES = "multinomial", "stack"
PROBE_SECONDS = 0.05
ASK_SECONDS = 0.02


@contextmanager
def clients(kafka, name):
    """A producer that sends at once, and a consumer of the predictions."""
    promptly = {"linger.ms": 1, "socket.nagle.disable": True, "queue.buffering.max.messages": 0}
    producer = Producer({"bootstrap.servers": kafka, **promptly})
    with closing(
        Consumer({"bootstrap.servers": kafka, "group.id": name, "enable.auto.commit": False})
    ) as consumer:
        consumer.assign([TopicPartition(f"{name}.predictions", at, 0) for at in range(PARTITIONS)])
        yield producer, consumer
    producer.flush()


def label_delays(kafka, name, records, rate, seconds):
    """For each probe, the seconds from sending its label to reading a changed answer from both scorers.

    A probe teaches a word that they have never seen, and messages with that word follow it.
    """
    sent, probes, asked_at, waiting, found = 0, 0, 0, {}, []
    with clients(kafka, name) as (producer, consumer):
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
    return found


def message_delays(kafka, name, records, rate, seconds):
    """From sending each message to reading its prediction. The first two seconds are left out."""
    sent_at, found, began = [], [], time.perf_counter()
    with clients(kafka, name) as (producer, consumer):
        while (now := time.perf_counter() - began) < seconds or len(found) < len(sent_at):
            if now > seconds + 30:
                raise TimeoutError("some messages never got a prediction")
            for number in range(len(sent_at), int(min(now, seconds) * rate)):
                producer.produce(f"{name}.messages", next(records), b"%d" % number, number % PARTITIONS)
                sent_at.append(now)
            answers, now = consumer.consume(1000, 0.001), time.perf_counter() - began
            found += [now - sent_at[int(answer.key())] for answer in answers]
    return found[2 * rate :]


@contextmanager
def taught(arguments, client, scoring, records, each=1):
    """So many learners and scorers, settled, with 5,000 labels. Gives the model's name."""
    with scratch_model(arguments.kafka, client, PARTITIONS) as (name, flags, admin), ExitStack() as stack:
        fill_topic(arguments.kafka, admin, f"{name}.labels", PARTITIONS, itertools.islice(records, 5000))
        for role in ["learner", "scorer"] * each:
            stack.enter_context(service(role, *flags, scoring=scoring))

        def groups_are_settled():
            groups = admin.describe_groups([f"{name}.learners", f"{name}.scorers"]).values()
            return all(group["group_state"] == "Stable" and len(group["members"]) == each for group in groups)

        wait_until(groups_are_settled)
        yield name


def print_delays(heading, rows):
    cells = (
        [*names, *(f"{1000 * one:.0f} ms" for one in np.percentile(found, [50, 99, 100]))]
        for *names, found in rows
    )
    print_table([*heading, "Median", "99th percentile", "Worst"], cells)


def freshness(arguments):
    def row(client):
        records = records_of(arguments, "enron1", has_ids=False)
        with taught(arguments, client, "multinomial", records, each=2) as name:
            return client, label_delays(arguments.kafka, name, records, 1000, arguments.seconds)

    print_delays(["Client"], map(row, CLIENTS))


def predictions(arguments):
    def row(client, scoring):
        records = records_of(arguments, "sms")
        with taught(arguments, client, scoring, records) as name:
            made = iter(list(itertools.islice(records, 10_000 * arguments.seconds)))
            return client, scoring, message_delays(arguments.kafka, name, made, 10_000, arguments.seconds)

    print_delays(["Client", "Rule"], itertools.starmap(row, itertools.product(CLIENTS, RULES)))


def under_labels(arguments):
    """One scorer drains a backlog, in turns with and without labels arriving at a learner."""

    def row(scoring):
        kafka, records, rates = arguments.kafka, records_of(arguments, "sms"), {0: [], 5000: []}
        with scratch_model(kafka, "confluent-kafka", PARTITIONS) as (name, flags, admin):
            for role, size in ("labels", 100_000), ("messages", backlog := 2_000_000):
                fill_topic(kafka, admin, f"{name}.{role}", PARTITIONS, itertools.islice(records, size))
            labels, producer = (
                iter(list(itertools.islice(records, 100_000))),
                Producer({"bootstrap.servers": kafka}),
            )
            with service("learner", *flags, scoring=scoring), service("scorer", *flags, scoring=scoring):
                for rate in [0, 5000] * 3:
                    with trickle(producer, f"{name}.labels", labels, rate):
                        rates[rate].append(drain_rate(admin, f"{name}.scorers", backlog, 1.2))
        quiet, busy = map(statistics.median, rates.values())
        return scoring, f"{quiet:,.0f}", f"{busy:,.0f}", f"{busy / quiet:.0%}"

    print_table(["Rule", "Messages a second", "With 5,000 labels a second", "Kept"], map(row, RULES))


@contextmanager
def trickle(producer, topic, records, rate):
    """Sends so many a second within the block."""
    done, began = threading.Event(), time.perf_counter()

    def send():
        sent = 0
        while not done.wait(0.01):
            for sent in range(sent + 1, int((time.perf_counter() - began) * rate) + 1):  # noqa: B020
                producer.produce(topic, next(records), partition=sent % PARTITIONS)

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        producer.flush()


def over_http(arguments):
    """On one connection, in turns with `GET /healthz`, which does no work."""

    def row(scoring):
        records = list(itertools.islice(records_of(arguments, "sms"), 10_000))
        with (
            tempfile.TemporaryDirectory() as data,
            service("serve", "--data", data, scoring=scoring) as address,
        ):
            connection = http.client.HTTPConnection(address.removeprefix("http://"))

            def seconds(*request):
                began = time.perf_counter()
                connection.request(*request)
                with connection.getresponse() as answer:
                    if (content := answer.read()) and answer.status != 200:
                        raise RuntimeError(content)
                return time.perf_counter() - began

            seconds("POST", "/learn", b"[%b]" % b",".join(records[:5000]))
            turns = [(seconds("GET", "/healthz"), seconds("POST", "/score", one)) for one in records[5000:]]
        empty, scored = np.median(turns, axis=0) * 1e6
        return scoring, f"{empty:.0f} µs", f"{scored:.0f} µs", f"{scored / empty:.2f}x"

    print_table(["Rule", "GET /healthz", "POST /score", "Ratio"], map(row, RULES))


def main():
    gc.disable()  # its pauses would count as the services'
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--seconds", type=int, default=20)
    run_parts(
        options, {"freshness": freshness, "predictions": predictions, "busy": under_labels, "http": over_http}
    )


if __name__ == "__main__":
    main()
