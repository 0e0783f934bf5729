"""Scores by the stacker's weights. It never fits them."""

from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Floats, Rows
from stream_nb.kernels.scoring import softmax
from stream_nb.kernels.stacking import TRAITS, weigh_inputs
from stream_nb.model.features.base import Features
from stream_nb.model.labels import Classes, class_name
from stream_nb.model.scoring.view import Bag, View
from stream_nb.model.stack.defaults import STARTING
from stream_nb.model.stack.evidence import Evidence
from stream_nb.model.stack.stacking import Stacking


class Terms(NamedTuple):
    weights: Floats
    biases: Floats  # by label and trait
    shifts: Floats  # by label, for priors that were chosen


class Stack:
    """A class's score is its weighed inputs, and its biases on the message's traits."""

    def __init__(self, view: View) -> None:
        self.view, self.evidence = view, Evidence(view.store)
        self._stacking: Stacking | None = None
        self._classes: Classes | None = None

    def catch_up(self) -> None:
        """Call it after the view's."""
        view, stacking = self.view, self.view.store.stacking or STARTING
        if self._stacking is not stacking or self._classes is not view.classes:
            biases = [stacking.biases.get(class_name(one), [0.0] * TRAITS) for one in view.labels]
            self.terms = Terms(np.array(stacking.weights), np.array(biases), view.zeros)
            self._stacking, self._classes = stacking, view.classes
        if view.settings.priors != "learned":  # the fit took the classes in the shares that they came in
            self.terms = self.terms._replace(shifts=view.log_priors() - np.log(view.messages))

    def score(self, features: Features, rows: Rows, probabilities: Floats) -> None:
        self._weigh(*self.evidence.inputs(*self._sums(features, rows)), probabilities)
        softmax(probabilities, self.view.zeros)

    def parts(self, bag: Bag) -> tuple[Floats, Floats, Floats]:
        """What the base and the message's traits add by class, and its features by feature and class."""
        view, evidence = self.view, self.evidence
        rows = view.counts.vocabulary.rows(bag.features.buffer, bag.features.spans, admit=False)
        sums, sizes = self._sums(bag.features, rows)
        inputs, traits = evidence.inputs(sums, sizes)
        sureness, softness = self._weigh(inputs, traits, np.empty((1, len(view.labels))))
        weights = self.terms.weights * sureness * softness
        groups, each = bag.features.all_groups()[bag.firsts], [np.zeros((0, len(view.labels)))]
        # Each feature goes through the kernels as a message of its own, but is scaled as the whole one is.
        for start in range(0, len(bag.rows), step := evidence.most_messages):
            rows = bag.rows[start : start + step]
            alone, _ = evidence.sums(
                rows, groups[start : start + step], np.arange(1, len(rows) + 1), as_parts=True
            )
            each.append(evidence.inputs(alone, sizes.repeat(len(rows), axis=0))[0][:, :, :-1] @ weights[:-1])
        base = inputs[0, view.columns, -1] * weights[-1] + self.terms.shifts * softness
        return base, self.terms.biases @ traits[0] * sureness * softness, np.vstack(each)[:, view.columns]

    def _sums(self, features: Features, rows: Rows) -> tuple[Floats, Floats]:
        kept = self.view.kept
        return self.evidence.sums(
            rows if kept is None else rows * kept[rows], features.all_groups(), features.ends
        )

    def _weigh(self, inputs: Floats, traits: Floats, scores: Floats) -> tuple[float, float]:
        view = self.view
        return weigh_inputs(
            inputs, traits, *self.terms, view.counts.totals, view.store.unit, view.columns, scores
        )
