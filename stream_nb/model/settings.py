"""A model's settings, as its file and log record them."""

from typing import Any, Literal

import msgspec

from stream_nb.errors import InputError

SCORING_RULES = ("multinomial",)


class ModelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`features` and `half_life` say what the counts mean, and are fixed for life. A reader picks the rest.

    The types are strict, so that counts of another meaning are refused rather than misread.
    """

    features: Literal["words"] = "words"
    half_life: None = None
    scoring: str = "multinomial"
    alpha: float = 1.0

    def choosing(self, *, scoring: str | None = None, alpha: Any = None) -> "ModelSettings":
        """These settings, with the reader's choices where it made any."""
        scoring = self.scoring if scoring is None else scoring
        alpha = self.alpha if alpha is None else alpha
        if scoring not in SCORING_RULES:
            raise InputError(f"scoring must be one of {', '.join(SCORING_RULES)}, not {scoring!r}")
        if not hasattr(alpha, "__float__") or not 1e-100 <= alpha <= 1e100:
            raise InputError(f"alpha must be a positive number (1e-100 to 1e100), not {alpha!r}")
        return msgspec.structs.replace(self, scoring=scoring, alpha=float(alpha))
