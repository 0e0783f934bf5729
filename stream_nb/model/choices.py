"""Checks the settings that a user chooses, and lays them over a model's own."""

import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from msgspec.structs import asdict

from stream_nb.errors import InputError
from stream_nb.model.labels import checked_label, class_name
from stream_nb.model.settings import FIXED_SETTINGS, SCORING_RULES, UNSEEN_WORDS, ModelSettings

MAX_NGRAM = 8
PRIOR_SLACK = 1e-6  # shares are often typed to a few places

Choices = Mapping[str, Any]  # by setting; None is no choice

_DEFAULTS = ModelSettings()


def new_settings(choices: Choices, base: ModelSettings = _DEFAULTS) -> ModelSettings:
    for name in choices:
        if name not in _CHECKS:
            raise InputError(f"there is no setting {name!r}: the settings are {', '.join(_CHECKS)}")
    values = asdict(base) | {name: value for name, value in choices.items() if value is not None}
    for name, check in _CHECKS.items():
        try:
            values[name] = check(values[name])
        except _UnfitError as wanted:
            raise InputError(f"{name} must be {wanted}, not {reprlib.repr(values[name])}") from None
    if type(values["min_df"]) is type(values["max_df"]) and values["min_df"] > values["max_df"]:
        raise InputError("min_df must not be above max_df")
    return ModelSettings(**_beyond_defaults(values))


def chosen_settings(stored: ModelSettings, choices: Choices) -> ModelSettings:
    """For a model that exists. What is not chosen comes from it."""
    settings = new_settings(choices, stored)
    refuse_other_counts(stored, settings)
    return settings


def choices_of(settings: ModelSettings) -> dict[str, Any]:
    """The choices that would give a new model these settings."""
    return {"scoring": settings.scoring} | _beyond_defaults(asdict(settings))


def described(settings: ModelSettings) -> str:
    """The rule, and what else is not a default."""
    choices = choices_of(settings)
    if settings.stop_words:
        choices["stop_words"] = f"({len(settings.stop_words)} words)"
    return ", ".join([choices.pop("scoring"), *(f"{name}={value}" for name, value in choices.items())])


def refuse_other_counts(own: ModelSettings, other: ModelSettings) -> None:
    for name in FIXED_SETTINGS:
        if getattr(own, name) != getattr(other, name):
            had, asked = (reprlib.repr(getattr(settings, name)) for settings in (own, other))
            raise InputError(f"the model was counted with {name} {had}, and only a new one can have {asked}")


def _beyond_defaults(values: dict[str, Any]) -> dict[str, Any]:
    # By repr, since a max_df of 1 is a number of messages and 1.0 is a share of them.
    return {name: value for name, value in values.items() if repr(value) != repr(getattr(_DEFAULTS, name))}


class _UnfitError(Exception):
    """Says what would fit."""


def _is_whole(value: Any, least: int, most: int = 2**40) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most


def _one_of(names: Sequence[str], value: Any) -> str:
    if not isinstance(value, str) or value not in names:
        raise _UnfitError(f"one of {', '.join(names)}")
    return names[names.index(value)]


def _alpha(value: Any) -> float:
    if not hasattr(value, "__float__") or np.ndim(value) or not 1e-100 <= float(value) <= 1e100:
        raise _UnfitError("a positive number (1e-100 to 1e100)")
    return float(value)


def _priors(value: Any) -> str | dict[str, float]:
    if isinstance(value, str) and value in ("learned", "uniform"):
        return str(value)
    if not isinstance(value, Mapping) or not value:
        raise _UnfitError("'learned', 'uniform' or a dict from labels to their shares")
    if not all(isinstance(share, Real) and float(share) > 0 for share in value.values()) or (
        sum(value.values()) > 1 + PRIOR_SLACK
    ):
        raise _UnfitError("shares above 0 that add up to 1 at most")
    return {class_name(checked_label(label)): float(share) for label, share in value.items()}


def _flag(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _UnfitError("True or False")
    return bool(value)


def _ngram_range(value: Any) -> tuple[int, int]:
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    if not (is_pair and _is_whole(value[0], 1) and _is_whole(value[1], value[0], MAX_NGRAM)):
        raise _UnfitError(f"the fewest and the most words in a feature, from (1, 1) to {MAX_NGRAM}")
    return int(value[0]), int(value[1])


def _stop_words(value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, str) and value == "english":
        value = _english_stop_words()
    is_list = isinstance(value, Collection) and not isinstance(value, str)
    if not is_list or not all(isinstance(word, str) and word.strip().isprintable() for word in value):
        raise _UnfitError("'english' or a list of words")
    return tuple(sorted({word.strip().lower() for word in value} - {""})) or None


def _english_stop_words() -> Any:
    try:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    except ImportError:
        raise InputError(
            "the English stop words are scikit-learn's: `pip install scikit-learn`, or list your own"
        ) from None
    return ENGLISH_STOP_WORDS


def _messages(least: int, value: Any) -> int | float:
    if _is_whole(value, least):
        return int(value)
    if not isinstance(value, float | np.floating) or not least * 1e-100 <= float(value) <= 1:
        raise _UnfitError("a whole number of messages, or a share of them up to 1.0")
    return float(value)


def _max_features(value: Any) -> int | None:
    if value is not None and not _is_whole(value, 0):
        raise _UnfitError("a whole number, or 0 for all")
    return int(value) if value else None


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "scoring": partial(_one_of, SCORING_RULES),
    "alpha": _alpha,
    "priors": _priors,
    "unseen": partial(_one_of, UNSEEN_WORDS),
    "binary": _flag,
    "min_df": partial(_messages, 0),
    "max_df": partial(_messages, 1),
    "max_features": _max_features,
    "ngram_range": _ngram_range,
    "stop_words": _stop_words,
}
SETTING_NAMES = tuple(_CHECKS)
