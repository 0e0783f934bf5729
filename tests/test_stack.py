import random
from collections import Counter

import msgspec
import numpy as np
import pytest
import zstandard
from scipy.optimize import minimize
from scipy.special import softmax

from stream_nb import TextClassifier
from stream_nb.errors import FormatError, InputError
from stream_nb.kernels import evidence as kinds
from stream_nb.model.file import MODEL_FILE
from stream_nb.model.sample import Member, Sample
from stream_nb.model.stack import fitting, regression
from stream_nb.model.stack.evidence import Evidence
from tests.support.commands import report, run, write_lines
from tests.support.needs import corpus, corpus_path
from tests.support.reference import model_counts, random_messages


def members_of(model):
    return model._store.sample.members()


def evidence_of(model, text, left_out=None):
    store = model._store
    features, rows = store.look_up(store.extractor.prepare([text]))
    own = [] if left_out is None else [np.array([[store.counts.classes.column(left_out), store.unit]])]
    sums, sizes = Evidence(store).sums(rows, features.groups, features.ends, *own)
    return sums[0, store.counts.classes.sorted_columns()], sizes[0]


def reference_evidence(model, texts, labels, text):
    extract, classes = model._store.extractor.extract, sorted(set(labels))
    bags = [set(next(extract([one])).names()) for one in texts]
    (features,) = extract([text])
    groups = dict(reversed(list(zip(features.names(), features.groups, strict=True))))
    counts = {
        name: np.array(
            [sum(name in bag for bag, own in zip(bags, labels, strict=True) if own == one) for one in classes]
        )
        for name in groups
    }
    counts = {name: found for name, found in counts.items() if found.any()}
    messages = np.array([labels.count(one) for one in classes], float)
    presences = np.array(
        [sum(len(bag) for bag, own in zip(bags, labels, strict=True) if own == one) for one in classes]
    )
    if len(counts) >= 30:
        shares = np.maximum(np.max(list(counts.values()), axis=0), 1) / messages
        shrunk = shares ** max(1 - shares.max() / 0.5, 0)
        messages, presences = messages * shrunk, presences * shrunk
    sums = np.zeros((len(classes), kinds.GROUPS, kinds.KINDS))
    for name, found in counts.items():
        rate, pooled = found * presences.mean() / presences, found.sum()
        share, trust = rate / rate.sum(), pooled / (pooled + 1)
        sums[:, groups[name]] += np.transpose(
            [
                np.log(1 + 2 * rate),
                share * trust,
                np.log(1 + 2 * found * messages.mean() / messages),
                np.log(1 + rate / (rate.sum() - rate + 1)),
                share**4 * trust,
                (rate / (rate.sum() + 1)) ** 8,
                share * (pooled == 1),
                share * (pooled >= 20),
                share * found / (messages + 2),
            ]
        )
    return sums


@pytest.mark.parametrize("seed", range(6))
def test_evidence_equals_the_reference_and_leaving_out_equals_never_learning(seed):
    choose = random.Random(seed)
    texts, labels = random_messages(choose, 150, "abcde"[: 2 + seed])
    model = TextClassifier().fit(texts, labels)
    for text in texts[0], " ".join(texts[:8]) + " novel", " ".join(texts):
        assert evidence_of(model, text)[0] == pytest.approx(reference_evidence(model, texts, labels, text))
    text = f"{texts[1]} quite novel"
    expected = evidence_of(model, text)
    model.learn_one(text, "a")
    for found, wanted in zip(evidence_of(model, text, "a"), expected, strict=True):
        assert found == pytest.approx(wanted)


@pytest.mark.parametrize("rivals", [2, 5])
def test_the_regression_finds_the_least_loss(rivals):
    draw = np.random.default_rng(rivals)
    inputs = draw.normal(size=(400, rivals, 6)).astype(np.float32)
    inputs[:, 0, :3] += 0.7
    rows = draw.permuted(np.tile(np.arange(rivals), (400, 1)), axis=1)
    cases = regression.Cases(inputs, draw.normal(size=(400, 4)), rows, draw.random(400))
    starting = np.full(6, 0.2)

    def loss(values):
        biases = np.vstack([values[6:].reshape(-1, 4), np.zeros(4)])
        scores = inputs @ values[:6] + np.einsum("ct,crt->cr", cases.traits, biases[rows])
        likelihoods = softmax(scores, axis=1)[:, 0] + 0.002 / rivals
        return (
            ((values[:6] - starting) ** 2).sum()
            + (values[6:] ** 2).sum() / 2
            - cases.importance @ np.log(likelihoods)
        )

    found = np.concatenate([part.ravel() for part in regression.regress(cases, starting, rivals - 1)])
    assert loss(found) == pytest.approx(minimize(loss, np.zeros(len(found))).fun, abs=0.05)


@pytest.mark.parametrize(
    ("name", "best_peers_errors"), [("sms", 0.0127), ("enron2", 0.016), ("agnews_test", 0.1358)]
)
def test_it_beats_the_best_peer_and_is_calibrated(name, best_peers_errors):
    found = report("evaluate", corpus_path(f"{name}.jsonl.gz"))
    assert found["settings"]["scoring"] == "stack"
    assert 1 - found["accuracy"] < best_peers_errors
    assert found["calibration_error"] < (0.02 if len(found["classes"]) == 2 else 0.04)


@pytest.mark.parametrize("seed", range(4))
def test_order_batches_and_shards_give_one_sample_and_one_fit(seed):
    choose, (texts, labels) = random.Random(seed), (part[:900] for part in corpus("sms"))
    whole, pairs = TextClassifier(sample_size=200).fit(texts, labels), list(zip(texts, labels, strict=True))
    choose.shuffle(pairs)
    pairs.sort(key=lambda pair: pair[1] * (seed % 2))
    shards = [whole.clone() for _ in range(1 + seed)]
    while pairs:
        batch, pairs = pairs[: (size := choose.choice([1, 7, 200]))], pairs[size:]
        choose.choice(shards).partial_fit(*zip(*batch, strict=True)).predict(["a fit on the way"])
    merged = whole.clone()
    for shard in shards:
        merged.merge(shard)
    assert members_of(merged) == members_of(whole)
    assert len(members_of(whole)) == 200
    assert merged.predict_proba(texts) == pytest.approx(whole.predict_proba(texts), abs=1e-4)


def test_an_undo_takes_the_member_and_refits():
    texts, labels = (part[:600] for part in corpus("sms"))
    model, clean = TextClassifier().fit(texts, labels), TextClassifier().fit(texts, labels)
    poison = [*texts[:150], "a secret"], ["spam"] * 151
    before = model.partial_fit(*poison).predict_proba(texts)
    assert model.unlearn(*poison).predict_proba(texts) == pytest.approx(clean.predict_proba(texts), abs=1e-4)
    assert (members_of(model), model_counts(model)) == (members_of(clean), model_counts(clean))
    assert np.abs(before - clean.predict_proba(texts)).max() > 0.5


def test_fits_are_few(monkeypatch):
    fits = []
    monkeypatch.setattr(fitting, "regress", lambda *rest: fits.append(1) or regression.regress(*rest))
    model = TextClassifier()
    for text, label in list(zip(*corpus("sms"), strict=True))[:2000]:
        model.predict_one(text)
        model.learn_one(text, label)
    assert 25 < len(fits) < 45


@pytest.mark.parametrize("with_sample", [True, False])
def test_a_saved_model_scores_the_same_with_or_without_its_sample(tmp_path, with_sample):
    texts, labels = corpus("sms")
    model, path = (
        TextClassifier().fit([*texts[:2000], "pin is 4711 ok"], [*labels[:2000], "ham"]),
        tmp_path / "model",
    )
    model.save(path, sample=with_sample)
    assert (b"pin is 4711" in zstandard.decompress(path.read_bytes()[14:])) == with_sample
    loaded = TextClassifier.load(path)
    assert (loaded.predict_proba(texts) == model.predict_proba(texts)).all()
    weights = loaded._store.stacking.weights
    loaded.partial_fit(texts[2000:2600], labels[2000:2600]).predict(["a fit is due"])
    assert (loaded._store.stacking.weights == weights) != with_sample
    loaded = TextClassifier.load(path)  # reports of spam alone would make a lopsided sample
    loaded.partial_fit([f"prize {number}" for number in range(1500)], ["spam"] * 1500).predict(
        ["a fit is due"]
    )
    assert (loaded._store.stacking.weights == weights) != with_sample
    loaded.partial_fit(texts[2000:], labels[2000:]).predict(["a fit is due"])
    assert loaded._store.stacking.weights != weights


def test_train_can_leave_the_sample_out(tmp_path):
    file = write_lines(
        tmp_path / "file.jsonl", ["free prize", "Lunch at noon", "cash"], ["spam", "ham", "Spam"]
    )
    for name, flags in ("with", []), ("without", ["--no-sample"]):
        run("train", file, "--model", tmp_path / name, *flags)
    assert Counter(one.label for one in members_of(TextClassifier.load(tmp_path / "with"))) == {
        "spam": 2,
        "ham": 1,
    }
    assert members_of(TextClassifier.load(tmp_path / "without")) == []


def test_a_malformed_sample_or_stacker_is_refused(tmp_path):
    path = tmp_path / "model"
    TextClassifier().fit(["free", "lunch"], ["spam", "ham"]).save(path)
    data = path.read_bytes()
    for part, name, value in (
        ("counts", "members", [["spam", b"two\xfftexts", 1, 0.0]]),
        ("counts", "idle", b"\0\0\0\0"),
        ("stacking", "weights", [1.0]),
        ("stacking", "biases", {"spam": [float("nan")] * 4}),
    ):
        content = msgspec.msgpack.decode(zstandard.decompress(data[14:]))
        content[part][name] = value
        path.write_bytes(MODEL_FILE.seal(content))
        with pytest.raises(FormatError, match="malformed"):
            TextClassifier.load(path)


@pytest.mark.parametrize(
    "settings", [{}, {"min_df": 3, "priors": "uniform"}, {"stop_words": ["to"]}, {"half_life": 200}]
)
@pytest.mark.parametrize("name", ["sms", "agnews_test"])
def test_contributions_add_up_to_the_score(name, settings):
    texts, labels = corpus(name)
    model = TextClassifier(**settings).fit(texts[:800], labels[:800])
    for text in *texts[800:805], " ".join(texts[900:1100]), "":
        why = model.explain(text)
        parts = [why.prior, why.traits, *(one.scores for one in why.contributions)]
        sums = [sum(part[label] for part in parts) for label in why.scores]
        assert sums == pytest.approx(list(why.scores.values()))
        assert softmax(sums) == pytest.approx(model.predict_proba([text])[0], abs=1e-9)


def test_one_huge_or_repetitive_label_changes_little():
    texts, labels = corpus("enron1")
    model = TextClassifier().fit(texts[:1500], labels[:1500])
    clean, ham = model.score(texts[1500:3000], labels[1500:3000]), texts[labels.index("ham")]
    model.partial_fit([ham * 10_000, "\n".join(texts[:1500])], ["spam", "spam"])
    assert model.score(texts[1500:3000], labels[1500:3000]) > clean - 0.01


def test_more_classes_than_rivals_or_biases():
    labels = [number % 60 for number in range(600)]
    model = TextClassifier().fit([f"topic{label} item{at}" for at, label in enumerate(labels)], labels)
    assert model.predict([f"topic{label}" for label in range(60)]).tolist() == list(range(60))


def test_the_rule_only_picks_a_new_models_features():
    texts, labels = ["free prize", "lunch at noon"], ["spam", "ham"]
    rich, words = TextClassifier().fit(texts, labels), TextClassifier("multinomial").fit(texts, labels)
    assert (rich.features, words.features, members_of(words)) == ("rich", "words", [])
    assert (rich.set_params(scoring="bernoulli").features, rich.predict_one("prize")) == ("rich", "spam")
    assert (words.set_params(scoring="stack").features, words.predict_one("prize")) == ("words", "spam")
    assert TextClassifier().merge(words).features == "words"
    with pytest.raises(InputError, match="features 'rich'"):
        rich.merge(words)


def test_a_verdict_below_its_threshold_is_unsure():
    texts, labels = corpus("sms")
    model = TextClassifier().fit(texts[:1000], [label == "spam" for label in labels[:1000]])
    spam = model.predict_proba(texts)[:, 1]
    model.thresholds = {True: 0.99, False: 0.9}
    expected = [True if one >= 0.99 else False if one <= 0.1 else "unsure" for one in spam]
    assert model.predict(texts).tolist() == expected
    doubtful = texts[expected.index("unsure")]
    assert (model.predict_one(doubtful), model.explain(doubtful).unsure) == ("unsure", True)
    assert (model.predict_proba(texts)[:, 1] == spam).all()


def test_evaluate_finds_the_threshold_for_a_budget(tmp_path):
    texts, labels = corpus("enron1")
    train, test = (write_lines(tmp_path / f"{at}.jsonl", texts[at::2], labels[at::2]) for at in (0, 1))
    run("train", train, "--model", tmp_path / "model")
    source = "--model", tmp_path / "model", "--test", test
    found = report("evaluate", *source, "--false-positives", 0.002)["thresholds"]["spam"]
    model, is_spam = TextClassifier.load(tmp_path / "model"), np.array(labels[1::2]) == "spam"

    def flagged(least):
        return model.set_params(thresholds={"spam": least}).predict(texts[1::2]) == "spam"

    least = found["threshold"]
    assert flagged(least)[~is_spam].mean() == found["false_positive_rate"] <= 0.002
    assert flagged(least)[is_spam].mean() == found["recall"]
    assert flagged(least - (1 - least) / 20)[~is_spam].mean() > 0.002
    lines = run("score", test, "--model", tmp_path / "model", "--thresholds", f"spam={least}").stdout
    assert (
        lines.count('"unsure"') == report("evaluate", *source, "--thresholds", f"spam={least}")["unsure"] > 0
    )


def test_reading_a_sample_does_not_change_what_it_takes_from_others():
    read, unread = Sample(20), Sample(20)
    for members in [Member("a", b"%d" % at, 1, at) for at in range(21)], [Member("a", b"20", 1, -1)]:
        for sample in read, unread:
            sample.add(members)
        read.members()
    assert read.members() == unread.members()
