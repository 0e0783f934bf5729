"""What each scoring rule costs beside multinomial, when each message is scored and then learned."""

from common import alternate, median_seconds, parser, print_machine, print_table, read_corpus

from stream_nb import TextClassifier
from stream_nb.model.settings import SCORING_RULES

SETTINGS = [
    *({"scoring": scoring} for scoring in SCORING_RULES),
    *({"scoring": "multinomial", **mask} for mask in ({"min_df": 2}, {"max_features": 5000})),
]


def main():
    options = parser(__doc__)
    options.add_argument("--names", nargs="+", default=["sms", "enron1", "20news"])
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    columns = []
    for name in arguments.names:
        corpus = read_corpus(arguments.corpora, name)
        jobs = [lambda one=one, corpus=corpus: alternate(TextClassifier(**one), *corpus) for one in SETTINGS]
        times = median_seconds(jobs, arguments.rounds)
        columns.append([f"{one / len(corpus[0]) * 1e6:.0f} µs, {one / times[0]:.1f}x" for one in times])

    print_machine()
    names = [
        ", ".join(value if key == "scoring" else f"{key}={value}" for key, value in one.items())
        for one in SETTINGS
    ]
    print_table(["Rule", *arguments.names], zip(names, *columns, strict=True))


if __name__ == "__main__":
    main()
