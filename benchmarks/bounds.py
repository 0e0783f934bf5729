"""The default model under an endless vocabulary, and under a small cap."""

import multiprocessing
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor

from accuracy import error
from common import print_table
from corpora import read_corpus

from stream_nb import TextClassifier

BATCH = 1000
WORDS = 8


def new_words():
    letters = os.urandom(5 * WORDS * BATCH).hex(" ", 5).translate(str.maketrans("0123456789", "ghijklmnop"))
    return [letters[at : at + 11 * WORDS] for at in range(0, len(letters), 11 * WORDS)]


def flood(corpora, messages, half_life):
    """In a process of its own, whose peak memory is then the model's."""
    model, labels, rows = TextClassifier(half_life=half_life), ["ham", "spam"] * (BATCH // 2), []
    model.partial_fit(new_words(), labels).predict(["warm up"])
    for tenth in range(1, 11):
        seconds = 0
        for _ in range(messages // 10 // BATCH):
            texts, began = new_words(), time.perf_counter()
            model.predict_proba(texts)
            model.partial_fit(texts, labels)
            seconds += time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        rows.append((tenth * messages // 10, messages / 10 / seconds, peak, model.vocabulary_size))
    enron = read_corpus(corpora, "enron1")
    return rows, error(model, *enron), error(TextClassifier(half_life=half_life), *enron)


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(flood, *arguments).result()


def endless_words(arguments):
    rows, *_ = in_new_process(arguments.corpora, arguments.messages, None)
    cells = ([f"{done:,}", f"{rate:,.0f}", f"{peak:,.0f} MB", f"{size:,}"] for done, rate, peak, size in rows)
    print_table(["Messages", "Scored and learned a second", "Peak memory", "Features"], cells)


def after_the_flood(arguments):
    def row(half_life):
        rows, full, fresh = in_new_process(arguments.corpora, arguments.messages, half_life)
        return [f"{half_life:,}", f"{rows[-1][3]:,}", f"{full:.2f}%", f"{fresh:.2f}%"]

    print_table(
        ["Half-life", "Features after the flood", "Errors on enron1", "A fresh model's"],
        map(row, arguments.half_lives),
    )


def small_cap(arguments):
    enron = read_corpus(arguments.corpora, "enron1")
    rows = (
        [f"{cap or 'none'}", f"{error(TextClassifier(feature_cap=cap), *enron):.2f}%"]
        for cap in (0, 100_000, 20_000)
    )
    print_table(["Cap on features", "Errors on enron1"], rows)
