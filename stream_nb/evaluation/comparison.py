"""Ranks the scoring rules by five-fold cross-validation.

Counts add, so each message is learned once: a fold's model is the sum of the other folds.
"""

import math
import random
from collections.abc import Iterator
from statistics import fmean, stdev

import msgspec
import numpy as np

from stream_nb.errors import InputError
from stream_nb.evaluation.figures import summed_loss
from stream_nb.files.checked import CheckedFile
from stream_nb.files.opening import with_progress
from stream_nb.files.records import Record, record_batches
from stream_nb.kernels.jit import Ints
from stream_nb.model.choices import Choices, new_settings
from stream_nb.model.labels import class_name
from stream_nb.model.scoring.rule import Rule
from stream_nb.model.scoring.view import View
from stream_nb.model.settings import SCORING_RULES, ModelSettings
from stream_nb.model.stack.fitting import refit
from stream_nb.model.store import Store
from stream_nb.model.table import CountTable

FOLDS = 5
LENGTHS = ("under 30 words", "30-100 words", "over 100 words")
_LENGTH_BOUNDS = (30, 101)


class Accuracy(msgspec.Struct):
    """Over the folds that have such messages."""

    mean: float
    two_sd: float | None


class Ranked(msgspec.Struct):
    scoring: str
    accuracy: float
    two_sd: float
    log_loss: float
    by_length: dict[str, Accuracy | None]


class Comparison(msgspec.Struct):
    messages: int
    folds: int
    messages_by_length: dict[str, int]
    rules: list[Ranked]  # the best first
    recommended: str
    too_close: list[str]  # the others that it cannot be told from


class _Results:
    def __init__(self) -> None:
        rules = len(SCORING_RULES)
        self.messages = np.zeros((FOLDS, len(LENGTHS)), np.int64)
        self.right = np.zeros((rules, FOLDS, len(LENGTHS)), np.int64)
        self.loss = np.zeros(rules)
        self.wins = np.zeros((rules, rules), np.int64)  # messages that one rule got right and another wrong

    def add(self, fold: int, rules: list[Rule], batch: list[Record]) -> None:
        texts, most = [record.text for record in batch], _LENGTH_BOUNDS[-1]
        lengths = np.digitize([len(text.split(None, most)) for text in texts], _LENGTH_BOUNDS)
        self.messages[fold] += np.bincount(lengths, minlength=len(LENGTHS))
        outputs = [rule.score(texts) for rule in rules]
        places = {class_name(label): at for at, label in enumerate(outputs[0].classes)}
        # -1 stands for a class that only this fold has.
        truths = np.array([places.get(class_name(record.label), -1) for record in batch])
        is_right = np.array([output.probabilities.argmax(axis=1) == truths for output in outputs])
        for at, output in enumerate(outputs):
            self.right[at, fold] += np.bincount(lengths[is_right[at]], minlength=len(LENGTHS))
            self.loss[at] += summed_loss(output.probabilities[np.arange(len(batch)), truths] * (truths >= 0))
        self.wins += is_right.astype(np.int64) @ ~is_right.T

    def ranked(self, at: int) -> Ranked:
        overall = _accuracy(self.right[at].sum(axis=1), self.messages.sum(axis=1))
        assert overall is not None
        parts = map(_accuracy, self.right[at].T, self.messages.T)
        log_loss = float(self.loss[at] / self.messages.sum())
        by_length = dict(zip(LENGTHS, parts, strict=True))
        return Ranked(SCORING_RULES[at], overall.mean, overall.two_sd or 0, log_loss, by_length)

    def is_too_close(self, leader: Ranked, other: Ranked) -> bool:
        """Within the leader's spread or, since five folds can agree by luck, within chance on a sign test."""
        first, second = SCORING_RULES.index(leader.scoring), SCORING_RULES.index(other.scoring)
        won, lost = int(self.wins[first, second]), int(self.wins[second, first])
        return leader.accuracy - other.accuracy <= leader.two_sd or won - lost <= 2 * math.sqrt(won + lost)


def compare_rules(file: CheckedFile, choices: Choices) -> Comparison:
    """Each rule gets the features that a new model of it would have."""
    # A view for a combination serves every classic rule, and stack is the last.
    classic, stack = (new_settings({**choices, "scoring": scoring}) for scoring in ("vote", "stack"))
    if len(file.labels) < 2:
        raise InputError("comparing rules needs messages of two classes")
    tables, results = [_counted(file, fold, [classic, stack]) for fold in range(FOLDS)], _Results()
    for fold in range(FOLDS):
        stores = Store(classic), Store(stack)
        for pair in tables[:fold] + tables[fold + 1 :]:
            for store, table in zip(stores, pair, strict=True):
                store.add(table)
        refit(stores[1])
        view = View(stores[0], classic)
        rules = [*(Rule(view, scoring) for scoring in SCORING_RULES[:-1]), Rule(View(stores[1], stack))]
        for batch in _fold(file, fold, "scoring"):
            results.add(fold, rules, batch)

    leader, *others = sorted(
        map(results.ranked, range(len(SCORING_RULES))), key=lambda one: -round(one.accuracy, 12)
    )
    too_close = [other.scoring for other in others if results.is_too_close(leader, other)]
    by_length = dict(zip(LENGTHS, results.messages.sum(axis=0).tolist(), strict=True))
    return Comparison(file.size, FOLDS, by_length, [leader, *others], leader.scoring, too_close)


def _counted(file: CheckedFile, fold: int, settings: list[ModelSettings]) -> list[CountTable]:
    stores = list(map(Store, settings))
    for batch in _fold(file, fold, "learning"):
        for store in stores:
            store.learn([record.text for record in batch], [record.label for record in batch])
    if not stores[0].counts.classes:
        raise InputError(f"there are too few messages for {FOLDS} folds")
    return [store.table() for store in stores]


def _fold(file: CheckedFile, fold: int, doing: str) -> Iterator[list[Record]]:
    """Each class's messages are dealt to the folds in shuffled rounds, the same way every time."""
    shuffle = random.Random(0)
    rounds: dict[str, list[int]] = {}

    def is_in_fold(record: Record) -> bool:
        name = class_name(record.label)
        if not rounds.get(name):
            rounds[name] = shuffle.sample(range(FOLDS), FOLDS)
        return rounds[name].pop() == fold

    return record_batches(
        filter(is_in_fold, with_progress(file, f"{doing} fold {fold + 1}/{FOLDS}", file.size))
    )


def _accuracy(right: Ints, messages: Ints) -> Accuracy | None:
    shares = (right[messages > 0] / messages[messages > 0]).tolist()
    return Accuracy(fmean(shares), 2 * stdev(shares) if len(shares) > 1 else None) if shares else None
