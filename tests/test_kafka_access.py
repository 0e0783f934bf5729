"""TLS, SASL and rights, on the real broker and both clients."""

import base64
import json
import re
import shlex
import threading
import time
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from stream_nb.errors import InputError, StreamNBError
from stream_nb.service.connect import open_log, patiently
from stream_nb.service.settings import Settings
from tests.support.commands import run
from tests.support.needs import ROOT
from tests.support.reference import labelled, two_classes
from tests.support.secured import PASSWORD
from tests.support.servers import eventually
from tests.support.traffic import junk

one_client = pytest.mark.parametrize("cluster", ["confluent-kafka"], indirect=True)


def unsigned_token(seconds):
    parts = {"alg": "none"}, {"sub": "trusted", "iat": time.time(), "exp": time.time() + seconds}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


@pytest.fixture
def token_server():
    """Its tokens last ten seconds. Much shorter ones can keep a busy client from ever settling."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.forms.append(self.rfile.read(int(self.headers["content-length"])))
            is_known = self.headers["authorization"] == "Basic " + base64.b64encode(b"app:canary").decode()
            self.send_response(200 if is_known else 401)
            self.end_headers()
            self.wfile.write(
                json.dumps(
                    {"access_token": unsigned_token(10), "expires_in": 10} if is_known else {}
                ).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.forms, server.url = [], f"http://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def round_trips(settings, times=1, pause=0):
    with closing(open_log(settings)) as log:
        topic = patiently(lambda: log.ensure(settings.topic("labels")))
        ends = patiently(lambda: log.ends(topic.name))
        with closing(
            log.reader(topic.name, settings.group("learner"), lambda own: {at: ends[at] for at in own})
        ) as reader:
            for number in range(times):
                time.sleep(pause * bool(number))
                patiently(lambda: log.write(topic, [(None, b"there and back", None)]))
                (batch,) = eventually(
                    lambda: [one for one in patiently(lambda: reader.read(0.1)) if one.values]
                )
                assert list(batch.values) == [b"there and back"]


@pytest.mark.parametrize(
    "way", ["tls", "mutual", "plain", "bare", "scram-256", "scram-512", "file", "options"]
)
def test_each_way_in(cluster, secured, tmp_path, way):
    folder, user = secured.folder, {"sasl_username": "trusted", "sasl_password": PASSWORD}
    (tmp_path / "token").write_text(unsigned_token(600) + "\n")
    certificate = {"ssl_cert": str(folder / "client.pem"), "ssl_key": str(folder / "client.key")}
    options = (
        "security.protocol=sasl_ssl",
        "sasl.mechanisms=PLAIN",
        "sasl.username=trusted",
        f"sasl.password={PASSWORD}",
    )
    listener, given = {
        "tls": ("TLS", {}),
        "mutual": ("MUTUAL", certificate | {"ssl_key_password": PASSWORD}),
        "plain": ("SASL", user),
        "bare": ("BARE", user | {"security_protocol": "SASL_PLAINTEXT", "ssl_ca": None}),
        "scram-256": ("SASL", user | {"sasl_mechanism": "SCRAM-SHA-256"}),
        "scram-512": ("SASL", user | {"sasl_mechanism": "SCRAM-SHA-512"}),
        "file": ("SASL", {"oauth_token_file": str(tmp_path / "token")}),
        "options": ("SASL", {"kafka_option": (*options, "compression.type=zstd", "linger.ms=1")}),
    }[way]
    if way.startswith("scram"):
        mechanism = ScramMechanism[f"SCRAM_SHA_{way[-3:]}"]
        cluster.admin.alter_user_scram_credentials(
            [UserScramCredentialUpsertion("trusted", mechanism, PASSWORD)]
        )
    settings = replace(
        cluster.settings, kafka=secured.address(listener), **{"ssl_ca": str(folder / "ca.pem")} | given
    )
    round_trips(settings)
    assert "canary" not in repr(settings)


def test_oauth_tokens_are_renewed(cluster, secured, token_server):
    client = {
        "sasl_username": "app",
        "sasl_password": "canary",
        "oauth_url": token_server.url,
        "oauth_scope": "k",
    }
    settings = replace(
        cluster.settings, kafka=secured.address("SASL"), ssl_ca=str(secured.folder / "ca.pem"), **client
    )
    round_trips(settings, times=2, pause=11)
    assert token_server.forms[:2] == [b"grant_type=client_credentials&scope=k"] * 2
    with pytest.raises(StreamNBError, match="gave no token: HTTP Error 401"):
        open_log(replace(settings, sasl_password="wrong"))


@one_client
@pytest.mark.parametrize(
    ("listener", "flags", "cause"),
    [
        (
            "SASL",
            "--ssl-ca ca.pem --sasl-username trusted --sasl-password canary",
            " credentials",
        ),
        ("TLS", "--ssl-ca other-ca.pem", "certificate verify failed"),
        ("MUTUAL", "--ssl-ca ca.pem", "--ssl-cert"),
        (
            "MUTUAL",
            "--ssl-ca ca.pem --ssl-cert client.pem --ssl-key client.key --ssl-key-password canary",
            "TLS",
        ),
        ("TLS", "", "--security-protocol"),
    ],
)
def test_a_refused_connection_says_why_and_tells_no_secret(
    cluster, secured, monkeypatch, listener, flags, cause
):
    monkeypatch.chdir(secured.folder)
    quick = "--kafka-option", "bootstrap.timeout.ms=1500"
    result = run("check", "--kafka", secured.address(listener), *flags.split(), *quick, status=1)
    assert cause in result.stdout
    assert "canary" not in result.output


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"kafka_option": ("canary",)}, "number 1 has no '='"),
        ({"kafka_option": ("acks=1",)}, "guarantees"),
        ({"kafka_option": ("group.id=canary",)}, "--learner-group"),
        ({"kafka_option": ("sasl.pasword.x=canary", "sasl.username=a", "sasl.password=b")}, "does not have"),
        ({"kafka_option": ("request.timeout.ms=canary",)}, "a whole number"),
        ({"sasl_password": "canary"}, "needs --sasl-username"),
        ({"sasl_password": "canary", "security_protocol": "PLAINTEXT"}, "would ignore"),
        ({"sasl_mechanism": "OAUTHBEARER"}, "--oauth-token-file"),
        ({"oauth_url": "http://login.test", "sasl_username": "a", "sasl_password": "canary"}, "https://"),
        ({"ssl_ca": "missing.pem"}, "cannot be read"),
    ],
)
def test_settings_that_cannot_work(broker, given, cause):
    with pytest.raises(InputError, match=cause) as raised:
        open_log(Settings(kafka=broker, **given))
    assert "canary" not in str(raised.value)


def allow(cluster, user, kind, name, operations):
    pattern = ResourcePattern(kind, name)
    rights = [ACLOperation[re.sub(r"(?<=.)([A-Z])", r"_\1", one).upper()] for one in operations]
    cluster.admin.create_acls(
        [ACL(f"User:{user}", "*", one, ACLPermissionType.ALLOW, pattern) for one in rights]
    )


def test_a_managed_cluster_with_the_least_rights_that_the_manual_gives(cluster, secured):
    """Neither role may create a topic or delete a record. `check` leads the way."""
    groups = {role: f"team-{role}-{cluster.name}" for role in ("learner", "scorer")}

    def flags(role):
        where = (
            "--kafka",
            secured.address("SASL"),
            "--ssl-ca",
            secured.folder / "ca.pem",
            "--client",
            cluster.client,
        )
        return [
            *where,
            "--name",
            cluster.name,
            "--sasl-username",
            role,
            "--sasl-password",
            PASSWORD,
            f"--{role}-group",
            groups[role],
        ]

    def check(role, status):
        return run("check", "--role", role, *flags(role), status=status).stdout

    assert (
        "stream-nb check"
        in run("send", "-", *flags("learner")[:-2], stdin="text,label\nhi,a\n", status=1).stderr
    )
    printed = check("learner", 1) + check("scorer", 1)
    assert f"fault  {groups['learner']}: allow Read" in printed
    for command in {*re.findall(r"kafka-topics.sh .*", printed)}:
        words = shlex.split(command)
        configs = dict(word.split("=") for word in words if "=" in word)
        name, partitions = (words[words.index(flag) + 1] for flag in ("--topic", "--partitions"))
        cluster.create(name.rpartition(".")[2], int(partitions), **configs)
    manual = (ROOT / "docs" / "clusters.md").read_text()
    for topic, *needs in re.findall(r"(?m)^\| `NAME\.(\w+)` \|(.*?)\|(.*?)\|", manual):
        for role, operations in zip(groups, needs, strict=True):
            if operations.strip():
                allow(cluster, role, ResourceType.TOPIC, cluster.topic(topic), re.findall(r"\w+", operations))
    for role, group in groups.items():
        allow(cluster, role, ResourceType.GROUP, group, ["Read"])

    cluster.produce("labels", [{"body": "canary", "label": "spam"}] * 3)
    assert "3 of its latest 3 records cannot be used. Of one, it has no text at 'text'" in check("learner", 1)
    cluster.produce("labels", two_classes(20))
    printed += check("learner", 0) + check("scorer", 0)
    assert "without Delete" in printed
    learner, scorer = (
        cluster.start(role, *flags(role), "--snapshot-interval", 0, "--drift-window", 10) for role in groups
    )
    texts = iter(junk(20_000, words=20))
    while "may not trim" not in learner.log:
        cluster.produce("labels", labelled([f"canary {next(texts)}" for _ in range(400)], ["spam"] * 400))
        learner.wait_for_labels(cluster.size("labels") - 3)
    cluster.produce("messages", [*[{"text": "canary lunch"}] * 30, b"{canary"])
    cluster.produce("labels", [{"ref": cluster.documents("predictions", 30)[0]["ref"], "label": "ham"}])
    eventually(lambda: learner.metric("rejects_total", reason="invalid_ref"))
    eventually(lambda: learner.http.get("/drift").json()["window"] == 3)
    assert cluster.log.committed(cluster.topic("messages"), groups["scorer"])
    for service in learner, scorer:
        assert service.metric("retries_total") == 0
        assert (
            "canary"
            not in service.log + service.http.get("/model").text + service.http.get("/metrics").text + printed
        )


@one_client
def test_check_changes_nothing_and_finds_a_bad_model_topic(cluster):
    found = json.loads(run("check", *cluster.flags, "--json").stdout)
    assert (found["ok"], {one["level"] for one in found["results"]}) == (True, {"ok"})
    assert not [name for name in cluster.admin.list_topics() if name.startswith(cluster.name)]
    cluster.create("model", cleanup_policy="compact")
    assert "set cleanup.policy=delete" in run("check", *cluster.flags, status=1).stdout
