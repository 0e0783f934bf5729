"""Finds the ledger's entries by key, and settles which label stands. stream_nb.ledger.rows has the fields.

An index is a hash table with linear probing, whose slots hold an entry's position plus one, or 0. A key's
home is the top of its product with a secret odd number, so that crafted ids cannot crowd together.
"""

import numpy as np
from numba import uint64

from stream_nb.kernels.jit import Flags, Ints, Octets, Rows, Structs, kernel

# As stream_nb.ledger.outcomes names them.
PENDING, LEARNED, REPEAT, CORRECTED, RETRACTED, OUTRANKED, LIMITED, REJECTED, UNKNOWN, EXPIRED, UNDONE = (
    range(11)
)


@kernel
def _home(key: int, secret: int, mask: int) -> int:
    home: int = key * secret >> uint64(32) & mask
    return home


@kernel
def _slot(key: int, index: Rows, keys: Octets, secret: int) -> int:
    """The key's slot, or the empty one where it would go."""
    one, mask = uint64(1), uint64(len(index) - 1)
    slot = _home(key, secret, mask)
    while index[slot] and keys[index[slot] - one] != key:
        slot = slot + one & mask
    return slot


@kernel
def find_keys(wanted: Octets, index: Rows, keys: Octets, secrets: Octets) -> Ints:
    """Each wanted key's position, or -1."""
    found, mask = np.empty(len(wanted), np.int64), uint64(len(index) - 1)
    for at in range(len(wanted)):  # with no branch, so that the cache misses overlap
        found[at] = index[_home(wanted[at], secrets[0], mask)]
    for at in range(len(wanted)):
        if found[at]:
            found[at] = index[_slot(wanted[at], index, keys, secrets[0])]
        found[at] -= 1
    return found


@kernel
def admit_keys(new: Octets, first: int, index: Rows, keys: Octets, secrets: Octets) -> None:
    """Put keys that are not there yet in the ring `keys`, from position `first`, in place of the oldest."""
    one, mask, secret, position = uint64(1), uint64(len(index) - 1), secrets[0], first
    for key in new:
        if keys[position]:
            hole = _slot(keys[position], index, keys, secret)
            slot = hole + one & mask
            while index[slot]:  # close the hole, so that every probe still reaches its key
                if (slot - _home(keys[index[slot] - one], secret, mask)) & mask >= (slot - hole) & mask:
                    index[hole], hole = index[slot], slot
                slot = slot + one & mask
            index[hole] = 0
        keys[position] = key
        index[_slot(key, index, keys, secret)] = position + 1
        position = position + 1 if position + 1 < len(keys) else 0


@kernel
def number_keys(given: Octets, index: Rows, secrets: Octets) -> tuple[Octets, Ints]:
    """The distinct keys in order of arrival, and each given one's number among them, or -1 for key 0."""
    distinct, numbers, count = np.empty_like(given), np.full(len(given), -1, np.int64), 0
    for at in range(len(given)):
        if given[at]:
            slot = _slot(given[at], index, distinct, secrets[0])
            if not index[slot]:
                distinct[count] = given[at]
                count += 1
                index[slot] = count
            numbers[at] = index[slot] - 1
    return distinct[:count], numbers


@kernel
def settle(
    rows: Structs, numbers: Ints, entries: Structs, is_written: Flags, quotas: Ints, left: Ints
) -> None:
    """Give each pending row its outcome, and raise the entry of its number.

    An entry keeps the greatest label and, apart, the greatest text. So the rows' order cannot matter, even
    where a correction with no text comes first. A row that changes something takes one from `left[quota]`.
    """
    for at in range(len(rows)):
        row, outcome, wins, has_best_text = rows[at], LEARNED, False, False
        if row["outcome"] != PENDING:
            continue
        if numbers[at] >= 0:
            entry, stamp = entries[numbers[at]], (row["rank"], row["time"], row["place"])
            wins = stamp > (entry["rank"], entry["time"], entry["place"])
            has_best_text = row["digest"] != 0 and row["label"] != 0
            has_best_text &= stamp > (entry["text_rank"], entry["text_time"], entry["text_place"])
            digest = row["digest"] if has_best_text else entry["digest"]
            is_same = row["label"] == entry["label"] and entry["rank"] != 0
            if not wins and not (is_same and (row["digest"] == digest or row["digest"] == 0)):
                outcome = REPEAT if is_same and row["label"] == 0 else OUTRANKED
            elif row["label"] == 0:
                outcome = REPEAT if is_same else RETRACTED if entry["label"] else UNKNOWN
            elif digest == 0:
                outcome = UNKNOWN
            elif entry["label"] != 0 and entry["digest"] != 0:
                outcome = REPEAT if is_same and digest == entry["digest"] else CORRECTED
        elif row["label"] == 0 or row["digest"] == 0:
            outcome = UNKNOWN
        if quotas[at] >= 0 and outcome != REPEAT and outcome != OUTRANKED:
            if left[quotas[at]] <= 0:
                row["outcome"] = LIMITED
                continue
            left[quotas[at]] -= 1
        row["outcome"] = outcome
        if wins or has_best_text:
            entry, is_written[numbers[at]] = entries[numbers[at]], True
            if wins:
                entry["label"], entry["rank"] = row["label"], row["rank"]
                entry["time"], entry["place"] = row["time"], row["place"]
            if has_best_text:
                entry["digest"], entry["topic"], entry["text_rank"] = row["digest"], row["topic"], row["rank"]
                entry["text_time"], entry["text_place"] = row["time"], row["place"]
