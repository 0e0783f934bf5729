"""The runbook's own commands mend a poisoned model, on a real broker with two learners."""

import re
import subprocess
import sys
from pathlib import Path

from stream_nb import TextClassifier
from tests.support.cluster import Cluster
from tests.support.needs import ROOT, corpus
from tests.support.processes import environment
from tests.support.reference import model_counts
from tests.support.servers import eventually


def test_the_incident(broker, processes, tmp_path):
    texts, labels = corpus("enron2")
    cut, other = len(texts) * 4 // 5, {"ham": "spam", "spam": "ham"}
    stream, good = [], []
    for at in range(cut):
        document = {"id": f"m{at}" if at % 3 else None, "text": texts[at], "label": labels[at]}
        if at % 4 or (at % 8 and document["id"]):  # some of the bad ones overwrite a good one
            stream.append(document)
            good.append(at)
        if not at % 4:
            stream.append(document | {"label": other[labels[at]], "source": "partner-feed"})
    clean = TextClassifier().fit([texts[at] for at in good], [labels[at] for at in good])

    cluster = Cluster(broker, "confluent-kafka", processes)
    services = [cluster.start(role, "--scoring", "stack") for role in ("serve", "learner")]
    eventually(lambda: all(re.search(r"learning from .* \[\d, \d\]", one.log) for one in services))
    for start in range(0, len(stream), 500):
        cluster.produce("labels", stream[start : start + 500], partitions=4)
    eventually(lambda: sum(one.metric("label_outcomes_total") for one in services) == len(stream))
    assert all(one.metric("labels_total") for one in services)
    assert services[0].metric("label_accuracy", source="other") < 0.3
    assert services[0].metric("label_accuracy", source="user") > 0.7

    def error():
        answers = services[0].http.post("/score", json=[{"text": text} for text in texts[cut:]]).json()
        return sum(one["label"] != label for one, label in zip(answers, labels[cut:], strict=True)) / len(
            answers
        )

    poisoned, expected = error(), 1 - clean.score(texts[cut:], labels[cut:])
    variables = environment() | {"STREAM_NB_KAFKA": broker, "STREAM_NB_NAME": cluster.name}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    manual = (ROOT / "docs" / "runbook.md").read_text().split("\n## ")[1]
    printed = [
        subprocess.run(
            command,
            shell=True,
            input="y\n",
            text=True,
            env=variables,
            cwd=tmp_path,
            capture_output=True,
            check=True,
        ).stdout
        for command in re.findall(r"(?s)```sh\n(.*?)```", manual)
    ]
    assert printed[0].count("partner-feed") == 10
    assert f"Undid {len(stream) - len(good):,} labels" in printed[2]
    assert "nothing to undo" in printed[3]
    assert cluster.fresh_scorer_counts() == model_counts(clean)
    eventually(lambda: abs(error() - expected) <= 0.003)
    print(f"errors: {poisoned:.2%} poisoned, {error():.2%} mended, {expected:.2%} clean")
    assert poisoned > expected + 0.003
    cluster.close()
