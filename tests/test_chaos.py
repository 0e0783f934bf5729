"""Random faults under load, on three real brokers, with both clients in each group."""

import itertools
import json
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from stream_nb.service.connect import patiently
from tests.support import reference
from tests.support.cluster import Cluster
from tests.support.servers import broker_command, eventually, free_port, is_listening

SESSION_SECONDS = 6
RECORDS_A_SECOND = 300  # of labels, and of messages
FAULTS = ["kill learner", "kill scorer", "pause", "leave and join", "restart broker", "kill leader"]


class Brokers:
    def __init__(self, folder):
        self._folder, self._ports = folder, {node: (free_port(), free_port()) for node in (1, 2, 3)}
        self.address = ",".join(f"127.0.0.1:{port}" for port, _ in self._ports.values())
        self._processes = {}

    def start(self, node):
        properties = {
            "node.id": node,
            "controller.quorum.voters": ",".join(
                f"{at}@127.0.0.1:{ports[1]}" for at, ports in self._ports.items()
            ),
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
            "min.insync.replicas": 2,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
        }
        command, variables = broker_command(self._folder / str(node), *self._ports[node], properties)
        with open(self._folder / f"kafka-{node}.log", "a") as log:
            self._processes[node] = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | variables
            )

    def are_listening(self):
        return all(is_listening(port) for port, _ in self._ports.values())

    def stop(self, node, how):
        self._processes[node].send_signal(how)
        self._processes[node].wait(120)

    def close(self):
        for node in self._processes:
            self.stop(node, signal.SIGKILL)


class Load(threading.Thread):
    """Labels with and without ids, later corrected or retracted, and as many messages."""

    def __init__(self, cluster):
        super().__init__()
        self.stopping, self.standing, self.sent, self.failures = threading.Event(), {}, 0, []
        self._cluster, self._choose = cluster, random.Random(0)
        self._producer = cluster.producer(delivery_timeout_ms=0)

    def run(self):
        while not self.stopping.wait(0.1):
            for text, label in zip(
                *reference.random_messages(self._choose, RECORDS_A_SECOND // 10), strict=True
            ):
                self._send("labels", self._label(f"{text} own{self.sent % 20_000}", label))
                self._send("messages", {"id": self.sent, "text": text})
                self.sent += 1
        self.failures += ["unsent"] * self._producer.flush(120)
        del self._producer  # or it would go on calling the brokers

    def _label(self, text, label):
        dice, earlier = self._choose.random(), self._choose.randrange(self.sent + 1) // 2 * 2
        if dice < 0.1 and earlier in self.standing:
            if dice < 0.03:
                del self.standing[earlier]
                return {"id": earlier, "retract": True}
            self.standing[earlier] = self.standing[earlier][0], label
            return {"id": earlier, "label": label}
        self.standing[self.sent] = text, label
        return {"id": None if self.sent % 2 else self.sent, "text": text, "label": label}

    def _send(self, role, document):
        """Each has a time of its own, so that the last for an id stands whatever its partition."""
        self._producer.produce(
            self._cluster.topic(role),
            json.dumps(document).encode(),
            partition=self._choose.randrange(4),
            timestamp=self._began + self.sent,
            on_delivery=lambda error, _: error and self.failures.append(error),
        )
        self._producer.poll(0)

    _began = int(time.time() * 1000)


def partitions_of(cluster, role):
    return patiently(lambda: cluster.log._describe(cluster.topic(role)))["partitions"]


@pytest.mark.timeout(3600)
def test_no_label_is_lost_or_doubled_and_every_message_is_scored(processes, tmp_path, is_long):
    choose, clients = random.Random(1), itertools.cycle(["kafka-python", "confluent-kafka"])
    with ExitStack() as stack:
        brokers = stack.enter_context(closing(Brokers(tmp_path)))
        for node in 1, 2, 3:
            brokers.start(node)
        eventually(brokers.are_listening, 280)
        cluster = stack.enter_context(closing(Cluster(brokers.address, "confluent-kafka", processes)))
        eventually(lambda: len(cluster.admin.describe_cluster()["brokers"]) == 3)

        def start(role):
            return cluster.start(role, "--client", next(clients), "--snapshot-interval", 1)

        def is_replicated():
            roles = "labels", "messages", "predictions", "model"
            return all(len(one["isr_nodes"]) == 3 for role in roles for one in partitions_of(cluster, role))

        services = {role: [start(role), start(role)] for role in ("learner", "scorer")}
        for service in services["learner"] + services["scorer"]:
            service.model()
        (load := Load(cluster)).start()
        stack.callback(load.stopping.set)

        for fault in choose.choices(FAULTS, [3, 3, 3, 3, 1, 2], k=100) if is_long else FAULTS:
            role = (
                fault.split()[1] if fault.endswith(("learner", "scorer")) else choose.choice(list(services))
            )
            victim = services[role][at := choose.randrange(2)]
            print(f"{time.strftime('%X')} {fault}", flush=True)
            if fault == "pause":
                victim.process.send_signal(signal.SIGSTOP)
                time.sleep(SESSION_SECONDS + 1)
                victim.process.send_signal(signal.SIGCONT)
            elif fault in ("restart broker", "kill leader"):
                eventually(is_replicated, 180)  # more than one loss at a time is beyond Kafka's own promise
                node = (
                    partitions_of(cluster, "model")[0]["leader_id"]
                    if fault == "kill leader"
                    else choose.randint(1, 3)
                )
                brokers.stop(node, signal.SIGKILL if fault == "kill leader" else signal.SIGTERM)
                time.sleep(5 * (fault == "kill leader"))
                brokers.start(node)
            else:
                victim.stop() if fault == "leave and join" else victim.kill()
                services[role][at] = start(role)
                assert services[role][at].http
            time.sleep(2 * choose.random())
            assert all(one.process.poll() is None for own in services.values() for one in own)

        load.stopping.set()
        load.join()
        assert not load.failures
        eventually(is_replicated, 180)
        texts, labels = zip(*load.standing.values(), strict=True)
        for service in services["learner"] + services["scorer"]:
            eventually(lambda: service.model()["class_counts"] == Counter(labels), 180)  # noqa: B023
            eventually(lambda: service.metric("consumer_lag", reader="learners") == 0, 180)  # noqa: B023
            eventually(lambda: service.metric("consumer_lag", reader="scorers") == 0, 180)  # noqa: B023
        assert cluster.fresh_scorer_counts() == reference.counts(texts, labels)
        predictions = cluster.documents("predictions")
        assert {one["id"] for one in predictions} == set(range(load.sent))
        assert cluster.log.starts(cluster.topic("model"))[0] > 0
        print(f"{load.sent} labels and messages; {len(predictions) - load.sent} predictions were repeats")
