"""train, score, explain and model inspect."""

import csv
import gzip
import json
import os
import pty
import subprocess
import termios
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_nb import TextClassifier
from tests.support import reference
from tests.support.commands import report, run, write_lines
from tests.support.needs import corpus, corpus_path
from tests.support.processes import COMMAND, environment

TEXTS, LABELS = ["win a free prize", "lunch at noon", "free for lunch?"], ["spam", "ham", "ham"]

TEXTBOOK = "--scoring", "multinomial"


@pytest.fixture
def file(tmp_path):
    return write_lines(tmp_path / "file.jsonl", TEXTS, LABELS)


@pytest.fixture
def model(tmp_path, file):
    run("train", file, "--model", tmp_path / "model.snb", *TEXTBOOK)
    return tmp_path / "model.snb"


def counts_in(path):
    return reference.model_counts(TextClassifier.load(path))


def test_the_sms_collection_as_published(tmp_path):
    trained = report(
        "train", corpus_path("as-published/SMSSpamCollection"), "--model", tmp_path / "a", *TEXTBOOK
    )
    assert (trained["messages"], trained["class_counts"]) == (5574, {"ham": 4827, "spam": 747})
    assert counts_in(tmp_path / "a") == reference.counts(*corpus("sms"))

    command = "train", corpus_path("as-published/spam.csv"), "--model", tmp_path / "b", *TEXTBOOK
    assert "--encoding latin-1" in run(*command, status=1).stderr
    assert report(*command, "--encoding", "latin-1")["messages"] == 5572
    with open(command[1], encoding="latin-1", newline="") as lines:
        rows = list(csv.reader(lines))[1:]
    assert counts_in(tmp_path / "b") == reference.counts(
        [",".join(row[1:]) for row in rows], [row[0] for row in rows]
    )


def test_training_adds_to_a_model_in_its_own_spelling(model):
    table = b"label,text\nSPAM,free cash\nSpam ,cash\nnews,rain\nNews,sun\nnews,fog\n"
    assert "Learned 5 messages" in run("train", "-", "--model", model, stdin=gzip.compress(table)).stdout
    texts, labels = ["free cash", "cash", "rain", "sun", "fog"], ["spam"] * 2 + ["news"] * 3
    assert counts_in(model) == reference.counts(TEXTS + texts, LABELS + labels)


def test_runs_at_once_all_count(tmp_path, file, processes):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: processes.run("train", file, "--model", "shared.snb", *TEXTBOOK), range(4)))
    assert counts_in(tmp_path / "shared.snb") == reference.counts(TEXTS * 4, LABELS * 4)


def test_a_failed_run_changes_nothing(model, file):
    before, late_fault = model.read_bytes(), "text,label\n" + "fine,ham\n" * 3000 + "no label\n"
    assert "line 3002" in run("train", "-", "--model", model, stdin=late_fault, status=1).stderr
    assert "ngram_range" in run("train", file, "--model", model, "--ngram-range", 1, 2, status=1).stderr
    assert "no folder" in run("train", file, "--model", model.parent / "absent" / "model", status=2).stderr
    assert "not a stream-nb model" in run("train", file, "--model", file, status=1).stderr
    assert (model.read_bytes(), len(file.read_text().splitlines())) == (before, 3)


def test_settings_are_stored_and_may_be_overridden(tmp_path, file):
    flags = "--scoring Fusion --alpha 0.5 --priors ham=0.6,spam=0.4 --unseen smoothed --binary --min-df 1 "
    flags += "--max-df 0.9 --max-features 9 --ngram-range 1 2 --stop-words at,For"
    (tmp_path / "list.txt").write_text("for\nAT\n")
    expected = TextClassifier(
        "fusion",
        alpha=0.5,
        priors={"ham": 0.6, "spam": 0.4},
        unseen="smoothed",
        binary=True,
        max_df=0.9,
        max_features=9,
        ngram_range=(1, 2),
        stop_words=["at", "for"],
    ).fit(TEXTS * 2, LABELS * 2)
    path = tmp_path / "model"
    run("train", file, "--model", path, *flags.split())
    run("train", file, "--model", path, "--stop-words", tmp_path / "list.txt")
    assert TextClassifier.load(path).settings == expected.settings
    for flags, change in (
        ([], {}),
        (["--no-binary", "--max-features", 0], {"binary": None, "max_features": None}),
    ):
        prediction = json.loads(run("score", "-", "--model", path, *flags, stdin="free free noon").stdout)
        assert prediction["probabilities"] == expected.set_params(**change).predict_proba_one(
            "free free noon"
        )


def test_scoring_keeps_order_ids_and_places(model):
    output = run("score", "-", "--model", model, stdin="id,text\na,free prize\n\nb,\n,lunch\n").stdout
    predictions = list(map(json.loads, output.splitlines()))
    assert [(one["id"], one["label"], one["ref"]) for one in predictions] == [
        ("a", "spam", "line 2"),
        ("b", "ham", "line 4"),
        (None, "ham", "line 5"),
    ]
    assert predictions[0]["probabilities"] == TextClassifier.load(model).predict_proba_one("free prize")
    assert "--lines" in run("score", "-", "--model", model, stdin="free, prize\nlunch", status=1).stderr
    assert run("score", "-", "--model", model, "--lines", stdin="free, prize\nlunch").stdout.count("\n") == 2


def test_a_model_of_one_class_does_not_score(tmp_path, file):
    TextClassifier().fit(["free"], ["spam"]).save(tmp_path / "model")
    assert "two classes" in run("score", file, "--model", tmp_path / "model", status=1).stderr


def test_users_text_stays_text_in_terminals_and_spreadsheets(tmp_path, processes):
    file = write_lines(tmp_path / "file.jsonl", ["free", "lunch"] * 5, ["=1+1\x1b[2J", -1] * 5)
    for command in (
        ("train", file, "--model", "model"),
        ("model", "inspect", "model"),
        ("explain", "free", "--model", "model", "--scoring", "vote"),
        ("evaluate", file),
    ):
        assert "=1+1\\x1b[2J" in processes.run(*command).stdout
    output = processes.run(
        "score", "-", "--model", "model", "--csv", stdin="id,text\n@cmd,free\n7,lunch"
    ).stdout
    assert [row[:3] for row in csv.reader(output.splitlines())] == [
        ["id", "ref", "label"],
        ["'@cmd", "line 2", "'=1+1\\x1b[2J"],
        ["7", "line 3", "-1"],
    ]


def test_explain(model, file):
    why, expected = report("explain", "free prize, unseen", "--model", model), TextClassifier.load(model)
    assert (why["scores"], why["ignored"]) == (expected.explain("free prize").scores, ["unseen"])
    text = run(
        "explain", "-", "--model", model, "--scoring", "bernoulli", "--top", 1, stdin="free\nprize"
    ).stdout
    rows = [line.split() for line in text.splitlines()[4:]]
    assert [row[0] for row in rows] == ["prize", "[1", "[absence]", "[prior]", "[score]"]
    assert sum(float(row[-1]) for row in rows[:-1]) == pytest.approx(float(rows[-1][-1]), abs=0.02)
    assert "members agree" in run("explain", "lunch", "--model", model, "--scoring", "confidence").stdout
    lines = run("explain", "--file", file, "--model", model, "--json").stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == LABELS


def test_inspect(tmp_path):
    TextClassifier("complement").fit(TEXTS, [True, False, False]).save(tmp_path / "model")
    found = report("model", "inspect", tmp_path / "model", "--top", 1)
    assert (found["class_counts"], found["vocabulary_size"]) == ({"false": 2, "true": 1}, 7)
    assert (found["settings"]["scoring"], found["top_words"]["false"][0][0]) == ("complement", "lunch")
    assert list(report("explain", "prize", "--model", tmp_path / "model")["scores"]) == ["false", "true"]


@pytest.mark.parametrize("command", ["train", "score", "evaluate", "compare"])
def test_memory_does_not_grow_with_the_file(command, tmp_path, model):
    def peak(messages):
        write_lines(
            tmp_path / "large.jsonl", ["free lunch " * 200] * messages, ["ham", "spam"] * (messages // 2)
        )
        tracemalloc.start()
        run(command, tmp_path / "large.jsonl", *["--model", model] * (command != "compare"))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(20)
    small = peak(10_000)
    assert peak(20_000) < small + 5_000_000  # the file grows by 22 MB; the test holds what is printed


def test_a_progress_bar_shows_only_on_a_terminal(tmp_path, file, processes):
    assert processes.run("train", file, "--model", "model").stderr == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [*COMMAND, "train", file, "--model", tmp_path / "model"], stderr=theirs, check=True, env=environment()
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"learning:   0%|" in terminal.read(10_000)
