"""Each class's probability before a message is read."""

import logging

import numpy as np

from stream_nb.kernels.jit import Floats, Ints
from stream_nb.model.choices import PRIOR_SLACK
from stream_nb.model.labels import Label, class_name
from stream_nb.model.settings import ModelSettings

logger = logging.getLogger("stream_nb")


def chosen_log_priors(priors: str | dict[str, float], labels: list[Label], messages: Ints) -> Floats:
    if isinstance(priors, str):
        return np.zeros(len(labels))
    shares: Floats = np.array([priors.get(class_name(label), 0.0) for label in labels])
    if (is_left_out := shares == 0).any():
        # A stream may bring a new class at any time, and it must neither stop scoring nor be impossible.
        rest, learned = 1 - sum(priors.values()), messages[is_left_out]
        shares[is_left_out] = learned * (rest / learned.sum() if rest > PRIOR_SLACK else 1 / messages.sum())
    return np.log(shares)


def warn_of_misspelling(settings: ModelSettings, labels: list[Label]) -> None:
    names = set(map(class_name, labels))
    for what, given in ("priors", settings.priors), ("thresholds", settings.thresholds):
        if isinstance(given, dict) and given.keys() - names and names - given.keys() and len(names) > 1:
            unused, left_out = sorted(given.keys() - names), sorted(names - given.keys())
            logger.warning("%s name %s, which the model has not learned, and not %s", what, unused, left_out)
