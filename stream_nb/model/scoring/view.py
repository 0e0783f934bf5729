"""The counts as one choice of settings sees them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from stream_nb.errors import NotReadyError
from stream_nb.kernels.counting import MESSAGES, OCCURRENCES
from stream_nb.kernels.jit import Flags, Floats, Ints, Rows
from stream_nb.kernels.scoring import distinct_rows, log_totals
from stream_nb.kernels.tallying import sum_rows
from stream_nb.model.features.base import Features
from stream_nb.model.features.sets import phrase_of
from stream_nb.model.growth import at_least
from stream_nb.model.labels import Classes, class_name
from stream_nb.model.scoring.mask import has_mask
from stream_nb.model.scoring.priors import chosen_log_priors, warn_of_misspelling
from stream_nb.model.scoring.tally import Tally
from stream_nb.model.settings import ModelSettings
from stream_nb.model.store import Store
from stream_nb.model.vocabulary import Vocabulary, pack_names


class Bag(NamedTuple):
    """One message's distinct features, in order of appearance."""

    phrases: list[str]
    rows: Rows
    occurrences: Ints
    ignored: list[str]
    features: Features  # with repeats
    firsts: Ints  # where each first stands among those


class View:
    """Read it after `catch_up`. Whatever has a value for each class lies in the order of `labels`.

    A store serves one view at a time: the newest.
    """

    def __init__(self, store: Store, settings: ModelSettings) -> None:
        self.store, self.counts, self.settings = store, store.counts, settings
        self.smoothing = 0.0
        self.field = MESSAGES if settings.binary else OCCURRENCES
        self.smooths_unseen = settings.unseen == "smoothed"
        self.classes: Classes | None = None
        self.tick = -1
        self.kept: Flags | None = None
        self._seen = np.zeros(0, np.bool_)
        self._tally = None
        reads_presence = settings.scoring not in ("multinomial", "complement", "stack")
        if reads_presence or settings.binary or has_mask(settings):
            self._tally = Tally(settings, counts_counts=reads_presence)
        self.counts.before_change = self._tally.withdraw if self._tally else None

    def catch_up(self) -> None:
        counts = self.counts
        if self.tick == counts.tick:
            return
        if not counts.classes.labels:
            raise NotReadyError("the model has learned nothing yet: call partial_fit first")
        if self.classes is not counts.classes:
            self.columns: Ints = np.array(counts.classes.sorted_columns(), np.int64)
            self.labels = [counts.classes.labels[column] for column in self.columns]
            self.zeros = np.zeros(len(self.labels))
            warn_of_misspelling(self.settings, self.labels)
            least = self.settings.thresholds
            self.thresholds = (
                np.array([least.get(class_name(one), 0.0) for one in self.labels]) if least else None
            )
            self.classes = counts.classes
        if self.smoothing != self.settings.alpha * self.store.unit:  # it follows the unit, under a half-life
            self.smoothing, self.smoothed_since = self.settings.alpha * self.store.unit, counts.tick
        if self._tally:
            self._tally.catch_up(counts, self.store.unit)
            self.by_column, self.features, self.kept = (
                self._tally.totals,
                self._tally.features,
                self._tally.kept,
            )
        else:
            self.by_column, self.features = counts.totals, counts.live_features
        self.tick = counts.tick

    @property
    def messages(self) -> Ints:
        return self.counts.totals[:, MESSAGES].take(self.columns)

    def totals(self, field: int) -> Ints:
        """Each class's sum of this field over the kept features. `by_column` has all, by column."""
        return self.by_column[:, field].take(self.columns)

    def log_priors(self) -> Floats:
        """They lack a term that is the same for every class, which scoring has no need of."""
        if self.settings.priors != "learned":
            return chosen_log_priors(self.settings.priors, self.labels, self.messages)
        logs = np.empty(len(self.labels))
        log_totals(self.counts.totals, MESSAGES, self.columns, 1.0, 0.0, 1, logs)
        return logs

    def log_all_absent(self) -> Floats:
        assert self._tally is not None
        messages = self.counts.totals[:, MESSAGES].copy()
        return self._tally.count_of_counts.log_all_absent(messages, self.features, self.smoothing)[
            self.columns
        ]

    def pooled(self, rows: Rows) -> Ints:
        """Each row's count in all classes together."""
        return sum_rows(rows, self.counts.cells, self.counts.blocks)[:, self.field]

    def kept_rows(self) -> Flags:
        return self.counts.stamps[: self.counts.vocabulary.size] != 0 if self.kept is None else self.kept

    def is_evidence(self, rows: Rows) -> Flags:
        """A masked feature never is. An unseen one is, if such are smoothed."""
        is_unseen: Flags = self.counts.stamps[rows] == 0
        return (~is_unseen if self.kept is None else self.kept[rows]) | (is_unseen & self.smooths_unseen)

    def selected(self, features: Features, rows: Rows, *, once: bool) -> tuple[Rows, Ints]:
        """The messages' rows and ends without masked features and, with `once`, without repeats."""
        ends = features.ends
        if once and self.smooths_unseen:  # unseen features share a row, so only their bytes tell them apart
            own = Vocabulary()
            identities = own.rows(features.buffer, features.spans, admit=True)
            rows, ends = distinct_rows(rows, ends, identities, np.zeros(own.size, np.bool_))
        elif once:
            self._seen = at_least(self._seen, len(self.counts.stamps))
            rows, ends = distinct_rows(rows, ends, rows, self._seen)
        if self.kept is not None:
            places = np.flatnonzero(self.is_evidence(rows))
            rows, ends = rows[places], np.searchsorted(places, ends)
        return rows, ends

    def bag(self, text: str) -> Bag:
        (features,) = self.store.extractor.extract([text])
        names = features.names()
        found, firsts = Counter(names), {name: at for at, name in reversed(list(enumerate(names)))}
        rows = self.counts.vocabulary.rows(*pack_names(list(found)), admit=False)
        phrases, used = np.array(list(map(phrase_of, found)), object), self.is_evidence(rows)
        occurrences = np.array(list(found.values()), np.int64)
        places = np.array([firsts[name] for name in found], np.int64)[used]
        return Bag(
            phrases[used].tolist(), rows[used], occurrences[used], phrases[~used].tolist(), features, places
        )
