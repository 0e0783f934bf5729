"""`stream-nb drift`."""

import csv
import json
import random

import pytest

from stream_nb import TextClassifier
from tests.support.browser import opened
from tests.support.commands import run, write_lines
from tests.support.needs import corpus, corpus_path
from tests.support.traffic import chatter, labels_of, with_campaign


def lines_of(*arguments, **options):
    return [json.loads(line) for line in run("drift", *arguments, "--json", **options).stdout.splitlines()]


def test_rising_words_name_the_new_crises():
    lines = lines_of(corpus_path("crisislex26.jsonl.gz"), "--scoring", "multinomial")
    assert [(one["first"], one["last"]) for one in lines[-2:]] == [(22_001, 23_000), (23_001, 23_375)]
    named = {word for one in lines for word in one["rising_words"][:10]}
    assert {"boston", "glasgow", "bangladesh", "haze", "meteor", "lax", "guatemala"} <= named


@pytest.mark.parametrize("name", ["sms", "enron1"])
def test_swapped_labels_raise_only_the_accuracy_alarm(name, tmp_path):
    pairs = random.Random(0).sample(list(zip(*corpus(name), strict=True)), 3400)
    labels = [
        {"ham": "spam", "spam": "ham"}[label] if at >= 3000 else label for at, (_, label) in enumerate(pairs)
    ]
    lines = lines_of(
        write_lines(tmp_path / "swap.jsonl", [text for text, _ in pairs], labels), "--window", 200
    )
    assert [one["accuracy_alarm"] for one in lines] == [False] * 15 + [True] * 2
    assert not any(one["alarm"] for one in lines)
    assert lines[15]["accuracy"] < 0.3 < 0.9 < lines[14]["accuracy"]


def test_labels_are_optional_in_every_form(tmp_path):
    documents = labels_of(1500)
    texts = [one["text"] for one in documents]
    texts[1000:] = with_campaign(texts[1000:])
    labels = [None if at % 3 else one["label"] for at, one in enumerate(documents)]
    plain = lines_of("-", "--window", 250, stdin="\n".join(texts))
    assert [one["alarm"] for one in plain] == [False] * 4 + [True] * 2
    assert {(one["accuracy"], one["coverage"]) for one in plain} == {(None, None)}

    partly = lines_of(write_lines(tmp_path / "some.jsonl", texts, labels), "--window", 250)
    assert [one["rolling"] for one in partly] == [one["rolling"] for one in plain]
    assert (partly[3]["labels"], partly[3]["accuracy"] > 0.9) == (84, True)
    with open(tmp_path / "some.csv", "w") as file:
        typed = [label.title() if label and not at % 7 else label for at, label in enumerate(labels)]
        csv.writer(file, delimiter=";").writerows([("Text", "Label"), *zip(texts, typed, strict=True)])
    assert lines_of(tmp_path / "some.csv", "--window", 250) == partly

    TextClassifier().fit(texts[:999:3], labels[:999:3]).save(model := tmp_path / "model.snb")
    before, scored = (
        model.read_bytes(),
        lines_of("-", "--window", 250, "--model", model, stdin="\n".join(texts)),
    )
    assert scored[4]["coverage"] < scored[3]["coverage"]
    assert ([*scored[0]["predicted"]], model.read_bytes()) == (["ham", "spam"], before)
    table = run("drift", tmp_path / "some.csv", "--window", 250).stdout.splitlines()
    assert "rising words: airdrop, crypto" in table[5].replace("crypto, airdrop", "airdrop, crypto")


def test_what_cannot_work_says_why(tmp_path):
    path = write_lines(tmp_path / "few.jsonl", chatter(30), ["a", "b", ["c"]] * 10)
    assert "line 3" in run("drift", path, status=1).stderr
    assert "--label-column" in run("drift", path, "--label-column", "verdict", status=1).stderr
    assert "overwrite" in run("drift", path, "--report", path, status=2).stderr
    assert "no messages" in run("drift", "-", stdin="", status=1).stderr


def test_the_report(tmp_path):
    hostile = '<a href="x">b</a></script>'
    documents = labels_of(1000) + labels_of(400, seed=1, swapped=True)
    texts = [one["text"] for one in documents]
    texts[1000:] = with_campaign(texts[1000:], "<img src=x onerror=alert(1)>")
    labels = [hostile if one["label"] == "spam" else "ham" for one in documents]
    run(
        "drift",
        write_lines(tmp_path / "<b>.jsonl", texts, labels),
        "--window",
        200,
        "--report",
        tmp_path / "a.html",
    )
    with opened((tmp_path / "a.html").as_uri()) as page:
        for chart, lines in ("drift", 4), ("words", 2), ("surprise", 1), ("accuracy", 2), ("mix", 2):
            page.wait_for_selector(f"#{chart} .scatterlayer .trace", state="attached")
            assert page.locator(f"#{chart} .scatterlayer .trace").count() == lines
        assert [page.inner_text(id).split()[0] for id in ("h1", "#vocabulary", "#falls")] == [
            "<b>.jsonl",
            "2",
            "2",
        ]
        assert "onerror" in page.inner_text("#alarms")
        assert hostile in page.locator("#mix .legendtext").all_text_contents()
        assert page.locator("img, a").count() == 0
