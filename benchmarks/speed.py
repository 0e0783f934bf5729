"""Learning and scoring from raw text, on one core, beside scikit-learn, river and Vowpal Wabbit."""

import gc
import statistics
import time

from common import parser, print_machine, read_corpus
from peers import CONTENDERS, DefaultModel, StreamNB


def measure(contender, texts, labels, size):
    """A new model learns every other message and scores the rest. Returns both rates, and the accuracy."""
    model = contender(sorted(set(labels)))
    starts = range(0, len(texts), 2 * size)
    lessons = [(texts[at : at + 2 * size : 2], labels[at : at + 2 * size : 2]) for at in starts]
    unseen = [batch for at in starts if (batch := texts[at + 1 : at + 2 * size : 2])]
    gc.collect()
    began = time.perf_counter()
    for lesson in lessons:
        model.learn(*lesson)
    learned = time.perf_counter()
    scores = [model.score(batch) for batch in unseen]
    scored = time.perf_counter()
    verdicts = [verdict for batch in scores for verdict in model.verdicts(batch)]
    accuracy = statistics.mean(
        verdict == label for verdict, label in zip(verdicts, labels[1::2], strict=True)
    )
    return len(texts[::2]) / (learned - began), len(verdicts) / (scored - learned), accuracy


def main():
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", default=["sms", "enron1", "20news"])
    options.add_argument("--batch", type=int, default=1000)
    options.add_argument("--rounds", type=int, default=5)
    arguments = options.parse_args()
    measure(DefaultModel, ["load the kernels"] * 4, ["a", "a", "b", "b"], 2)
    measure(StreamNB, ["load the kernels"] * 4, ["a", "a", "b", "b"], 2)

    print_machine()
    lead = "Multinomial's lead"
    print(f"| Corpus | Model | Learned a second | {lead} | Scored a second | {lead} | Accuracy |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in arguments.names:
        texts, labels = read_corpus(arguments.corpora, name)
        # Contenders take turns, so that a busy moment does not fall on one alone.
        rounds = [
            [measure(contender, texts, labels, arguments.batch) for contender in CONTENDERS]
            for _ in range(arguments.rounds)
        ]
        medians = [
            list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)
        ]
        for contender, (learning, scoring, accuracy) in zip(CONTENDERS, medians, strict=True):
            cells = [name, contender.name]
            for rate, ours in zip((learning, scoring), medians[0], strict=False):
                cells += [f"{rate:,.0f}", "" if contender is StreamNB else f"{ours / rate:.1f}x"]
            print(f"| {' | '.join(cells)} | {accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    main()
