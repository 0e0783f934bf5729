"""Learns and scores one message at a time, with a single call into the kernels where the settings allow."""

from functools import cached_property
from typing import Any

import numpy as np

from stream_nb.kernels.jit import Floats
from stream_nb.kernels.single import learn_text, multinomial_of_text, stack_of_text
from stream_nb.model.features.base import joined
from stream_nb.model.features.rich import sorts
from stream_nb.model.features.words import folds
from stream_nb.model.scoring.rule import Rule


class Singles:
    """Whatever is unusual goes as a batch of one, with the same result."""

    def __init__(self, rule: Rule) -> None:
        self._rule, settings = rule, rule.view.settings
        is_rich = settings.features == "rich"
        self._is_usual = (settings.ngram_range, settings.stop_words, rule.view.counts.before_change) == (
            (1, 1),
            None,
            None,
        )
        self._is_stack = self._is_usual and is_rich and settings.scoring == "stack"
        textbook = settings.features, settings.scoring, settings.priors, settings.unseen
        self._is_multinomial = self._is_usual and textbook == ("words", "multinomial", "learned", "ignored")

    @cached_property
    def _folds(self) -> Any:
        return folds() if self._rule.view.settings.features == "words" else None

    @cached_property
    def _sorts(self) -> Any:
        return sorts() if self._folds is None else None

    def learn(self, text: str, label: Any) -> None:
        store = self._rule.view.store
        counts, known = store.counts, store.counts.classes.as_batch(label)
        if known and self._is_usual and not store.decay.half_life and counts.has_room_for_rows():
            prepared, state = store.extractor.prepare([text]), (counts.vocabulary.table, counts.layout)
            try:
                born = learn_text(
                    joined(prepared), self._folds, self._sorts, known.columns, store.unit, counts.tick, *state
                )
                if born >= 0:
                    counts.tick, counts.live_features = counts.tick + 1, counts.live_features + born
                    store.after_counting(1, [(prepared[0], known.name)] if store.sample.size else ())
                    return
            except KeyboardInterrupt:
                counts.rebuild(counts.table())
                raise
        store.learn([text], [label])

    def score(self, text: str) -> Floats:
        """Its probabilities, as one row in the order of the view's labels."""
        rule, view = self._rule, self._rule.view
        if self._is_stack or self._is_multinomial:
            packed = joined(view.store.extractor.prepare([text]))
            view.catch_up()
            found, counts = np.zeros((1, len(view.labels))), view.counts
            state = counts.vocabulary.table, counts.layout, found
            if stack := rule.stack:
                stack.catch_up()
                stack_of_text(
                    packed,
                    self._sorts,
                    view.store.unit,
                    stack.evidence.met(),
                    *stack.terms,
                    view.columns,
                    *state,
                )
                return found
            terms = view.smoothing, view.smoothed_since, view.features, view.columns
            weighed, weights = rule.members[0].weights[0].fitted_to(view)
            if multinomial_of_text(packed, self._folds, *terms, weighed, weights, *state):
                return found
        return rule.score([text]).probabilities
