"""`serve` on SQLite, through HTTP."""

import json
import random
import resource
import sqlite3
import stat
import threading
from contextlib import closing, suppress

import httpx
import pytest
from fastapi.testclient import TestClient

from stream_nb import TextClassifier
from stream_nb.errors import StreamNBError
from stream_nb.service.service import Service
from stream_nb.service.settings import Settings
from stream_nb.streaming.learner import Learner
from stream_nb.transport.sqlite import SqliteLog
from stream_nb.web.app import create_app
from tests.support.reference import labelled, two_classes
from tests.support.servers import eventually


@pytest.fixture
def serve(processes):
    return lambda *flags: processes.start("serve", "--data", "data", "--scoring", "multinomial", *flags)


def test_learning_and_scoring(serve, tmp_path):
    service = serve("--keep", "tenant")
    http = service.http
    assert http.base_url.host == "127.0.0.1"
    assert http.post("/learn", json={"text": "win a free prize", "label": True}).json() == {"accepted": 1}
    assert http.post("/score", json={"text": "free"}).status_code == 503
    assert http.post("/learn", json=labelled(["lunch at noon"] * 2, [False] * 2)).json() == {"accepted": 2}

    offline = TextClassifier(scoring="multinomial")
    offline.partial_fit(["win a free prize", "lunch at noon", "lunch at noon"], [True, False, False])
    ham, spam = offline.predict_proba(["free prize"])[0]
    assert http.post("/score", json={"id": "m1", "text": "free prize", "tenant": 7}).json() == {
        "id": "m1",
        "label": True,
        "probabilities": {"false": ham, "true": spam},
        "model_version": 2,
        "ref": None,
        "fields": {"tenant": 7},
    }
    assert [one["label"] for one in http.post("/score", json=[{"text": "noon"}]).json()] == [False]
    assert http.post("/score", json=[]).json() == []
    assert (service.model()["class_counts"], service.model()["version"]) == ({"false": 2, "true": 1}, 2)

    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)
    assert "have 2 and 1" in http.get("/readyz").json()["detail"]
    http.post("/learn", json=labelled(["aa", "bb"] * 19, [True, False] * 19))
    assert http.get("/readyz").status_code == 200
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "data").iterdir()} == {0o600}
    service.stop()


def test_bad_requests_change_nothing(serve):
    service = serve()
    good = {"text": "hi", "label": 1}
    for body, status, cause in (
        (b"{", 422, "not JSON"),
        (b'"hi"', 422, "not a JSON object"),
        (json.dumps([good, {"text": "hi"}]), 422, "item 1 cannot be used: it has no label"),
        (json.dumps([good, good | {"label": True}]), 422, "both true and 1"),
        (json.dumps([good] * 100_001), 413, "100000 items"),
        (json.dumps(good | {"text": "x" * (17 << 20)}), 413, "the topic allows"),
        (b" " * ((32 << 20) + 1), 413, "a request may hold"),
    ):
        answer = service.http.post("/learn", content=body)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True)
    for headers in {"origin": "https://other.example"}, {"origin": "null"}, {"host": "other.example"}:
        assert service.http.post("/learn", json=good, headers=headers).status_code == 403
    service.http.post("/learn", json=good)
    assert service.model()["class_counts"] == {"1": 1}


def test_openapi_follows_the_paths(serve):
    http = serve("--text-path", "mail.body").http
    paths = http.get("/openapi.json").json()["paths"]
    assert {*paths} == {
        "/",
        "/learn",
        "/score",
        "/model",
        "/metrics",
        "/healthz",
        "/readyz",
        "/drift",
        "/drift/pin",
        "/explain",
    }
    body = paths["/learn"]["post"]["requestBody"]["content"]["application/json"]
    assert "body" in body["schema"]["oneOf"][0]["properties"]["mail"]["properties"]
    assert http.post("/learn", json=body["example"]).status_code == 200
    described = paths["/model"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert described["properties"].keys() == http.get("/model").json().keys()


def test_acknowledged_labels_survive_kill_9(serve):
    choose, acknowledged, sent = random.Random(0), [], []

    def post_until_killed(http):
        with suppress(httpx.TransportError):
            for _ in range(2000):
                sent.append(label := f"class-{len(sent)}")
                http.post(
                    "/learn", json={"text": choose.randbytes(6000).hex(" ", 4), "label": label}
                ).raise_for_status()
                acknowledged.append(label)

    for round in range(1, 4):
        service = serve("--snapshot-interval", 0)
        poster = threading.Thread(target=post_until_killed, args=[service.http])
        poster.start()
        eventually(lambda: len(acknowledged) >= 25 * round)  # noqa: B023
        service.process.kill()
        poster.join()
    service = serve()
    service.http.post("/learn", json={"text": "", "label": "last"})
    counts = service.model()["class_counts"]
    assert {*acknowledged} < {*counts} <= {*sent, "last"}
    assert {*counts.values()} == {1}


def test_send_reaches_services_that_share_the_folder(serve, processes, tmp_path):
    services = [serve("--snapshot-interval", 0) for _ in range(2)]
    for service in services:
        service.model()
    lines = "\n".join(map(json.dumps, two_classes(500)))
    assert "line 1001" in processes.run("send", "-", "--data", "data", stdin=lines + "\n{}", status=1).stderr
    processes.run("send", "-", "--data", "data", "--rate", 2000, stdin=lines)
    processes.run("send", "-", "--data", "data", "--as", "messages", stdin="id,text\nm1,free prize\n")
    for service in services:
        assert service.wait_for_labels(1000)["class_counts"] == {"ham": 500, "spam": 500}
    with closing(SqliteLog(tmp_path / "data")) as log:
        (batch,) = eventually(lambda: log.fetch("stream-nb.predictions", 0, 0))
    assert (batch.keys[0], json.loads(batch.values[0])["label"]) == (b"m1", "spam")


def test_a_service_that_cannot_start_says_why(serve, processes, tmp_path):
    port = serve().http.base_url.port
    assert "Choose another --port" in processes.run("serve", "--port", port, status=1).stderr
    (tmp_path / "newer").mkdir()
    with closing(sqlite3.connect(tmp_path / "newer" / "log.sqlite3")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer stream-nb" in processes.run("serve", "--port", 0, "--data", "newer", status=1).stderr


def test_a_full_disk_loses_no_acknowledged_label(serve, tmp_path):
    """A limit on the size of the process's files fails its writes as a full disk does."""
    service, choose, acknowledged = serve(), random.Random(0), 0
    service.http.post("/learn", json=two_classes(1))
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    while True:
        answer = service.http.post(
            "/learn", json={"text": "word " * 4000 + choose.randbytes(9).hex(), "label": "new"}
        )
        if not answer.is_success:
            break
        acknowledged += 1
    assert (answer.status_code, acknowledged > 1) == (503, True)
    assert service.http.post("/score", json={"text": "prize"}).is_success
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert service.wait_for_labels(2 + acknowledged)["class_counts"]["new"] == acknowledged
    service.kill()
    service = serve()
    service.http.post("/learn", json={"text": "", "label": "new"})
    assert service.model()["class_counts"] == {"ham": 1, "new": acknowledged + 1, "spam": 1}


def test_the_folder_stays_within_its_limit_and_keeps_what_is_unread(serve, tmp_path):
    service, sizes = serve("--data-limit", 1, "--min-labels", 7000), []
    waiting = [{"id": at, "text": "word " * 200} for at in range(1500)]
    with closing(SqliteLog(tmp_path / "data")) as log:
        for step in range(1, 7):
            service.http.post("/learn", json=labelled(["word " * 200] * 2000, ["a", "b"] * 1000))
            if step == 1:
                service.http.post("/score", json=waiting, params={"store": True})
            eventually(lambda: log.starts("stream-nb.labels")[0] > 2000 * step - 1000)  # noqa: B023
            sizes.append((tmp_path / "data" / "log.sqlite3").stat().st_size)
        assert sizes[-1] < 1.15 * sizes[1]
        assert (log.starts("stream-nb.messages"), log.ends("stream-nb.predictions")) == ({0: 0}, {0: 0})
        service.http.post("/learn", json=labelled(["word"] * 2000, ["a", "b"] * 1000))
        eventually(lambda: log.starts("stream-nb.messages")[0])
        assert log.ends("stream-nb.predictions") == {0: 1500}
    assert service.model()["class_counts"] == {"a": 7000, "b": 7000}


def test_a_damaged_folder_is_refused_by_name(processes, tmp_path):
    with closing(SqliteLog(tmp_path / "data")) as log:
        log.write(log.ensure("stream-nb.labels"), [(None, b"{}", None)])
    path = tmp_path / "data" / "log.sqlite3"
    path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 20_000)
    assert (
        "log.sqlite3: database disk image is malformed"
        in processes.run("serve", "--port", 0, "--data", "data", status=1).stderr
    )


@pytest.mark.parametrize("death", [SystemExit("canary"), KeyError("canary")], ids=repr)
def test_a_dead_worker_fails_the_probe_and_quotes_no_text(tmp_path, monkeypatch, caplog, death):
    def die(*_):
        raise death

    monkeypatch.setattr(Learner, "flush", die)
    with closing(SqliteLog(tmp_path)) as log:
        service = Service(Settings(data=tmp_path), log, ["learner"]).__enter__()
        http = TestClient(create_app(service, is_on_loopback=True))
        assert http.get("/healthz").status_code == 200
        service.learn(two_classes(1))
        assert http.get("/healthz").status_code == 503
        with pytest.raises(
            StreamNBError, match=f"the learner stopped: an unexpected {type(death).__name__}$"
        ):
            service.__exit__()
    assert "in die" in caplog.text
    assert "canary" not in caplog.text
