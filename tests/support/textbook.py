"""Every rule and setting, worked out afresh on dense matrices from the messages that a model holds."""

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer

from stream_nb.model.settings import SCORING_RULES

TEXTBOOK_RULES = [scoring for scoring in SCORING_RULES if scoring != "stack"]


class Textbook:
    def __init__(self, texts, labels, *, alpha=1, priors="learned", unseen="ignored", binary=False, **words):
        self.alpha, self.smooths, self.binary = alpha, unseen == "smoothed", binary
        self.analyse = CountVectorizer(
            ngram_range=words.get("ngram_range", (1, 1)), stop_words=words.get("stop_words")
        ).build_analyzer()
        self.classes = sorted(set(labels))
        self.learned = {word for text in texts for word in self.analyse(text)}
        self.words = sorted(self.learned)
        matrix = self.matrix(texts)
        least, most = (
            limit * len(texts) if isinstance(limit, float) else limit
            for limit in (words.get("min_df", 1), words.get("max_df", 1.0))
        )
        kept = [at for at, messages in enumerate((matrix > 0).sum(axis=0)) if least <= messages <= most]
        kept = sorted(kept, key=lambda at: -matrix[:, at].sum())[: words.get("max_features")]
        self.words, matrix = [self.words[at] for at in kept], matrix[:, kept]

        membership = np.array([[label == one for label in labels] for one in self.classes], float)
        self.messages = membership.sum(axis=1)
        self.counts, self.presences = membership @ matrix, membership @ (matrix > 0)
        shares = {"learned": self.messages, "uniform": np.ones(len(self.classes))}.get(str(priors))
        shares = np.array([priors[label] for label in self.classes]) if shares is None else shares
        self.log_priors = np.log(shares / shares.sum())

    def matrix(self, texts):
        places, matrix = (
            {word: at for at, word in enumerate(self.words)},
            np.zeros((len(texts), len(self.words))),
        )
        for row, text in zip(matrix, texts, strict=True):
            np.add.at(row, [places[word] for word in self.analyse(text) if word in places], 1)
        return np.minimum(matrix, 1) if self.binary else matrix

    def unseen(self, text, *, once=False):
        words = [word for word in self.analyse(text) if word not in self.learned and self.smooths]
        return len(set(words) if once or self.binary else words)

    def scores(self, scoring, text):
        (x,), alpha = self.matrix([text]), self.alpha
        if scoring == "bernoulli":
            total = self.messages + 2 * alpha
            present = (self.presences + alpha) / total[:, None]
            known = np.log(np.where(x > 0, present, 1 - present)).sum(axis=1)
            return self.log_priors + known + self.unseen(text, once=True) * np.log(alpha / total)
        counts, unseen, copies = self.counts, self.unseen(text), 1
        if scoring == "fusion":
            counts, x, copies = np.hstack([counts, self.presences]), np.hstack([x, x > 0]), 2
            unseen += self.unseen(text, once=True)
        if scoring == "complement":
            counts = counts.sum(axis=0) - counts
        total = counts.sum(axis=1) + alpha * copies * max(len(self.words), 1)
        mass = np.log((counts + alpha) / total[:, None]) @ x + unseen * np.log(alpha / total)
        return -mass if scoring == "complement" else self.log_priors + mass

    def probabilities(self, scoring, text):
        if scoring in ("vote", "average", "confidence"):
            first, second = (self.probabilities(member, text) for member in ("multinomial", "bernoulli"))
            if scoring == "confidence":
                return first if np.ptp(first) > np.ptp(second) else second
            return (first + second) / 2
        return softmax(self.scores(scoring, text))


def random_settings(choose):
    """Each setting is left at its default more often than not, so that each meets the others both ways."""
    options = {
        "alpha": [0.01, 7],
        "priors": ["uniform", {"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.15, "e": 0.25}],
        "unseen": ["smoothed"],
        "binary": [True],
        "min_df": [2, 0.02],
        "max_df": [20, 0.3],
        "max_features": [1, 30],
        "ngram_range": [(1, 2), (2, 3)],
        "stop_words": [["free", "naïve", "42"]],
    }
    return {name: choose.choice(values) for name, values in options.items() if choose.random() < 0.3}
