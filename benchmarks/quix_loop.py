"""Quix Streams with river, as a learner or a scorer. Its pins differ from ours, so it runs apart."""

import sys
from pathlib import Path

from corpora import read_corpus
from quixstreams import Application
from river import feature_extraction, naive_bayes


def main(corpora, name, role, kafka, topic, group, *pairs):
    # Called directly, which spares the cost of a pipeline.
    words = feature_extraction.BagOfWords(strip_accents=False, ngram_range=(1, 1 + bool(pairs))).transform_one
    model = naive_bayes.MultinomialNB()
    for text, label in zip(*read_corpus(Path(corpora), name), strict=True):
        model.learn_one(words(text), label)

    def predict(record):
        found = model.predict_proba_one(words(record["text"]))
        return {"id": record.get("id"), "label": max(found, key=found.get), "probabilities": found}

    app = Application(
        kafka, consumer_group=group, auto_offset_reset="earliest", commit_interval=0.5, loglevel=None
    )
    records = app.dataframe(app.topic(topic))
    if role == "learner":
        records.update(lambda record: model.learn_one(words(record["text"]), record["label"]))
    else:
        records.apply(predict).to_topic(app.topic(group))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
