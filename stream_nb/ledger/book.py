"""The ledger's state, and the rule by which it takes or refuses an amendment."""

from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from stream_nb.errors import FormatError, InputError
from stream_nb.kernels.jit import Flags, Ints, Octets, Structs
from stream_nb.kernels.ledger import UNDONE
from stream_nb.ledger.outcomes import OUTCOMES
from stream_nb.ledger.overrides import Overrides
from stream_nb.ledger.rings import Entries, Ring, numbered_keys
from stream_nb.ledger.rows import CHECK, ENTRY, RECORD, Columns, Names, named, pack, unpack
from stream_nb.ledger.size import MOST_IDS
from stream_nb.model.labels import Label, checked_label

CHECKS = 100_000
MOST_RECORDS = 1 << 20  # in one amendment
JUST_COUNTED = -1  # as an entry's evictions in an amendment: only the reader knows when that is
_MOST_QUOTAS = 250_000
_SPARE_NAMES = 4096


class PackedAmendment(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    names: list[Label]
    records: Columns
    entries: Columns
    replaced: bytes
    checks: Columns
    used: dict[int, int] = {}
    limit: int = 0


class Amendment(NamedTuple):
    """What a delta or an undo does to the ledger. A `step` that is just counted is relative to its end."""

    names: Names
    records: Structs
    entries: Structs
    replaced: Octets  # the fingerprint of the entry that each replaces
    checks: Structs
    used: dict[int, int]  # labels, by quota
    limit: int

    def pack(self) -> PackedAmendment:
        replaced = self.replaced.astype("<u8").tobytes() if self.replaced.any() else b""
        parts = pack(self.records), pack(self.entries), replaced, pack(self.checks)
        return PackedAmendment(list(self.names.values()), *parts, self.used, self.limit)

    @classmethod
    def unpack(cls, packed: PackedAmendment) -> "Amendment":
        records, entries, checks = (
            unpack(columns, kind, MOST_RECORDS)
            for columns, kind in ((packed.records, RECORD), (packed.entries, ENTRY), (packed.checks, CHECK))
        )
        if len(packed.replaced) not in (0, 8 * len(entries)):
            raise FormatError("its ledger is malformed: its lengths disagree")
        _check(records, entries)
        replaced = np.frombuffer(packed.replaced or bytes(8 * len(entries)), "<u8")
        return cls(
            _checked_names(packed.names), records, entries, replaced, checks, packed.used, packed.limit
        )


class PackedLedger(msgspec.Struct, forbid_unknown_fields=True):
    size: int
    names: list[Label]
    first_serial: int
    records: Columns
    entries: Columns
    checks: Columns
    used: dict[int, int]


class Ledger:
    """It holds the latest `size` ids, and in its journal the latest `size` records."""

    def __init__(self, size: int, first_serial: int = 0) -> None:
        if not 0 <= size <= MOST_IDS or not 0 <= first_serial < 2**62:
            raise FormatError("its ledger is malformed: its size is out of range")
        self.size = size
        self.journal = Ring(RECORD, size, first_serial)
        self.entries = Entries(size)
        self.checks = Ring(CHECK, CHECKS)
        self.names: Names = {}
        self.used: dict[int, int] = {}  # by quota, which is a reporter and an hour; the oldest first
        self._most_names = _SPARE_NAMES
        self._overrides: Overrides | None = None  # only a scorer needs them

    def accepts(self, amendment: Amendment) -> bool:
        """Whether what it was worked out from still holds."""
        found = self.entries.fingerprints(self.entries.positions(amendment.entries["key"]))
        return bool((found == amendment.replaced).all()) and all(
            self.used.get(quota, 0) + count <= amendment.limit for quota, count in amendment.used.items()
        )

    def amend(self, amendment: Amendment, step: int, evictions: int) -> None:
        """The labels that it counts are born at this step of the decay, after so many evictions."""
        records, entries = amendment.records, amendment.entries
        records["step"] += step
        records["evictions"] = evictions
        is_new = entries["evictions"] == JUST_COUNTED
        entries["step"] += step * is_new
        entries["evictions"][is_new] = evictions
        self.journal.append(records)
        self.checks.append(amendment.checks)
        self._write(entries, amendment.replaced != 0)
        self._name(amendment.names)
        for quota, count in amendment.used.items():
            self.used[quota] = self.used.get(quota, 0) + count
        if len(self.used) > 1.25 * _MOST_QUOTAS:
            self.used = dict(islice(self.used.items(), len(self.used) - _MOST_QUOTAS, None))

    def can_undo(self, serials: Ints, keys: Octets, as_of: int) -> bool:
        """Not twice. Nor once another record has come for these keys: it may have lost to an undone one."""
        journal = self.journal
        return bool(
            as_of >= journal.start
            and ((serials >= journal.start) & (serials < journal.end)).all()
            and not (journal.at(serials)["outcome"] == UNDONE).any()
            and not np.isin(journal.since(as_of)["key"], keys).any()
        )

    def mark_undone(self, serials: Ints) -> None:
        self.journal.rows["outcome"][serials % len(self.journal.rows)] = UNDONE

    def overrides(self, texts: list[str]) -> dict[int, tuple[Label, int]]:
        """A moderator's label and its time, by the number of each text that has one."""
        if self._overrides is None or self._overrides.is_bloated:
            self._overrides = Overrides(self.entries)
        found = self._overrides.of(texts).items()
        return {at: (self.names[int(entry["label"])], int(entry["time"])) for at, entry in found}

    def frozen(self) -> "FrozenLedger":
        rings = self.journal.since(), self.entries.since(), self.checks.since()
        return FrozenLedger(self.size, dict(self.names), self.journal.start, *rings, dict(self.used))

    @classmethod
    def unpack(cls, packed: PackedLedger) -> "Ledger":
        ledger = cls(packed.size, packed.first_serial)
        records, entries = unpack(packed.records, RECORD), unpack(packed.entries, ENTRY)
        _check(records, entries)
        if ledger.size:
            ledger.journal.append(records)
            ledger.entries.append(entries)
        ledger.checks.append(unpack(packed.checks, CHECK, CHECKS))
        ledger.names, ledger.used = _checked_names(packed.names), packed.used
        return ledger

    def _write(self, entries: Structs, is_known: Flags) -> None:
        if is_known.any():
            known = entries.compress(is_known)
            self.entries.rows.put(self.entries.positions(known["key"]), known)
            self.entries.append(entries.compress(~is_known))
        else:
            self.entries.append(entries)
        if self._overrides:
            positions = self.entries.positions(entries["key"][entries["seal"] != 0])
            self._overrides.note(positions[positions >= 0])

    def _name(self, names: Names) -> None:
        for key, label in names.items():
            self.names.setdefault(key, label)
        if len(self.names) > self._most_names:  # as when a producer writes ids for labels
            journal, entries, checks = self.journal.rows, self.entries.rows, self.checks.rows
            columns = journal["label"], entries["label"], entries["counted"]
            in_use = np.unique(np.concatenate([*columns, checks["label"], checks["guess"], checks["source"]]))
            self.names = {key: self.names[key] for key in in_use.tolist() if key in self.names}
            self._most_names = 2 * len(self.names) + _SPARE_NAMES


class FrozenLedger(NamedTuple):
    """A copy, oldest rows first, that can be read and packed without a lock."""

    size: int
    names: Names
    first_serial: int
    records: Structs
    entries: Structs
    checks: Structs
    used: dict[int, int]

    def pack(self) -> PackedLedger:
        rings = pack(self.records), pack(self.entries), pack(self.checks)
        return PackedLedger(self.size, list(self.names.values()), self.first_serial, *rings, self.used)


def _check(records: Structs, entries: Structs) -> None:
    """The index would fill up with keys that repeat, and a probe would never end."""
    if len(numbered_keys(entries["key"])[0]) < len(entries) or (records["outcome"] >= len(OUTCOMES)).any():
        raise FormatError("its ledger is malformed, or needs a newer stream-nb")


def _checked_names(labels: list[Label]) -> Names:
    try:
        return named(map(checked_label, labels))
    except InputError as error:
        raise FormatError(f"its ledger is malformed: {error}") from None
