"""Scores texts by the rule that the settings name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Floats, Ints, Rows
from stream_nb.kernels.scoring import softmax
from stream_nb.model.coverage import scored_words
from stream_nb.model.features.base import Features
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
        self.view, scoring = view, scoring or view.settings.scoring
        self._combine = _COMBINATIONS.get(scoring)
        self.stack = Stack(view) if scoring == "stack" else None
        classic = [Multinomial, Bernoulli] if self._combine else [] if self.stack else [_CLASSIC[scoring]]
        self.members = [make(view) for make in classic]

    def score(self, texts: list[str], *, counts_words: bool = False) -> Scores:
        view, extractor = self.view, self.view.store.extractor
        prepared = extractor.prepare(texts)
        view.catch_up()
        for member in [self.stack] if self.stack else self.members:
            member.catch_up()
        outputs = [np.zeros((len(texts), len(view.labels))) for _ in range(len(self.members) or 1)]
        done = words = known_words = 0
        for features in extractor.chunks(
            prepared, self.stack.evidence.most_messages if self.stack else len(texts) + 1
        ):
            rows = view.counts.vocabulary.rows(features.buffer, features.spans, admit=False)
            own = [output[done : done + len(features.ends)] for output in outputs]
            if self.stack:
                self.stack.score(features, rows, *own)
            else:
                self._classic(features, rows, own)
            if counts_words:
                found, known = scored_words(view.counts, features, rows)
                words, known_words = words + found, known_words + known
            done += len(features.ends)
        probabilities = self._combine(*outputs) if self._combine else outputs[0]
        return Scores(view.labels, probabilities, words, known_words, view.thresholds)

    def _classic(self, features: Features, rows: Rows, outputs: list[Floats]) -> None:
        """Write each member's probabilities."""
        for member, scores in zip(self.members, outputs, strict=True):
            for weights in member.weights:
                selected, ends = self.view.selected(features, rows, once=weights.is_binary)
                weights.add(self.view, selected, ends, member.terms, scores)
            softmax(scores, member.base)
