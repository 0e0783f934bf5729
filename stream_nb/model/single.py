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
    """Whatever is unusual takes the steps of a batch, with the same result."""

    def __init__(self, rule: Rule) -> None:
        self._rule, settings = rule, rule.view.settings
        is_rich = settings.features == "rich"
        has_runs = settings.ngram_range != (1, 1) or settings.stop_words
        self._is_usual = not has_runs and rule.view.counts.before_change is None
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
        if known is None:
            store.learn([text], [label])
            return
        prepared, born = store.extractor.prepare([text]), -1
        try:
            if self._is_usual and counts.has_room_for_rows():
                state = store.unit, counts.tick, counts.vocabulary.table, counts.layout
                born = learn_text(joined(prepared), self._folds, self._sorts, known.columns, *state)
            if born >= 0:
                counts.tick, counts.live_features = counts.tick + 1, counts.live_features + born
            else:
                counts.count(store.extractor.split(prepared), known.columns, store.unit)
            store.after_counting(1, [(prepared[0], known.name)] if store.sample.size else ())
        except KeyboardInterrupt:
            counts.rebuild(counts.table())
            raise

    def score(self, text: str) -> Floats:
        """Its probabilities, as one row in the order of the view's labels."""
        rule, view = self._rule, self._rule.view
        prepared = view.store.extractor.prepare([text])
        view.catch_up()
        found = np.zeros((1, len(view.labels)))
        state = view.counts.vocabulary.table, view.counts.layout, found
        if (stack := rule.stack) and self._is_stack:
            stack.catch_up()
            unit, met = view.store.unit, stack.evidence.met()
            stack_of_text(joined(prepared), self._sorts, unit, met, *stack.terms, view.columns, *state)
            return found
        if self._is_multinomial:
            terms = view.smoothing, view.smoothed_since, view.features, view.columns
            weighed, weights = rule.members[0].weights[0].fitted_to(view)
            if multinomial_of_text(joined(prepared), self._folds, *terms, weighed, weights, *state):
                return found
        rule.catch_up()
        rule.score_chunk(*view.store.look_up(prepared), found)
        return found
