"""What the benchmarks share."""

import argparse
import gc
import os
import platform
import secrets
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from kafka import KafkaAdminClient
from threadpoolctl import threadpool_limits

from stream_nb import TextClassifier
from stream_nb.service.warming import compile_kernels

COMMAND = [sys.executable, "-m", "stream_nb"]


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="a folder of NAME.jsonl.gz files with `text` and `label`")
    return parser


@contextmanager
def on_cores(count):
    """This process, its threads from now on and its children keep to so many."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        with threadpool_limits(count):
            yield
    finally:
        os.sched_setaffinity(0, before)


def warm_up():
    """So that no time takes in the compiling or loading of kernels."""
    compile_kernels()
    for scoring in "multinomial", "stack":
        alternate(TextClassifier(scoring), ["warm up"] * 9, [*"aab"] * 3)


def run_parts(options, parts):
    """A benchmark whose tables each come from a function of the arguments."""
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    print_machine()
    for name in arguments.parts:
        parts[name](arguments)


def print_machine():
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def median_seconds(jobs, rounds):
    """The jobs take turns, so that a busy moment does not fall on one alone."""

    def seconds(job):
        gc.collect()
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    turns = [list(map(seconds, jobs)) for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*turns, strict=True)]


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
        time.sleep(0.04)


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
def running(*command):
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def service(role, *flags, scoring="multinomial"):
    """A stream-nb process, from when it has restored the model. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def has_restored():
        if process.poll() is not None:
            raise RuntimeError(f"this command failed: {process.args}")
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/model", timeout=60):
            return True
        return False

    with running(*COMMAND, role, "--port", str(port), "--scoring", scoring, *flags) as process:
        wait_until(has_restored)
        yield f"http://127.0.0.1:{port}"
