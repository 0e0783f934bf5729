"""Two published results of multinomial Naive Bayes on 20 Newsgroups, run again."""

from common import parser
from corpora import read_corpus
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import stream_nb.sklearn
from stream_nb import TextClassifier

FOUR_GROUPS = {"sci.space", "rec.sport.hockey", "talk.politics.guns", "comp.graphics"}


def print_row(run, published, vectorizer, train, test, raw=None):
    ours, theirs = (
        module.MultinomialNB().fit(vectorizer.transform(train[0]), train[1])
        for module in (stream_nb.sklearn, naive_bayes)
    )
    matrix = vectorizer.transform(test[0])
    differing = (ours.predict(matrix) != theirs.predict(matrix)).sum()
    from_text = f"{raw.score(*test):.2%}" if raw else ""
    print(f"| {run} | {published} | {ours.score(matrix, test[1]):.2%} | {differing} | {from_text} |")


def main():
    folder = parser(__doc__).parse_args().corpora
    print("| Run | Published | `stream_nb.sklearn` | Predictions unlike scikit-learn's | `TextClassifier` |")
    print("|---|--:|--:|--:|--:|")

    def parts(split, groups=None):
        return [
            read_corpus(
                folder,
                "20news",
                lambda row, part=part: row[split] == part and (not groups or row["label"] in groups),
            )
            for part in ("train", "test")
        ]

    vectorizer = CountVectorizer(stop_words="english", max_features=10_000).fit(
        read_corpus(folder, "20news")[0]
    )
    print_row("A", "67.19%", vectorizer, *parts("split_a"))

    words, (train, test) = (
        {"stop_words": "english", "max_features": 5000, "min_df": 3},
        parts("split", FOUR_GROUPS),
    )
    vectorizer, raw = (
        CountVectorizer(**words).fit(train[0]),
        TextClassifier("multinomial", **words).fit(*train),
    )
    print_row("B, on its training posts", "91.82%", vectorizer, train, train, raw)
    print_row("B", "88.36%", vectorizer, train, test, raw)


if __name__ == "__main__":
    main()
