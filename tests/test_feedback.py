"""The feedback loop through HTTP and the commands, alike on embedded storage and on both Kafka clients."""

import json
import random
import uuid
from contextlib import ExitStack
from dataclasses import replace

import pytest
from kafka import TopicPartition

from stream_nb import TextClassifier
from stream_nb.service import snapshotting
from stream_nb.service.settings import Settings
from stream_nb.streaming.entries import SNAPSHOT, Chunk
from stream_nb.streaming.snapshots import import_records
from tests.support import commands, reference
from tests.support.live import Live, run_on
from tests.support.needs import corpus
from tests.support.reference import labelled, random_messages, two_classes
from tests.support.servers import eventually

PRIZE = "win a free prize"


@pytest.fixture(params=["embedded", "confluent-kafka"])
def settings(request, tmp_path):
    name = f"test-{uuid.uuid4().hex[:8]}"
    found = Settings(name=name, data=tmp_path / "data", scoring="multinomial", partitions=2, min_labels=1)
    if request.param == "embedded":
        return found
    return replace(found, kafka=request.getfixturevalue("broker"), client=request.param)


@pytest.fixture
def start(settings):
    with ExitStack() as stack:

        def start(**changes):
            stack.callback((live := Live(replace(settings, **changes))).close)
            return live

        yield start


on_every_home = pytest.mark.parametrize(
    "settings", ["embedded", "kafka-python", "confluent-kafka"], indirect=True
)
embedded_only = pytest.mark.parametrize("settings", ["embedded"], indirect=True)


@on_every_home
def test_a_report_button_a_correction_and_a_retraction(start):
    live = start(reporter_limit=3, source_rank=("staff=moderator",))
    live.learn(*two_classes(20))
    text, clean = "lunch at noon, pay \x1b[31mnow", live.counts()
    scored = live.score(text, store=True)
    assert (scored["label"], live.score(text)["ref"]) == ("ham", None)
    live.learn(*[{"ref": scored["ref"], "label": "ham", "reporter": "r"}] * 2)
    live.learn({"id": "scored", "label": "spam", "source": "staff"})
    live.learn({"id": "scored", "label": "ham", "source": "auto"})
    overridden = live.score(text)
    assert (overridden["label"], overridden["override"]["model_label"]) == ("spam", "ham")
    assert overridden["probabilities"]["ham"] > 0.5
    assert live.counts()[0] == {"ham": 20, "spam": 21}
    live.learn({"id": "scored", "retract": True, "source": "staff"})
    assert (live.counts(), "override" in live.score(text)) == (clean, False)
    live.learn(*[{"text": "", "label": "spam", "reporter": "flood"}] * 5)

    listed = live.run("labels", "list", "--id", "scored", "--json").stdout.splitlines()
    expected = [("user", "learned"), ("user", "repeat"), ("staff", "corrected"), ("auto", "outranked")]
    expected.append(("staff", "retracted"))
    assert sorted((one["source"], one["outcome"]) for one in map(json.loads, listed)) == sorted(expected)
    table = live.run("labels", "list", "--since", "1h", "--last", 12).stdout
    assert ("\x1b" in table, r"\x1b[31m" in table, "limited" in table) == (False, True, True)
    for source, outcome in expected[1:]:
        assert live.metric("label_outcomes_total", source=source, outcome=outcome) == 1
    assert (live.metric("overrides_total"), live.metric("label_accuracy", source="staff")) == (1, 0)
    assert 0.1 < live.metric("label_skew") < 0.6


@on_every_home
def test_labels_whose_text_cannot_be_had(start):
    live = start()
    live.learn(*two_classes(1), {"id": "old", "text": PRIZE, "label": "spam"})
    ref = live.score(PRIZE, store=True)["ref"]
    labels_ref = f"{live.log.topic_id(live.settings.topic('labels'))}:0:0"
    eventually(lambda: live.metric("predictions_total", **{"class": "spam"}))
    for role in "labels", "messages":
        topic = live.settings.topic(role)
        for partition, end in live.log.ends(topic).items():
            if live.settings.kafka:
                with live.log._admins.to("expire records") as admin:
                    admin.delete_records({TopicPartition(topic, partition): end})
            else:
                live.log.trim(topic, end)
    bad = {"expired_ref": {"ref": ref}, "invalid_ref": {"ref": labels_ref}, "missing_text": {"id": "never"}}
    records = [document | {"label": "spam"} for document in bad.values()]
    for reason, record in zip(bad, records, strict=True):
        answer = live.http.post("/learn", json=record)
        assert (answer.status_code, answer.json()["reason"]) == (422, reason)
    before, context = live.counts(), live.service.context
    live.log.write(context.topics["labels"], list(map(context.layout.record, records)))
    live.learn({"id": "old", "retract": True}, {"id": "other", "retract": True})
    for reason in bad:
        assert live.metric("rejects_total", topic=live.settings.topic("labels"), reason=reason) == 1
    assert "2 rejected, 2 unknown, 1 expired" in live.run("labels", "list").stderr
    assert "3 could not be moved" in live.run("labels", "undo", "--since", "1d", "--yes").stdout
    assert live.counts() == before


@on_every_home
def test_an_undo_asks_and_goes_on_beside_learning(start, tmp_path):
    live, (texts, labels) = start(), random_messages(random.Random(0), 3000)
    live.run("send", commands.write_lines(tmp_path / "good.jsonl", texts[:2000], labels[:2000]))
    bad = commands.write_lines(tmp_path / "bad.jsonl", texts[2000:], labels[2000:])
    live.run("send", bad, "--source", "auto", "--reporter", "bot")
    live.learn()
    assert "choose the labels" in live.run("labels", "undo", status=2).stderr
    for answer in "n\n", "":
        shown = live.run("labels", "undo", "--reporter", "bot", stdin=answer, status=1).stderr
        assert "1,000 of them stand" in shown
    assert (
        "--labels-topic"
        in live.run("labels", "undo", "--since", "1h", "--labels-topic", "x", status=1).stderr
    )
    assert (
        "--text-path"
        in live.run("labels", "undo", "--since", "1h", "--text-path", "x", "-y", status=1).stderr
    )
    assert live.counts() == reference.counts(texts, labels)
    result = live.run("labels", "undo", "--source", "auto", "--reporter", "bot", "--json", "--yes")
    assert json.loads(result.stdout)["removed"] == 1000
    live.learn(*labelled(texts[:1], labels[:1]))
    assert live.counts() == reference.counts(texts[:2000] + texts[:1], labels[:2000] + labels[:1])
    assert live.metric("undone_labels") == 1000


def test_a_retracted_messages_words_leave_the_log(start, settings):
    live = start(erase_within=1, scoring="stack")
    live.learn(*two_classes(20), {"id": "m", "text": "my password is xyzzy", "label": "spam"})
    assert "xyzzy" in repr(live.model_log())
    live.learn({"id": "m", "retract": True})
    eventually(lambda: live.log.starts(settings.topic("model"))[0])
    entries = live.model_log()
    snapshots = [SNAPSHOT.open(entry.data) for entry in entries if isinstance(entry, Chunk)]
    assert (len(snapshots), "prize" in repr(snapshots), "xyzzy" in repr([entries, snapshots])) == (
        2,
        True,
        False,
    )


def test_a_pin_outlives_trims_and_restarts(start, settings):
    live = start(snapshot_interval=0)
    assert "two classes" in live.run("model", "pin", status=1).stderr
    live.learn(*two_classes(20))
    held = live.score(PRIZE)
    assert f"are held at version {held['model_version']}" in live.run("model", "pin").stdout
    pinned_at, choose = live.log.ends(settings.topic("model"))[0], random.Random(0)
    while live.log.starts(settings.topic("model"))[0] <= pinned_at:
        live.learn({"text": f"{PRIZE} " * 20 + choose.randbytes(40_000).hex(" ", 8), "label": "ham"})
    assert "already" in live.run("model", "pin").stdout
    live.close()
    live = start()
    assert (live.score(PRIZE), live.http.get("/model").json()["pinned_version"]) == (
        held,
        held["model_version"],
    )
    live.run("model", "unpin")
    assert (
        live.score(PRIZE)["model_version"]
        == live.http.get("/model").json()["version"]
        > held["model_version"]
    )


def test_backup_restore_and_roll_back(start, settings, tmp_path):
    live, path = start(), tmp_path / "backup.snb"
    texts, labels = [PRIZE, "lunch", "with id", "later"], ["spam", "ham", "ham", "news"]
    live.learn(*labelled(texts[:2], labels[:2]), {"id": "m", "text": texts[2], "label": labels[2]})
    live.run("model", "export", path)
    assert reference.model_counts(TextClassifier.load(path)) == live.counts()
    live.learn(*labelled(texts[3:], labels[3:]))

    twin = replace(settings, name=f"{settings.name}-twin", shadow=settings.name)
    run_on(twin, "model", "import", path, "--shadow", settings.name)
    restored = start(name=twin.name, shadow=settings.name)
    restored.learn()
    assert restored.counts() == reference.counts(texts, labels)

    live.run("model", "import", path, stdin="n\n", status=1)
    live.run("model", "import", path, stdin="y\n")
    live.learn({"id": "m", "retract": True})
    assert live.counts() == reference.counts(texts[:2], labels[:2])
    live.run("model", "import", path, "--yes", "--replay")
    eventually(lambda: live.counts() == reference.counts([*texts[:2], texts[3]], [*labels[:2], labels[3]]))


def test_a_model_starts_from_a_file_trained_offline(start, settings, tmp_path):
    texts, labels = corpus("enron1")
    offline, path = TextClassifier().fit(texts[:3000], labels[:3000]), tmp_path / "offline.snb"
    offline.save(path, sample=False)
    assert path.stat().st_size > 1 << 20
    live = start()
    live.run("model", "import", path)
    live.close()
    live = start(scoring=None)
    assert live.score(texts[-1])["probabilities"] == pytest.approx(offline.predict_proba_one(texts[-1]))
    live.learn(*labelled(texts[3000:3700], labels[3000:3700]))
    assert live.service._follower.replica.fit_if_due() is None  # its new sample is still too small
    assert live.counts() == reference.model_counts(offline.partial_fit(texts[3000:3700], labels[3000:3700]))

    TextClassifier("multinomial").fit(texts[:9], labels[:9]).save(path)
    assert "features 'rich'" in live.run("model", "import", path, "--yes", status=1).stderr
    path.write_bytes(path.read_bytes()[:-1])
    assert "damaged" in live.run("model", "import", path, "--yes", status=1).stderr


@embedded_only
def test_an_import_that_breaks_off_changes_nothing_and_is_given_up(start, monkeypatch):
    monkeypatch.setattr(snapshotting, "_IMPORT_SILENCE_SECONDS", 0.3)
    live = start()
    live.learn(*two_classes(1))
    replica, context = live.service._follower.replica, live.service.context
    first, *rest = import_records(replica.snapshot()[0], "killed", 0, 600)
    context.append_to_model_log([first])
    eventually(lambda: replica.arriving)
    live.learn(*two_classes(1))
    eventually(lambda: not replica.arriving)
    context.append_to_model_log(rest)
    assert live.counts()[0] == {"ham": 2, "spam": 2}


def test_a_challenger_is_compared_on_live_labels(start, settings):
    texts, labels = corpus("sms")
    champion = start(priors={"ham": 1e-9, "spam": 1 - 1e-9})
    champion.learn(*labelled(texts[:1000], labels[:1000]))
    challenger = start(name=f"{settings.name}-next", shadow=settings.name, scoring="stack")
    challenger.learn()
    compare = "model", "compare", challenger.settings.name
    assert "backlog" in champion.run(*compare, status=1).stderr
    for at in range(1000, 1600, 200):
        champion.learn(*labelled(texts[at : at + 200], labels[at : at + 200]))
        challenger.learn()
    result = json.loads(champion.run(*compare, "--json").stdout)
    assert (result["labels"], result["winner"]) == (600, challenger.settings.name)
    assert result["challenger"]["accuracy"] > 0.95 > result["champion"]["accuracy"]
    assert "makes fewer mistakes" in champion.run(*compare).stdout
    champion.score(PRIZE, store=True)
    for live in champion, challenger:
        eventually(lambda live=live: sum(live.log.ends(live.settings.topic("predictions")).values()) == 1)


def test_a_command_on_no_model_creates_none(settings):
    for command in ("labels", "list"), ("model", "pin"):
        assert "no model" in run_on(settings, *command, status=1).stderr
    assert not settings.data.exists()


@embedded_only
def test_files_of_feedback(start, tmp_path):
    live, path = start(), tmp_path / "labels"

    def send(content, *flags, status=0):
        path.write_text(content)
        result = live.run("send", path, *flags, status=status)
        live.learn()
        return result.stderr if status else live.counts()[0]

    assert send("ID;Source;Text;Label\n1;Moderator;aa;ham\n1;auto;aa;spam\n2;;bb;ham\n") == {"ham": 2}
    assert send('{"id": 2, "label": "spam"}\n{"id": 1, "retract": true}') == {"ham": 1, "spam": 1}
    assert send('{"ID": 1, "retract": true, "Source": "moderator"}') == {"spam": 1}
    assert send("id,text,label\n2,cc,spam\n2,dd,spam\n", "--no-ids") == {"spam": 3}
    (tmp_path / "folder" / "ham").mkdir(parents=True)
    for text in "one month's", "the next's":
        (tmp_path / "folder" / "ham" / "1.txt").write_text(text)
        live.run("send", tmp_path / "folder")
    assert send('{"id": 2, "retract": true}') == {"spam": 2, "ham": 2}
    assert "--text-column" in send('{"id": 2, "label": "ham", "words": "ee"}', status=1)
    path.write_text('{"id": 1, "text": "aa", "label": "ham", "retract": true}')
    assert "retraction" in commands.run("train", path, "--model", tmp_path / "m", status=1).stderr
