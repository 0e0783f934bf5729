"""What a release has stored must open in every later one. Add samples; never change them."""

import shutil
from contextlib import closing

from stream_nb import TextClassifier
from stream_nb.service.connect import open_log
from stream_nb.service.service import Service
from stream_nb.service.settings import Settings
from tests.support import reference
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
    expected = TextClassifier("fusion", **settings).fit(TEXTS, LABELS)
    assert (model.settings, reference.model_counts(model)) == (
        expected.settings,
        reference.model_counts(expected),
    )
    assert model.word_counts("déjeuner noon") == {False: 1, 7: 0, "spam": 0}


def test_data_folder_and_model_log_version_1(tmp_path):
    """Its log is trimmed, and holds a snapshot and a later delta."""
    settings = Settings(data=shutil.copytree(SAMPLES / "data-v1", tmp_path / "data"))
    with closing(open_log(settings)) as log, Service(settings, log, ["learner"]) as service:
        eventually(lambda: service.why_not_ready() is None)
        service.learn([{"text": "one more", "label": "spam"}])
        expected = reference.counts([*TEXTS, "one more"], [*LABELS, "spam"])
        assert reference.replica_counts(service._follower.replica) == expected
        assert service.summary().settings.alpha == 0.5
