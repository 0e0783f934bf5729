"""The promises under faults, on a real broker and on each client."""

import json
import random
import signal
import socket
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest
from kafka import KafkaAdminClient, KafkaConsumer
from kafka.errors import KafkaError

from stream_nb import TextClassifier
from stream_nb.service.connect import patiently
from stream_nb.streaming.entries import Chunk, read_entry
from stream_nb.transport.client import Connection
from stream_nb.transport.kafka_python import connected
from tests.support import reference
from tests.support.cluster import Cluster
from tests.support.needs import ROOT, corpus
from tests.support.reference import labelled, random_messages, two_classes
from tests.support.servers import eventually, free_port, running_broker

DYING = [sys.executable, ROOT / "tests" / "support" / "dying.py"]


def snapshots_in(cluster):
    """Whether each snapshot in the log is complete."""
    entries = [read_entry(record.offset(), record.value()) for record in cluster.records("model")]
    chunks = Counter((one.writer, one.sequence, one.count) for one in entries if isinstance(one, Chunk))
    return [seen == count for (_, _, count), seen in chunks.items()]


def test_exactly_once_through_kills_snapshots_and_trims(cluster):
    texts, labels = corpus("enron1")
    documents = [document | {"id": at} for at, document in enumerate(labelled(texts, labels))]
    # Small records make snapshots of many chunks, and deltas that have to be split.
    cluster.create("model", retention_ms=-1, max_message_bytes=50_000)
    producer, fed = cluster.producer(), 0

    def feed(until, between=lambda: None):
        nonlocal fed
        while fed < until:
            for role in "labels", "messages":
                cluster.produce(role, documents[fed : min(fed + 40, until)], partitions=4, producer=producer)
            fed = min(fed + 40, until)
            between()

    def start_learner(**how):
        return cluster.start("learner", "--snapshot-interval", 0, **how)

    doomed = [start_learner(command=DYING) for _ in range(2)]
    scorers = [cluster.start("scorer", command=DYING), cluster.start("scorer")]
    cluster.wait_for_members("learners", 2)
    feed(200)
    cluster.wait_for_members("scorers", 2)
    feed(2000)
    eventually(lambda: any(learner.process.poll() == -signal.SIGKILL for learner in doomed))
    assert snapshots_in(cluster)[-1] is False

    assert scorers[0].process.wait(60) == -signal.SIGKILL
    feed(2400)
    for victim in doomed:
        victim.kill()
    learners = [start_learner(), start_learner()]
    scorers[0] = cluster.start("scorer")
    cluster.wait_for_members("learners", 2)
    feed(len(documents), between=lambda: learners[0].wait_for_labels(fed - 120))

    eventually(lambda: cluster.log.starts(cluster.topic("model"))[0] > 0)
    offline = TextClassifier(scoring="multinomial").partial_fit(texts, labels)
    fresh = cluster.start("scorer")
    for service in fresh, *scorers, *learners:
        model = service.wait_for_labels(len(texts))
        assert (model["class_counts"], model["vocabulary_size"]) == (
            offline.class_counts,
            offline.vocabulary_size,
        )
    answers = fresh.http.post("/score", json=documents).json()
    assert [list(answer["probabilities"].values()) for answer in answers] == offline.predict_proba(
        texts
    ).tolist()
    assert cluster.fresh_scorer_counts() == reference.counts(texts, labels)
    assert sum(snapshots_in(cluster)) >= 2

    eventually(lambda: len({one["id"] for one in cluster.documents("predictions")}) == len(documents))
    assert len({(one["id"], one["ref"]) for one in cluster.documents("predictions")}) == len(documents)
    assert cluster.size("rejected") == 0


def test_a_zombie_that_trims_overtake_rejoins_without_counting_twice(cluster):
    choose, texts, labels = random.Random(0), [], []

    def feed(size):
        more = [choose.randbytes(200).hex(" ", 4) for _ in range(size)], choose.choices(["a", "b"], k=size)
        texts.extend(more[0])
        labels.extend(more[1])
        cluster.produce("labels", labelled(*more), partitions=4)

    zombie, other = (cluster.start("learner", "--snapshot-interval", 0) for _ in range(2))
    cluster.wait_for_members("learners", 2)
    feed(100)
    zombie.process.send_signal(signal.SIGSTOP)
    other.wait_for_labels(100)
    model = cluster.topic("model")
    for _ in range(2):  # the first round is for the fetch that the zombie had in flight
        passed = cluster.log.ends(model)[0] + 1
        while cluster.log.starts(model)[0] <= passed:
            assert len(texts) < 50_000
            feed(100)
            other.wait_for_labels(len(texts))
    zombie.process.send_signal(signal.SIGCONT)
    feed(100)
    cluster.wait_for_members("learners", 2)
    other.stop()
    feed(100)
    assert zombie.wait_for_labels(len(texts))["class_counts"] == Counter(labels)
    assert "restoring again" in zombie.log
    assert cluster.fresh_scorer_counts() == reference.counts(texts, labels)


def test_labels_that_retention_took_are_reported(cluster):
    cluster.produce("labels", two_classes(5))
    cluster.trim("labels", 4)  # before the model existed, so no loss
    first = cluster.start("learner")
    first.wait_for_labels(6)
    assert first.metric("lost_records_total") == 0
    first.stop()
    cluster.produce("labels", two_classes(5))
    cluster.trim("labels", 16)
    second = cluster.start("learner")
    assert second.wait_for_labels(10)["class_counts"] == {"ham": 5, "spam": 5}
    assert (second.metric("lost_records_total"), "lost 6 offsets" in second.log) == (6, True)


def test_a_recreated_labels_topic_is_read_from_its_start(cluster):
    cluster.produce("labels", two_classes(5))
    learner = cluster.start("learner")
    learner.wait_for_labels(10)
    learner.process.send_signal(signal.SIGSTOP)
    cluster.delete("labels")
    cluster.produce("labels", labelled(["new"] * 25, ["new"] * 25))
    learner.process.send_signal(signal.SIGCONT)
    assert learner.wait_for_labels(35)["class_counts"] == {"ham": 5, "new": 25, "spam": 5}


def test_a_log_without_its_start_or_a_snapshot_stops_the_reader(cluster):
    cluster.produce("labels", two_classes(5))
    learner = cluster.start("learner")
    learner.wait_for_labels(10)
    learner.stop()
    cluster.trim("model", 1)
    assert "no snapshot" in cluster.processes.run("scorer", "--port", 0, *cluster.flags, status=1).stderr


@pytest.mark.parametrize(
    ("partitions", "configs", "cause"),
    [(1, {"cleanup_policy": "compact"}, "set cleanup.policy=delete"), (2, {}, "has 2 partitions")],
)
def test_a_model_topic_that_would_lose_the_model_is_refused(cluster, partitions, configs, cause):
    cluster.create("model", partitions, **configs)
    assert cause in cluster.processes.run("learner", "--port", 0, *cluster.flags, status=1).stderr


def test_services_wait_for_a_broker_outlive_it_and_do_not_grow_meanwhile(processes, tmp_path):
    texts, labels = random_messages(random.Random(0), 400)
    documents, ports, clients = (
        labelled(texts, labels),
        (free_port(), free_port()),
        ("kafka-python", "confluent-kafka"),
    )
    flags = "--kafka", f"127.0.0.1:{ports[0]}", "--scoring", "multinomial", "--session-timeout", 6

    def start(client):
        return processes.start("serve", *flags, "--client", client, "--name", client)

    services = list(map(start, clients))
    eventually(lambda: all("no Kafka broker answers" in one.log for one in services), 120)
    with running_broker(tmp_path, *ports) as address:
        leaving = list(map(start, clients))
        for client, service, other in zip(clients, services, leaving, strict=True):
            with closing(Cluster(address, client, processes, client)) as cluster:
                cluster.produce("labels", documents[:100], partitions=4)
                assert (
                    service.wait_for_labels(100)["class_counts"] == other.wait_for_labels(100)["class_counts"]
                )
                assert service.http.post("/learn", json=documents[100:200]).is_success
        before = [(one.status("Threads"), one.status("VmRSS")) for one in services]

    def post(service):
        with suppress(httpx.TimeoutException):  # each is a retraction, which may well arrive later
            body = json.dumps({"id": "never sent", "retract": True, "padding": "x" * 900_000})
            service.http.post("/learn", content=body, timeout=12)

    with ThreadPoolExecutor(300) as posting:
        for service in services * 150:
            posting.submit(post, service)
        for service in leaving:
            service.stop()
        time.sleep(8)
        for service, (threads, kilobytes) in zip(services, before, strict=True):
            with httpx.Client(base_url=service.http.base_url, trust_env=False) as http:
                assert http.post("/score", json={"text": "free"}).is_success
                assert http.get("/readyz").is_success
            assert service.status("VmRSS") < kilobytes + 100_000
            assert service.status("Threads") < threads + 25  # ten of them hold a request
    with running_broker(tmp_path, *ports):
        for client, service in zip(clients, services, strict=True):
            with closing(Cluster(address, client, processes, client)) as cluster:
                patiently(lambda: cluster.log.ends(cluster.topic("labels")))
                for role in "labels", "messages":
                    cluster.produce(role, documents[200:], partitions=4)
                assert service.wait_for_labels(400)["class_counts"] == Counter(labels)
                cluster.documents("predictions", 200)
                assert cluster.fresh_scorer_counts() == reference.counts(texts, labels)


def test_sigterm_drains_and_leaves_the_group(cluster):
    services = [cluster.start(role, "--session-timeout", 60) for role in ("learner", "scorer")]
    cluster.produce("labels", two_classes(20))
    cluster.wait_for_members("scorers", 1)
    cluster.produce("messages", [{"id": at, "text": "free prize"} for at in range(60_000)], partitions=4)
    began = time.monotonic()
    for service in services:
        service.stop()
    assert (cluster.members("learners"), cluster.members("scorers")) == (0, 0)
    assert time.monotonic() - began < 15
    committed = cluster.log.committed(cluster.topic("messages"), cluster.topic("scorers"))
    assert sum(committed.values()) == cluster.size("predictions") > 0


def test_no_broker(processes):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        result = processes.run("send", "-", "--kafka", address, stdin="text,label\nhi,a\n", status=1)
    assert f"no Kafka broker answers at {address}" in result.stderr


@pytest.mark.parametrize("kind", [KafkaAdminClient, KafkaConsumer])
def test_a_client_that_cannot_connect_leaves_no_thread(kind):
    properties = {"bootstrap.timeout.ms": "200", "client.id": "unlucky"}
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(KafkaError):
        connected(kind, Connection(f"127.0.0.1:{silent.getsockname()[1]}", 6000, properties, None))
    assert not [thread for thread in threading.enumerate() if "unlucky" in thread.name]
