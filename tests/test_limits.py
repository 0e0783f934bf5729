"""What a careless producer cannot do to a service, and what an upgrade cannot do to stored counts."""

import hashlib
import json
from contextlib import closing

import pytest

from stream_nb import TextClassifier
from stream_nb.errors import FormatError
from stream_nb.model.features.mail import as_string
from stream_nb.model.features.sets import extractor_for
from stream_nb.model.file import MODEL_FILE
from stream_nb.model.settings import ModelSettings
from stream_nb.transport.sqlite import SqliteLog
from tests.support.mail import MAIL
from tests.support.reference import labelled
from tests.support.servers import eventually

SAMPLES = [
    "Win £1,000 NOW!!! at http://Prize.example/x?id=42, www.b.test or me@c.test; don't_wait 3.5%",
    "Straße İstanbul ΟΔΟΣ naïve nai\u0308ve ｆｕｌｌ ﬁne fr\u200bee 好吃的菜 อร่อยมาก مرحبا 😀\0\ud83d",
    "x" * 100 + " word" * 5000,
    as_string(MAIL),
]


@pytest.mark.parametrize(
    ("settings", "digest"),
    [
        ({}, "4e8c06a5303e174f"),
        ({"ngram_range": (1, 2), "stop_words": ("at",)}, "17aa7f7ff6233702"),
        ({"features": "rich"}, "8acb2169c07754d8"),
    ],
)
def test_the_features_of_version_1(settings, digest):
    """If this fails, stored counts would change their meaning: keep this version, and add another."""
    features = [
        name for chunk in extractor_for(ModelSettings(**settings)).extract(SAMPLES) for name in chunk.names()
    ]
    assert hashlib.sha256(b"\xff".join(features)).hexdigest()[:16] == digest


def test_a_later_version_of_the_features_is_refused_by_name(tmp_path):
    TextClassifier().fit(["hi"], ["a"]).save(path := tmp_path / "model")
    stored = MODEL_FILE.open(path.read_bytes())
    stored.settings = ModelSettings(features_version=2)
    path.write_bytes(MODEL_FILE.seal(stored))
    with pytest.raises(FormatError, match=r"needs a newer stream-nb.*features_version"):
        TextClassifier.load(path)


def test_ids_in_the_label_field_cannot_exhaust_memory(processes, tmp_path):
    service = processes.start("serve", "--data", "data", "--min-labels", 1, "--drift-window", 0)
    service.model()
    with closing(SqliteLog(tmp_path / "data")) as log:

        def publish(role, documents):
            log.write(
                log.ensure(f"stream-nb.{role}"), [(None, json.dumps(one).encode(), None) for one in documents]
            )

        publish(
            "labels",
            labelled([f"some text {at}" for at in range(20_000)], [f"id-{at}" for at in range(20_000)]),
        )
        eventually(lambda: service.metric("rejects_total", reason="class_refused") == 20_000 - 1024)
        assert len(service.wait_for_labels(1024)["class_counts"]) == 1024
        publish("messages", [{"text": "some text"}] * 6000)
        eventually(lambda: log.ends("stream-nb.predictions")[0] == 6000, 120)
    answer = service.http.post("/score", json=[{"text": "hi"}] * 100_000)
    assert (answer.status_code, "3906 messages" in answer.text) == (413, True)
    assert service.http.post("/explain", json={"text": "x" * (1 << 20)}).status_code == 413
    assert service.status("VmHWM") < 900_000
