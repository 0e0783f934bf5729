"""A model's settings, as its file and log record them."""

from typing import Literal

import msgspec

# Simplest first, which is how `compare` settles a tie.
SCORING_RULES = ("multinomial", "complement", "bernoulli", "fusion", "average", "confidence", "vote", "stack")
FEATURE_SETS = ("words", "rich")
UNSEEN_WORDS = ("ignored", "smoothed")


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """These defaults are part of the stored formats, where they are left out, and so can never change.

    The types are strict, so that counts of another meaning are refused rather than misread.
    """

    # What the counts mean, which is fixed for life.
    features: Literal["words", "rich"] = "words"
    features_version: Literal[1] = 1  # rises with any change to the features that a text gives
    half_life: int | None = None
    ngram_range: tuple[int, int] = (1, 1)
    stop_words: tuple[str, ...] | None = None
    # How much is kept, which is fixed too.
    feature_cap: int | None = None
    sample_size: int = 0

    # How to read them, which each reader may choose.
    scoring: str = "multinomial"
    alpha: float = 1.0
    priors: str | dict[str, float] = "learned"  # when given, by class name
    unseen: str = "ignored"
    binary: bool = False
    min_df: int | float = 1
    max_df: int | float = 1.0
    max_features: int | None = None
    thresholds: dict[str, float] | None = None  # by class name


MEANING_SETTINGS = ("features", "half_life", "ngram_range", "stop_words")  # models that merge share them
FIXED_SETTINGS = (*MEANING_SETTINGS, "feature_cap", "sample_size")

# A new model's.
DEFAULT_FEATURE_CAP = 1_500_000
DEFAULT_SAMPLE_SIZE = 4000
