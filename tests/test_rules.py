import random

import numpy as np
import pytest
from river import feature_extraction
from river import naive_bayes as rivers
from scipy import sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from stream_nb import TextClassifier
from stream_nb.errors import InputError
from stream_nb.kernels import tallying
from tests.support.needs import corpus
from tests.support.reference import random_messages
from tests.support.textbook import TEXTBOOK_RULES, Textbook, random_settings

THEIRS = {
    "multinomial": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "complement": naive_bayes.ComplementNB,
}


def assert_as_scikit_learn(name, most, words, ours=None, theirs=None):
    texts, labels = (part[:most] for part in corpus(name))
    learned = len(texts) * 4 // 5  # the rest bring unseen words
    vectorizer = CountVectorizer(**words).fit(texts[:learned])
    matrix = vectorizer.transform(texts)
    model = TextClassifier("multinomial", **words, **ours or {}).partial_fit(
        texts[:learned], labels[:learned]
    )
    for scoring, peer in [*THEIRS.items(), ("fusion", naive_bayes.MultinomialNB)]:
        features = sparse.hstack([matrix, matrix > 0]).tocsr() if scoring == "fusion" else matrix
        expected = peer(**theirs or {}).fit(features[:learned], labels[:learned]).predict_proba(features)
        assert np.abs(model.set_params(scoring=scoring).predict_proba(texts) - expected).max() < 1e-9, scoring


@pytest.mark.parametrize("name", ["sms", "enron1", "20news", "zh_waimai"])
def test_classic_rules_equal_scikit_learns(name):
    assert_as_scikit_learn(name, None, {})


@pytest.mark.parametrize(
    ("words", "ours", "theirs"),
    [
        ({"stop_words": "english", "ngram_range": (1, 3)}, {"alpha": 0.1}, {"alpha": 0.1}),
        ({"ngram_range": (2, 2), "min_df": 2}, {"priors": "uniform"}, {"fit_prior": False}),
        (
            {"binary": True, "max_df": 0.05},
            {"priors": {"spam": 0.9, "ham": 0.1}},
            {"class_prior": [0.1, 0.9]},
        ),
        ({"min_df": 0.003, "max_df": 40}, {}, {}),
    ],
)
def test_settings_mean_what_scikit_learns_do(words, ours, theirs):
    assert_as_scikit_learn("sms", 2500, words, ours, theirs)


@pytest.mark.parametrize(("name", "most"), [("sms", 2000), ("enron1", 500), ("20news", 300)])
def test_smoothing_unseen_words_equals_river(name, most):
    ours = TextClassifier("multinomial", unseen="smoothed")
    theirs = (
        feature_extraction.BagOfWords(strip_accents=False, tokenizer_pattern=r"\b\w\w+\b")
        | rivers.MultinomialNB()
    )
    for text, label in list(zip(*corpus(name), strict=True))[:most]:
        assert ours.predict_proba_one(text) == pytest.approx(theirs.predict_proba_one(text), abs=1e-9)
        ours.learn_one(text, label)
        theirs.learn_one(text, label)


@pytest.mark.parametrize("seed", range(84))
def test_every_rule_and_setting_follows_learning_merging_and_unlearning(seed, monkeypatch):
    monkeypatch.setattr("stream_nb.model.vocabulary._FIRST_CAPACITY", 3)  # so that every array has to grow
    choose, scoring = random.Random(seed), TEXTBOOK_RULES[seed % len(TEXTBOOK_RULES)]
    settings = random_settings(choose) if seed >= 14 else {}
    model, standing = TextClassifier(scoring, **settings), []
    for _ in range(16):
        if choose.random() < 0.7 or len(standing) < 2:
            texts, labels = random_messages(choose, choose.choice([1, 1, 3, 30]), choose.sample("abcde", 3))
            if choose.random() < 0.5:
                model.partial_fit(texts, labels)
            else:
                model.merge(model.clone().partial_fit(texts, labels))
            standing += zip(texts, labels, strict=True)
        else:
            choose.shuffle(standing)
            removed = [standing.pop() for _ in range(choose.choice([1, len(standing) * 2 // 3]))]
            model.unlearn(*zip(*removed, strict=True))
        if choose.random() < 0.3:
            continue  # changes pile up between two scores
        textbook = Textbook(*zip(*standing, strict=True), **settings)
        probes = [*random_messages(choose, 3)[0], choose.choice(standing)[0] + " novel novel words", ""]
        expected = [textbook.probabilities(scoring, probe) for probe in probes]
        assert np.abs(model.predict_proba(probes) - expected).max() < 1e-9, settings


def test_a_vote_follows_agreeing_members_and_otherwise_their_mean():
    texts, labels = corpus("enron1")
    model = TextClassifier(
        "multinomial",
    ).partial_fit(texts[::2], labels[::2])
    first, second, vote = (
        model.set_params(scoring=scoring).predict_proba(texts[1::2])
        for scoring in ("multinomial", "bernoulli", "vote")
    )
    agree = first.argmax(axis=1) == second.argmax(axis=1)
    assert 0 < agree.mean() < 1
    assert (
        vote.argmax(axis=1) == np.where(agree, first.argmax(axis=1), (first + second).argmax(axis=1))
    ).all()


def test_equal_confidence_goes_to_bernoulli():
    many = " ".join(f"word{number}" for number in range(300))
    model = TextClassifier("confidence").partial_fit(["free"] * 9 + [many] * 9, ["spam"] * 9 + ["ham"] * 9)
    why = model.explain("free " * 100 + many[:1700])
    assert [max(member.probabilities.values()) for member in why.members.values()] == [1, 1]
    assert (why.members["multinomial"].label, why.label) == ("spam", "ham")


@pytest.mark.parametrize("scoring", ["bernoulli", "fusion"])
def test_alternating_reads_only_the_rows_that_changed(scoring, monkeypatch):
    model = TextClassifier(scoring).fit(
        [f"word{number} common" for number in range(20_000)], ["a", "b"] * 10_000
    )
    model.predict_one("common")
    tallied = []
    monkeypatch.setattr(
        "stream_nb.model.scoring.tally.tally_rows",
        lambda rows, *rest: tallied.append(len(rows)) or tallying.tally_rows(rows, *rest),
    )
    model.learn_one("common common word7 novel", "a")
    model.predict_one("common")
    assert tallied == [3, 3]
    assert len(model._rule.view._tally.count_of_counts._keys) == 4


def test_ties_for_the_top_words_go_by_spelling_in_any_order():
    words = [f"{stem}{number}" for stem in ("ab", "a_long_shared_beginning_") for number in range(40)]
    for most in 1, 25, 40, 55:
        texts = random.Random(most).sample(words, len(words))
        model = TextClassifier("multinomial", max_features=most).fit(texts, ["a", "b"] * 40)
        assert sorted(model.explain(" ".join(words)).ignored) == sorted(words)[most:]


def test_a_class_that_the_priors_leave_out(caplog):
    def priors_of(given):
        return (
            TextClassifier("multinomial", priors=given)
            .fit([""] * 10, [1] * 5 + [2] * 4 + [3])
            .predict_proba([""])[0]
        )

    assert priors_of({1: 0.2}) == pytest.approx([0.2, 0.64, 0.16])  # they share the rest
    assert priors_of({"1": 0.2, 2: 0.8}) == pytest.approx(np.array([0.2, 0.8, 0.1]) / 1.1)
    assert not caplog.text
    priors_of({"one": 0.2})
    assert "['one'], which the model has not learned" in caplog.text


@pytest.mark.parametrize("scoring", TEXTBOOK_RULES)
@pytest.mark.parametrize("alpha", [1e-100, 1, 1e100])
def test_extremes_give_probabilities(scoring, alpha):
    model = TextClassifier(scoring, alpha=alpha).fit(["free prize"] * 3, ["spam"] * 3)
    assert model.predict_proba_one("free") == {"spam": 1}
    model.unlearn([""], ["spam"]).learn_one("lunch", "ham")  # now `free` is in more messages than there are
    assert model.predict_proba(["free lunch " * 10_000, "free", ""]).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "settings",
    [
        {"scoring": "other"},
        *({"alpha": alpha} for alpha in (0, "1", np.nan, np.ones(2))),
        *({"priors": priors} for priors in ("even", [0.5, 0.5], {}, {"a": 0}, {"a": 0.7, "b": 0.7})),
        {"unseen": True},
        {"features": "many"},
        {"ngram_range": (1, 2), "features": "rich"},
        *({"half_life": labels} for labels in (-1, 5, 100.5, "1000")),
        {"feature_cap": 3},
        {"sample_size": -1},
        *({"thresholds": least} for least in (0.9, {"spam": 2})),
        {"binary": "no"},
        *({"min_df": least} for least in (-1, 1.5, "2")),
        {"min_df": 5, "max_df": 2},
        *({"max_df": most} for most in (0, 0.0, np.nan)),
        *({"max_features": most} for most in (-1, 0.5)),
        *({"ngram_range": lengths} for lengths in (2, (0, 1), (2, 1), (1, 9), (1, 2, 3))),
        *({"stop_words": words} for words in ("the", [1], ["\ud83d"], iter(["the"]))),
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        TextClassifier(**settings)


def test_what_is_counted_is_fixed_for_life(tmp_path):
    path, settings = tmp_path / "model", {"ngram_range": (1, 2), "stop_words": ["At"], "max_df": 1}
    model = TextClassifier("bernoulli", **settings).fit(["lunch at noon", "free prize"], ["ham", "spam"])
    assert model.word_counts("Lunch, noon") == {"ham": 1, "spam": 0}
    model.save(path)
    assert repr(TextClassifier.load(path, stop_words=["at"]).settings) == repr(model.settings)
    assert TextClassifier.load(path, scoring="vote", max_df=1.0).max_df.is_integer()
    for change in (
        lambda: TextClassifier.load(path, ngram_range=(1, 1)),
        lambda: model.set_params(ngram_range=(1, 3)),
        lambda: model.merge(TextClassifier("vote", stop_words=["at"])),
    ):
        with pytest.raises(InputError, match=r"ngram_range \(1, 2\)"):
            change()
    assert model.get_params()["ngram_range"] == model.ngram_range == (1, 2)
