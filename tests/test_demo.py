import json
import os
import pty
import re

import httpx

from stream_nb import TextClassifier
from tests.support.needs import corpus, corpus_path
from tests.support.servers import eventually


def test_generated_messages_show_drift(processes, tmp_path):
    result = processes.run("demo")
    assert "generated, not real" in result.stderr
    assert re.search(r"accuracy +9\d\.\d\d%", result.stdout)
    rows = {row[0]: row for row in map(str.split, result.stderr.splitlines()) if len(row) >= 6}
    assert rows["4,000"][3:5] == ["100.0%", "0"]
    assert next(name for name, row in rows.items() if "alarm," in row) in ("4,400", "4,800")
    assert {"crypto", "airdrop", "wallet", "bitcoin"} & {
        word.strip(",") for word in rows["4,400"] + rows["4,800"]
    }
    assert float(rows["4,400"][1].rstrip("%")) < 95 < float(rows["8,000"][1].rstrip("%"))
    assert float(rows["4,400"][3].rstrip("%")) < 97
    assert int(rows["4,400"][4]) > 50
    assert not list(tmp_path.iterdir())


def test_on_a_terminal_the_page_stays_until_an_interrupt(processes, tmp_path):
    terminal, its_end = pty.openpty()
    (tmp_path / "few.csv").write_text("text,label\n" + "free prize,spam\nlunch,ham\n" * 6)
    demo = processes.start("demo", "few.csv", "--min-labels", 1, stdout=its_end)
    address = eventually(lambda: re.search(r"The page stays at (\S+),", demo.log), 120)[1]
    assert address == re.search(r"Watch it at (\S+)", demo.log)[1]
    assert b"Summary of few.csv" in os.read(terminal, 1000)
    assert httpx.post(f"{address}/explain", json={"text": "prize"}, trust_env=False).json()["label"] == "spam"
    demo.stop()
    os.close(terminal)
    os.close(its_end)


def test_a_file_on_kafka_scores_as_it_would_offline(cluster):
    result = cluster.processes.run(
        "demo", corpus_path("sms.jsonl.gz"), "--json", "--scoring", "multinomial", *cluster.flags
    )
    summary = json.loads(result.stdout)

    (texts, labels), model, hits = corpus("sms"), TextClassifier(scoring="multinomial"), []
    step = 70  # an eightieth of the file
    for at in range(0, len(texts), step):
        if min(model.class_counts.values(), default=0) >= 20:
            hits += (model.predict(texts[at : at + step]) == labels[at : at + step]).tolist()
        model.partial_fit(texts[at : at + step], labels[at : at + step])
    assert (summary["scored"], summary["accuracy"]) == (len(hits), sum(hits) / len(hits))
    assert summary["class_counts"] == {"ham": 4827, "spam": 747}
    eventually(lambda: not [name for name in cluster.admin.list_topics() if name.startswith(cluster.name)])


def test_a_file_too_small_to_score_says_so(processes):
    table = "text,label\n" + "free prize,spam\nlunch,ham\n" * 5
    assert "--min-labels" in processes.run("demo", "-", stdin=table, status=1).stderr
    assert "100.00%" in processes.run("demo", "-", "--min-labels", 1, stdin=table).stdout
