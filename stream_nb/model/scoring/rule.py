"""Scores texts by the rule that the settings name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Floats, Ints, Rows
from stream_nb.kernels.scoring import softmax
from stream_nb.model.ahead import ahead
from stream_nb.model.coverage import scored_words
from stream_nb.model.features.base import Features, chunked
from stream_nb.model.labels import UNSURE, Label
from stream_nb.model.scoring.classic import Bernoulli, ClassicRule, Complement, Fusion, Multinomial
from stream_nb.model.scoring.view import View
from stream_nb.model.stack.rule import Stack


def _mean(multinomial: Floats, bernoulli: Floats) -> Floats:
    return (multinomial + bernoulli) / 2


def _more_confident(multinomial: Floats, bernoulli: Floats) -> Floats:
    is_wider = np.ptp(multinomial, axis=1, keepdims=True) > np.ptp(bernoulli, axis=1, keepdims=True)
    return np.where(is_wider, multinomial, bernoulli)


_CLASSIC: dict[str, Callable[[View], ClassicRule]] = {
    rule.name: rule for rule in (Multinomial, Bernoulli, Complement, Fusion)
}
# Where two members agree, their mean has the same verdict. So the mean is the whole of a vote.
_COMBINATIONS = {"vote": _mean, "average": _mean, "confidence": _more_confident}


class Scores(NamedTuple):
    """A batch, scored by one state of the model."""

    classes: list[Label]  # sorted
    probabilities: Floats  # by text and class
    words: int  # where they were to be counted
    known_words: int
    thresholds: Floats | None

    @property
    def outcomes(self) -> list[Label]:
        return self.classes if self.thresholds is None else [*self.classes, UNSURE]

    def verdicts(self) -> Ints:
        """For each text, its place among the `outcomes`."""
        best: Ints = self.probabilities.argmax(axis=1)
        if self.thresholds is not None:
            best[self.probabilities.max(axis=1) < self.thresholds[best]] = len(self.classes)
        return best


class Rule:
    """By default it is the view's own. A view for a combination can serve every rule at once."""

    def __init__(self, view: View, scoring: str | None = None) -> None:
        self.view, self._scoring = view, scoring or view.settings.scoring
        self.stack = Stack(view) if self._scoring == "stack" else None
        self.members: list[ClassicRule] = []
        if self._scoring in _COMBINATIONS:
            self.members = [Multinomial(view), Bernoulli(view)]
        elif not self.stack:
            self.members = [_CLASSIC[self._scoring](view)]

    def score(self, texts: list[str], *, counts_words: bool = False) -> Scores:
        view = self.view
        prepared = view.store.extractor.prepare(texts)
        self.catch_up()
        probabilities, done, words, known_words = np.zeros((len(texts), len(view.labels))), 0, 0, 0
        chunks = chunked(prepared, self.stack.evidence.most_messages if self.stack else len(texts) + 1)
        for features, rows in ahead(view.store.look_up, chunks):
            self.score_chunk(features, rows, probabilities[done : (done := done + len(features.ends))])
            if counts_words:
                found, known = scored_words(view.counts, features, rows)
                words, known_words = words + found, known_words + known
        return Scores(view.labels, probabilities, words, known_words, view.thresholds)

    def catch_up(self) -> None:
        self.view.catch_up()
        for member in [self.stack] if self.stack else self.members:
            member.catch_up()

    def score_chunk(self, features: Features, rows: Rows, probabilities: Floats) -> None:
        """After `catch_up`. It takes zeros for the probabilities."""
        if self.stack:
            self.stack.score(features, rows, probabilities)
        elif len(self.members) == 1:
            self._classic(self.members[0], features, rows, probabilities)
        else:
            self._combined(features, rows, probabilities)

    def _classic(self, member: ClassicRule, features: Features, rows: Rows, scores: Floats) -> None:
        for weights in member.weights:
            selected, ends = self.view.selected(features, rows, once=weights.is_binary)
            weights.add(self.view, selected, ends, member.terms, scores)
        softmax(scores, member.base)

    def _combined(self, features: Features, rows: Rows, probabilities: Floats) -> None:
        each = np.zeros((len(self.members), *probabilities.shape))
        for member, scores in zip(self.members, each, strict=True):
            self._classic(member, features, rows, scores)
        probabilities[:] = _COMBINATIONS[self._scoring](*each)
