"""Counts in their portable form, as they are merged, saved and sent."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from stream_nb.errors import FormatError, InputError
from stream_nb.kernels.counting import OCCURRENCES
from stream_nb.kernels.jit import Bytes, Ints
from stream_nb.model.labels import Classes, Label, checked_label


class PackedTable(msgspec.Struct, forbid_unknown_fields=True):
    """A CountTable in a file or log record. docs/formats.md describes the fields."""

    labels: list[Label]
    messages: list[int]
    sizes: list[int]
    names: bytes
    lengths: bytes
    steps: bytes
    values: bytes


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

    def __neg__(self) -> "CountTable":
        return replace(self, messages=-self.messages, values=-self.values)

    def totals(self) -> Ints:
        """For each class, occurrences and messages."""
        running = np.concatenate([[0], np.cumsum(self.values[:, OCCURRENCES])])
        return np.stack([np.diff(running[np.cumsum(self.sizes)], prepend=0), self.messages], axis=1)

    def pack(self) -> PackedTable:
        return PackedTable(
            labels=self.labels,
            messages=self.messages.tolist(),
            sizes=self.sizes.tolist(),
            names=self.names.tobytes(),
            lengths=self.lengths.astype("<u4").tobytes(),
            steps=np.diff(self.features, prepend=0).astype("<i4").tobytes(),  # these compress well
            values=self.values.astype("<i8", copy=False).tobytes(),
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
            and ((table.features >= 0) & (table.features < len(table.lengths))).all()
        ):
            raise FormatError("its counts are malformed: their lengths disagree")
        return table
