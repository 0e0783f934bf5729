"""Topics that change under running services. Each case works, or stops with the cause and the remedy."""

import signal
import time

import pytest

from stream_nb.service import restoring
from tests.support import reference
from tests.support.reference import labelled, two_classes
from tests.support.servers import eventually
from tests.support.traffic import junk

one_client = pytest.mark.parametrize("cluster", ["confluent-kafka"], indirect=True)


def failure_of(cluster, role, *flags):
    return cluster.processes.run(role, "--port", 0, *cluster.flags, *flags, status=1).stderr


def test_added_partitions_and_recreated_topics(cluster):
    cluster.produce("labels", two_classes(20))
    service = cluster.start("serve", "--kafka-option", "metadata.max.age.ms=500")
    cluster.produce("messages", [{"id": "old", "text": "free"}] * 5)
    cluster.documents("predictions", 5)
    cluster.admin.create_partitions({cluster.topic(role): 6 for role in ("labels", "messages", "model")})
    eventually(
        lambda: all(len(cluster.log.ends(cluster.topic(role))) == 6 for role in ("labels", "messages"))
    )
    for step in range(1, 4):
        cluster.produce("labels", two_classes(3), partitions=6)
        service.wait_for_labels(40 + 6 * step)
    cluster.produce("messages", [{"id": "added", "text": "free"}] * 6, partitions=6)
    cluster.documents("predictions", 11)
    assert [partition for partition, end in cluster.log.ends(cluster.topic("model")).items() if end] == [0]

    service.process.send_signal(signal.SIGSTOP)
    for role in "messages", "predictions":
        cluster.delete(role)
    cluster.create("messages", 6)
    cluster.create("predictions", 2)
    cluster.produce("messages", [{"id": at, "text": "free"} for at in range(60)], partitions=6)
    service.process.send_signal(signal.SIGCONT)
    eventually(lambda: {one["id"] for one in cluster.documents("predictions")} >= set(range(60)), 120)
    assert sum(cluster.fresh_scorer_counts()[0].values()) == 58


@one_client
def test_a_deleted_model_is_never_replaced_by_part_of_itself(cluster):
    cluster.produce("labels", two_classes(5))
    learner = cluster.start("learner")
    eventually(
        lambda: (
            cluster.size("labels")
            == cluster.log.committed(cluster.topic("labels"), cluster.topic("learners")).get(0)
        )
    )
    assert "counted with features 'words'" in failure_of(cluster, "learner", "--features", "rich")
    cluster.delete("model")
    cluster.create("model", retention_ms=-1)
    assert (learner.process.wait(60), "deleted and created again" in learner.log) == (1, True)

    cluster.delete("model")
    learner = cluster.start("learner")  # all the labels are still there
    assert learner.wait_for_labels(10)["class_counts"] == {"ham": 5, "spam": 5}
    learner.stop()
    cluster.delete("model")
    cluster.trim("labels", 4)
    assert "import an export" in failure_of(cluster, "learner")


@one_client
def test_an_idle_model_outlives_its_retention_and_a_lost_one_is_an_error(cluster):
    cluster.create("model", retention_ms=8000, segment_ms=500)
    cluster.produce("labels", documents := two_classes(20))
    learner, model = cluster.start("learner"), cluster.topic("model")
    learner.wait_for_labels(40)
    assert "is lost if no learner runs" in learner.log
    time.sleep(10)
    assert cluster.fresh_scorer_counts() == reference.counts(
        *zip(*(one.values() for one in documents), strict=True)
    )
    learner.stop()
    eventually(lambda: cluster.log.starts(model) == cluster.log.ends(model))
    for role in "scorer", "learner":
        assert "no snapshot" in failure_of(cluster, role)


@one_client
def test_a_cap_in_bytes_hastens_snapshots_and_stops_a_model_that_outgrows_it(cluster):
    cluster.create("model", retention_ms=-1, retention_bytes=200_000)
    learner, texts = cluster.start("learner", "--snapshot-interval", 3600), junk(2000, words=20)
    for step in range(1, 13):
        cluster.produce("labels", labelled(texts[:100], ["a", "b"] * 50))
        learner.wait_for_labels(100 * step)
    eventually(lambda: learner.metric("snapshots_total") > 1)
    cluster.produce("labels", labelled(texts, ["a", "b"] * 1000))
    assert (learner.process.wait(60), "raise its retention.bytes" in learner.log) == (1, True)


@one_client
def test_a_restore_reads_only_the_end_of_a_log_that_is_never_trimmed(cluster, monkeypatch):
    cluster.create("model", retention_ms=-1)
    learner = cluster.start("learner", "--snapshot-interval", 0)
    learner.model()
    cluster.produce("model", [b"a stray record"] * 5000)
    cluster.produce("labels", labelled(texts := junk(1000, words=20), labels := ["a", "b"] * 500))
    eventually(lambda: learner.metric("snapshots_total"))
    learner.wait_for_labels(1000)
    learner.stop()
    offsets, real = [], restoring.records_until
    monkeypatch.setattr(
        restoring, "records_until", lambda *given: (offsets.append(one[0]) or one for one in real(*given))
    )
    assert cluster.fresh_scorer_counts() == reference.counts(texts, labels)
    assert min(offsets) > 4000
