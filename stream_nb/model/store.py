"""All that a model has learned: its counts and sample, under its half-life and its cap."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from stream_nb.errors import FormatError, InputError
from stream_nb.kernels.counting import MESSAGES, OCCURRENCES
from stream_nb.kernels.jit import Ints, Rows
from stream_nb.model.counts import NOT_LEARNED, Counts
from stream_nb.model.decay import FADED, ONE, Decay
from stream_nb.model.eviction import evict
from stream_nb.model.features.base import Extractor, Features
from stream_nb.model.features.sets import extractor_for
from stream_nb.model.labels import Label, class_name, numbered
from stream_nb.model.sample import Sample, rescaled
from stream_nb.model.settings import ModelSettings
from stream_nb.model.stack.remembering import MemberRows
from stream_nb.model.stack.stacking import Stacking
from stream_nb.model.table import CountTable


class Store:
    def __init__(self, settings: ModelSettings, extractor: Extractor | None = None) -> None:
        self.extractor = extractor or extractor_for(settings)
        self.counts = Counts()
        self.sample = Sample(settings.sample_size)
        self.member_rows = MemberRows()
        self.clock = 0  # labels learned
        self.evictions = 0
        self.unit = ONE  # what a label weighs now
        self.stacking: Stacking | None = None
        self._settings, self.decay, self._cap = settings, Decay(settings.half_life), settings.feature_cap

    def blank(self) -> "Store":
        """An empty store for labels that will be added to this one. It leaves eviction to this one."""
        blank = Store(self._settings, self.extractor)
        blank._cap = None
        if self.decay.half_life is None:
            blank.sample.bound = self.sample.bound
        return blank

    def learn(self, texts: list[str], labels: list[Any]) -> None:
        """Add each message's features to its label's class."""
        self.learn_numbered(*self._checked(texts, labels))

    def learn_numbered(self, prepared: list[bytes], distinct: list[Label], numbers: Ints) -> None:
        """The same, from what the extractor has prepared and each label's number among the distinct ones."""
        counts, names, classes, done = self.counts, list(map(class_name, distinct)), None, 0
        try:
            for features in self._chunks(prepared):
                if counts.classes is not classes:  # also after an eviction, which may renumber them
                    columns, classes = counts.admit(distinct), counts.classes
                own = slice(done, done := done + len(features.ends))
                texts, offered = prepared[own], []
                if self.sample.size:
                    chosen = self.sample.candidates(texts, self.decay.half_lives(self.clock))
                    pairs = zip(chosen, numbers[own][chosen].tolist(), strict=True)
                    offered = [(texts[at], names[number]) for at, number in pairs]
                counts.count(features, columns[numbers[own]], self.unit)
                self.after_counting(len(texts), offered)
        except KeyboardInterrupt:  # keep the messages that were counted, and no trace of the rest
            counts.rebuild(counts.table())
            raise
        if self.decay.half_life:
            counts.free_empty_rows_and_columns()

    def after_counting(self, messages: int, offered: Sequence[tuple[bytes, str]]) -> None:
        """`offered` has the prepared texts and class names that may join the sample."""
        if offered:
            self.sample.offer(offered, self.unit, self.decay.half_lives(self.clock))
        self._advance(messages)
        self._keep_to_cap()

    def unlearn(self, texts: list[str], labels: list[Any]) -> None:
        """Exact, unless something has faded or been evicted. Then it takes what is left of the messages."""
        if self.decay.half_life is None:
            table = self._apart(texts, labels)
            is_exact = not self.counts.has_evicted
            self.counts.add(-(table if is_exact else self.counts.within(table)), is_exact=is_exact)
            self.sample.remove(table.members)
            return
        if not all(label in self.counts.classes for label in self._checked(texts, labels)[1]):
            raise InputError(NOT_LEARNED)
        for text, label in zip(texts, labels, strict=True):
            table = self._apart([text], [label])
            if weight := self._remaining_weight(table):
                held = self.counts.within(table.scaled(weight / ONE), is_rounded=True)
                self.counts.add(-held, is_exact=False)
                self.sample.remove(rescaled(table.members, weight / ONE))

    def take_back(self, table: CountTable, members: Iterable[int], step: int, evictions: int) -> None:
        """Remove labels that were learned at this step of the decay, and after so many evictions.

        `table` has their unfaded counts, and `members` their digests. No count falls below zero.
        """
        weight = self.decay.weight(step, self.clock)
        is_here = [label in self.counts.classes for label in table.labels]  # a class can fade away
        table = replace(table, messages=table.messages * is_here)
        if weight != ONE or not all(is_here):
            table = table.scaled(weight / ONE)
        if table.labels:
            held = self.counts.within(
                table, self.evictions - evictions, is_rounded=bool(self.decay.half_life)
            )
            self.counts.add(-held, is_exact=False)
            self.sample.remove_copies(members, round(weight))

    def add(self, table: CountTable, *, is_later: bool = True) -> None:
        """Add what another store learned: after all that is here, or else over the same time."""
        if not self.extractor.could_prepare([member.text for member in table.members]):
            raise FormatError("its sample is malformed")
        self.counts.classes.including(table.labels)  # whatever may raise does so before any change
        if is_later or not self.clock or self.decay.half_life is None:
            self._advance(table.clock)
        factor = self.unit / self.decay.unit(table.clock)
        self.counts.add(table if factor == 1 else table.scaled(factor))
        shift = self.decay.half_lives(table.clock) - self.decay.half_lives(self.clock)
        self.sample.add(rescaled(table.members, factor, shift))
        self._keep_to_cap()

    def look_up(self, prepared: list[bytes]) -> tuple[Features, Rows]:
        features = self.extractor.split(prepared)
        return features, self.counts.vocabulary.rows(features.buffer, features.spans, admit=False)

    def table(self, *, with_sample: bool = True) -> CountTable:
        has_clock = self.decay.half_life or self.sample.size
        members = self.sample.members() if with_sample else []
        return replace(self.counts.table(), clock=self.clock if has_clock else 0, members=members)

    def class_counts(self) -> dict[Label, float]:
        return self._by_class(self.counts.totals[:, MESSAGES])

    def word_counts(self, phrase: str) -> dict[Label, float]:
        return self._by_class(self.counts.feature_cells(self.extractor.feature_of(phrase))[:, OCCURRENCES])

    def _by_class(self, column_counts: Ints) -> dict[Label, float]:
        """In labels, under sorted labels. They are whole numbers unless they fade."""
        classes, counts = self.counts.classes, column_counts.tolist()
        return {
            classes.labels[column]: round(counts[column] / self.unit, 3 if self.decay.half_life else None)
            for column in classes.sorted_columns()
        }

    def _checked(self, texts: list[str], labels: list[Any]) -> tuple[list[bytes], list[Label], Ints]:
        if len(texts) != len(labels):
            raise InputError(f"there are {len(texts)} texts but {len(labels)} labels")
        return self.extractor.prepare(texts), *numbered(labels)

    def _chunks(self, prepared: list[bytes]) -> Iterator[Features]:
        """None spans a change of unit, so that batches fade just as single messages do."""
        done = 0
        while done < len(prepared):
            steady = prepared[done : done + self.decay.steady_for(self.clock)]
            done += len(steady)
            yield from self.extractor.chunks(steady)

    def _apart(self, texts: list[str], labels: list[Any]) -> CountTable:
        """These messages' own counts, unfaded, with every one of them as a member."""
        apart = Store(ModelSettings(), self.extractor)
        apart.sample.size = math.inf if self.sample.size else 0
        apart.learn(texts, labels)
        return apart.table()

    def _remaining_weight(self, message: CountTable) -> int:
        """What its rarest feature weighs, which is its own weight if no other message has that feature."""
        if message.labels[0] not in self.counts.classes:
            return 0
        held = self.counts.cells_of(message)[:, MESSAGES]
        if self.counts.has_evicted and held.any():
            held = held[held > 0]
        in_class = self.counts.totals[self.counts.classes.column(message.labels[0]), MESSAGES]
        return int(held.min(initial=min(self.unit, in_class)))

    def _advance(self, labels: int) -> None:
        earlier, self.clock = self.clock, self.clock + labels
        if self.decay.half_life is None:
            return
        self.unit = self.decay.unit(self.clock)
        if (factor := self.decay.shrinkage(earlier, self.clock)) != 1:
            self.counts.rebuild(self.counts.table().scaled(factor, least=FADED))
            members, self.sample = rescaled(self.sample.members(), factor), Sample(self.sample.size)
            self.sample.add(member for member in members if member.weight >= FADED)

    def _keep_to_cap(self) -> None:
        if self._cap and self.counts.live_features > self._cap:
            evict(self.counts, self._cap)
            self.evictions += 1
