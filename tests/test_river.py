import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from river import checks, evaluate, feature_extraction, metrics
from river import naive_bayes as theirs

from stream_nb import TextClassifier
from stream_nb import river as ours
from stream_nb.errors import InputError
from tests.support.needs import corpus

words = partial(feature_extraction.BagOfWords, strip_accents=False, tokenizer_pattern=r"\b\w\w+\b")


def random_samples(seed, size=120):
    choose = random.Random(seed)
    names = ["free", ("a", "pair"), 7, *(f"w{number}" for number in range(40))]
    return [
        (
            {
                name: choose.choice([0, 1, 3, choose.random()])
                for name in choose.sample(names, choose.randint(1, 6))
            },
            choose.choice(["spam", 2, ("any", "hashable")]),
        )
        for _ in range(size)
    ]


@pytest.mark.parametrize("name", ours.__all__)
def test_it_passes_rivers_checks_with_none_skipped(name):
    model = getattr(ours, name)()
    names = {check.__name__ for check in checks.yield_checks(model)}
    assert names >= {check.__name__ for check in checks.yield_checks(getattr(theirs, name)())}
    assert "check_learn_many_matches_learn_one" in names
    assert model._unit_test_skips() == set()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [
        ("MultinomialNB", {}, 1e-9),
        ("MultinomialNB", {"alpha": 0.05}, 1e-9),
        ("ComplementNB", {"alpha": 2}, 1e-9),
        ("BernoulliNB", {}, 1e-6),  # river adds 1e-9 to each probability
        ("BernoulliNB", {"alpha": 3, "true_threshold": 0.5}, 1e-6),
    ],
)
def test_one_at_a_time_equals_river(name, settings, tolerance):
    mine, peer = getattr(ours, name)(**settings), getattr(theirs, name)(**settings)
    for x, y in random_samples(0):
        assert mine.predict_proba_one(x) == pytest.approx(peer.predict_proba_one(x), abs=tolerance)
        assert mine.joint_log_likelihood(x) == pytest.approx(peer.joint_log_likelihood(x), abs=tolerance)
        mine.learn_one(x, y)
        peer.learn_one(x, y)
    assert {one for one in dir(peer) if not one.startswith("_")} <= set(dir(mine))
    assert (mine.class_counts, mine.p_class(2)) == (peer.class_counts, peer.p_class(2))
    assert mine.feature_counts == peer.feature_counts
    if name == "ComplementNB":
        assert mine.feature_totals == pytest.approx(peer.feature_totals)
    else:
        for feature in "free", "unseen":
            assert mine.p_feature_given_class(feature, 2) == pytest.approx(
                peer.p_feature_given_class(feature, 2)
            )


@pytest.mark.parametrize("name", ours.__all__)
@pytest.mark.parametrize("vectorizer", [feature_extraction.BagOfWords, feature_extraction.TFIDF])
def test_mini_batches_in_a_pipeline_equal_rivers(name, vectorizer):
    texts, labels = (pd.Series(part[:300], index=range(600, 0, -2)) for part in corpus("sms"))
    mine, peer = (vectorizer() | getattr(module, name)() for module in (ours, theirs))
    for model in mine, peer:
        model.learn_many(texts.iloc[:100], labels.iloc[:100])
        model.learn_many(texts.iloc[100:200], labels.iloc[100:200])
    probabilities = mine.predict_proba_many(texts)
    assert probabilities.index.equals(texts.index)
    expected = pd.DataFrame(map(peer.predict_proba_one, texts.iloc[195:205]))
    assert probabilities.iloc[195:205].to_numpy() == pytest.approx(expected[probabilities.columns], abs=1e-5)
    assert mine.predict_many(texts).tolist() == probabilities.idxmax(axis=1).tolist()


@pytest.mark.parametrize(
    "make", [*(getattr(ours, name) for name in ours.__all__), partial(ours.BernoulliNB, true_threshold=-1)]
)
def test_batches_equal_single_samples_and_keep_their_labels(make):
    samples = [
        ({str(name): value for name, value in x.items()}, len(x) % 3) for x, _ in random_samples(1, 600)
    ]
    one, many, frame = make(), make(), pd.DataFrame([x for x, _ in samples])  # NaN where a feature is absent
    assert many.predict_many(frame[:2]).tolist() == [None, None]
    assert many.predict_proba_many(frame[:2]).shape == (2, 0)
    for x, y in samples:
        one.learn_one(x, y)
    many.learn_many(frame[:0], [])
    many.learn_many(frame[:2], np.array([y for _, y in samples[:2]]))
    many.learn_many(frame[2:], pd.Series([y for _, y in samples[2:]]))
    expected = pd.DataFrame([one.predict_proba_one(x) for x, _ in samples])
    pd.testing.assert_frame_equal(many.predict_proba_many(frame), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ours.__all__)
def test_bad_input_leaves_the_model_unchanged(name):
    model, frame = getattr(ours, name)(alpha=0), pd.DataFrame({"new": [1, 2]})
    model.learn_one({"free": 1}, "spam")
    for call, cause in (
        (lambda: model.learn_one("free prize", "new"), "BagOfWords"),
        (lambda: model.learn_one({"new": "prize"}, "new"), "BagOfWords"),
        (lambda: model.learn_one({"new": None}, "new"), "missing"),
        (lambda: model.learn_one({"new": 1}, None), "missing"),
        (lambda: model.learn_many(frame, "ab"), "must be a list"),
        (lambda: model.learn_many(frame, ["new"]), "2 rows but 1 labels"),
        (lambda: model.learn_many(frame, pd.Series(["new", None])), "label 1 is missing"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
    assert (model.feature_counts, model.predict_proba_one({"new": 1})) == ({"free": {"spam": 1}}, {"spam": 1})


@pytest.mark.parametrize("delay", [None, 10])
@pytest.mark.parametrize("metric", [metrics.MacroF1, metrics.CrossEntropy])
def test_the_text_classifier_in_progressive_validation(metric, delay):
    stream = list(zip(*corpus("sms"), strict=True))[:600]
    model = TextClassifier("multinomial", unseen="smoothed")
    expected = evaluate.progressive_val_score(stream, words() | theirs.MultinomialNB(), metric(), delay=delay)
    for mine, dataset in (
        (model, stream),
        (model.clone(), [({"body": text}, label) for text, label in stream]),
        ((lambda x: x["body"]) | model.clone(), [({"id": 1, "body": text}, label) for text, label in stream]),
    ):
        result = evaluate.progressive_val_score(dataset, mine, metric(), delay=delay)
        assert result.get() == pytest.approx(expected.get(), abs=1e-9)
    assert model.clone({"alpha": 2}, include_attributes=True).class_counts == model.class_counts
    with pytest.raises(InputError, match="pick from"):
        model.predict_one({"id": 1, "body": "free"})
