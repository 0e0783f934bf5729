"""Compares two live models on the labels that both scored just before they learned them."""

import msgspec
import numpy as np
from scipy.stats import binomtest

from stream_nb.errors import InputError
from stream_nb.kernels.jit import Structs
from stream_nb.ledger.rows import Names, labels_in
from stream_nb.model.choices import described
from stream_nb.model.labels import class_name
from stream_nb.operating.console import open_console
from stream_nb.service.settings import Settings

_SIGNIFICANCE = 0.05
_LEAST_PROBABILITY = 1e-15


class Side(msgspec.Struct):
    name: str
    settings: str
    accuracy: float
    log_loss: float
    only_right: int  # the labels that it foresaw and the other did not
    recall: dict[str, float]  # by class
    accuracy_by_source: dict[str, float]


class Challenge(msgspec.Struct):
    labels: int
    champion: Side
    challenger: Side
    p_value: float  # of McNemar's exact test
    winner: str | None


def compare_models(champion: Settings, challenger: Settings, since_ms: int | None, most: int) -> Challenge:
    (first, names, first_settings), (second, _, second_settings) = map(_live_checks, (champion, challenger))
    # Places repeat only in a topic that was created again, and its latest checks are found first.
    _, own, other = np.intersect1d(first["place"], second["place"], return_indices=True)
    first, second = first.take(own), second.take(other)
    is_shared = (first["topic"] == second["topic"]) & (first["label"] == second["label"])
    shared = np.flatnonzero(is_shared & (first["time"] >= (-1 if since_ms is None else since_ms)))
    shared = shared[np.argsort(first["time"][shared], kind="stable")[-most:]]
    if not len(shared):
        raise InputError(
            f"no label has yet come while both {champion.name} and {challenger.name} were learning from one "
            "topic and had two classes. A backlog does not count"
        )
    first, second = first.take(shared), second.take(shared)
    second["source"] = first["source"]
    sides = (
        _side(champion.name, first_settings, first, second, names),
        _side(challenger.name, second_settings, second, first, names),
    )
    differing = sum(side.only_right for side in sides)
    p_value = float(binomtest(sides[0].only_right, differing).pvalue) if differing else 1.0
    winner = max(sides, key=lambda side: side.only_right).name if p_value < _SIGNIFICANCE else None
    return Challenge(len(shared), *sides, p_value, winner)


def _live_checks(settings: Settings) -> tuple[Structs, Names, str]:
    """The latest first."""
    with open_console(settings) as console:
        checks, names = console.replica.checks()
        with console.replica.reading() as state:
            return checks.compress(checks["is_live"] != 0)[::-1], names, described(state.stored)


def _side(name: str, settings: str, own: Structs, other: Structs, names: Names) -> Side:
    hits = own["guess"] == own["label"]

    def accuracy_by(column: str) -> dict[str, float]:
        found = {
            class_name(names[key]): float(hits[own[column] == key].mean()) for key in labels_in(own, column)
        }
        return dict(sorted(found.items()))

    log_loss = float(-np.log(own["probability"].astype(float).clip(_LEAST_PROBABILITY)).mean())
    only_right = int((hits & (other["guess"] != other["label"])).sum())
    return Side(
        name, settings, float(hits.mean()), log_loss, only_right, accuracy_by("label"), accuracy_by("source")
    )
