"""Scores by the stacker's weights. It never fits them."""

import numpy as np

from stream_nb.kernels.evidence import TRAITS, scale_evidence, soften
from stream_nb.kernels.jit import Floats, Rows
from stream_nb.kernels.scoring import softmax
from stream_nb.model.features.base import Features
from stream_nb.model.labels import Classes, class_name
from stream_nb.model.scoring.view import Bag, View
from stream_nb.model.stack.defaults import STARTING
from stream_nb.model.stack.evidence import Evidence, groups_of
from stream_nb.model.stack.stacking import Stacking

_HALF_SURE_MESSAGES = 2


class Stack:
    """A class's score is its `base`, its biases on the message's traits, and the weighed evidence."""

    def __init__(self, view: View) -> None:
        self.view, self.evidence = view, Evidence(view.store)
        self._fitted: tuple[Stacking | None, Classes | None] = None, None

    def catch_up(self) -> None:
        """Call it after the view's."""
        view, stacking = self.view, self.view.store.stacking or STARTING
        if self._fitted[0] is not stacking or self._fitted[1] is not view.classes:
            self._all_weights = np.array(stacking.weights)
            self._all_biases = np.array(
                [stacking.biases.get(class_name(one), [0.0] * TRAITS) for one in view.labels]
            )
            self._fitted, self._tick = (stacking, view.classes), -1
        if self._tick == view.tick:
            return
        # Until a second class has some messages, no fit can have seen how it goes wrong.
        second = sorted(view.messages.tolist())[-2:][0] / view.store.unit
        sureness = second / (second + _HALF_SURE_MESSAGES)
        self._weights, self._biases = self._all_weights[:-1] * sureness, self._all_biases.T * sureness
        self.base: Floats = self.evidence.log_messages().take(view.columns) * (
            stacking.weights[-1] * sureness
        )
        if (
            view.settings.priors != "learned"
        ):  # the fit took the classes in the shares that they were learned in
            self.base += view.log_priors - np.log(view.messages)
        self._tick = view.tick

    def score(self, features: Features, rows: Rows, probabilities: Floats) -> None:
        sums, sizes = self.evidence.sums(self._unmasked(rows), groups_of(features), features.ends)
        inputs, traits = scale_evidence(sums, sizes)
        np.add(
            (inputs @ self._weights).take(self.view.columns, axis=1), traits @ self._biases, out=probabilities
        )
        soften(probabilities, self.base)
        softmax(probabilities, np.zeros(len(self.base)))

    def parts(self, bag: Bag) -> tuple[Floats, Floats, Floats]:
        """What the base and the message's traits add by class, and its features by feature and class."""
        rows = self.view.counts.vocabulary.rows(bag.features.buffer, bag.features.spans, admit=False)
        sums, sizes = self.evidence.sums(self._unmasked(rows), groups_of(bag.features), bag.features.ends)
        groups, each = groups_of(bag.features)[bag.firsts], [np.zeros((0, len(self.view.labels)))]
        # Each feature goes through the kernels as a message of its own, but is scaled as the whole one is.
        for start in range(0, len(bag.rows), step := self.evidence.most_messages):
            rows = bag.rows[start : start + step]
            alone, _ = self.evidence.sums(
                rows, groups[start : start + step], np.arange(1, len(rows) + 1), as_parts=True
            )
            each.append(scale_evidence(alone, sizes.repeat(len(rows), axis=0))[0] @ self._weights)
        traits, features = (
            scale_evidence(sums, sizes)[1][0] @ self._biases,
            np.vstack(each)[:, self.view.columns],
        )
        (factor,) = soften((traits + features.sum(axis=0)).reshape(1, -1), self.base)
        return self.base * factor, traits * factor, features * factor

    def _unmasked(self, rows: Rows) -> Rows:
        return rows if self.view.kept is None else rows * self.view.kept[rows]
