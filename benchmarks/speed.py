"""The library on raw text, on one core, beside scikit-learn, river and Vowpal Wabbit."""

import statistics
from functools import partial

from common import alternate, median_seconds, on_cores, parser, print_table, run_parts, warm_up
from corpora import read_corpus
from peers import ScikitLearn, StreamNB, VowpalWabbit, VowpalWabbitDriver, river_model

from stream_nb import TextClassifier
from stream_nb.model.settings import SCORING_RULES

BATCH = 1000
CONTENDERS = [StreamNB, VowpalWabbitDriver, VowpalWabbit, ScikitLearn]
CORPORA = ["sms", "enron1", "20news", "zh_waimai", "crisislex26"]
STREAMS = ["sms:600000", "enron1:150000", "zh_waimai:200000"]
RIVER_MESSAGES = 5000


def steps_of(texts, labels):
    """Of each 2,000 messages, every other one is learned, and then the rest are scored."""
    spans = (slice(at, at + 2 * BATCH) for at in range(0, len(texts) - 1, 2 * BATCH))
    return [(texts[span][::2], labels[span][::2], texts[span][1::2]) for span in spans]


def race(texts, labels, has_pairs, rounds):
    """Our rate and our lead over each peer, each with its accuracy."""
    steps, scores = steps_of(texts, labels), {}
    contenders = [make(texts, labels, has_pairs) for make in CONTENDERS]
    contenders[1].prepare(steps)

    def run(contender):
        contender.start()
        scores[contender] = contender.stream(steps)

    times = median_seconds([partial(run, one) for one in contenders], rounds)
    for contender, seconds in zip(contenders, times, strict=True):
        pairs = zip(contender.verdicts(scores[contender]), labels[1::2], strict=True)
        figure = (
            f"{len(texts) / seconds:,.0f}" if contender is contenders[0] else f"{seconds / times[0]:.1f}x"
        )
        yield f"{figure} ({statistics.fmean(verdict == label for verdict, label in pairs):.1%})"


def batches(has_pairs, arguments):
    def row(name):
        rounds = 1 if ":" in name else arguments.rounds  # a long stream evens itself out
        return [name, *race(*read_corpus(arguments.corpora, name), has_pairs, rounds)]

    print_table(["Corpus", *(one.name for one in CONTENDERS)], map(row, arguments.names or CORPORA + STREAMS))


def one_at_a_time(arguments):
    def row(name):
        texts, labels = (column[:RIVER_MESSAGES] for column in read_corpus(arguments.corpora, name))
        makers = river_model, partial(TextClassifier, "multinomial"), TextClassifier
        jobs = [lambda make=make: alternate(make(), texts, labels) for make in makers]
        river, *ours = (seconds / len(texts) * 1e6 for seconds in median_seconds(jobs, 3))
        return [name, f"{river:.0f} µs", *(f"{one:.0f} µs, {river / one:.1f}x" for one in ours)]

    print_table(["Corpus", "river", "Multinomial", "Default"], map(row, arguments.names or CORPORA))


def rules(arguments):
    names = arguments.names or CORPORA[:3]
    corpora = [[column[:RIVER_MESSAGES] for column in read_corpus(arguments.corpora, name)] for name in names]

    def row(scoring, **more):
        jobs = [lambda one=one: alternate(TextClassifier(scoring, **more), *one) for one in corpora]
        cells = (
            f"{seconds / len(texts) * 1e6:.0f} µs"
            for seconds, (texts, _) in zip(median_seconds(jobs, 1), corpora, strict=True)
        )
        return [", ".join([scoring, *(f"{name}={value}" for name, value in more.items())]), *cells]

    others = [row(scoring) for scoring in SCORING_RULES if scoring != "stack"]
    print_table(
        ["Rule", *names], [*others, row("multinomial", min_df=2), row("multinomial", max_features=5000)]
    )


def main():
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", help="corpora, or streams such as sms:100000")
    options.add_argument("--rounds", type=int, default=3)
    parts = {
        "multinomial": partial(batches, False),
        "default": partial(batches, True),
        "singles": one_at_a_time,
        "rules": rules,
    }
    warm_up()
    with on_cores(1):
        run_parts(options, parts)


if __name__ == "__main__":
    main()
