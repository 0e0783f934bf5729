"""One model's topics on the real broker, seen through plain clients as a user's own programs would."""

import json
import uuid
from contextlib import closing

import confluent_kafka
from kafka import KafkaAdminClient, TopicPartition

from stream_nb.service.connect import open_log, patiently
from stream_nb.service.service import Service
from stream_nb.service.settings import Settings
from stream_nb.transport.kafka_python import trying_to
from tests.support.processes import COMMAND
from tests.support.reference import replica_counts
from tests.support.servers import eventually


class Cluster:
    def __init__(self, address, client, processes, name=None):
        self.address, self.client, self.processes = address, client, processes
        self.name = name or f"test-{uuid.uuid4().hex[:8]}"
        self.flags = ["--kafka", address, "--client", client, "--name", self.name]
        self.settings = Settings(name=self.name, kafka=address, client=client)
        self.log = patiently(lambda: open_log(self.settings))
        self.admin = KafkaAdminClient(bootstrap_servers=address)

    def topic(self, role):
        return f"{self.name}.{role}"

    def start(self, role, *flags, command=COMMAND):
        common = [*self.flags, "--scoring", "multinomial", "--session-timeout", 6]
        return self.processes.start(role, *common, *flags, command=command)

    def create(self, role, partitions=1, **configs):
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        options = {"num_partitions": partitions, "configs": configs}
        self.admin.create_topics({self.topic(role): options}, wait_for_metadata=True)

    def producer(self, **settings):
        settings = {key.replace("_", "."): value for key, value in settings.items()}
        return confluent_kafka.Producer(
            {"bootstrap.servers": self.address, "enable.idempotence": True} | settings
        )

    def produce(self, role, values, partitions=1, producer=None, **record):
        """Dicts go as JSON. Records are dealt out over the first `partitions`."""
        patiently(lambda: self.log.ensure(self.topic(role)))
        producer, errors = producer or self.producer(), []
        for at, value in enumerate(values):
            data = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.produce(
                self.topic(role),
                data,
                partition=at % partitions,
                on_delivery=lambda e, _: errors.append(e),
                **record,
            )
        assert producer.flush(30) == 0
        assert not any(errors)

    def records(self, role):
        """All that is in the topic now."""
        name, found = self.topic(role), []
        starts, ends = self.log.starts(name), self.log.ends(name)
        settings = {"bootstrap.servers": self.address, "group.id": "unused", "enable.auto.commit": False}
        with closing(confluent_kafka.Consumer(settings | {"fetch.wait.max.ms": 10})) as consumer:
            consumer.assign([confluent_kafka.TopicPartition(name, *start) for start in starts.items()])
            total = sum(ends.values()) - sum(starts.values())
            eventually(lambda: found.extend(consumer.consume(100_000, 0.05)) or len(found) >= total)
        return found

    def size(self, role):
        """How many records the topic has ever had."""
        patiently(lambda: self.log.ensure(self.topic(role)))
        return sum(patiently(lambda: self.log.ends(self.topic(role))).values())

    def documents(self, role, at_least=0):
        eventually(lambda: self.size(role) >= at_least)
        return [json.loads(record.value()) for record in self.records(role)]

    def members(self, role):
        """How many the group has, or None while it is not settled."""

        def described():
            with trying_to("describe the group"):  # a new broker has no coordinator yet
                return self.admin.describe_groups([self.topic(role)])[self.topic(role)]

        group = patiently(described)
        return len(group["members"]) if group["group_state"] in ("Stable", "Empty") else None

    def wait_for_members(self, role, count):
        eventually(lambda: self.members(role) == count)

    def delete(self, role):
        self.log.delete([self.topic(role)])
        eventually(lambda: self.topic(role) not in self.admin.list_topics())

    def trim(self, role, offset):
        self.admin.delete_records({TopicPartition(self.topic(role), 0): offset})

    def fresh_scorer_counts(self):
        """The counts of a scorer that starts now, in this process, where they can be read whole."""
        with Service(self.settings, self.log, ["scorer"]) as service:
            eventually(lambda: service.why_not_ready() is None)
            return replica_counts(service._follower.replica)

    def close(self):
        self.admin.close()
        self.log.close()
