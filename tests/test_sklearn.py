import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes as theirs
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from stream_nb import TextClassifier
from stream_nb import sklearn as ours
from tests.support.needs import corpus

RUN_B = {"sci.space", "rec.sport.hockey", "talk.politics.guns", "comp.graphics"}


def pair(name, **settings):
    return getattr(ours, name)(**settings), getattr(theirs, name)(**settings)


def assert_alike(mine, peer, X):
    assert (mine.classes_.tolist(), mine.classes_.dtype) == (peer.classes_.tolist(), peer.classes_.dtype)
    assert mine.predict(X).tolist() == peer.predict(X).tolist()
    for method in "predict_proba", "predict_log_proba", "predict_joint_log_proba":
        np.testing.assert_allclose(getattr(mine, method)(X), getattr(peer, method)(X), rtol=0, atol=1e-9)
    for name in vars(peer).keys() - {"classes_"}:
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(mine, name), getattr(peer, name), rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ours.__all__)
def test_it_passes_every_check_that_scikit_learns_own_does(name):
    def passed(model):
        results = check_estimator(model, on_fail=None)
        assert [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"] == []
        return Counter(one["check_name"] for one in results if one["status"] == "passed")

    mine, peers = map(passed, pair(name))
    assert mine >= peers
    assert mine.total() > 50


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ours.__all__),
        ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 300), "fit_prior": False}),
        ("ComplementNB", {"alpha": 0.3, "norm": True}),
        ("BernoulliNB", {"binarize": 0.2, "class_prior": [0.3, 0.7]}),
        ("BernoulliNB", {"binarize": None}),
    ],
)
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, lambda X: X.toarray()])
def test_tf_idf_and_sample_weights(name, settings, form):
    texts, labels = (part[:900] for part in corpus("sms"))
    X, weights = TfidfVectorizer(max_features=300).fit_transform(texts), np.random.default_rng(0).random(900)
    mine, peer = pair(name, **settings)
    assert_alike(mine.fit(form(X), labels, weights), peer.fit(form(X), labels, weights), form(X))
    mine = clone(mine)
    for part in np.array_split(np.arange(900), 4):
        mine.partial_fit(form(X[part]), np.array(labels)[part], sample_weight=weights[part]).predict(X[:1])
    assert_alike(mine, peer, form(X))


def test_run_a():
    vectorizer = CountVectorizer(stop_words="english", max_features=10_000).fit(corpus("20news")[0])
    (train, labels), (test, truth) = (
        corpus("20news", lambda row, part=part: row["split_a"] == part) for part in ("train", "test")
    )
    mine, peer = (model.fit(vectorizer.transform(train), labels) for model in pair("MultinomialNB"))
    X = vectorizer.transform(test)
    assert mine.predict(X).tolist() == peer.predict(X).tolist()
    assert mine.score(X, truth) == pytest.approx(0.6719, abs=0.0025)


def test_run_b():
    words = {"stop_words": "english", "max_features": 5000, "min_df": 3}
    train, test = (
        corpus("20news", lambda row, part=part: row["split"] == part and row["label"] in RUN_B)
        for part in ("train", "test")
    )
    mine, peer = (
        make_pipeline(CountVectorizer(**words), model).fit(*train) for model in pair("MultinomialNB")
    )
    raw = TextClassifier("multinomial", **words).fit(*train)
    for (texts, labels), published in (train, 0.9182), (test, 0.8836):
        assert mine.predict(texts).tolist() == peer.predict(texts).tolist()
        assert [mine.score(texts, labels), raw.score(texts, labels)] == pytest.approx(
            [published] * 2, abs=0.0025
        )


@pytest.mark.parametrize("name", ours.__all__)
def test_classes_may_arrive_or_be_declared_at_any_time(name):
    X, y = np.array([[3, 0, 1], [0, 2, 1], [1, 1, 5]]), ["spam", "ham", "a longer name"]
    mine, peer = pair(name)
    for at in range(3):
        mine.partial_fit(X[at : at + 1], y[at : at + 1])
    assert_alike(mine, peer.fit(X, y), X)
    mine, peer = (model.partial_fit(X[:2], [2, 0], classes=[0, 1, 2]) for model in pair(name))
    assert_alike(mine, peer, X)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[1, -1]]}, "Negative"),
        ({"X": [[1, np.nan]]}, "NaN"),
        ({"X": "text"}, "2D array"),
        ({"y": ["new", "new"]}, "inconsistent numbers"),
        ({"X": [[1, 1]] * 2, "y": ["new", np.nan]}, "label 1 is missing"),
        ({"y": [None]}, "missing"),
        ({"y": pd.Series([None], dtype="string")}, "missing"),
        ({"y": [0.5]}, "label type|Mix"),
        ({"sample_weight": [1, 1]}, "sample_weight"),
        ({"sample_weight": [-1]}, "sample_weight"),
        ({"alpha": -1}, "alpha"),
        ({"class_prior": [0.2, 0.8]}, "class_prior"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bad_input_leaves_the_model_unchanged(change, cause, method):
    model = ours.MultinomialNB().fit([[3, 0], [0, 2]], ["spam", "ham"])
    call = {"X": [[1, 1]], "y": ["new"], "sample_weight": None}
    model.set_params(**{name: value for name, value in change.items() if name not in call})
    with pytest.raises(ValueError, match=cause):
        getattr(model, method)(**{name: change.get(name, value) for name, value in call.items()})
    assert (model.classes_.tolist(), model.feature_count_.tolist()) == (["ham", "spam"], [[0, 2], [3, 0]])


def test_the_text_classifier_in_scikit_learns_tools():
    texts, labels = (part[:1500] for part in corpus("sms"))
    model = TextClassifier("multinomial", stop_words=["the"], priors={"ham": 0.5, "spam": 0.5})
    twin = clone(model.fit(texts, labels))
    assert (is_classifier(twin), twin.class_counts, twin.settings) == (True, {}, model.settings)

    peer = make_pipeline(CountVectorizer(), theirs.MultinomialNB())
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame["text"]), TextClassifier("multinomial"))
    for scoring in None, "roc_auc", "neg_log_loss", "f1_macro":
        mine = cross_val_score(pipeline, pd.DataFrame({"text": texts}), labels, scoring=scoring)
        assert mine == pytest.approx(cross_val_score(peer, texts, labels, scoring=scoring), abs=1e-6)

    alphas, lengths = np.array([0.1, 1]), [(1, 1), (1, 2)]
    mine = GridSearchCV(TextClassifier("multinomial"), {"ngram_range": lengths, "alpha": alphas}, n_jobs=2)
    peers = GridSearchCV(peer, {"countvectorizer__ngram_range": lengths, "multinomialnb__alpha": alphas})
    results = [sorted(one.fit(texts, labels).cv_results_["mean_test_score"]) for one in (mine, peers)]
    assert results[0] == pytest.approx(results[1])
    assert mine.predict(texts).tolist() == peers.predict(texts).tolist()


def test_scikit_learn_is_optional(tmp_path):
    TextClassifier("multinomial", stop_words="english").fit(["the prize"], ["spam"]).save(tmp_path / "model")
    script = """
import sys
sys.modules["sklearn"] = sys.modules["pandas"] = None
import stream_nb.river
from stream_nb import TextClassifier
model = TextClassifier.load(sys.argv[1]).partial_fit(["the lunch"], ["ham"]).set_params(scoring="vote")
print(model.explain("the prize").ignored, model.vocabulary_size)
TextClassifier(stop_words="english")
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True)
    assert run.stdout == "[] 2\n"
    assert "pip install scikit-learn" in run.stderr
