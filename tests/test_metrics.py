"""A real Prometheus scrapes a real service."""

import json
import re
import subprocess

import pytest

from stream_nb.monitoring.recent import RECENT_WORDS, RecentShare
from tests.support.needs import ROOT, need_programs
from tests.support.reference import labelled, two_classes
from tests.support.servers import eventually, running_prometheus

AWKWARD = 'say "hi"\\\n} 1'


def test_prometheus_sees_what_happened(cluster, tmp_path):
    need_programs("promtool")
    service = cluster.start("serve")
    cluster.produce("labels", [*two_classes(20), *labelled(["win"], [AWKWARD]), b"{"])
    service.wait_for_labels(41)
    cluster.produce("messages", [{"text": "free prize unheard"}, {"text": "lunch at novel"}])
    cluster.documents("predictions", 2)
    service.http.post("/score", json={"text": "prize unknown"})

    with running_prometheus([service], tmp_path) as query:
        eventually(lambda: query("count_over_time(stream_nb_ready[1m]) > 3"))
        for expression, expected in {
            'stream_nb_labels_total{class="spam"}': 20,
            f"stream_nb_labels_total{{class={json.dumps(AWKWARD)}}}": 1,
            'stream_nb_predictions_total{class="spam"}': 2,
            'stream_nb_rejects_total{reason="invalid_json"} > 0': 1,
            "sum(stream_nb_consumer_lag)": 0,
            "stream_nb_model_version": service.model()["version"],
            "stream_nb_model_age_seconds < bool 120": 1,
            "stream_nb_vocabulary_size": 6,
            "stream_nb_new_words_total": 6,
            "stream_nb_new_word_ratio": 6 / 121,
            "stream_nb_known_words_total / stream_nb_scored_words_total": 5 / 8,
            "stream_nb_known_word_ratio": 5 / 8,
            'stream_nb_prediction_latency_seconds_bucket{le="60.0"}': 2,
            "stream_nb_label_latency_seconds_count": 42,
            'stream_nb_http_latency_seconds_count{route="/score"}': 1,
        }.items():
            assert query(expression) == [pytest.approx(expected)], expression

        manual = (ROOT / "docs" / "metrics.md").read_text()
        documented = re.findall(r"(?m)^\| `(\w+)`", manual)
        exposition = service.http.get("/metrics").text
        assert {*documented} == {*re.findall(r"# TYPE stream_nb_(\w+)", exposition)}
        for expression in re.findall(r"(?s)```promql\n(.*?)```", manual):
            assert query(expression), expression
    subprocess.run(["promtool", "check", "metrics"], input=exposition, text=True, check=True)


def test_a_recent_share_forgets():
    share = RecentShare()
    share.add(RECENT_WORDS, RECENT_WORDS)
    share.add(0, RECENT_WORDS // 2)
    assert share.value() == 2 / 3
    share.add(0, RECENT_WORDS // 2)
    assert share.value() == 0
