"""Each contender learns and scores a batch of raw texts. `score` gives what `verdicts` turns into labels."""

import string

import numpy as np
import pandas as pd
import vowpalwabbit
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from stream_nb import TextClassifier


class Contender:
    def __init__(self, classes):
        self.classes = classes  # sorted

    def verdicts(self, probabilities):
        return [self.classes[column] for column in np.argmax(probabilities, axis=1)]


class StreamNB(Contender):
    name = "stream-nb, multinomial"
    scoring = "multinomial"

    def __init__(self, classes):
        super().__init__(classes)
        model = TextClassifier(self.scoring)
        self.learn, self.score = model.partial_fit, model.predict_proba


class DefaultModel(StreamNB):
    name = "stream-nb, default"
    scoring = "stack"


class ScikitLearn(Contender):
    name = "scikit-learn"

    def __init__(self, classes):
        super().__init__(classes)
        # A quarter of the default width, which makes it faster.
        self._vectorizer = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None)
        self._model = MultinomialNB()

    def learn(self, texts, labels):
        self._model.partial_fit(self._vectorizer.transform(texts), labels, classes=self.classes)

    def score(self, texts):
        return self._model.predict_proba(self._vectorizer.transform(texts))


class River(Contender):
    name = "river"

    def __init__(self, classes):
        super().__init__(classes)
        # Called directly, which spares the cost of a pipeline, and with our words: accents stay.
        self._words = feature_extraction.BagOfWords(strip_accents=False).transform_one
        self._model = naive_bayes.MultinomialNB()

    def learn(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            self._model.learn_one(self._words(text), label)

    def score(self, texts):
        return [self._model.predict_proba_one(self._words(text)) for text in texts]

    def verdicts(self, probabilities):
        return [max(row, key=row.get) for row in probabilities]


class RiverBatches(Contender):
    name = "river, mini-batches"

    def __init__(self, classes):
        super().__init__(classes)
        self._model = feature_extraction.BagOfWords(strip_accents=False) | naive_bayes.MultinomialNB()

    def learn(self, texts, labels):
        self._model.learn_many(pd.Series(texts), pd.Series(labels))

    def score(self, texts):
        return self._model.predict_proba_many(pd.Series(texts))

    def verdicts(self, probabilities):
        return probabilities.idxmax(axis=1).tolist()


class VowpalWabbit(Contender):
    name = "Vowpal Wabbit"
    # It splits on spaces itself, so one table lookup a byte is all the preparation that it needs.
    _BLANKED = (string.punctuation + string.whitespace + "\0").encode()
    _FOLD = bytes.maketrans(
        _BLANKED + string.ascii_uppercase.encode(), b" " * len(_BLANKED) + string.ascii_lowercase.encode()
    )

    def __init__(self, classes):
        super().__init__(classes)
        is_binary = len(classes) == 2
        self._targets = dict(zip(classes, [-1, 1] if is_binary else range(1, len(classes) + 1), strict=True))
        link = "--link logistic" if is_binary else f"--oaa {len(classes)} --probabilities"
        self._model = vowpalwabbit.Workspace(f"--quiet --loss_function logistic {link}")

    def learn(self, texts, labels):
        for text, label in zip(texts, labels, strict=True):
            self._model.learn(f"{self._targets[label]} | {text.encode().translate(self._FOLD).decode()}")

    def score(self, texts):
        return [self._model.predict(f"| {text.encode().translate(self._FOLD).decode()}") for text in texts]

    def verdicts(self, probabilities):
        return super().verdicts(
            [[1 - p, p] for p in probabilities] if len(self.classes) == 2 else probabilities
        )


CONTENDERS = [StreamNB, DefaultModel, ScikitLearn, River, RiverBatches, VowpalWabbit]
