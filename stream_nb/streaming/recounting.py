"""Works out the counts to add and to take back when entries of the ledger change."""

from typing import NamedTuple

import numpy as np

from stream_nb.kernels.jit import Flags, Ints, Octets, Structs
from stream_nb.ledger.book import JUST_COUNTED
from stream_nb.ledger.rows import RECORD, Names, hashes, seal_of, topic_tag
from stream_nb.ledger.sources import RANKS
from stream_nb.model.labels import Classes, class_name
from stream_nb.model.sample import member_digest
from stream_nb.model.settings import ModelSettings
from stream_nb.model.store import Store
from stream_nb.model.table import PackedTable
from stream_nb.streaming.entries import Removal
from stream_nb.streaming.layout import Feedback
from stream_nb.streaming.reading import LabelReader, Texts, admit
from stream_nb.streaming.rejects import Reason, UnusableError


class TextFinder:
    """Finds texts by digest: among the records at hand, or else where they stand in the labels topic."""

    def __init__(self, reader: LabelReader, rows: Structs | None = None, texts: Texts | None = None) -> None:
        self.misread = 0  # records that are there, but no longer give the text that was learned
        self._reader = reader
        self._rows = np.zeros(0, RECORD) if rows is None else rows
        self._texts = np.empty(0, object) if texts is None else texts
        self._known: dict[int, str | None] | None = None

    def find(self, digests: Octets, topics: np.ndarray, places: Ints) -> tuple[Texts, Flags]:
        """The texts, and which were found."""
        texts, is_found = np.empty(len(digests), object), np.zeros(len(digests), np.bool_)
        if len(self._rows):
            nearest = np.searchsorted(self._rows["place"].copy(), places).clip(max=len(self._rows) - 1)
            texts, is_found = (
                self._texts[nearest],
                (self._rows["digest"][nearest] == digests) & (digests != 0),
            )
        if len(rest := np.flatnonzero(~is_found)):
            texts[rest] = found = self._look_up(digests[rest].tolist(), topics[rest], places[rest].tolist())
            is_found[rest] = np.not_equal(found, None)  # type: ignore[call-overload]
        return texts, is_found

    def _look_up(self, digests: list[int], topics: np.ndarray, places: list[int]) -> Texts:
        if self._known is None:
            self._known = dict(zip(self._rows["digest"].tolist(), self._texts, strict=True))
        known, is_here = self._known, (topics == topic_tag(self._reader.labels.topic_id)).tolist()
        wanted = {
            place: digest
            for digest, place, here in zip(digests, places, is_here, strict=True)
            if here and digest not in known
        }
        records = self._reader.feedback_at(wanted)
        texts = [
            one.text
            for one in records.values()
            if not isinstance(one, UnusableError) and one.text is not None
        ]
        known.update(zip(hashes(texts).tolist(), texts, strict=True))
        self.misread += sum(wanted[at] not in known and not _has_lost_ref(one) for at, one in records.items())
        return np.fromiter(map(known.get, digests), object, len(digests))


class Recount(NamedTuple):
    added: Ints  # which entries
    added_texts: Texts
    removed: Structs  # the entries as they were
    removed_texts: Texts
    is_lost: Flags  # by entry: whether a text that it needed has expired


def recount(before: Structs, after: Structs, finder: TextFinder, names: Names, classes: Classes) -> Recount:
    """Bring `after`'s counted labels, births and seals into line with the labels that stand."""

    def texts_of(entries: Structs, chosen: Flags) -> tuple[Ints, Texts, Flags]:
        at = np.flatnonzero(chosen)
        return at, *finder.find(entries["digest"][at], entries["topic"][at], entries["text_place"][at])

    wanted, was = after["label"] * (after["digest"] != 0), before["counted"].copy()
    for label in _refused(wanted, names, classes):
        wanted[wanted == label] = 0
    is_other_text = after["digest"] != before["digest"]
    is_moved, is_lost = (wanted != was) | is_other_text, np.zeros(len(after), np.bool_)

    old, old_texts, has_old = texts_of(before, is_moved & (was != 0))
    new, new_texts, has_new = texts_of(after, is_moved & (wanted != 0))
    if (same := ~has_old & ~is_other_text[old]).any():  # a later record of this text may still be there
        at = old[same]
        old_texts[same], has_old[same] = finder.find(
            after["digest"][at], after["topic"][at], after["text_place"][at]
        )
    is_lost[new[~has_new]] = is_lost[old[~has_old]] = True
    was[old[has_old | is_other_text[old]]] = 0  # a lost text stays counted, in case it comes again
    added = new[has_new]
    was[added] = wanted[added]
    after["counted"] = was
    after["evictions"][added], after["step"][added] = JUST_COUNTED, 0

    is_override = (after["rank"] == RANKS["moderator"]) & (wanted != 0)
    after["seal"] *= is_override & ~is_other_text
    unsealed, texts, is_found = texts_of(after, is_override & (after["seal"] == 0))
    after["seal"][unsealed[is_found]] = np.fromiter(map(seal_of, texts[is_found]), np.uint64)
    return Recount(added, new_texts[has_new], before.take(old[has_old]), old_texts[has_old], is_lost)


def additions(blank: Store, texts: Texts, labels: Octets, names: Names) -> tuple[PackedTable, Ints]:
    """Their counts, and each one's step of the decay, relative to the step after the last."""
    _count(blank, blank.extractor.prepare(texts.tolist()), labels, names)
    steps = blank.decay.step(np.arange(len(texts))) - blank.decay.step(len(texts))  # type: ignore[arg-type]
    return blank.table().pack(), np.broadcast_to(steps, len(texts))


def removals(blank: Store, texts: Texts, labels: Octets, births: Structs, names: Names) -> list[Removal]:
    """One for each birth."""
    if not len(texts):
        return []
    order = np.lexsort([births["step"], births["evictions"]])
    steps, evictions = births["step"][order], births["evictions"][order]
    starts, result = np.flatnonzero(np.diff(steps) | np.diff(evictions)) + 1, []
    for group in np.split(order, starts):
        prepared, own = blank.extractor.prepare(texts[group].tolist()), labels[group]
        _count(unfaded := Store(ModelSettings(), blank.extractor), prepared, own, names)
        classes = {key: class_name(names[key]) for key in np.unique(own).tolist()}
        members = (
            map(member_digest, map(classes.__getitem__, own.tolist()), prepared) if blank.sample.size else ()
        )
        birth = int(births["step"][group[0]]), int(births["evictions"][group[0]])
        result.append(Removal(unfaded.table().pack(), np.fromiter(members, "<u8").tobytes(), *birth))
    return result


def _count(store: Store, prepared: list[bytes], labels: Octets, names: Names) -> None:
    distinct = np.unique(labels)
    store.learn_numbered(
        prepared, [names[key] for key in distinct.tolist()], np.searchsorted(distinct, labels)
    )


def _refused(labels: Octets, names: Names, classes: Classes) -> list[int]:
    """A label may have waited for its text while the model filled up with other classes."""
    refused: list[int] = []
    if all(label in classes for label in names.values()):
        return refused
    for key in filter(None, np.unique(labels).tolist()):
        try:
            classes = admit(classes, names[key])
        except UnusableError:
            refused.append(key)
    return refused


def _has_lost_ref(record: Feedback | UnusableError) -> bool:
    return isinstance(record, UnusableError) and record.reason == Reason.EXPIRED_REF
