"""Counts in their portable form, as they are merged, saved and sent."""

import math
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from stream_nb.errors import FormatError, InputError
from stream_nb.kernels.counting import MESSAGES, OCCURRENCES
from stream_nb.kernels.jit import Bytes, Flags, Ints
from stream_nb.model.labels import Classes, Label, checked_label, class_name
from stream_nb.model.sample import Member


class PackedTable(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A CountTable in a file or log record. docs/formats.md describes the fields."""

    labels: list[Label]
    messages: list[int]
    sizes: list[int]
    names: bytes
    lengths: bytes
    steps: bytes
    values: bytes
    clock: int = 0
    idle: bytes | None = None
    members: list[Member] = []
    ages: bytes | None = None


@dataclass(frozen=True, eq=False)
class CountTable:
    """Sparse, signed, fixed-point counts that name their features by bytes. Cells lie class by class."""

    labels: list[Label]
    messages: Ints  # for each class
    sizes: Ints  # for each class, its number of cells
    names: Bytes  # the features, end to end
    lengths: Ints  # for each feature
    features: Ints  # for each cell, its feature's number, rising within a class
    values: Ints  # for each cell, occurrences and messages
    clock: int = 0  # the labels learned, where a half-life or a sample needs it
    idle: Ints | None = None  # after any eviction: for each feature, the evictions since it last changed
    members: list[Member] = field(default_factory=list)  # of the sample
    ages: Ints | None = None  # beside `idle`, where it matters: the evictions that each has outlived

    def __neg__(self) -> "CountTable":
        return replace(self, messages=-self.messages, values=-self.values)

    def totals(self) -> Ints:
        """For each class, occurrences, messages and presences."""
        sums, is_filled = np.zeros((len(self.sizes), 2), np.int64), self.sizes > 0
        for part in OCCURRENCES, MESSAGES:
            sums[is_filled, part] = np.add.reduceat(
                self.values[:, part], (np.cumsum(self.sizes) - self.sizes)[is_filled]
            )
        return np.stack([sums[:, OCCURRENCES], self.messages, sums[:, MESSAGES]], axis=1)

    def relabelled(self, meant: dict[Label, Label]) -> "CountTable":
        """Two of its labels may then be one class."""
        names = {class_name(label): class_name(other) for label, other in meant.items()}
        members = [
            msgspec.structs.replace(one, label=names.get(one.label, one.label)) for one in self.members
        ]
        return replace(self, labels=[meant.get(label, label) for label in self.labels], members=members)

    def scaled(self, factor: float, least: int = 1) -> "CountTable":
        """Without the cells and classes whose messages come to less than `least`."""
        messages, values = (np.rint(part * factor).astype(np.int64) for part in (self.messages, self.values))
        scaled = replace(self, messages=messages * (messages >= least), values=values)
        return scaled.keeping(values[:, MESSAGES] >= least)

    def keeping(self, is_kept: Flags) -> "CountTable":
        """With these cells only, and without the features that have none and the classes with no messages."""
        classes = np.flatnonzero(self.messages)
        is_kept = is_kept & np.repeat(self.messages != 0, self.sizes)
        features, is_used = self.features[is_kept], np.zeros(len(self.lengths), np.bool_)
        is_used[features] = True
        return replace(
            self,
            labels=[self.labels[at] for at in classes],
            messages=self.messages[classes],
            sizes=np.diff(np.searchsorted(np.flatnonzero(is_kept), np.cumsum(self.sizes)), prepend=0)[
                classes
            ],
            names=self.names[np.repeat(is_used, self.lengths)],
            lengths=self.lengths[is_used],
            features=np.cumsum(is_used)[features] - 1,
            values=self.values.compress(is_kept, axis=0),
            idle=None if self.idle is None else self.idle[is_used],
            ages=None if self.ages is None else self.ages[is_used],
        )

    def pack(self) -> PackedTable:
        return PackedTable(
            labels=self.labels,
            messages=self.messages.tolist(),
            sizes=self.sizes.tolist(),
            names=self.names.tobytes(),
            lengths=self.lengths.astype("<u4").tobytes(),
            steps=np.diff(self.features, prepend=0).astype("<i4").tobytes(),  # these compress well
            values=self.values.astype("<i8", copy=False).tobytes(),
            clock=self.clock,
            idle=_packed(self.idle),
            members=self.members,
            ages=_packed(self.ages),
        )

    @classmethod
    def unpack(cls, packed: PackedTable) -> "CountTable":
        """Kernels check no bounds, so everything that they index with is checked here."""
        try:
            table = cls(
                labels=[checked_label(label) for label in packed.labels],
                messages=np.array(packed.messages, np.int64),
                sizes=np.array(packed.sizes, np.int64),
                names=np.frombuffer(packed.names, np.uint8),
                lengths=np.frombuffer(packed.lengths, "<u4").astype(np.int64),
                features=np.cumsum(np.frombuffer(packed.steps, "<i4"), dtype=np.int64),
                values=np.frombuffer(packed.values, "<i8").astype(np.int64).reshape(-1, 2),
                clock=packed.clock,
                idle=_unpacked(packed.idle),
                members=packed.members,
                ages=_unpacked(packed.ages),
            )
            classes = len(Classes().including(table.labels))
        except (InputError, OverflowError, ValueError) as error:
            raise FormatError(f"its counts are malformed: {error}") from None
        if not (
            classes == len(table.labels) == len(table.messages) == len(table.sizes)
            and sum(packed.sizes) == len(table.features) == len(table.values)
            and (table.sizes >= 0).all()
            and table.lengths.sum() == len(table.names)
            and table.lengths.all()
            and all(part is None or len(part) == len(table.lengths) for part in (table.idle, table.ages))
            and table.clock >= 0
            and all(0 <= member.weight < 2**62 and math.isfinite(member.rank) for member in table.members)
            and ((table.features >= 0) & (table.features < len(table.lengths))).all()
        ):
            raise FormatError("its counts are malformed: their lengths disagree")
        return table


def _packed(evictions: Ints | None) -> bytes | None:
    return None if evictions is None else evictions.astype("<u4").tobytes()


def _unpacked(evictions: bytes | None) -> Ints | None:
    return None if evictions is None else np.frombuffer(evictions, "<u4").astype(np.int64)
