"""Each contender learns and scores a batch of raw texts. `score` gives what `verdicts` turns into labels."""

import re
import string
import tempfile
from pathlib import Path

import numpy as np
import vowpalwabbit
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

from stream_nb import TextClassifier

_HAN = re.compile("[\u4e00-\u9fff]")


class Contender:
    """With `has_pairs` it counts pairs of words too, as the default does, and a Han character is a word."""

    def __init__(self, texts, labels, has_pairs):
        self.classes, self.has_pairs = sorted(set(labels)), has_pairs
        self.is_unspaced = has_pairs and bool(_HAN.search(texts[0]))

    def stream(self, steps):
        """The scores of each step's messages, after its labels."""
        return [(self.learn(texts, labels), self.score(messages))[1] for texts, labels, messages in steps]

    def verdicts(self, scores):
        return [self.classes[column] for batch in scores for column in np.argmax(batch, axis=1)]


class StreamNB(Contender):
    name = "stream-nb"

    def start(self):
        model = TextClassifier(None if self.has_pairs else "multinomial")
        self.learn, self.score = model.partial_fit, model.predict_proba


class ScikitLearn(Contender):
    name = "scikit-learn"

    def start(self):
        options = {"ngram_range": (1, 1 + self.has_pairs), "analyzer": "char" if self.is_unspaced else "word"}
        # A quarter of the default width, which makes it faster.
        self._vectorizer = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None, **options)
        self._model = MultinomialNB()

    def learn(self, texts, labels):
        self._model.partial_fit(self._vectorizer.transform(texts), labels, classes=self.classes)

    def score(self, texts):
        return self._model.predict_proba(self._vectorizer.transform(texts))


def river_model(has_pairs=False):
    return feature_extraction.BagOfWords(ngram_range=(1, 1 + has_pairs)) | naive_bayes.MultinomialNB()


class VowpalWabbit(Contender):
    name = "Vowpal Wabbit, from Python"
    # It splits on spaces itself, so one table lookup a byte is all the preparation that it needs.
    _BLANKED = (string.punctuation + string.whitespace + "\0").encode()
    _FOLD = bytes.maketrans(
        _BLANKED + string.ascii_uppercase.encode(), b" " * len(_BLANKED) + string.ascii_lowercase.encode()
    )

    def __init__(self, texts, labels, has_pairs):
        super().__init__(texts, labels, has_pairs)
        size = len(self.classes)
        self._targets = dict(zip(self.classes, [-1, 1] if size == 2 else range(1, size + 1), strict=True))
        link = "--link logistic" if size == 2 else f"--oaa {size} --probabilities"
        self._options = f"--quiet --loss_function logistic {link}{' --ftrl --ngram 2' * has_pairs}".split()

    def start(self):
        self._model = vowpalwabbit.Workspace(arg_list=self._options)

    def learn(self, texts, labels):
        for text, label in zip(self._folded(texts), labels, strict=True):
            self._model.learn(f"{self._targets[label]} | {text}")

    def score(self, texts):
        return self._as_rows([self._model.predict(f"| {text}") for text in self._folded(texts)])

    def _folded(self, texts):
        return [
            text.encode().translate(self._FOLD).decode()
            for text in (map(" ".join, texts) if self.is_unspaced else texts)
        ]

    def _as_rows(self, found):
        return np.array([1 - np.array(found), found]).T if len(self.classes) == 2 else found


class VowpalWabbitDriver(VowpalWabbit):
    """Its own C++ loop reads the whole stream from a file that was tokenised beforehand."""

    name = "Vowpal Wabbit's driver"

    def prepare(self, steps):
        tokens = re.compile(
            rf"{_HAN.pattern}|[^\W\u4e00-\u9fff]+|[^\w\s:|\0]" if self.has_pairs else r"\b\w\w+\b"
        )
        self._folder, self._is_scored = tempfile.TemporaryDirectory(), []
        self._input, self._output = (Path(self._folder.name, name) for name in ("stream", "predictions"))
        with self._input.open("w") as file:
            for texts, labels, messages in steps:
                targets = [*map(self._targets.get, labels), *[""] * len(messages)]
                for target, text in zip(targets, texts + messages, strict=True):
                    print(target, "|", *tokens.findall(text.lower()), file=file)
                self._is_scored += [target == "" for target in targets]

    def start(self):
        pass

    def stream(self, steps):
        vowpalwabbit.Workspace(arg_list=[*self._options, "-d", str(self._input)]).finish()

    def verdicts(self, _):
        """From a second run, since it would print a prediction for each label too."""
        vowpalwabbit.Workspace(
            arg_list=[*self._options, "-d", str(self._input), "-p", str(self._output)]
        ).finish()
        pairs = zip(self._output.read_text().splitlines(), self._is_scored, strict=True)
        rows = [
            [float(cell.rpartition(":")[2]) for cell in line.split()]
            for line, is_scored in pairs
            if is_scored
        ]
        return super().verdicts([self._as_rows(np.squeeze(rows))])
