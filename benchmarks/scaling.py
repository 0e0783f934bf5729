"""How time and memory grow with the job, what a second core adds, and what one model log can carry."""

import itertools
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from common import (
    fill_topic,
    median_seconds,
    on_cores,
    parser,
    print_table,
    run_parts,
    scratch_model,
    service,
    warm_up,
)
from corpora import read_corpus
from peers import river_model
from services import PARTITIONS, drain_rate, records_of

from stream_nb import TextClassifier
from stream_nb.service.connect import open_log
from stream_nb.service.settings import Settings
from stream_nb.streaming.replica import Replica

RULES = "multinomial", "stack"
USUAL = {"messages": 20_000, "words": 20, "vocabulary": 20_000, "classes": 2}
LARGER = [{"messages": 200_000}, {"words": 200}, {"vocabulary": 200_000}, {"classes": 100}, {"classes": 1000}]


def megabytes():
    """That this process holds."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def apart(function, *arguments):
    """In a new process, whose memory has not been used before."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory_of(name):
    """A million words of seven letters, each in one of two classes, and a tenth in both. All are scored."""
    warm_up()
    texts = [" ".join(f"w{word:06}" for word in range(first, first + 20)) for first in range(0, 10**6, 20)]
    texts += texts[:5000]
    labels = ["ab"[(at + at // 50_000) % 2] for at in range(len(texts))]
    model, before = river_model() if name == "river" else TextClassifier("multinomial"), megabytes()
    for text, label in zip(texts, labels, strict=True):
        model.learn_one(text, label)
        model.predict_proba_one(text)
    return megabytes() - before


def memory(_):
    ours, river = apart(memory_of, "stream-nb"), apart(memory_of, "river")
    print_table(
        ["Multinomial, MB", "river's", "Share"], [[f"{ours:.0f}", f"{river:.0f}", f"{ours / river:.0%}"]]
    )


def cost_of(scoring, messages, words, vocabulary, classes):
    """Seconds and MB to learn and then score random texts, whose words follow Zipf's law."""
    warm_up()
    choose, weights = (
        random.Random(0),
        list(itertools.accumulate(1 / rank for rank in range(1, vocabulary + 1))),
    )
    names = [f"w{rank}".translate(str.maketrans("0123456789", "aeioubcdfg")) for rank in range(vocabulary)]
    texts = [" ".join(choose.choices(names, cum_weights=weights, k=words)) for _ in range(2 * messages)]
    labels, model, before = choose.choices(range(classes), k=messages), TextClassifier(scoring), megabytes()
    with on_cores(1):
        began = time.perf_counter()
        for at in range(0, messages, 1000):
            model.partial_fit(texts[at : at + 1000], labels[at : at + 1000])
        for at in range(messages, 2 * messages, 1000):
            model.predict_proba(texts[at : at + 1000])
        return time.perf_counter() - began, megabytes() - before


def growth(_):
    def row(change):
        costs = [apart(cost_of, scoring, *(USUAL | change).values()) for scoring in RULES]
        title = ", ".join(f"{value:,} {name}" for name, value in change.items()) or "The usual job"
        return title, *(f"{seconds:.2f} s, {size:.0f} MB" for seconds, size in costs)

    print_table(["Job", *RULES], map(row, [{}, *LARGER]))


def cores(arguments):
    def row(name, scoring):
        texts, labels = read_corpus(arguments.corpora, name)
        model = TextClassifier(scoring).fit(texts[::2], labels[::2])

        def on(count, job):
            with on_cores(count):
                job()

        jobs = (
            lambda: TextClassifier(scoring).fit(texts[::2], labels[::2]),
            lambda: model.predict_proba(texts[1::2]),
        )
        times = (median_seconds([partial(on, count, job) for count in (1, 2)], 3) for job in jobs)
        return name, scoring, *(f"{one / two:.1f}x" for one, two in times)

    warm_up()
    cases = itertools.product(["sms:200000", "enron1:40000"], RULES)
    print_table(["Stream", "Rule", "Learning", "Scoring"], itertools.starmap(row, cases))


def model_log(arguments):
    """A learner writes a log from a backlog. A reader then fetches and applies it, as each process must."""

    def row(name, scoring, size):
        with scratch_model(arguments.kafka, "confluent-kafka", PARTITIONS) as (model, flags, admin):
            records = itertools.islice(records_of(arguments, name, has_ids=scoring == "stack"), size)
            fill_topic(arguments.kafka, admin, f"{model}.labels", PARTITIONS, records)
            with service("learner", *flags, "--snapshot-interval", "3600", scoring=scoring):
                drain_rate(admin, f"{model}.learners", size)
            replica, read, topic = Replica(), 0, f"{model}.model"
            with (
                closing(open_log(Settings(kafka=arguments.kafka))) as log,
                closing(log.reader(topic, None, lambda _: {0: 0})) as reader,
            ):
                end, began = log.end(topic), time.perf_counter()
                while replica.position < end:
                    for batch in reader.read(1):
                        read += sum(map(len, batch.values))
                        list(map(replica.apply, batch.offsets, batch.values))
                return name, scoring, f"{read / size:.0f}", f"{size / (time.perf_counter() - began):,.0f}"

    warm_up()
    cases = [
        (name, scoring, size) for name, size in (("sms", 1_000_000), ("enron1", 150_000)) for scoring in RULES
    ]
    print_table(["Stream", "Rule", "Bytes a label", "Labels a second"], itertools.starmap(row, cases))


def main():
    options = parser(__doc__)
    options.add_argument("--kafka", default="127.0.0.1:9092")
    run_parts(options, {"memory": memory, "growth": growth, "cores": cores, "log": model_log})


if __name__ == "__main__":
    main()
