"""Picks a model's set of features, and spells a feature of either for people."""

import re

from stream_nb.kernels import rich
from stream_nb.model.features.base import Extractor
from stream_nb.model.features.normalising import SECTION_KINDS
from stream_nb.model.features.rich import Rich
from stream_nb.model.features.words import Words
from stream_nb.model.settings import ModelSettings

_DERIVED = {rich.SHAPE: "shape:{}", rich.STEM: "{}\N{HORIZONTAL ELLIPSIS}", rich.HOST: "host:{}"}
_SECTIONS = {kind: f"{name}:" for name, kind in SECTION_KINDS.items()}
_KIND = re.compile(r"[\0-\x1f]")


def extractor_for(settings: ModelSettings) -> Extractor:
    return Rich() if settings.features == "rich" else Words(settings.ngram_range, settings.stop_words)


def phrase_of(feature: bytes) -> str:
    text = feature.decode(errors="replace")
    if form := _DERIVED.get(feature[0]):
        return _SECTIONS.get(int.from_bytes(feature[1:2]), "") + form.format(_KIND.sub("", text))
    tokens = _KIND.split(text)[1:]
    spelled = [token or ("[end]" if at else "[start]") for at, token in enumerate(tokens)]
    return _SECTIONS.get(feature[0], "") + " ".join(spelled)
