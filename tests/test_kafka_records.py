"""What goes in and comes out of users' topics, on a real broker and on each client."""

import base64
import json
import random
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from kafka import KafkaProducer
from kafka.admin import ConfigResource

from tests.support.needs import corpus_path
from tests.support.reference import labelled, two_classes
from tests.support.servers import eventually


def test_messages_wait_for_a_model_and_missing_topics_are_created(cluster):
    scorer = cluster.start("scorer")
    eventually(lambda: "not ready" in scorer.log)
    cluster.produce("messages", [{"id": "m1", "text": "free prize"}])
    cluster.start("learner")
    cluster.produce("labels", two_classes(20)[:-1], partitions=4)
    scorer.wait_for_labels(39)
    assert scorer.http.post("/score", json={"text": "prize"}).json()["label"] == "spam"
    eventually(lambda: scorer.metric("consumer_lag", topic=cluster.topic("messages")) == 1)
    time.sleep(1)
    assert (scorer.http.get("/readyz").status_code, cluster.size("predictions")) == (503, 0)

    cluster.produce("labels", two_classes(1)[-1:])
    (prediction,) = cluster.documents("predictions", 1)
    assert (prediction["id"], prediction["label"]) == ("m1", "spam")
    assert prediction["model_version"] == scorer.model()["version"]
    assert prediction["ref"] == f"{cluster.log.topic_id(cluster.topic('messages'))}:0:0"
    assert scorer.http.get("/readyz").status_code == 200

    model = cluster.topic("model")
    configs = cluster.admin.describe_configs([ConfigResource("topic", model)])["topic"][model]
    assert (configs["retention.ms"]["value"], configs["cleanup.policy"]["value"]) == ("-1", "delete")
    assert (len(cluster.log.ends(model)), len(cluster.log.ends(cluster.topic("predictions")))) == (1, 4)


def test_users_own_topics_paths_and_codecs(cluster):
    for role in "verdicts", "inbox":
        cluster.create(role)
    for codec in "none", "gzip", "snappy", "lz4", "zstd":
        spam = {"mail": {"subject": "free", "body": "prize " * 50}, "verdict": {"junk": 1}}
        ham = {"mail": {"body": "lunch " * 50}, "verdict": {"junk": 0}}
        cluster.produce("verdicts", [spam, ham] * 4, producer=cluster.producer(compression_type=codec))
    headers = [("trace", b"\0\xff"), ("trace", b"again"), ("empty", None)]
    message = {"mail": {"uid": 7, "subject": "FREE"}, "tenant": {"name": "t"}}
    cluster.produce("inbox", [message], key=b"\xffkey", headers=headers)
    cluster.produce("inbox", [b"lunch today?"], key=b"plain-1")
    service = cluster.start(
        *("serve", "--labels-topic", cluster.topic("verdicts"), "--messages-topic", cluster.topic("inbox")),
        *(
            "--predictions-topic",
            cluster.topic("out"),
            "--id-path",
            "mail.uid",
            "--label-path",
            "verdict.junk",
        ),
        *("--text-path", "mail.subject", "--text-path", "mail.body", "--keep", "tenant.name"),
    )
    cluster.documents("out", 2)
    records = {record.key(): record for record in cluster.records("out")}
    first, second = (json.loads(records[key].value()) for key in (b"\xffkey", b"plain-1"))
    assert repr((first["id"], first["label"], first["fields"])) == "(7, 1, {'tenant.name': 't'})"
    assert (second["id"], second["label"]) == ("plain-1", 0)
    assert [(name, value or None) for name, value in records[b"\xffkey"].headers()] == headers
    assert service.model()["class_counts"] == {"0": 20, "1": 20}
    assert service.http.post("/learn", json=spam).status_code == 200
    assert service.wait_for_labels(41)["class_counts"]["1"] == 21


def test_unusable_records_are_reported_and_never_stop_the_stream(cluster):
    huge = b"{" + random.Random(0).randbytes(990_000)
    cluster.produce("labels", [b"\xff\x00", None, {"text": "no label"}, huge, *two_classes(20)], key=b"k")
    cluster.produce("messages", [{"body": "no text"}, None, {"id": "after", "text": "prize"}])
    service = cluster.start("serve")
    assert [prediction["id"] for prediction in cluster.documents("predictions", 1)] == ["after"]
    cluster.documents("rejected", 4)
    reports = {record.key().decode(): json.loads(record.value()) for record in cluster.records("rejected")}
    labels, messages = cluster.topic("labels"), cluster.topic("messages")
    assert {origin: report["reason"] for origin, report in reports.items()} == {
        f"{labels}:0:0": "invalid_json",
        f"{labels}:0:2": "missing_label",
        f"{labels}:0:3": "invalid_json",
        f"{messages}:0:0": "missing_text",
    }
    assert base64.b64decode(reports[f"{labels}:0:0"]["value_base64"]) == b"\xff\x00"
    assert reports[f"{labels}:0:3"]["truncated"]
    eventually(lambda: service.metric("rejects_total") == 4 and service.metric("tombstones_total") == 2)
    assert service.metric("rejects_total", topic=labels, reason="invalid_json") == 2


def test_a_header_name_that_breaks_the_protocol(cluster):
    class NotUtf8(str):
        def encode(self, *_):
            return b"\xff"

    cluster.create("labels")
    with closing(KafkaProducer(bootstrap_servers=cluster.address)) as producer:
        producer.send(
            cluster.topic("labels"), b'{"text": "hi", "label": "a"}', headers=[(NotUtf8(), b"")]
        ).get(30)
    if cluster.client == "confluent-kafka":
        assert cluster.start("learner").wait_for_labels(1)["class_counts"] == {"a": 1}
    else:
        result = cluster.processes.run("learner", "--port", 0, *cluster.flags, status=1)
        assert "use --client confluent-kafka" in result.stderr


def test_aborted_transactions_are_not_learned_and_leave_no_lag(cluster):
    service = cluster.start("serve")
    producer = cluster.producer(transactional_id=cluster.name)
    producer.init_transactions(60)
    aborted = labelled(["never"] * 5, ["aborted"] * 5)
    for documents in aborted, two_classes(20), aborted:
        producer.begin_transaction()
        cluster.produce("labels", documents, producer=producer)
        cluster.produce("messages", documents, producer=producer)
        (producer.abort_transaction if documents is aborted else producer.commit_transaction)(60)
    for role, group in ("labels", "learners"), ("messages", "scorers"):
        eventually(lambda: cluster.log.committed(cluster.topic(role), cluster.topic(group)).get(0) == 53)  # noqa: B023
    eventually(lambda: service.metric("consumer_lag") == 0)
    assert service.model()["class_counts"] == {"ham": 20, "spam": 20}
    assert len(cluster.documents("predictions")) == 40


@pytest.mark.parametrize("by_time", [False, True])
def test_from_applies_once(cluster, by_time):
    def produce(name, **record):
        cluster.produce("labels", labelled(["aa", "bb"], [name, "other"]), partitions=2, **record)
        cluster.produce("messages", [{"id": name, "text": "aa"}], **record)

    now = int(time.time())
    produce("old", timestamp=(now - 200) * 1000)
    if by_time:
        produce("recent", timestamp=(now - 50) * 1000)
    start = datetime.fromtimestamp(now - 100, UTC).isoformat() if by_time else "latest"
    first = cluster.start("serve", "--from", start)
    first.model()
    first.stop()  # before it was ever ready
    produce("while down")
    second = cluster.start("serve", "--from", "latest", "--min-labels", 1)
    expected = {"recent", "while down"} if by_time else {"while down"}
    assert second.wait_for_labels(2 * len(expected))["class_counts"].keys() == expected | {"other"}
    assert {prediction["id"] for prediction in cluster.documents("predictions", len(expected))} == expected


def test_send(cluster):
    path = corpus_path("as-published/SMSSpamCollection")
    assert "Sent 5574 labels" in cluster.processes.run("send", path, *cluster.flags).stdout
    cluster.processes.run("send", path, "--as", "messages", *cluster.flags)
    assert cluster.start("serve").wait_for_labels(5574)["class_counts"] == {"ham": 4827, "spam": 747}
    assert len({prediction["ref"] for prediction in cluster.documents("predictions", 5574)}) == 5574
