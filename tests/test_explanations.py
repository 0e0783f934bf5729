import math
import random
from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare, multinomial

from stream_nb import TextClassifier
from stream_nb.errors import InputError, NotReadyError
from tests.support.reference import random_messages
from tests.support.textbook import TEXTBOOK_RULES, Textbook, random_settings


def random_case(seed, scoring):
    choose = random.Random(seed)
    settings, (texts, labels) = random_settings(choose), random_messages(choose, 80, "abcde")
    model = TextClassifier(scoring, **settings).fit(texts, labels)
    return model, Textbook(texts, labels, **settings), " ".join([*texts[:4], "novel novel"])


@pytest.mark.parametrize("seed", range(42))
def test_contributions_add_up_to_the_score(seed):
    scoring = TEXTBOOK_RULES[seed % len(TEXTBOOK_RULES)]
    model, textbook, text = random_case(seed, scoring)
    whole = model.explain(text)
    assert (whole.label, whole.probabilities) == (model.predict_one(text), model.predict_proba_one(text))
    if scoring in ("multinomial", "bernoulli", "complement"):
        assert (whole.members, whole.agree) == ({}, None)
    else:
        verdicts = [textbook.scores(member, text).argmax() for member in ("multinomial", "bernoulli")]
        assert [member.label for member in whole.members.values()] == [
            textbook.classes[at] for at in verdicts
        ]
        assert whole.agree == (verdicts[0] == verdicts[1])
    for why in [whole] * (scoring not in ("vote", "average", "confidence")) + [*whole.members.values()]:
        parts = [why.prior, why.absent, *(one.scores for one in why.contributions)]
        sums = [sum(part[label] for part in parts) for label in textbook.classes]
        assert sums == pytest.approx(list(why.scores.values()), abs=1e-9)
        assert sums == pytest.approx(textbook.scores(why.scoring, text), abs=1e-9)
        assert softmax(sums) == pytest.approx(list(why.probabilities.values()), abs=1e-9)
        leads = [one.scores[why.label] - one.scores[why.runner_up] for one in why.contributions]
        assert [one.lead for one in why.contributions] == leads == sorted(leads, key=abs, reverse=True)
        found = Counter(textbook.analyse(text))
        assert all(found[one.feature] == one.occurrences for one in why.contributions)
        assert sorted([*why.ignored, *(one.feature for one in why.contributions)]) == sorted(found)


@pytest.mark.parametrize("scoring", ["multinomial", "bernoulli"])
@pytest.mark.parametrize("seed", range(10))
def test_top_words(seed, scoring):
    model, textbook, _ = random_case(seed, scoring)
    if scoring == "bernoulli":
        logs = np.log(
            (textbook.presences + textbook.alpha) / (textbook.messages[:, None] + 2 * textbook.alpha)
        )
    else:
        smoothed = textbook.counts + textbook.alpha
        logs = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
    top = model.top_words(7)
    for at, label in enumerate(textbook.classes):
        leads = logs[at] - np.delete(logs, at, axis=0).mean(axis=0)
        own = [one for *one, count in zip(textbook.words, leads, textbook.counts[at], strict=True) if count]
        expected = sorted(own, key=lambda one: (-round(one[1], 9), one[0]))[:7]
        assert top[label] == [(word, pytest.approx(lead)) for word, lead in expected]


@pytest.mark.parametrize("seed", range(12))
def test_likelihood_and_evidence_are_multinomial_masses(seed):
    model, textbook, text = random_case(seed, TEXTBOOK_RULES[seed % len(TEXTBOOK_RULES)])
    (x,), smoothed = textbook.matrix([text]), textbook.counts + textbook.alpha
    model.unseen = "ignored"

    def mass(counts):
        return pytest.approx(multinomial.logpmf(x, x.sum(), counts / counts.sum()), abs=1e-9)

    assert [model.log_likelihood(text, label) for label in textbook.classes] == list(map(mass, smoothed))
    assert model.log_evidence(text) == mass(smoothed.sum(axis=0))


def test_the_mass_of_long_texts_and_unseen_words():
    model = TextClassifier(
        "multinomial",
    ).fit(["free " * 10 + "now " * 5, "lunch"], ["spam", "ham"])
    expected = multinomial.logpmf([300_000, 0, 100_000], 400_000, [11 / 18, 1 / 18, 6 / 18])
    assert model.log_likelihood("free free now free unseen " * 100_000, "spam") == pytest.approx(expected)
    assert model.log_likelihood("", "spam") == model.log_evidence("unseen") == 0
    model.unseen = "smoothed"
    assert model.log_likelihood("free one two", "spam") == pytest.approx(math.log(6 * 11 / 18**3))


def test_samples_follow_the_class_whatever_the_order_of_learning():
    texts, labels = ["free " * 10 + "now " * 5, "lunch"], ["spam", "ham"]
    drawn = (
        TextClassifier(
            "multinomial",
        )
        .fit(texts, labels)
        .sample("spam", 18_000, seed=1)
    )
    assert (
        chisquare([drawn.count(word) for word in ("free", "lunch", "now")], [11_000, 1000, 6000])[1] > 0.001
    )
    assert (
        TextClassifier(
            "multinomial",
        )
        .fit(texts[::-1], labels[::-1])
        .sample("spam", 18_000, seed=1)
        == drawn
    )
    assert set(
        TextClassifier("multinomial", max_features=2).fit(texts, labels).sample("ham", 99, seed=1)
    ) == {"free", "now"}


def test_empty_models_and_bad_arguments():
    model = TextClassifier(
        "multinomial",
    )
    assert model.top_words() == {}
    for call in model.explain, model.log_evidence, model.sample:
        with pytest.raises(NotReadyError):
            call("free")
    model.learn_one("free", "spam")
    assert (model.explain("free").runner_up, model.top_words()) == (None, {"spam": [("free", 0)]})
    for call, cause in (
        (lambda: model.log_likelihood("free", "ham"), "no class 'ham'"),
        (lambda: model.explain(["free"]), "must be strings"),
        (lambda: model.sample("spam", -1), "size"),
        (lambda: model.top_words(0), "most"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
