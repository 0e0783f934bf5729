"""Scores texts by the rule that the settings name."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Floats
from stream_nb.kernels.scoring import softmax
from stream_nb.model.labels import Label
from stream_nb.model.scoring.classic import Bernoulli, ClassicRule, Complement, Fusion, Multinomial
from stream_nb.model.scoring.view import View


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
    words: int
    known_words: int


class Rule:
    """By default it is the view's own. A view for a combination can serve every rule at once."""

    def __init__(self, view: View, scoring: str | None = None) -> None:
        self.view, scoring = view, scoring or view.settings.scoring
        self._combine = _COMBINATIONS.get(scoring)
        self.members = [Multinomial(view), Bernoulli(view)] if self._combine else [_CLASSIC[scoring](view)]

    def catch_up(self) -> None:
        self.view.catch_up()
        for member in self.members:
            member.catch_up()

    def score(self, texts: list[str]) -> Scores:
        view, counts = self.view, self.view.counts
        chunks = counts.extractor.extract(texts)
        self.catch_up()
        outputs = [np.zeros((len(texts), len(view.labels))) for _ in self.members]
        done = words = known_words = 0
        for features in chunks:
            rows, known = counts.vocabulary.rows(features.buffer, features.spans, admit=False), None
            for member, output in zip(self.members, outputs, strict=True):
                scores = output[done : done + len(features.ends)]
                for weights in member.weights:
                    selected, ends = view.selected(features, rows, once=weights.is_binary)
                    found = weights.add(view, selected, ends, member.terms, scores)
                    known = found if selected is rows else known
                softmax(scores, member.base)
            known_words += int(np.count_nonzero(counts.stamps.take(rows))) if known is None else known
            words += len(rows)
            done += len(features.ends)
        return Scores(
            view.labels, self._combine(*outputs) if self._combine else outputs[0], words, known_words
        )
