import copy
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from stream_nb import TextClassifier
from stream_nb.errors import InputError, NotReadyError
from stream_nb.kernels import counting, table
from stream_nb.model.labels import MAX_CLASSES
from tests.support import reference
from tests.support.reference import model_counts, random_messages


def trained(texts, labels, **settings):
    return TextClassifier(scoring="multinomial", **settings).partial_fit(texts, labels)


def test_the_worked_example():
    model = trained(["free " * 10 + "now " * 5, "free lunch now"], ["spam", "even"])
    assert [model.word_counts(word)["spam"] for word in ("free", "lunch", "now")] == [10, 0, 5]
    # The other class gives each word 1/3 and the priors are equal, so the odds reveal P(word | spam).
    likelihoods = [spam / even / 3 for even, spam in model.predict_proba(["free", "lunch", "now"])]
    assert likelihoods == pytest.approx([11 / 18, 1 / 18, 6 / 18], abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_any_batches_and_merged_shards_give_the_same_counts(seed):
    choose = random.Random(seed)
    texts, labels = random_messages(choose, 600)
    order = choose.sample(range(600), 600)
    cuts = sorted(choose.choices(range(601), k=choose.randrange(12)))
    shards = [TextClassifier(scoring="multinomial") for _ in range(3)]
    for start, stop in zip([0, *cuts], [*cuts, 600], strict=True):
        picked = order[start:stop]
        choose.choice(shards).partial_fit([texts[at] for at in picked], [labels[at] for at in picked])
    merged = shards[0].merge(shards[1]).merge(shards[2])
    assert model_counts(merged) == reference.counts(texts, labels)
    assert np.abs(merged.predict_proba(texts) - trained(texts, labels).predict_proba(texts)).max() < 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_learning_unlearning_and_scoring_interleave(seed, monkeypatch):
    monkeypatch.setattr("stream_nb.model.vocabulary._FIRST_CAPACITY", 3)  # so that every array has to grow
    choose = random.Random(seed)
    alpha = choose.choice([1, 0.01, 7])
    model, standing = TextClassifier(scoring="multinomial", alpha=alpha), []
    for _ in range(40):
        if choose.random() < 0.5:
            texts, labels = random_messages(
                choose, choose.choice([1, 3, 300]), choose.sample("abcdefghijk", 3)
            )
            model.partial_fit(texts, labels)
            standing += zip(texts, labels, strict=True)
        else:
            choose.shuffle(standing)
            removed = [standing.pop() for _ in range(choose.randint(0, len(standing)))]
            model.unlearn([text for text, _ in removed], [label for _, label in removed])
        texts, labels = [text for text, _ in standing], [label for _, label in standing]
        expected = reference.counts(texts, labels)
        assert model_counts(model) == expected
        assert model.class_counts == expected[0]
        assert model.vocabulary_size == len({word for _, word in expected[1]})
        probe = " ".join(random_messages(choose, 5)[0])
        assert model.predict_proba_one(probe) == pytest.approx(
            reference.probabilities(texts, labels, probe, alpha)
        )


def test_unlearning_frees_rows():
    model = trained(["kept words"], ["a"])
    for round in range(50):
        text = " ".join(f"r{round}w{number}" for number in range(200))
        model.partial_fit([text], ["a"]).unlearn([text], ["a"])
    assert model._store.counts.vocabulary.size < 10


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["free prize"], ["ham"]),
        (["free prize"], ["new"]),
        (["free unseen"], ["spam"]),
        (["free prize"] * 2, ["spam"] * 2),
        (["free"], ["spam"]),
        ([""], ["spam"]),
        (["lunch"], ["ham"]),
        (["noon", "unseen"], ["ham", "ham"]),
    ],
)
def test_unlearning_what_was_not_learned_changes_nothing(texts, labels):
    model = trained(["free prize", "lunch lunch", "noon"], ["spam", "ham", "ham"])
    before = model_counts(model)
    with pytest.raises(InputError, match="not learned"):
        model.unlearn(texts, labels)
    assert model_counts(model) == before


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        ("ab", "ab", "must be a list"),
        ({"ab"}, ["new"], "must be a list"),
        (pd.DataFrame({"text": ["ab"]}), ["new"], "must be a list"),
        (["ab", "cd"], ["new"], "2 texts but 1 labels"),
        (["ab", None], ["new", "new"], "text 1 is missing"),
        ([b"ab"], ["new"], "text 0 is bytes"),
        (["ab", "cd"], ["new", None], "label 1 is missing"),
        (["ab", "cd"], ["new", float("nan")], "label 1 is missing"),
        (pd.Series(["ab", None], dtype="string"), ["new", "new"], "text 1 is missing"),
        (["ab", "cd"], pd.Series([1, None]), "label 1 is missing"),
        (["ab", "cd"], pd.Series([1, None], dtype="Int64"), "label 1 is missing"),
        (["ab", "cd"], ["new", 0.5], "not float"),
        (["ab", "cd"], ["new", ["list"]], "not list"),
        (["ab", "cd"], np.array([[1], [2]]), "must be a list"),
        (["ab", "cd"], ["new", np.array([1, 2])], "not ndarray"),
        (["ab", "cd"], ["new", " "], "blank"),
        (["ab", "cd"], ["new", "\ud83d"], "Unicode"),
        (["ab", "cd"], [1, 2**63], "64 bits"),
        (["ab", "cd"], [1, True], "both true and 1"),
        (["ab"] * MAX_CLASSES, range(MAX_CLASSES), "at most 1024 classes"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(texts, labels, cause):
    model = trained(["free prize"], ["spam"])
    with pytest.raises(InputError, match=cause):
        model.partial_fit(texts, labels)
    assert model_counts(model) == reference.counts(["free prize"], ["spam"])
    assert model.classes_.tolist() == ["spam"]


@pytest.mark.parametrize("labels", [["spam", "ham"], [10, 9], [True, False], ["spam", 0]])
@pytest.mark.parametrize("container", [list, tuple, iter, pd.Series, lambda values: np.array(values, object)])
def test_labels_keep_their_type(labels, container):
    model = trained(container(["free prize", "lunch noon"]), container(labels))
    assert repr(model.predict(container(["prize", "noon"])).tolist()) == repr(labels)
    assert repr(model.classes_.tolist()) == repr(labels[::-1])
    assert repr(model.predict_one("prize")) == repr(labels[0])


def test_labels_of_one_name_are_one_class():
    model = trained(["aa"] * 4, [np.int64(2), "2", True, "true"])
    assert repr(model.class_counts) == "{True: 2, 2: 2}"


def test_an_empty_model_makes_no_guess():
    model = TextClassifier(scoring="multinomial")
    assert (model.predict_one("free"), model.predict_proba_one("free")) == (None, {})
    assert (model.class_counts, model.word_counts("free")) == ({}, {})
    with pytest.raises(NotReadyError):
        model.predict(["free"])


def test_texts_without_words_give_the_priors():
    model = trained(["", "!", "a"], ["x", "y", "y"])
    assert model.predict_proba_one("anything") == pytest.approx({"x": 1 / 3, "y": 2 / 3})
    assert model.predict_proba([]).shape == (0, 2)


def test_word_counts():
    model = trained(["Free free prize", "free lunch"], ["spam", "ham"])
    assert model.word_counts("FREE") == {"ham": 1, "spam": 2}
    assert model.word_counts("unseen") == model.word_counts("free prize") == {"ham": 0, "spam": 0}


def test_copies_and_merged_models_stay_apart():
    model = trained(["free prize"], ["spam"], alpha=0.5)
    twin, merged = copy.deepcopy(model), TextClassifier().merge(model)
    model.merge(model).learn_one("lunch", "ham")
    assert (twin.class_counts, twin.alpha, merged.class_counts) == ({"spam": 1}, 0.5, {"spam": 1})
    assert model.class_counts == {"ham": 1, "spam": 2}


@pytest.mark.parametrize(
    ("user", "kernel"),
    [("vocabulary", table.place), ("counts", counting.count_messages)],
    ids=["rows", "cells"],
)
def test_ctrl_c_leaves_whole_messages(user, kernel, monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        kernel(*arguments)
        raise KeyboardInterrupt

    texts = ["free prize", *(f"word{number} " * 10 for number in range(20_000))]
    labels = ["spam"] + ["ham"] * 19_999 + ["last"]
    model = trained(texts[:1], labels[:1])
    monkeypatch.setattr(f"stream_nb.model.{user}.{kernel.__name__}", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(texts[1:], labels[1:])
    learned = sum(model.class_counts.values())
    assert model.class_counts == reference.counts(texts[:learned], labels[:learned])[0]
    assert model_counts(model.partial_fit(texts[learned:], labels[learned:])) == reference.counts(
        texts, labels
    )


def test_threads_share_a_model():
    batches = [random_messages(random.Random(seed), 300, [seed % 7]) for seed in range(40)]
    model = TextClassifier(scoring="multinomial")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: model.partial_fit(*batch).predict(batch[0]), batches))
    texts, labels = ([item for batch in batches for item in batch[part]] for part in (0, 1))
    assert model_counts(model) == reference.counts(texts, labels)
