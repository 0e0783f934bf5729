"""The default model's mistakes and calibration, on whole streams and under harder regimes."""

import json
import random
import statistics
import time
import urllib.request
from contextlib import ExitStack

import numpy as np
from common import print_table, scratch_model, service, wait_until
from corpora import ALL_CORPORA, SPAM_CORPORA, read_corpus
from kafka import KafkaProducer
from river import feature_extraction, naive_bayes
from starting_weights import cases_of, starting_weights

from stream_nb import TextClassifier
from stream_nb.model.stack.defaults import STARTING

# Percent errors of river 0.28 and of the best peer, and the best log loss. See docs/benchmarks.md.
PEERS = {
    "sms": (2.76, 1.27, 0.049),
    "enron1": (3.19, 2.13, 0.070),
    "enron2": (1.88, 1.60, 0.045),
    "enron3": (1.81, 1.34, 0.049),
    "enron4": (7.95, 1.00, 0.039),
    "spamassassin": (4.81, 1.24, 0.045),
    "zh_waimai": (40.92, 10.96, 0.292),
    "20news": (48.18, 35.47, 1.409),
    "agnews_test": (13.58, 13.58, 0.476),
    "crisislex26": (33.72, 28.82, 0.842),
}
ENRON = [name for name in SPAM_CORPORA if name.startswith("enron")]


def stream(model, texts, labels, taught=lambda at, label, is_wrong: label):
    """Score and then learn. Returns for each message: whether it was wrong, P(verdict) and P(label)."""
    outcomes = []
    for at, (text, label) in enumerate(zip(texts, labels, strict=True)):
        guess = model.predict_proba_one(text)
        is_wrong = max(guess, key=guess.get, default=None) != label
        outcomes.append((is_wrong, max(guess.values(), default=0), guess.get(label, 0)))
        if (lesson := taught(at, label, is_wrong)) is not None:
            model.learn_one(text, lesson)
    return np.transpose(outcomes)


def error(model, texts, labels, **regime):
    return 100 * stream(model, texts, labels, **regime)[0].mean()


def whole_streams(arguments):
    rows, errors = [], {}
    for name in ALL_CORPORA:
        wrong, certainty, of_label = stream(TextClassifier(), *read_corpus(arguments.corpora, name))
        gaps = np.bincount(np.minimum(certainty * 10, 9).astype(int), certainty - (1 - wrong))
        errors[name], loss = 100 * wrong.mean(), -np.log(np.maximum(of_label, 1e-15)).mean()
        river, best, best_loss = PEERS[name]
        figures = f"{errors[name]:.2f}%", f"{best:.2f}%", f"{river:.2f}%", f"{loss:.3f}", f"{best_loss:.3f}"
        rows.append([name, *figures, f"{np.abs(gaps).sum() / len(wrong):.3f}"])
    print_table(
        ["Corpus", "Errors", "Best peer's", "river's", "Log loss", "Best peer's", "Calibration error"], rows
    )
    print_means(errors)


def print_means(errors):
    for at, peer in (1, "the best peer's"), (0, "river's"):
        mean = statistics.geometric_mean(errors[name] / PEERS[name][at] for name in SPAM_CORPORA)
        print(f"On the spam corpora, the geometric mean of our errors over {peer} is {mean:.2f}.")
    print()


def unseen_corpora(arguments):
    """The starting weights came from these very corpora. Here each gets weights from the other nine."""
    corpora = {name: read_corpus(arguments.corpora, name) for name in ALL_CORPORA}
    cases, own, errors = (
        {name: cases_of(*corpus) for name, corpus in corpora.items()},
        STARTING.weights[:],
        {},
    )
    for name, corpus in corpora.items():
        STARTING.weights[:] = starting_weights(
            [one for other, one in cases.items() if other != name]
        ).tolist()
        errors[name] = error(TextClassifier(), *corpus)
    STARTING.weights[:] = own
    print_table(["Corpus", *errors], [["Errors", *(f"{one:.2f}%" for one in errors.values())]])
    print_means(errors)


def through_kafka(kafka, texts, labels, unseen):
    def ask(address, body=None):
        with urllib.request.urlopen(address, body and json.dumps(body).encode()) as answer:
            return json.load(answer)

    with scratch_model(kafka, "confluent-kafka", 4) as (name, flags, _), ExitStack() as stack:
        roles = "learner", "learner", "scorer"
        *_, scorer = (stack.enter_context(service(role, *flags, scoring="stack")) for role in roles)
        time.sleep(4)  # for the second learner to get its partitions
        with KafkaProducer(bootstrap_servers=kafka) as producer:
            for at, (text, label) in enumerate(zip(texts, labels, strict=True)):
                value = json.dumps({"text": text, "label": label}).encode()
                producer.send(f"{name}.labels", value, partition=at % 4)
        wait_until(lambda: sum(ask(f"{scorer}/model")["class_counts"].values()) == len(texts))
        time.sleep(4)  # for the last fit
        batches = ([{"text": text} for text in unseen[at : at + 200]] for at in range(0, len(unseen), 200))
        return [one["label"] for batch in batches for one in ask(f"{scorer}/score", batch)]


def orders(arguments):
    def row(name):
        texts, labels = read_corpus(arguments.corpora, name)
        cut = len(texts) * 7 // 10
        (texts, unseen), (labels, truths) = ((part[:cut], part[cut:]) for part in (texts, labels))
        singly, merged = TextClassifier(), TextClassifier()
        stream(singly, texts, labels)
        for shard in range(4):
            merged.merge(TextClassifier().fit(texts[shard::4], labels[shard::4]))
        by_label = sorted(zip(texts, labels, strict=True), key=lambda pair: pair[1])
        in_turn = TextClassifier()
        stream(in_turn, *zip(*by_label, strict=True))
        verdicts = [
            model.predict(unseen) for model in (TextClassifier().fit(texts, labels), singly, in_turn, merged)
        ]
        verdicts += [through_kafka(arguments.kafka, texts, labels, unseen)] if arguments.kafka else []
        errors = [100 * np.mean(np.array(one, object) != truths) for one in verdicts]
        cells = [f"{one:.2f}%" for one in errors] + ["not run"] * (not arguments.kafka)
        return [name, *cells, f"{np.ptp(errors):.2f}"]

    headings = (
        "Corpus",
        "One call",
        "One at a time",
        "Sorted by label",
        "Four shards",
        "Two Kafka learners",
        "Spread",
    )
    print_table(headings, map(row, ALL_CORPORA))


def feedback(arguments):
    def only_mistakes():
        return lambda at, label, is_wrong: label if at < 300 or is_wrong else None

    def some_wrong():
        draw, other = random.Random(0).random, {"ham": "spam", "spam": "ham"}
        return lambda at, label, is_wrong: other[label] if draw() < 0.05 else label

    def row(name, title, regime):
        rivers = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
        corpus, models = (
            read_corpus(arguments.corpora, name),
            (TextClassifier(), TextClassifier("multinomial"), rivers),
        )
        return [f"{name}, {title}", *(f"{error(model, *corpus, taught=regime()):.2f}%" for model in models)]

    regimes = ("only mistakes", only_mistakes), ("5% wrong", some_wrong)
    print_table(
        ["Labels", "Default", "Multinomial", "river"], (row(name, *one) for one in regimes for name in ENRON)
    )


def floods(arguments):
    def row(name):
        texts, labels = read_corpus(arguments.corpora, name)
        ham = [text for text, label in zip(texts[:2000], labels, strict=False) if label == "ham"]
        cells = []
        for extra in [], ["\n".join(ham) * 10], [ham[0] * 10_000]:
            for scoring in "stack", "multinomial":
                model = TextClassifier(scoring).fit(
                    texts[:2000] + extra, labels[:2000] + ["spam"] * len(extra)
                )
                cells.append(f"{100 - 100 * model.score(texts[2000:], labels[2000:]):.2f}%")
        return [name, *(" / ".join(cells[at : at + 2]) for at in (0, 2, 4))]

    print_table(
        ["Default / multinomial", "Clean", "With one huge label", "With one repetitive label"],
        map(row, ENRON),
    )


def swaps(arguments):
    def row(name):
        """The stream is shuffled, so that its two halves are alike but for the swap."""
        corpora = [read_corpus(arguments.corpora, part) for part in name.split("+")]
        pairs = [pair for corpus in corpora for pair in zip(*corpus, strict=True)]
        texts, labels = zip(*random.Random(0).sample(pairs, len(pairs)), strict=True)
        middle, first = len(texts) - 6000, statistics.mode(labels)
        second = statistics.mode(label for label in labels if label != first)
        swapped = [
            *labels[:middle],
            *({first: second, second: first}.get(one, one) for one in labels[middle:]),
        ]
        wrong, without = (stream(TextClassifier(half_life=one), texts, swapped)[0] for one in (1000, None))
        same = stream(TextClassifier(half_life=1000), texts, labels)[0]
        parts = wrong[middle - 1000 : middle], wrong[-1000:], same[-1000:], without[-1000:]
        return [name, *(f"{100 * part.mean():.1f}%" for part in parts)]

    headings = (
        "Corpus",
        "Before the swap",
        "5,000 labels after",
        "Had there been no swap",
        "With no half-life",
    )
    print_table(headings, map(row, ["enron1+enron2", "enron3+enron4", "zh_waimai", "crisislex26"]))
