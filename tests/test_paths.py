"""The quicker ways to learn, score and fit give just what the ordinary ones do."""

import copy
import random

import numpy as np
import pytest

from stream_nb import TextClassifier
from stream_nb.errors import InputError
from stream_nb.model import ahead
from stream_nb.model.stack.fitting import trial_of
from stream_nb.model.stack.remembering import MemberRows
from tests.support.reference import model_counts, random_messages


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"priors": "uniform", "feature_cap": 500, "thresholds": {"ham": 0.9}},
        {"scoring": "multinomial", "alpha": 0.3},
        {"scoring": "multinomial", "half_life": 50},
        {"scoring": "multinomial", "unseen": "smoothed", "features": "rich"},
        {"scoring": "bernoulli"},
    ],
)
def test_one_message_goes_as_a_batch_of_one(settings, monkeypatch):
    monkeypatch.setattr("stream_nb.model.vocabulary._FIRST_CAPACITY", 20)  # so that room runs out often
    texts, labels = random_messages(random.Random(0), 500, ("ham", "spam", 7, "7", False))
    single, batched = TextClassifier(**settings), TextClassifier(**settings)
    for text, label in zip(texts, labels, strict=True):
        single.learn_one(text, label)
        batched.partial_fit([text], [label])
        question = f"{text[::-1]} free {text[:9]}"
        expected = dict(zip(batched.class_counts, batched.predict_proba([question])[0], strict=True))
        assert single.predict_proba_one(question) == pytest.approx(expected, rel=1e-12)
        assert single.predict_one(question) == batched.predict([question])[0]
    assert model_counts(single) == model_counts(batched)
    assert single._store.sample.members() == batched._store.sample.members()


@pytest.mark.parametrize(
    ("text", "label"), [(None, "a"), (b"hi", "a"), ("hi", None), ("hi", ["a"]), ("hi", 1.0)]
)
@pytest.mark.parametrize("scoring", ["stack", "multinomial"])
def test_a_bad_message_changes_nothing(scoring, text, label):
    model = TextClassifier(scoring).fit(["win", "lunch"], ["a", 1])
    before = model_counts(model)
    with pytest.raises(InputError):
        model.learn_one(text, label)
    assert model_counts(model) == before


@pytest.mark.parametrize("scoring", ["stack", "vote"])
def test_a_second_core_changes_no_result(scoring, monkeypatch):
    monkeypatch.setattr("stream_nb.model.features.base._CHUNK_BYTES", 500)
    texts, labels = random_messages(random.Random(1), 2000)
    found, threaded = [], []
    on_a_thread = ahead._on_a_thread
    monkeypatch.setattr(ahead, "_on_a_thread", lambda *given: threaded.append(1) or on_a_thread(*given))
    for cores in 1, 2:
        monkeypatch.setattr(ahead, "_cores", lambda cores=cores: cores)
        model = TextClassifier(scoring).fit(texts[::2], labels[::2])
        found.append((model_counts(model), model.predict_proba(texts[1::2])))
        assert bool(threaded) == (cores == 2)
    assert found[0][0] == found[1][0]
    assert np.array_equal(found[0][1], found[1][1])


@pytest.mark.parametrize("settings", [{}, {"feature_cap": 800}, {"half_life": 40}, {"sample_size": 30}])
def test_a_fit_is_the_same_after_earlier_ones(settings):
    texts, labels = random_messages(random.Random(2), 600)
    model = TextClassifier(**settings)
    for at in range(0, 600, 20):
        model.partial_fit(texts[at : at + 20], labels[at : at + 20])
        if at == 300:
            model.unlearn(texts[100:300], labels[100:300])
        remembered, store = trial_of(model._store).cases, copy.copy(model._store)
        store.member_rows = MemberRows()
        assert all(map(np.array_equal, remembered, trial_of(store).cases))
