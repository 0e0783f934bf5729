"""Chooses records of the journal."""

from dataclasses import dataclass

import numpy as np

from stream_nb.kernels.jit import Flags, Structs
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.rows import hashes
from stream_nb.ledger.sources import source_name


@dataclass(frozen=True)
class Selection:
    """A record must meet every part that is given, and any of a part's values."""

    sources: tuple[str, ...] = ()
    reporters: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    since_ms: int | None = None
    until_ms: int | None = None  # the first that is left out

    def of(self, rows: Structs) -> Flags:
        is_chosen = np.ones(len(rows), np.bool_)
        for name, values in (
            ("source", hashes(list(map(source_name, self.sources)))),
            ("reporter", hashes(self.reporters)),
            ("key", hashes(self.ids)),
            ("outcome", np.array(list(map(OUTCOMES.index, self.outcomes)), np.uint8)),
        ):
            if len(values):
                is_chosen &= np.isin(rows[name], values)
        if self.since_ms is not None:
            is_chosen &= rows["time"] >= self.since_ms
        if self.until_ms is not None:
            is_chosen &= rows["time"] < self.until_ms
        return is_chosen
