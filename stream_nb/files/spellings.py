"""Labels that people typed in several ways."""

import logging
import unicodedata
from collections.abc import Collection, Mapping

from stream_nb.model.labels import Label, class_name

logger = logging.getLogger("stream_nb")


def corrections(messages: Mapping[Label, int], learned: Collection[Label] = ()) -> dict[Label, Label]:
    """Labels that differ only in case, width, outer spaces or a full stop take their commonest form.

    The form that a model has `learned` comes before that.
    """
    usual = {_plain(label): label for label in learned}
    exact = set(map(class_name, learned))
    corrected: dict[Label, Label] = {}
    spelled = [label for label in messages if isinstance(label, str) and label not in exact]
    for label in sorted(spelled, key=lambda label: (-messages[label], label != _plain(label), label)):
        meant = usual.setdefault(_plain(label), label.strip())
        if meant != label:
            corrected[label] = meant
            logger.info("reading the label %r as %r (--exact-labels keeps it)", label, meant)
    return corrected


def _plain(label: Label) -> str:
    return unicodedata.normalize("NFKC", class_name(label)).casefold().strip().removesuffix(".")
