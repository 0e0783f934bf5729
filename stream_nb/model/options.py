"""A model's settings as flags, STREAM_NB_* variables and TOML keys."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from stream_nb.model.settings import SCORING_RULES, UNSEEN_WORDS
from stream_nb.options import option

_SHARE = re.compile(r"\s*(.+?)\s*=\s*([-+.\de]+)\s*(?:,|$)")


def _priors(text: str) -> str | dict[str, float]:
    if text.lower() in ("learned", "uniform"):
        return text.lower()
    if not text or _SHARE.sub("", text):
        raise ValueError("write learned, uniform, or shares such as ham=0.9,spam=0.1")
    return {label: float(share) for label, share in _SHARE.findall(text)}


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
        "The scoring rule.  [default: the model's own, or multinomial]",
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
