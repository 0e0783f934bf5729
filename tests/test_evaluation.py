"""evaluate and compare."""

import random
import statistics

import numpy as np
import pytest
from sklearn import metrics

from stream_nb import TextClassifier
from stream_nb.evaluation import comparison
from stream_nb.files.checked import checked_file
from stream_nb.files.options import FileOptions
from stream_nb.model.settings import SCORING_RULES
from tests.support.browser import opened
from tests.support.commands import report, run, write_lines
from tests.support.needs import corpus, corpus_path


def assert_figures(found, labels, guesses):
    classes = sorted({*labels, *guesses[-1]})
    probabilities = np.array([[guess.get(one, 0) for one in classes] for guess in guesses])
    verdicts = [classes[at] for at in probabilities.argmax(axis=1)]
    assert (found["scored"], found["accuracy"]) == (len(labels), metrics.accuracy_score(labels, verdicts))
    assert [list(row.values()) for row in found["confusion"].values()] == (
        metrics.confusion_matrix(labels, verdicts).tolist()
    )
    expected = np.transpose(metrics.precision_recall_fscore_support(labels, verdicts))
    by_class = [
        [one[name] for name in ("precision", "recall", "f1", "messages")] for one in found["classes"].values()
    ]
    assert by_class == pytest.approx(expected)
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(labels, verdicts, average="macro"))
    of_truth = [max(guess.get(label, 0), 1e-15) for guess, label in zip(guesses, labels, strict=True)]
    assert found["log_loss"] == pytest.approx(-np.log(of_truth).mean())
    ranked = probabilities[:, 1] if len(classes) == 2 else probabilities
    assert found["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(labels, ranked, multi_class="ovr"), abs=1e-4
    )
    gaps = probabilities.max(axis=1) - (np.array(verdicts) == labels)
    tenths = np.minimum(probabilities.max(axis=1) * 10, 9).astype(int)
    assert found["calibration_error"] == pytest.approx(np.abs(np.bincount(tenths, gaps)).sum() / len(labels))


@pytest.mark.parametrize(
    ("name", "scoring", "delay"),
    [("sms", "multinomial", 0), ("enron1", "fusion", 1), ("agnews_test", "vote", 500)],
)
def test_each_message_is_scored_and_then_learned(name, scoring, delay):
    (texts, labels), model, guesses = corpus(name), TextClassifier(scoring), []
    for at, text in enumerate(texts):
        guesses.append(model.predict_proba_one(text))
        if at >= delay:
            model.learn_one(texts[at - delay], labels[at - delay])
    found = report("evaluate", corpus_path(f"{name}.jsonl.gz"), "--scoring", scoring, "--delay", delay)
    assert found["messages"] == found["learning_curve"][-1]["messages"] == len(texts)
    assert found["learning_curve"][-1]["so_far"] == found["accuracy"]
    assert_figures(found, labels[delay + 1 :], guesses[delay + 1 :])


def test_a_test_file_with_and_without_a_stored_model(tmp_path):
    texts, labels = corpus("sms")
    train = write_lines(tmp_path / "train.jsonl", texts[:2000], labels[:2000])
    test = write_lines(tmp_path / "test.jsonl", texts[2000:], [label.upper() for label in labels[2000:]])
    model = TextClassifier("complement").fit(texts[:2000], labels[:2000])
    model.save(tmp_path / "model")
    for source in (
        [train, "--scoring", "complement"],
        [train, "--scoring", "complement", "--report", tmp_path / "page.html"],
        ["--model", tmp_path / "model"],
    ):
        found = report("evaluate", *source, "--test", test)
        assert_figures(found, labels[2000:], list(map(model.predict_proba_one, texts[2000:])))
        assert len(found["learning_curve"]) == (10 if "--report" in source else 1)


def test_what_cannot_be_measured_is_said(tmp_path, caplog):
    file = write_lines(tmp_path / "file.jsonl", ["free"] * 20 + ["lunch"], ["spam"] * 20 + ["ham"])
    assert report("evaluate", file)["classes"]["ham"]["precision"] is None
    assert "sorted by label" in caplog.text
    assert "nothing was scored" in run("evaluate", file, "--delay", 20, status=1).stderr
    assert "overwrite" in run("evaluate", file, "--report", file, status=2).stderr
    assert "too few" in run("compare", write_lines(file, ["a", "b"], "ab"), status=1).stderr
    assert "two classes" in run("compare", write_lines(file, ["a"] * 9, "a" * 9), status=1).stderr
    assert report("evaluate", file, "--report", tmp_path / "page.html")["roc_auc"] is None


def test_compare_equals_cross_validation_from_scratch(tmp_path):
    texts, labels = (part[:1200] for part in corpus("enron1"))
    path = write_lines(tmp_path / "file.jsonl", [*texts, "alone"], [*labels, "rare"])
    with checked_file(str(path), FileOptions()) as file:
        folds = [[one for batch in comparison._fold(file, at, None) for one in batch] for at in range(5)]
    assert sorted(record.place for fold in folds for record in fold) == list(range(1, 1202))
    assert np.ptp([[record.label for record in fold].count("spam") for fold in folds]) <= 1

    found = report("compare", path, "--min-df", 2, "--alpha", 0.5)
    assert sorted(rule["scoring"] for rule in found["rules"]) == sorted(SCORING_RULES)
    bounds = {
        "under 30 words": range(30),
        "30-100 words": range(30, 101),
        "over 100 words": range(101, 10**9),
    }
    for rule in found["rules"]:
        outcomes = []
        for fold in folds:
            rest = [record for other in folds if other is not fold for record in other]
            model = TextClassifier(rule["scoring"], min_df=2, alpha=0.5)
            model.fit([record.text for record in rest], [record.label for record in rest])
            outcomes.append(
                [(len(one.text.split()), model.predict_one(one.text) == one.label) for one in fold]
            )
        overall = {"mean": rule["accuracy"], "two_sd": rule["two_sd"]}
        for figures, lengths in (
            (overall, range(10**9)),
            *((rule["by_length"][name], one) for name, one in bounds.items()),
        ):
            shares = [
                statistics.fmean(right for words, right in fold if words in lengths) for fold in outcomes
            ]
            assert figures == pytest.approx({"mean": np.mean(shares), "two_sd": 2 * np.std(shares, ddof=1)})
    accuracies = [rule["accuracy"] for rule in found["rules"]]
    assert (accuracies, found["recommended"]) == (
        sorted(accuracies, reverse=True),
        found["rules"][0]["scoring"],
    )


def test_compare_tells_a_clear_lead_from_a_close_one(tmp_path):
    found = report("compare", corpus_path("enron1.jsonl.gz"))
    assert found["recommended"] == "stack"
    assert "bernoulli" not in found["too_close"]
    assert "clearly ahead" in run("compare", corpus_path("20news.jsonl.gz")).stdout

    # Every rule is right every time, so the simplest is recommended.
    easy = write_lines(tmp_path / "easy.jsonl", ["free prize", "lunch noon"] * 10, ["spam", "ham"] * 10)
    assert "--scoring multinomial\nIt is too close" in run("compare", easy).stdout


@pytest.mark.parametrize("classes", [2, 40])
def test_the_report_in_a_browser(tmp_path, classes):
    hostile = ['</script><img src=x onerror="document.title=1">', '<a href="x">a &amp; b</a>'][:classes]
    choose, names = random.Random(0), [*hostile, *(f"class {number}" for number in range(classes - 2))]
    labels = choose.choices(names, [3, 3] + [1] * (classes - 2), k=2000)
    texts = [f"word{names.index(label) + choose.randrange(3)} common" for label in labels]
    found = report(
        "evaluate", write_lines(tmp_path / "<b>.jsonl", texts, labels), "--report", tmp_path / "page.html"
    )

    with opened((tmp_path / "page.html").as_uri()) as page:
        for chart, lines in ("learning", 2), ("roc", 1 if classes == 2 else 30), ("reliability", 1):
            page.wait_for_selector(f"#{chart} .scatterlayer .trace", state="attached")
            assert page.locator(f"#{chart} .scatterlayer .trace").count() == lines
        assert page.inner_text("h1") == "<b>.jsonl"
        assert page.inner_text("#accuracy").startswith(f"{found['accuracy']:.2%}")
        shown = page.locator("#confusion tbody th").all_inner_texts()
        cells = [int(cell) for cell in page.locator("#confusion td").all_inner_texts()]
        assert cells == [found["confusion"][label][verdict] for label in shown for verdict in shown]
        assert set(hostile) <= set(shown) == set(page.locator("h3").all_inner_texts())
        assert hostile[1] in page.locator("#roc .legendtext").all_text_contents()
        assert "word0" in page.locator("li span").all_inner_texts()
        assert page.locator("img, a").count() == 0
