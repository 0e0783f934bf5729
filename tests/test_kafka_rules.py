"""Scoring rules and settings in the services, on a real broker."""

import random

import pytest

from stream_nb import TextClassifier
from stream_nb.streaming.entries import ENTRY, Fit
from tests.support.mail import MAIL
from tests.support.needs import corpus
from tests.support.reference import labelled, random_messages
from tests.support.servers import eventually
from tests.support.textbook import TEXTBOOK_RULES


@pytest.mark.parametrize("cluster", ["confluent-kafka"], indirect=True)  # no client has a part in scoring
def test_every_rule_reads_one_log_as_the_library_would(cluster):
    choose = random.Random(0)
    (texts, labels), (probes, _) = random_messages(choose, 400), random_messages(choose, 20)
    flags = "--ngram-range 1 2 --stop-words free,noon --alpha 0.5 --max-df 0.4"
    model = TextClassifier(
        "multinomial", ngram_range=(1, 2), stop_words=["free", "noon"], alpha=0.5, max_df=0.4
    )
    cluster.start("learner", *flags.split()).model()
    second = cluster.start("learner", "--scoring", "vote")  # counts as the log says, with no flag
    scorers = {scoring: cluster.start("scorer", "--scoring", scoring) for scoring in TEXTBOOK_RULES}

    for part in slice(0, 399), slice(399, 400):
        cluster.produce("labels", labelled(texts[part], labels[part]), partitions=4)
        model.partial_fit(texts[part], labels[part])
        for scoring, scorer in scorers.items():
            assert scorer.wait_for_labels(part.stop)["settings"]["ngram_range"] == [1, 2]
            answers = scorer.http.post("/score", json=[{"text": probe} for probe in probes]).json()
            expected = map(model.set_params(scoring=scoring).predict_proba_one, probes)
            assert [one["probabilities"] for one in answers] == [pytest.approx(one) for one in expected]
    assert second.wait_for_labels(400)["vocabulary_size"] == model.vocabulary_size


def test_predictions_follow_the_stored_rule_and_a_conflict_is_refused(cluster):
    texts, labels = random_messages(random.Random(1), 200)
    learner = cluster.start("learner", "--scoring", "bernoulli", "--stop-words", "free")
    cluster.produce("labels", labelled(texts, labels))
    learner.wait_for_labels(200)
    cluster.processes.start("scorer", *cluster.flags)
    cluster.produce("messages", [{"text": text} for text in texts])
    expected = map(
        TextClassifier("bernoulli", stop_words=["free"]).fit(texts, labels).predict_proba_one, texts
    )
    found = [prediction["probabilities"] for prediction in cluster.documents("predictions", 200)]
    assert sorted(one["ham"] for one in found) == pytest.approx(sorted(one["ham"] for one in expected))

    other = cluster.start("learner", "--stop-words", "prize")
    assert other.process.wait(60) == 1
    assert "counted with stop_words ('free',)" in other.log


def test_the_default_model_through_two_learners(cluster):
    texts, labels = (part[:3000] for part in corpus("sms"))
    flags = *cluster.flags, "--session-timeout", 6
    learners = [cluster.processes.start("learner", *flags) for _ in range(2)]
    scorer = cluster.processes.start("scorer", *flags, "--thresholds", "spam=0.999")
    eventually(lambda: all("learning from" in learner.log for learner in learners))
    cluster.produce("labels", labelled(texts[:2000], labels[:2000]), partitions=4)
    scorer.wait_for_labels(2000)
    offline = TextClassifier(thresholds={"spam": 0.999}).fit(texts[:2000], labels[:2000])

    def log_holds_a_late_fit():
        entries = [ENTRY.open(record.value()) for record in cluster.records("model")]
        return any(isinstance(entry, Fit) and entry.stacking.clock > 2000 / 1.2 for entry in entries)

    eventually(log_holds_a_late_fit)
    late = cluster.processes.start("scorer", *flags, "--thresholds", "spam=0.999")
    eventually(lambda: late.model()["version"] == scorer.model()["version"])
    messages = [{"text": text} for text in texts[2000:]]
    first, second = (one.http.post("/score", json=messages).json() for one in (scorer, late))
    assert [one["probabilities"] for one in first] == [pytest.approx(one["probabilities"]) for one in second]
    assert {one["label"] for one in first} == {"ham", "spam", "unsure"}
    assert (offline.predict(texts[2000:]) == [one["label"] for one in first]).mean() > 0.98

    cluster.produce("messages", [MAIL], key=b"m1")
    (prediction,) = cluster.documents("predictions", 1)
    answer = scorer.http.post("/score", content=MAIL, headers={"content-type": "message/rfc822"})
    assert prediction["probabilities"] == pytest.approx(answer.json()["probabilities"])
