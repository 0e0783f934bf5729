import os
import pickle
import random
import stat

import msgspec
import numpy as np
import pytest

from stream_nb import TextClassifier
from stream_nb.errors import FormatError
from stream_nb.model.file import MODEL_FILE
from tests.support.reference import model_counts, random_messages


@pytest.fixture
def path(tmp_path):
    model = TextClassifier(scoring="multinomial").partial_fit(["free prize", "lunch"], ["spam", "ham"])
    model.save(tmp_path / "model.snb")
    return tmp_path / "model.snb"


@pytest.mark.parametrize("size", [0, 1, 2000])
def test_a_saved_model_comes_back_whole(path, size):
    texts, labels = random_messages(random.Random(0), size, ["spam", 7, False])
    model = TextClassifier(scoring="multinomial", alpha=0.25).partial_fit(texts, labels)
    model.save(str(path))
    loaded = TextClassifier.load(path)
    assert repr(loaded.class_counts) == repr(model.class_counts)
    assert (model_counts(loaded), loaded.alpha) == (model_counts(model), 0.25)
    assert loaded.predict_proba_one("free lunch") == model.predict_proba_one("free lunch")
    assert TextClassifier.load(path, alpha=2).alpha == 2


def test_any_changed_byte_or_cut_is_refused(path):
    data = path.read_bytes()
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(FormatError, match=path.name):
                TextClassifier.load(path)


def test_other_and_newer_files_are_refused_by_name(path):
    data = path.read_bytes()
    for content, cause in (
        (pickle.dumps({}), "not a stream-nb model"),
        (data[:8] + b"\2" + data[9:], "version 2"),
    ):
        path.write_bytes(content)
        with pytest.raises(FormatError, match=cause):
            TextClassifier.load(path)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("settings", {"features": "richer"}, "features"),
        ("settings", {"half_life": "1000"}, "half_life"),
        ("counts", {"sizes": [2, 2]}, "malformed"),
        ("counts", {"sizes": [4, -1]}, "malformed"),
        ("counts", {"labels": ["a", "a"]}, "malformed"),
        ("counts", {"lengths": np.array([5, 6, 10**9], "<u4").tobytes()}, "malformed"),
        ("counts", {"steps": np.array([0, 1, 5], "<i4").tobytes()}, "malformed"),
        ("counts", {"steps": np.array([0, -1, 1], "<i4").tobytes()}, "malformed"),
        ("counts", {"values": b"odd"}, "malformed"),
    ],
)
def test_a_good_checksum_does_not_vouch_for_the_content(path, part, change, cause):
    stored = MODEL_FILE.open(path.read_bytes())
    setattr(stored, part, msgspec.structs.replace(getattr(stored, part), **change))
    path.write_bytes(MODEL_FILE.seal(stored))
    with pytest.raises(FormatError, match=cause):
        TextClassifier.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        TextClassifier().save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode(path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o640)
    TextClassifier().save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
