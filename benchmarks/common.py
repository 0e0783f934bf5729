"""What the benchmarks share."""

import argparse
import functools
import gc
import gzip
import json
import os
import platform
import secrets
import socket
import statistics
import subprocess
import sys
import tarfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from kafka import KafkaAdminClient

SPAM_CORPORA = ["sms", "enron1", "enron2", "enron3", "enron4", "spamassassin"]
ALL_CORPORA = [*SPAM_CORPORA, "zh_waimai", "20news", "agnews_test", "crisislex26"]


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="a folder of NAME.jsonl.gz files with `text` and `label`")
    return parser


@functools.cache
def read_mail_corpus(path):
    """Raw mails in order of arrival, from an archive whose `order.tsv` has each one's file and label."""
    with tarfile.open(path) as archive:
        files = {
            one.name.removeprefix("./"): archive.extractfile(one).read() for one in archive if one.isfile()
        }
    rows = [line.split("\t") for line in files["order.tsv"].decode().splitlines()]
    return [files[row[0]].decode(errors="surrogateescape") for row in rows], [row[1] for row in rows]


def read_corpus(folder, name, where=None):
    if name == "spamassassin":
        return read_mail_corpus(folder / f"{name}.tar.xz")
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        rows = list(filter(where, map(json.loads, lines)))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def print_machine():
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def median_seconds(jobs, rounds):
    """The jobs take turns, so that a busy moment does not fall on one alone. A first turn warms them up."""

    def seconds(job):
        gc.collect()
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    turns = [list(map(seconds, jobs)) for _ in range(rounds + 1)]
    return [statistics.median(own) for own in zip(*turns[1:], strict=True)]


def alternate(model, messages, labels):
    """Score and then learn each message."""
    for message, label in zip(messages, labels, strict=True):
        model.predict_proba_one(message)
        model.learn_one(message, label)


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing happened in {seconds} s")
        time.sleep(0.02)


@contextmanager
def scratch_model(kafka, client, partitions):
    """A new model's name and flags, and an admin client. Its topics are deleted afterwards."""
    name = f"benchmark-{secrets.token_hex(4)}"
    flags = ["--kafka", kafka, "--name", name, "--client", client, "--partitions", str(partitions)]
    with KafkaAdminClient(bootstrap_servers=kafka) as admin:
        try:
            yield name, flags, admin
        finally:
            admin.delete_topics([topic for topic in admin.list_topics() if topic.startswith(name)])


def fill_topic(kafka, admin, topic, partitions, records):
    """A new topic, over whose partitions the records are dealt."""
    from confluent_kafka import Producer

    admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)
    producer = Producer({"bootstrap.servers": kafka, "queue.buffering.max.messages": 0})
    for at, record in enumerate(records):
        producer.produce(topic, record, partition=at % partitions)
        if not at % 100_000:
            producer.flush()
    producer.flush()


@contextmanager
def service(role, *flags, scoring="multinomial"):
    """A stream-nb process, from when it has restored the model. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "stream_nb",
        role,
        "--port",
        str(port),
        "--scoring",
        scoring,
        *flags,
    ]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def has_restored():
        if process.poll() is not None:
            raise RuntimeError(f"this command failed: {' '.join(command)}")
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/model", timeout=60):
            return True
        return False

    try:
        wait_until(has_restored)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()
