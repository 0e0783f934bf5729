"""What a release has stored must open in every later one. Add samples; never change them."""

import shutil
from contextlib import closing

import pytest

from stream_nb import TextClassifier
from stream_nb.model.features.mail import as_string
from stream_nb.service.connect import open_log
from stream_nb.service.service import Service
from stream_nb.service.settings import Settings
from tests.support import reference
from tests.support.live import Live
from tests.support.mail import MAIL
from tests.support.needs import ROOT
from tests.support.servers import eventually

SAMPLES = ROOT / "tests" / "samples"
TEXTS, LABELS = ["Win a free prize, free!", "Déjeuner at noon", "好吃 free"], ["spam", False, 7]


def test_model_file_version_1():
    model = TextClassifier.load(SAMPLES / "model-v1.snb")
    assert (reference.model_counts(model), model.alpha) == (reference.counts(TEXTS, LABELS), 0.5)


def test_model_file_version_1_with_every_setting():
    model = TextClassifier.load(SAMPLES / "model-v1-settings.snb")
    settings = {"alpha": 0.5, "priors": {"spam": 0.25}, "unseen": "smoothed", "binary": True, "min_df": 0.1}
    settings |= {"max_df": 2, "max_features": 5, "ngram_range": (1, 2), "stop_words": ["at"]}
    expected = TextClassifier("fusion", feature_cap=0, **settings).fit(TEXTS, LABELS)
    assert (model.settings, reference.model_counts(model)) == (
        expected.settings,
        reference.model_counts(expected),
    )
    assert model.word_counts("déjeuner noon") == {False: 1, 7: 0, "spam": 0}


def test_a_default_model_version_1():
    """It has faded, evicted and been fitted. Its scores also pin what the features and the inputs mean."""
    model = TextClassifier.load(SAMPLES / "model-v1-default.snb")
    assert (model.half_life, model.feature_cap, model.vocabulary_size) == (100, 900, 896)
    assert (model.class_counts, len(model._store.sample.members())) == ({"ham": 42.4, "spam": 49.623}, 20)
    found = model.predict_proba([TEXTS[0], "好吃 42 naïve lunch w7", as_string(MAIL)])[:, 0]
    assert found == pytest.approx([0.40666042, 0.29882624, 0.0063338876], rel=1e-6)


def test_data_folder_and_model_log_version_1(tmp_path):
    """Its log is trimmed, and holds a snapshot and a later delta."""
    settings = Settings(data=shutil.copytree(SAMPLES / "data-v1", tmp_path / "data"))
    with closing(open_log(settings)) as log, Service(settings, log, ["learner"]) as service:
        eventually(lambda: service.why_not_ready() is None)
        service.learn([{"text": "one more", "label": "spam"}])
        expected = reference.counts([*TEXTS, "one more"], [*LABELS, "spam"])
        assert reference.replica_counts(service._follower.replica) == expected
        assert service.summary().settings.alpha == 0.5


def test_a_data_folder_with_a_ledger_version_1(tmp_path):
    """Its log holds a pinned snapshot, an import, a moderator's correction, a retraction and an undo."""
    with closing(Live(Settings(data=shutil.copytree(SAMPLES / "data-v1-ledger", tmp_path / "data")))) as live:
        assert live.counts() == reference.counts(TEXTS, LABELS)
        scored = live.score(TEXTS[2])
        assert (scored["label"], "override" in scored, scored["model_version"]) == (7, True, 1)
        assert "4 learned, 1 corrected, 1 retracted, 1 undone" in live.run("labels", "list").stderr
        live.learn({"id": "a", "label": "spam"}, {"id": "b", "retract": True})
        live.run("labels", "undo", "--source", "moderator", "--yes")
        assert live.counts() == reference.counts([TEXTS[0], TEXTS[2]], ["spam", "spam"])


def test_a_drift_topic_version_1(tmp_path):
    """It is trimmed, and holds a checkpoint, a new pin and later parts."""
    settings = Settings(data=shutil.copytree(SAMPLES / "data-v1-drift", tmp_path / "data"), drift_window=10)
    with closing(Live(settings)) as live:
        found = eventually(lambda: (answer := live.http.get("/drift").json())["window"] and answer)
    assert (found["window"], len(found["history"]), found["filled"]) == (42, 42, 3)
    assert (found["rising_words"], found["pinned"]["reference_messages"]) == (["crypto"], 10)


def test_a_backup_version_1(tmp_path):
    assert reference.model_counts(TextClassifier.load(SAMPLES / "backup-v1.snb")) == reference.counts(
        TEXTS, LABELS
    )
    with closing(Live(Settings(data=tmp_path))) as live:
        live.run("model", "import", SAMPLES / "backup-v1.snb")
        live.learn(
            {"id": "a", "text": TEXTS[0], "label": "spam"}, {"id": "b", "text": TEXTS[1], "retract": True}
        )
        assert live.counts() == reference.counts(TEXTS[::2], LABELS[::2])
