"""`stream_nb.sklearn` and `stream_nb.river` beside the classes that they replace, on the same inputs."""

from functools import partial

import numpy as np
import pandas as pd
from common import alternate, median_seconds, on_cores, parser, print_machine, print_table
from corpora import read_corpus
from river import feature_extraction
from river import naive_bayes as rivers
from sklearn import naive_bayes as scikit_learns
from sklearn.feature_extraction.text import CountVectorizer

import stream_nb.river
import stream_nb.sklearn

BATCH = 1000
RULES = "MultinomialNB", "BernoulliNB", "ComplementNB"
# river's Bernoulli and complement walk the vocabulary for each prediction, so they get few messages.
RIVER_MESSAGES = 100


def fit_and_score(make, matrix, labels):
    make().fit(matrix, labels).predict_proba(matrix)


def stream_batches(make, batches, classes):
    model = make()
    for matrix, labels in batches:
        model.partial_fit(matrix, labels, classes=classes).predict_proba(matrix)


def learn_and_score_many(make, frame, labels):
    model = make()
    model.learn_many(frame, labels)
    model.predict_proba_many(frame)


def jobs_on(texts, labels):
    """By name: the two libraries, and what to do with one of their classes."""
    matrix, array, words = (
        CountVectorizer().fit_transform(texts),
        np.array(labels),
        feature_extraction.BagOfWords(),
    )
    batches = [(matrix[at : at + BATCH], array[at : at + BATCH]) for at in range(0, len(texts), BATCH)]
    bags = list(map(words.transform_one, texts[:RIVER_MESSAGES]))
    frame, series = words.transform_many(pd.Series(texts[:BATCH])), pd.Series(labels[:BATCH])
    matrices, dicts = (stream_nb.sklearn, scikit_learns), (stream_nb.river, rivers)
    return {
        "scikit-learn, `fit`": (matrices, partial(fit_and_score, matrix=matrix, labels=array)),
        "scikit-learn, `partial_fit`": (
            matrices,
            partial(stream_batches, batches=batches, classes=np.unique(array)),
        ),
        "river, one at a time": (dicts, lambda make: alternate(make(), bags, labels[:RIVER_MESSAGES])),
        "river, mini-batch": (dicts, partial(learn_and_score_many, frame=frame, labels=series)),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", default=["sms", "enron1", "20news"])
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    print_machine()

    def lead(job, modules, rule):
        jobs = [partial(job, getattr(module, rule)) for module in modules]
        jobs[0]()  # loads the kernels
        ours, theirs = median_seconds(jobs, arguments.rounds)
        return f"{theirs / ours:,.1f}x"

    rows = (
        [name, title, *(lead(job, modules, rule) for rule in RULES)]
        for name in arguments.names
        for title, (modules, job) in jobs_on(*read_corpus(arguments.corpora, name)).items()
    )
    with on_cores(1):
        print_table(["Corpus", "Beside", *RULES], rows)


if __name__ == "__main__":
    main()
