"""A peer as a learner or a scorer: the shortest loop that reads, works, writes and commits.

It saves no model, and counts a redelivered label again.
"""

import gc

import msgspec
import numpy as np
from common import parser
from confluent_kafka import Consumer, Producer
from corpora import read_corpus
from kafka import KafkaConsumer, KafkaProducer
from peers import Contender, ScikitLearn, VowpalWabbit

BATCH = 10_000


class Record(msgspec.Struct, gc=False):
    text: str
    id: str | None = None
    label: str | None = None


class NoModel(Contender):
    def start(self):
        self.learn, self.score = lambda *_: None, lambda texts: np.full((len(texts), len(self.classes)), 0.5)


def confluent_kafka(kafka, topic, group):
    """A function that reads a batch, one that writes a batch, and one that commits."""
    settings = {"group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": kafka, "fetch.queue.backoff.ms": 10, **settings})
    producer = Producer({"bootstrap.servers": kafka, "enable.idempotence": True})
    consumer.subscribe([topic])

    def write(values):
        for value in values:
            producer.produce(group, value)
        producer.flush()

    return lambda: [message.value() for message in consumer.consume(BATCH, 0.1)], write, consumer.commit


def kafka_python(kafka, topic, group):
    settings = {"auto_offset_reset": "earliest", "enable_auto_commit": False, "max_poll_records": BATCH}
    shared = {"bootstrap_servers": kafka, "metrics_enabled": False}
    consumer = KafkaConsumer(topic, group_id=group, max_partition_fetch_bytes=4 << 20, **settings, **shared)
    producer = KafkaProducer(linger_ms=20, batch_size=256 << 10, **shared)

    def write(values):
        for value in values:
            producer.send(group, value)
        producer.flush()

    return (
        lambda: [one.value for records in consumer.poll(1000).values() for one in records],
        write,
        consumer.commit,
    )


LOOPS = {
    "scikit-learn": (confluent_kafka, ScikitLearn),
    "Vowpal Wabbit": (confluent_kafka, VowpalWabbit),
    "no model": (kafka_python, NoModel),
}


def main():
    options = parser(__doc__)
    for name in "name", "loop", "role", "kafka", "topic", "group":
        options.add_argument(name)
    options.add_argument("--pairs", action="store_true")
    arguments = options.parse_args()
    (connect, make), corpus = LOOPS[arguments.loop], read_corpus(arguments.corpora, arguments.name)
    model = make(*corpus, arguments.pairs)
    model.start()
    model.learn(*corpus)
    read, write, commit = connect(arguments.kafka, arguments.topic, arguments.group)
    decode, encode, classes = msgspec.json.Decoder(Record).decode, msgspec.json.encode, model.classes
    gc.disable()
    while True:
        if not (records := list(map(decode, read()))):
            continue
        texts = [record.text for record in records]
        if arguments.role == "learner":
            model.learn(texts, [record.label for record in records])
        else:
            scores = model.score(texts)
            answers = zip(records, model.verdicts([scores]), np.asarray(scores).tolist(), strict=True)
            write(
                encode({"id": record.id, "label": label, "probabilities": dict(zip(classes, row))})  # noqa: B905
                for record, label, row in answers
            )
        commit()


if __name__ == "__main__":
    main()
