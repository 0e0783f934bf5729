"""The half-life and the cap on features."""

import copy
import random

import numpy as np
import pytest

from stream_nb import TextClassifier
from stream_nb.errors import InputError
from stream_nb.model.counts import Counts
from stream_nb.model.settings import SCORING_RULES
from tests.support.needs import corpus
from tests.support.reference import labelled, model_counts, random_messages
from tests.support.servers import eventually


def fresh_words(start, messages, words=5):
    return [" ".join(f"n{at}x{word}" for word in range(words)) for at in range(start, start + messages)]


@pytest.mark.parametrize("half_life", [16, 160])
def test_a_label_weighs_half_after_each_half_life_and_at_last_goes(half_life):
    model = TextClassifier("multinomial", half_life=half_life).fit(["old old"], ["a"])
    model.partial_fit(["filler"] * (half_life - 1), ["b"] * (half_life - 1))
    for half_lives in range(1, 9):
        assert model.word_counts("old")["a"] == pytest.approx(2 / 2**half_lives, abs=1e-3)
        assert model.class_counts["a"] == pytest.approx(1 / 2**half_lives, abs=1e-3)
        model.partial_fit(["filler"] * half_life, ["b"] * half_life)
    model.partial_fit(["filler"] * 4 * half_life, ["b"] * 4 * half_life)
    assert (list(model.class_counts), model.vocabulary_size) == (["b"], 1)
    assert model.class_counts["b"] == pytest.approx(half_life / np.log(2), rel=0.05)


@pytest.mark.parametrize("seed", range(len(SCORING_RULES) * 2))
def test_batches_scores_and_saves_do_not_change_how_counts_fade(seed):
    choose, scoring = random.Random(seed), SCORING_RULES[seed // 2]
    texts, labels = random_messages(choose, 700)
    settings = {"half_life": choose.choice([10, 37, 300]), "min_df": choose.choice([1, 2])}
    whole, model, done = (
        TextClassifier(scoring, **settings).fit(texts, labels),
        TextClassifier(scoring, **settings),
        0,
    )
    while done < len(texts):
        part = slice(done, done := done + choose.choice([1, 5, 90]))
        model.partial_fit(texts[part], labels[part]).predict(texts[:20])
        model = copy.deepcopy(model) if choose.random() < 0.2 else model
    assert model_counts(model) == model_counts(whole)
    nothing = model.clone()  # a merge refits
    assert model.merge(nothing).predict_proba(texts) == pytest.approx(whole.predict_proba(texts), abs=1e-4)


def test_fading_walks_the_vocabulary_once_in_four_half_lives(monkeypatch):
    rebuilds, rebuild = [], Counts.rebuild
    monkeypatch.setattr(Counts, "rebuild", lambda *arguments: rebuilds.append(1) or rebuild(*arguments))
    model = TextClassifier("multinomial", half_life=50)
    for text in fresh_words(0, 1000):
        model.learn_one(text, "a")
    assert len(rebuilds) == 5


def test_after_a_swap_only_a_fading_model_recovers():
    texts, labels = corpus("sms")
    swapped = labels[:2500] + [{"ham": "spam", "spam": "ham"}[label] for label in labels[2500:]]
    fading, lasting = (TextClassifier(half_life=one).fit(texts[:5000], swapped[:5000]) for one in (300, None))
    assert (
        fading.score(texts[5000:], swapped[5000:]) > 0.97 > 0.8 > lasting.score(texts[5000:], swapped[5000:])
    )
    stale = [member for member in fading._store.sample.members() if member.weight > fading._store.unit / 50]
    recent = set(fading._store.extractor.prepare(texts[2500:5000]))
    assert {member.text for member in stale} <= recent


def test_the_sample_favours_the_recent():
    texts = fresh_words(0, 5000, 1)
    members = TextClassifier(half_life=500, sample_size=100).fit(texts, ["a"] * 5000)._store.sample.members()
    ages = [5000 - texts.index(member.text.decode()) for member in members]
    assert 350 < np.median(ages) < 750


def test_unlearning_takes_what_is_left_of_a_faded_label():
    texts, labels = random_messages(random.Random(0), 330)
    model, without = (TextClassifier(half_life=50).fit(texts[:200], labels[:200]) for _ in range(2))
    model.learn_one("free prize, quite unique", "ham")
    without.learn_one("", "other")
    for one in model, without:
        one.partial_fit(texts[200:], labels[200:])
    model.unlearn(["free prize, quite unique", "never learned"], ["ham", "ham"])
    assert model.class_counts["ham"] == pytest.approx(without.class_counts["ham"], abs=2e-3)
    for word in "free", "unique":
        assert model.word_counts(word)["ham"] == pytest.approx(without.word_counts(word)["ham"], abs=2e-3)
    assert not any(b"unique" in member.text for member in model._store.sample.members())
    with pytest.raises(InputError, match="not learned"):
        model.unlearn(["free"], ["no such class"])


def test_merged_models_fade_side_by_side():
    first, second = (TextClassifier(half_life=32).fit(["free"] * size, ["a"] * size) for size in (100, 45))
    expected = first.word_counts("free")["a"] + second.word_counts("free")["a"]
    assert first.merge(second).word_counts("free")["a"] == pytest.approx(expected, abs=0.01)
    with pytest.raises(InputError, match="half_life"):
        first.merge(TextClassifier().fit(["free"], ["a"]))


@pytest.mark.parametrize("scoring", ["stack", "bernoulli"])
def test_the_cap_holds_keeps_common_words_and_admits_new_ones(scoring):
    model = TextClassifier(scoring, feature_cap=1000)
    assert TextClassifier().feature_cap == TextClassifier("multinomial").feature_cap == 1_500_000
    model.partial_fit(fresh_words(10**6, 160) * 3, ["ham"] * 480)  # these could hold every place for ever
    for round in range(60):
        texts = [*fresh_words(40 * round, 40), "lunch", *["campaign"] * (round >= 40)]
        model.partial_fit(texts, ["ham"] * 41 + ["spam"] * (round >= 40)).predict(["lunch"])
        assert model.vocabulary_size <= 1000
    assert model.word_counts("lunch")["ham"] >= 55
    assert model.word_counts("campaign")["spam"] >= 15
    assert model.class_counts == {"ham": 480 + 60 * 41, "spam": 20}


@pytest.mark.parametrize("seed", range(5))
def test_eviction_depends_on_neither_row_order_nor_a_restart(seed):
    choose = random.Random(seed)
    first, second = (TextClassifier("multinomial", feature_cap=300) for _ in range(2))
    for _ in range(25):
        pairs = list(zip(*random_messages(choose, 40), strict=True))
        first.partial_fit(*zip(*pairs, strict=True))
        second = copy.deepcopy(second).partial_fit(*zip(*pairs[::-1], strict=True))
        assert model_counts(first) == model_counts(second)
    assert first._store.counts.has_evicted


def test_unlearning_after_eviction_takes_what_is_left():
    texts = [f"common {text}" for text in fresh_words(0, 200)]
    model = TextClassifier(feature_cap=500).fit([*texts, "lunch"], ["spam"] * 200 + ["ham"])
    model.unlearn(texts[:150], ["spam"] * 150)
    assert (model.class_counts, model.word_counts("common")["spam"]) == ({"ham": 1, "spam": 50}, 50)
    with pytest.raises(InputError, match="not learned"):
        model.unlearn(texts, ["spam"] * 200)
    assert model.unlearn(texts[150:], ["spam"] * 50).class_counts == {"ham": 1}
    assert {member.label for member in model._store.sample.members()} == {"ham"}


def test_a_scorer_does_not_wait_for_a_class_that_fading_keeps_small(processes):
    service = processes.start("serve", "--half-life", 100)
    service.model()
    service.http.post("/learn", json=labelled(["free"] + ["lunch"] * 98, ["spam"] + ["ham"] * 98))
    assert service.http.get("/readyz").status_code == 503
    service.http.post("/learn", json=labelled(["lunch"], ["ham"]))
    assert service.http.get("/readyz").status_code == 200
    assert service.model()["class_counts"]["spam"] == pytest.approx(0.5, abs=0.03)
    assert eventually(lambda: service.metric("labels_total") == 100)


def test_a_model_emptied_by_unlearning_saves_and_learns_again(tmp_path):
    model = TextClassifier().fit(["free", "lunch"], ["ab", "c"])
    model.unlearn(["free", "lunch"], ["ab", "c"]).save(tmp_path / "model")
    assert (model.predict_one("free"), TextClassifier.load(tmp_path / "model").class_counts) == (None, {})
    assert model.partial_fit(["free", "lunch"], [1, 2]).predict_one("free") == 1
