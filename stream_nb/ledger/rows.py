"""The rows that the ledger is made of, and their portable form. docs/formats.md describes the fields.

Ids, labels, sources, reporters and texts appear as 64-bit hashes, in which 0 stands for none.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from stream_nb.errors import FormatError
from stream_nb.kernels.jit import Octets, Structs
from stream_nb.model.labels import Label, class_name

_OFFSET_BITS = 48  # a place is a partition and an offset in one number
MOST_PARTITIONS = 1 << 63 - _OFFSET_BITS

Columns = dict[str, bytes]
Names = dict[int, Label]  # by hash

_LABEL = [("key", "<u8"), ("label", "<u8"), ("digest", "<u8")]
_ORDER = [("rank", "u1"), ("time", "<i8"), ("place", "<i8")]
_TEXT_ORDER = [(f"text_{name}", kind) for name, kind in _ORDER]
_BIRTH = [("step", "<i8"), ("evictions", "<i4")]  # the model's, when the label was counted
_FATE = [("outcome", "u1"), ("reason", "u1")]
_GUESS = [("guess", "<u8"), ("probability", "<f4"), ("is_live", "u1")]

# A record of the labels topic. Its label is 0 if it is a retraction.
RECORD = np.dtype(
    [*_LABEL, ("topic", "<u4"), *_ORDER, *_BIRTH, ("source", "<u8"), ("reporter", "<u8"), *_FATE]
)
# A message id. `counted` is the label that the counts hold, which lags where a text has expired.
ENTRY = np.dtype(
    [*_LABEL, ("topic", "<u4"), *_ORDER, *_BIRTH, *_TEXT_ORDER, ("counted", "<u8"), ("seal", "<u8")]
)
# A label that was scored just before it was learned.
CHECK = np.dtype(
    [("label", "<u8"), ("topic", "<u4"), ("time", "<i8"), ("place", "<i8"), ("source", "<u8"), *_GUESS]
)


def hashes(names: Sequence[str]) -> Octets:
    try:
        found = np.fromiter(map(xxh3_64_intdigest, map(str.encode, names)), np.uint64, len(names))
    except UnicodeEncodeError:  # half an emoji
        found = np.array(
            [xxh3_64_intdigest(name.encode(errors="surrogatepass")) for name in names], np.uint64
        )
    return np.maximum(found, 1)


def hash_of(name: Label) -> int:
    return int(hashes([class_name(name)])[0])


def named(labels: Iterable[Label]) -> Names:
    """Of two spellings of one class, the first."""
    names: Names = {}
    for label in labels:
        names.setdefault(hash_of(label), label)
    return names


def labels_in(rows: Structs, *columns: str) -> list[int]:
    """The distinct hashes in these columns, but for 0."""
    return [key for key in np.unique(np.concatenate([rows[name] for name in columns])).tolist() if key]


def topic_tag(topic_id: str) -> int:
    return hash_of(topic_id) & 0xFFFFFFFF


def seal_of(text: str) -> int:
    """For texts that override the model. A sender could craft a text to match the faster hash."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) or 1


def place_of(partition: int, offset: int) -> int:
    return partition << _OFFSET_BITS | offset


def split_place(place: Any) -> Any:
    """Its partition and offset."""
    return divmod(place, 1 << _OFFSET_BITS)


def by_partition(places: Iterable[int]) -> dict[int, list[int]]:
    """The distinct offsets of each, in order."""
    partitions, offsets = split_place(np.unique(np.fromiter(places, np.int64)))
    return {
        partition: offsets[partitions == partition].tolist() for partition in np.unique(partitions).tolist()
    }


def pack(rows: Structs) -> Columns:
    """A column with one value has it once. Signed ones hold differences, which compress well."""
    columns = {"count": len(rows).to_bytes(8, "little")}
    for name in (rows.dtype.names or ()) if len(rows) else ():
        column = rows[name].copy()
        if (column == column[0]).all():
            column = column[: int(column[0] != 0)]
        elif column.dtype.kind == "i":
            column[1:] = np.diff(column)
        if len(column):
            columns[name] = column.tobytes()
    return columns


def unpack(columns: Columns, kind: np.dtype[Any], most: int = 1 << 27) -> Structs:
    try:
        count = int.from_bytes(columns["count"], "little")
        if count > most:
            raise ValueError("it has too many rows")
        rows = np.zeros(count, kind)
        for name in columns.keys() - {"count"}:
            column = np.frombuffer(columns[name], kind[name])
            rows[name] = column.cumsum() if column.dtype.kind == "i" else column
    except (KeyError, ValueError) as error:
        raise FormatError(f"its ledger is malformed, or needs a newer stream-nb: {error}") from None
    return rows
