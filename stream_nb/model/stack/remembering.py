"""Remembers the rows of the sample's texts from one fit to the next, which has mostly the same members."""

from collections.abc import Callable

import numpy as np

from stream_nb.kernels.jit import Bytes, Ints, Rows
from stream_nb.model.features.base import Features
from stream_nb.model.labels import Classes

_MOST_FEATURES = 8_000_000  # of five bytes each

LookUp = Callable[[list[bytes]], tuple[Features, Rows]]


class MemberRows:
    def __init__(self) -> None:
        self._classes: Classes | None = None
        self._known: dict[bytes, tuple[bytes, bytes]] = {}  # by text: its rows and groups
        self._features = 0

    def keep_only(self, texts: list[bytes], classes: Classes) -> None:
        """The classes are another object whenever rows have been renumbered."""
        known = self._known if classes is self._classes else {}
        self._classes, self._known = classes, {text: known[text] for text in texts if text in known}
        self._features = sum(len(groups) for _, groups in self._known.values())

    def of(self, look_up: LookUp, texts: list[bytes]) -> tuple[Rows, Bytes, Ints]:
        """Their rows, groups and ends."""
        found = list(map(self._known.get, texts))
        if missing := [at for at, one in enumerate(found) if one is None]:
            features, rows = look_up([texts[at] for at in missing])
            all_rows, groups, ends = rows.tobytes(), features.all_groups().tobytes(), features.ends.tolist()
            # An evicted feature has row 0, and may come back with another.
            is_lasting = self._features < _MOST_FEATURES and rows.all()
            for at, start, end in zip(missing, [0, *ends], ends, strict=False):
                found[at] = all_rows[4 * start : 4 * end], groups[start:end]
            if is_lasting:
                self._known.update((texts[at], found[at]) for at in missing)  # type: ignore[misc]
                self._features += len(rows)
        each_rows, each_groups = zip(*found, strict=True)
        return (
            np.frombuffer(bytearray().join(each_rows), np.uint32),
            np.frombuffer(bytearray().join(each_groups), np.uint8),
            np.fromiter(map(len, each_groups), np.int64, len(texts)).cumsum(),
        )
