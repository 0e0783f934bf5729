"""What may be a label, and which labels are the same class."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.errors import InputError
from stream_nb.model.inputs import refuse_missing

Label = str | int | bool

UNSURE = "unsure"  # the verdict on a message whose likeliest class falls short of its threshold

MAX_CLASSES = 1024
MAX_LABEL_LENGTH = 256


def class_name(label: Label) -> str:
    """How JSON spells the label as a key. Labels of one name, such as 1 and "1", are one class."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def checked_label(value: Any) -> Label:
    """The value as a plain string, integer or boolean."""
    label = value.item() if isinstance(value, np.generic) else value
    if isinstance(label, bool):
        return label
    if isinstance(label, int):
        if not -(2**63) <= label < 2**63:
            raise InputError("an integer label must fit in 64 bits")
        return int(label)
    if not isinstance(label, str):
        raise InputError(f"a label must be a string, an integer or a boolean, not {type(label).__name__}")
    if not label.strip() or len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"a label must not be blank or longer than {MAX_LABEL_LENGTH} characters")
    try:
        return label.encode().decode()  # also sheds a subclass, such as a string enum
    except UnicodeEncodeError:
        raise InputError("a label must be valid Unicode") from None


def numbered(labels: list[Any]) -> tuple[list[Label], NDArray[np.int64]]:
    """The distinct labels, checked, and each label's number among them."""
    with suppress(TypeError):
        distinct, numbers = numbered_values(labels)
        if all(type(label) is str for label in distinct) or set(map(type, labels)) in ({int}, {bool}):
            # Within one plain type, equal values are one label, so each needs checking only once.
            return list(map(checked_label, distinct)), numbers
    refuse_missing(labels, "label")
    labels = list(map(checked_label, labels))
    classes = Classes().including(labels)
    return classes.labels, np.fromiter(map(classes.column, labels), np.int64, len(labels))


def numbered_values(values: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """The distinct ones in order of arrival, and each value's number among them."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    if len(numbers) == 1:
        return [*numbers], np.zeros(len(values), np.int64)
    return [*numbers], np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))


class OneLabel(NamedTuple):
    name: str
    columns: NDArray[np.int64]


class Classes:
    """A model's classes, each with a column in order of arrival, and spelled as it first came."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self.labels = list(labels)
        self._columns = {class_name(label): column for column, label in enumerate(self.labels)}
        self._singles: dict[tuple[type, Label], OneLabel] = {}

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, label: Label) -> bool:
        return class_name(label) in self._columns

    def column(self, label: Label) -> int:
        return self._columns[class_name(label)]

    def as_batch(self, label: Any) -> OneLabel | None:
        """For a plain label of one of these classes."""
        if (kind := type(label)) is not str and kind is not int and kind is not bool:
            return None
        if (known := self._singles.get((kind, label))) is None and checked_label(label) in self:
            known = self._singles[kind, label] = OneLabel(
                class_name(label), np.array([self.column(label)], np.int64)
            )
        return known

    def sorted_columns(self) -> list[int]:
        return sorted(range(len(self)), key=lambda at: (isinstance(self.labels[at], str), self.labels[at]))

    def including(self, labels: Iterable[Label]) -> "Classes":
        """These classes and the labels'. It is this very object when none is new."""
        grown = self
        for label in labels:
            if class_name(label) in grown._columns:
                continue
            if len(grown) == MAX_CLASSES:
                raise InputError(f"a model holds at most {MAX_CLASSES} classes: are the labels really ids?")
            if label in grown.labels:  # True == 1, so no dict could hold both
                raise InputError("one model cannot have both true and 1, or both false and 0, as labels")
            if grown is self:
                grown = Classes(self.labels)
            grown._columns[class_name(label)] = len(grown)
            grown.labels.append(label)
        return grown
