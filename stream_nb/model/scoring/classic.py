"""The classic rules. Each gives the one scoring kernel a weight for each cell and a few terms for each class.

docs/scoring.md has the formulas. Denominators factor out of them, so that a change to the counts costs a few
terms, and the weights of those rows that a message then needs: scoring never walks the vocabulary.
"""

from abc import ABC, abstractmethod

import numpy as np

from stream_nb.kernels import scoring
from stream_nb.kernels.counting import MESSAGES
from stream_nb.kernels.jit import Floats, Ints, Rows
from stream_nb.model.growth import at_least
from stream_nb.model.labels import Classes
from stream_nb.model.scoring.view import Bag, View


class Weights:
    """One formula's weights from one field of the counts, each worked out when a message next needs it."""

    def __init__(self, formula: int, field: int) -> None:
        self.is_binary = field == MESSAGES
        self._formula, self._field = formula, field
        self._classes: Classes | None = None

    def fitted_to(self, view: View) -> tuple[Rows, Floats]:
        """The tick of each row's weights, and the weights."""
        counts = view.counts
        if self._classes is not view.classes:  # also after rows were freed, which renumbers them
            self._weighed, self._weights = np.zeros(0, np.uint32), np.zeros(0)
            self._classes = view.classes
        if len(self._weighed) < len(counts.stamps) or len(self._weights) <= len(counts.cells):
            self._weighed = at_least(self._weighed, len(counts.stamps))
            self._weights = at_least(self._weights, len(counts.cells) + len(view.columns))
        return self._weighed, self._weights

    def add(self, view: View, rows: Rows, ends: Ints, terms: tuple[Floats, Floats], scores: Floats) -> None:
        """Add to these messages' scores."""
        # Bernoulli's weights depend on the class's messages, and so last for one tick.
        oldest = view.tick if self._formula == scoring.BERNOULLI else view.smoothed_since
        formula, state = (
            (self._formula, self._field, view.smoothing, oldest),
            (view.counts.layout, *self.fitted_to(view)),
        )
        scoring.score_messages(rows, ends, *formula, *state, view.columns, *terms, scores)


class ClassicRule(ABC):
    """A class's score is its prior, its `absent` term, and for each feature a term and a weight."""

    name: str
    has_prior = True

    def __init__(self, view: View, *weights: Weights) -> None:
        self.view, self.weights = view, weights
        self.absent: Floats | None = None
        self._tick = -1

    @abstractmethod
    def _feature_terms(self) -> tuple[Floats, Floats]:
        """What a feature adds to a class that has no count of it: if others have, and if none has."""

    def catch_up(self) -> None:
        """Call it after the view's."""
        view = self.view
        if self._tick == view.tick:
            return
        known, unknown = self._feature_terms()
        self.terms = known, unknown if view.smooths_unseen else view.zeros
        self.base = view.log_priors() if self.has_prior else view.zeros
        if self.absent is not None:
            self.base = self.base + self.absent
        self._tick = view.tick

    def contributions(self, bag: Bag) -> Floats:
        """By feature and class. Each feature goes through the kernel as a message of its own."""
        summed = np.zeros((len(bag.rows), len(self.view.labels)))
        for weights in self.weights:
            each = np.zeros_like(summed)
            weights.add(self.view, bag.rows, np.arange(1, len(bag.rows) + 1), self.terms, each)
            summed += each if weights.is_binary else each * bag.occurrences[:, None]
        return summed


class Multinomial(ClassicRule):
    name = "multinomial"

    def __init__(self, view: View) -> None:
        super().__init__(view, Weights(scoring.MULTINOMIAL, view.field))

    def _feature_terms(self) -> tuple[Floats, Floats]:
        term = log_denominator(self.view, self.view.by_column, self.view.field, sign=-1)
        return term, term


class Fusion(ClassicRule):
    """One multinomial in which each word has two features: its count and its presence."""

    name = "fusion"

    def __init__(self, view: View) -> None:
        super().__init__(view, *(Weights(scoring.MULTINOMIAL, field) for field in (view.field, MESSAGES)))

    def _feature_terms(self) -> tuple[Floats, Floats]:
        view = self.view
        both = view.by_column[:, [view.field]] + view.by_column[:, [MESSAGES]]
        term = log_denominator(view, both, 0, copies=2, sign=-1)
        return term, term


class Complement(ClassicRule):
    name = "complement"
    has_prior = False

    def __init__(self, view: View) -> None:
        super().__init__(view, Weights(scoring.COMPLEMENT, view.field))

    def _feature_terms(self) -> tuple[Floats, Floats]:
        totals = self.view.by_column
        term = log_denominator(self.view, np.add.reduce(totals) - totals, self.view.field)
        return term, term

    def contributions(self, bag: Bag) -> Floats:
        # The kernel leaves out a term that is the same for every class.
        shared = np.log1p(self.view.pooled(bag.rows) / self.view.smoothing)
        repeats = 1 if self.view.settings.binary else bag.occurrences
        return super().contributions(bag) - (shared * repeats)[:, None]


class Bernoulli(ClassicRule):
    """It starts from a message that lacks every feature, and each one present trades that for its odds."""

    name = "bernoulli"

    def __init__(self, view: View) -> None:
        super().__init__(view, Weights(scoring.BERNOULLI, MESSAGES))

    def _feature_terms(self) -> tuple[Floats, Floats]:
        view, (known, unknown) = self.view, np.empty((2, len(self.view.labels)))
        self.absent = view.log_all_absent()
        scoring.log_totals(view.counts.totals, MESSAGES, view.columns, view.smoothing, 1.0, -1, known)
        scoring.log_totals(view.counts.totals, MESSAGES, view.columns, view.smoothing, 2.0, -1, unknown)
        return known, unknown


def log_denominator(view: View, totals: Ints, field: int, *, copies: int = 1, sign: int = 1) -> Floats:
    """log((total + alpha·V) / alpha), from totals by column, and this many copies of each feature."""
    logs = np.empty(len(totals))
    scoring.log_totals(
        totals, field, view.columns, view.smoothing, float(copies * (view.features or 1)), sign, logs
    )
    return logs
