"""A model's settings as flags, STREAM_NB_* variables and TOML keys."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from stream_nb.model.settings import (
    DEFAULT_FEATURE_CAP,
    DEFAULT_SAMPLE_SIZE,
    FEATURE_SETS,
    SCORING_RULES,
    UNSEEN_WORDS,
)
from stream_nb.options import option

_SHARE = re.compile(r"\s*(.+?)\s*=\s*([-+.\de]+)\s*(?:,|$)")


def _by_class(text: str) -> dict[str, float]:
    if _SHARE.sub("", text):
        raise ValueError("write a number for each label, as in ham=0.9,spam=0.1")
    return {label: float(share) for label, share in _SHARE.findall(text)}


def _priors(text: str) -> str | dict[str, float]:
    return text.lower() if text.lower() in ("learned", "uniform") else _by_class(text)


def _messages(text: str) -> int | float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise ValueError("write a number of messages such as 3, or a share such as 0.5") from None


def _listed(words: str) -> str:
    """No word has a dot or a slash, so what has one is a file of them."""
    return Path(words).read_text("utf-8-sig", errors="replace") if set(words) & set("./") else words


@dataclass(frozen=True)
class ModelOptions:
    """What is not given comes from the stored model. The help gives a new model's defaults."""

    scoring: str | None = option(
        None,
        "The scoring rule.  [default: the model's own, or stack]",
        type=click.Choice(SCORING_RULES, case_sensitive=False),
    )
    alpha: float | None = option(None, "Smoothing.  [new model: 1]", type=float)
    priors: str | dict[str, float] | None = option(
        None,
        "learned, uniform, or shares such as ham=0.9,spam=0.1.  [new model: learned]",
        type=_priors,
        metavar="PRIORS",
    )
    unseen: str | None = option(
        None,
        "What becomes of words that were never learned.  [new model: ignored]",
        type=click.Choice(UNSEEN_WORDS, case_sensitive=False),
    )
    binary: bool | None = option(None, "Count a word once a message.  [new model: no]", is_flag=True)
    min_df: float | None = option(
        None,
        "Ignore words in fewer messages: a number, or a share such as 0.01.",
        type=_messages,
        metavar="N",
    )
    max_df: float | None = option(
        None, "Ignore words in more messages: a number, or a share such as 0.5.", type=_messages, metavar="N"
    )
    max_features: int | None = option(
        None, "Use only this many of the commonest words; 0 uses all.", type=int, metavar="N"
    )
    thresholds: dict[str, float] | None = option(
        None,
        "Answer unsure below these probabilities, as in spam=0.99,ham=0.8.",
        type=_by_class,
        metavar="LEAST",
    )
    features: str | None = option(
        None,
        "What is counted. Fixed for a model's life.  [new model: rich for stack, else words]",
        type=click.Choice(FEATURE_SETS, case_sensitive=False),
    )
    half_life: int | None = option(
        None,
        "Labels after which one weighs half. Fixed for a model's life.  [new model: none]",
        type=int,
        metavar="N",
    )
    feature_cap: int | None = option(
        None,
        f"The most features kept, or 0. Fixed for a model's life.  [new model: {DEFAULT_FEATURE_CAP}]",
        type=int,
        metavar="N",
    )
    sample_size: int | None = option(
        None,
        f"Messages kept to fit stack on. Fixed for a model's life.  [for stack: {DEFAULT_SAMPLE_SIZE}]",
        type=int,
        metavar="N",
    )
    ngram_range: tuple[int, int] | None = option(
        None,
        "The fewest and most words in a feature. Fixed for a model's life.  [new model: 1 1]",
        type=int,
        nargs=2,
        metavar="MIN MAX",
    )
    stop_words: tuple[str, ...] = option(
        (),
        "Words never to count, between commas; a file of them; or english. Fixed for a model's life.",
        multiple=True,
        metavar="WORDS",
    )

    def choices(self) -> dict[str, Any]:
        words = " ".join(map(_listed, self.stop_words)).replace(",", " ").lower().split()
        chosen = {field.name: getattr(self, field.name) for field in fields(ModelOptions)}
        return chosen | {"stop_words": "english" if words == ["english"] else words or None}
