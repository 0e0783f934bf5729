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
from stream_nb.model.settings import (
    DEFAULT_FEATURE_CAP,
    DEFAULT_SAMPLE_SIZE,
    FEATURE_SETS,
    FIXED_SETTINGS,
    MEANING_SETTINGS,
    SCORING_RULES,
    UNSEEN_WORDS,
    ModelSettings,
)

MAX_NGRAM = 8
PRIOR_SLACK = 1e-6  # shares are often typed to a few places

Choices = Mapping[str, Any]  # by setting; None is no choice

_DEFAULTS = ModelSettings()


def new_settings(choices: Choices) -> ModelSettings:
    """For a new model. The rule picks its features, unless they or their shape are chosen."""
    given = {name for name, value in choices.items() if value is not None}
    is_stack = "scoring" not in given or str(choices["scoring"]) == "stack"
    is_rich = is_stack and not given & {"ngram_range", "stop_words"}
    usual = ModelSettings(
        scoring="stack",
        features="rich" if is_rich else "words",
        feature_cap=DEFAULT_FEATURE_CAP,
        sample_size=DEFAULT_SAMPLE_SIZE * (is_stack or str(choices.get("features")) == "rich"),
    )
    return _laid_over(usual, choices)


def _laid_over(base: ModelSettings, choices: Choices) -> ModelSettings:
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
    if values["features"] == "rich" and (values["ngram_range"] != (1, 1) or values["stop_words"]):
        raise InputError(
            "ngram_range and stop_words apply only to a model whose features are words, not rich"
        )
    return ModelSettings(**_beyond_defaults(values))


def chosen_settings(stored: ModelSettings, choices: Choices) -> ModelSettings:
    """For a model that exists. What is not chosen comes from it."""
    settings = _laid_over(stored, choices)
    refuse_other_counts(stored, settings, FIXED_SETTINGS)
    return settings


def choices_of(settings: ModelSettings) -> dict[str, Any]:
    """The choices that would give a new model these settings."""
    usual = new_settings({"scoring": settings.scoring, "features": settings.features})
    changed = {
        name: value for name, value in asdict(settings).items() if repr(value) != repr(getattr(usual, name))
    }
    choices = {"scoring": settings.scoring} | {
        name: value or 0 if name == "feature_cap" else value for name, value in changed.items()
    }
    return choices if new_settings(choices) == settings else choices | {"features": settings.features}


def fixed_part(settings: ModelSettings) -> ModelSettings:
    """With a new model's defaults for all that a reader may choose."""
    return ModelSettings(scoring="stack", **{name: getattr(settings, name) for name in FIXED_SETTINGS})


def described(settings: ModelSettings) -> str:
    """The rule, and what else is not a default."""
    choices = choices_of(settings)
    if settings.stop_words:
        choices["stop_words"] = f"({len(settings.stop_words)} words)"
    return ", ".join([choices.pop("scoring"), *(f"{name}={value}" for name, value in choices.items())])


def refuse_other_counts(
    own: ModelSettings, other: ModelSettings, names: Sequence[str] = MEANING_SETTINGS
) -> None:
    for name in names:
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


def _limit(least: int, value: Any, most: int = 10**9) -> int | None:
    if value is None or (_is_whole(value, 0) and not value):
        return None
    is_round = isinstance(value, float) and value.is_integer()
    if not _is_whole(int(value) if is_round else value, least, most):
        raise _UnfitError(f"a whole number from {least} to {most:,}, or 0 for none")
    return int(value)


def _thresholds(value: Any) -> dict[str, float] | None:
    if value is None:
        return None
    if not isinstance(value, Mapping) or not all(
        isinstance(one, Real) and 0 <= float(one) <= 1 for one in value.values()
    ):
        raise _UnfitError("a dict from labels to probabilities")
    return {class_name(checked_label(label)): float(least) for label, least in value.items()} or None


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "scoring": partial(_one_of, SCORING_RULES),
    "alpha": _alpha,
    "priors": _priors,
    "unseen": partial(_one_of, UNSEEN_WORDS),
    "binary": _flag,
    "min_df": partial(_messages, 0),
    "max_df": partial(_messages, 1),
    "max_features": partial(_limit, 1),
    "thresholds": _thresholds,
    "features": partial(_one_of, FEATURE_SETS),
    "half_life": partial(_limit, 10, most=10**8),
    "feature_cap": partial(_limit, 10),
    "sample_size": lambda value: _limit(1, value, 100_000) or 0,
    "ngram_range": _ngram_range,
    "stop_words": _stop_words,
}
SETTING_NAMES = tuple(_CHECKS)
