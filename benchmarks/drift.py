"""How often the drift detectors cry wolf, how soon they notice, and what tracking costs a scorer."""

import itertools
import json
import random
import statistics

from common import fill_topic, parser, print_machine, print_table, scratch_model, service
from corpora import read_corpus
from services import PARTITIONS, drain_rate

from stream_nb import TextClassifier
from stream_nb.drift.accuracy import AccuracyWatch, Check
from stream_nb.drift.vocabulary import Detector
from stream_nb.drift.words import Seen, WordCounts

QUIET_CORPORA = ["sms", "enron1", "20news", "crisislex26", "zh_waimai", "agnews_test", "spamassassin"]
WINDOW = 1000


def windows_of(texts, size):
    detector = Detector()
    for start in range(0, len(texts) - size + 1, size):
        yield detector.add(WordCounts.of(list(map(Seen, texts[start : start + size]))), size)


def false_alarms(texts, size, windows):
    """The corpus is shuffled again and again, each time for a new detector."""
    shuffles = (random.Random(seed).sample(texts, len(texts)) for seed in itertools.count())
    tested = (one for order in shuffles for one in windows_of(order, size) if one.rolling)
    found = list(itertools.islice(tested, windows))
    net, noise = (
        statistics.fmean(getattr(one.rolling, name) for one in found) for name in ("divergence", "noise")
    )
    return sum(one.alarm for one in found), f"{net:.4f}", f"{noise:.4f}"


def campaign(usual, intruders, quiet_windows, runs):
    """A twentieth of two windows are intruders. A word is theirs if it is thrice as common among them."""
    shares = [
        {word[1:].decode(errors="replace"): count / len(texts) for word, count in counts.containing.items()}
        for texts in (usual, intruders)
        for counts in [WordCounts.of(list(map(Seen, texts)))]
    ]
    first = either = 0
    named = []
    for seed in range(runs):
        choose, quiet = random.Random(seed), quiet_windows * WINDOW
        texts, others = choose.sample(usual, quiet + 2 * WINDOW), iter(choose.sample(intruders, 200))
        texts[quiet:] = [next(others) if choose.random() < 0.05 else text for text in texts[quiet:]]
        alarms = [one for one in list(windows_of(texts, WINDOW))[-2:] if one.alarm]
        if alarms:
            words = [one.word for one in alarms[0].rolling.rising[:10]]
            named.append(sum(shares[1].get(word, 0) > 3 * shares[0].get(word, 0) for word in words))
            first, either = first + (alarms[0].number == quiet_windows + 1), either + bool(named[-1])
    return first, either, statistics.median(named)


def campaigns(corpora):
    def texts(name, where=None):
        return read_corpus(corpora, name, where)[0]

    yield "SMS spam in crisislex26", texts("crisislex26"), texts("sms", lambda row: row["label"] == "spam")
    hockey = texts("20news", lambda row: row["label"] == "rec.sport.hockey")
    yield "Hockey in 20news", texts("20news", lambda row: "sport" not in row["label"]), hockey


def swap(texts, labels, seed):
    """The alarms in 3,000 sound labels, and how many swapped ones then raise one."""
    order, names = random.Random(seed).sample(range(len(texts)), 4000), sorted({*labels})
    model, watch, early = TextClassifier(), AccuracyWatch(), 0
    for start in range(0, len(order), 50):
        own = [texts[at] for at in order[start : start + 50]]
        truths = [names[names.index(labels[at]) - (start >= 3000)] for at in order[start : start + 50]]
        if start:
            watch.add(map(Check, truths, model.predict(own).tolist(), itertools.repeat(1)))
        model.partial_fit(own, truths)
        early = watch.alarms if start < 3000 else early
        if watch.alarms > early:
            return early, watch.raised_at - 2950
    return early, float("inf")


def cost(arguments, name, scoring, size):
    pairs = zip(*read_corpus(arguments.corpora, name), strict=True)
    once = [json.dumps({"text": text, "label": label}).encode() for text, label in pairs]
    records = list(itertools.islice(itertools.cycle(once), size))

    def rate(window):
        with scratch_model(arguments.kafka, "confluent-kafka", PARTITIONS) as (model, flags, admin):
            fill_topic(arguments.kafka, admin, f"{model}.labels", PARTITIONS, once)
            with service("learner", *flags, scoring=scoring):
                drain_rate(admin, f"{model}.learners", len(once))
            fill_topic(arguments.kafka, admin, f"{model}.messages", PARTITIONS, records)
            with service("scorer", *flags, "--drift-window", window, scoring=scoring):
                return drain_rate(admin, f"{model}.scorers", size)

    turns = [[rate("0"), rate(str(WINDOW))] for _ in range(arguments.rounds)]
    without, with_drift = (statistics.median(own) for own in zip(*turns, strict=True))
    return f"{without:,.0f}", f"{with_drift:,.0f}", f"{1 - with_drift / without:.0%}"


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    options.add_argument("--parts", nargs="+", default=["quiet", "campaigns", "swaps", "cost"])
    options.add_argument("--windows", type=int, default=500)
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    corpora = arguments.corpora

    print_machine()
    if "quiet" in arguments.parts:
        rows = (
            [name, size, *false_alarms(read_corpus(corpora, name)[0], size, arguments.windows)]
            for name, size in itertools.product(QUIET_CORPORA, (200, WINDOW))
        )
        print_table(["Corpus", "Window", f"Alarms in {arguments.windows}", "Divergence", "Noise"], rows)
    if "campaigns" in arguments.parts:
        rows = (
            [name, quiet, *campaign(usual, intruders, quiet, 100)]
            for name, usual, intruders in campaigns(corpora)
            for quiet in (4, 10)
        )
        print_table(
            ["Campaign", "Quiet windows", "First window", "Within two", "Its words in the top ten"], rows
        )
    if "swaps" in arguments.parts:
        runs = {
            name: [swap(*read_corpus(corpora, name), seed) for seed in range(10)]
            for name in QUIET_CORPORA[:5]
        }
        rows = ([name, sum(one[0] for one in own), max(one[1] for one in own)] for name, own in runs.items())
        print_table(["Corpus", "Alarms before the swap", "Most labels to the alarm"], rows)
    if "cost" in arguments.parts:
        cases = [
            ("sms", "multinomial", 2_500_000),
            ("enron1", "multinomial", 1_200_000),
            ("enron1", "stack", 200_000),
        ]
        rows = ([*case[:2], *cost(arguments, *case)] for case in cases)
        print_table(["Corpus", "Rule", "Messages a second, no drift", "With it", "Cost"], rows)


if __name__ == "__main__":
    main()
