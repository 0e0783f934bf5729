"""The files in deploy/. No container engine or Grafana runs, so these go as far as they can without."""

import json
import re
import signal
import subprocess

import click
import pytest
import yaml

from stream_nb.cli.main import main
from tests.support.cluster import Cluster
from tests.support.needs import ROOT, need_programs
from tests.support.servers import eventually, running_prometheus
from tests.support.traffic import chatter, labels_of, messages_of, with_campaign

DEPLOY = ROOT / "deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana" / "dashboards" / "stream-nb.json").read_text())["panels"]


def documents(path):
    return list(yaml.safe_load_all((DEPLOY / path).read_text()))


def test_promtool_passes_the_rules_and_their_tests():
    need_programs("promtool")
    for command in "check config prometheus.yml", "test rules alerts.test.yml":
        subprocess.run(["promtool", *command.split()], cwd=DEPLOY / "prometheus", check=True)
    tested = (DEPLOY / "prometheus" / "alerts.test.yml").read_text()
    headings = re.findall(r"(?m)^## (.*)", (ROOT / "docs" / "runbook.md").read_text())
    anchors = [f"docs/runbook.md#{heading.lower().replace(' ', '-')}" for heading in headings]
    for rule in RULES:
        assert f'alertname="{rule["alert"]}"' in tested
        assert rule["annotations"]["runbook_url"] in anchors


def test_every_query_returns_data_and_a_scorer_tells_of_a_stuck_learner(broker, processes, tmp_path):
    cluster = Cluster(broker, "confluent-kafka", processes)
    learner, scorer = (cluster.start(role, "--drift-window", 200) for role in ("learner", "scorer"))
    with running_prometheus([learner, scorer], tmp_path) as query:
        for step in range(1, 4):
            cluster.produce("labels", labels_of(100, step))
            learner.wait_for_labels(100 * step)
        cluster.produce("messages", messages_of(chatter(800) + with_campaign(chatter(200, seed=1))))
        conditions = {
            rule["alert"]: re.fullmatch(r"(?s)(.*) (?:>|==) [\d.]+", rule["expr"])[1] for rule in RULES
        }
        for expression in [
            *conditions.values(),
            *(one["expr"] for panel in PANELS for one in panel["targets"]),
        ]:
            print(expression)
            eventually(lambda: query(expression))  # noqa: B023
        eventually(lambda: query(conditions["StreamNBVocabularyDrift"])[0] > 0)
        assert (
            query(conditions["StreamNBAccuracyFalling"]) == query(conditions["StreamNBLearnerStuck"]) == [0]
        )

        learner.process.send_signal(signal.SIGSTOP)
        cluster.produce("labels", labels_of(1))
        eventually(lambda: query(conditions["StreamNBLearnerStuck"])[0] > 2)
        assert query(conditions["StreamNBScorerStale"]) == [0]
        assert query(conditions["StreamNBNoLabels"])[0] > 0
    cluster.close()


def settings_from(arguments, variables, monkeypatch):
    """As the command would read them in the image."""
    in_image = dict(re.findall(r"(STREAM_NB_\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text()))
    command = main.commands[arguments[0]]
    assert {*variables, *in_image} <= {one.envvar for one in command.params if isinstance(one, click.Option)}
    for name, value in (in_image | variables).items():
        monkeypatch.setenv(name, value)
    return command.make_context(arguments[0], arguments[1:]).params


@pytest.mark.parametrize("role", ["learner", "scorer"])
def test_compose_and_kubernetes_agree_with_the_commands(role, monkeypatch):
    (compose,), (prometheus,) = documents("compose.yaml"), documents("prometheus/prometheus.yml")
    services, (scraped,) = compose["services"], prometheus["scrape_configs"][0]["dns_sd_configs"]
    settings = settings_from(services[role]["command"], services[role]["environment"], monkeypatch)
    assert f"INSIDE://{settings['kafka']}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert (role in scraped["names"], scraped["port"], services[role]["read_only"]) == (
        True,
        settings["port"],
        True,
    )
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert all(
            (DEPLOY / one.split(":")[0]).exists() for one in service.get("volumes", []) if one[0] == "."
        )
    (source,) = documents("grafana/provisioning/datasources/prometheus.yml")[0]["datasources"]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {source["uid"]}

    (deployment, service), (kustomization,) = (
        documents(f"kubernetes/{role}.yaml"),
        documents("kubernetes/kustomization.yaml"),
    )
    pod = deployment["spec"]["template"]
    (container,), literals = pod["spec"]["containers"], kustomization["configMapGenerator"][0]["literals"]
    settings = settings_from(container["args"], dict(one.split("=") for one in literals), monkeypatch)
    assert (container["args"], container["ports"][0]["containerPort"]) == ([role], settings["port"])
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    probes = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    assert probes == ["/healthz", "/healthz", "/readyz"]
    assert f"USER {pod['spec']['securityContext']['runAsUser']}:" in (DEPLOY / "Dockerfile").read_text()
