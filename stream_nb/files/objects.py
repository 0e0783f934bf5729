"""Reads JSON objects: finds their fields as a table's columns are found."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stream_nb.errors import InputError
from stream_nb.files.opening import NumberedLines
from stream_nb.files.options import FileOptions
from stream_nb.files.records import ID_NAMES, LABEL_NAMES, TEXT_NAMES, Block, Record, blocks_of, where
from stream_nb.model.labels import Label
from stream_nb.streaming.documents import Document, decode_json, getter
from stream_nb.streaming.layout import Layout


class ObjectReader:
    """The first object settles the fields. With a `target`, each is kept whole, in that layout."""

    def __init__(self, options: FileOptions, target: Layout | None, *, needs_labels: bool) -> None:
        self._options, self._target, self._needs_labels = options, target, needs_labels
        self._own: Layout | None = None
        self._has_had_text = False

    def of_lines(self, parts: Iterable[NumberedLines]) -> Iterator[Block]:
        for numbers, lines in parts:
            own = None if self._target else self._own
            found = own.read_plain(lines) if own else []
            labels = [one.label for one in found]
            if found and "" not in labels and not (self._needs_labels and None in labels):
                yield Block(numbers, [one.id for one in found], [one.text for one in found], labels)
            else:
                filled = (pair for pair in zip(numbers, lines, strict=True) if not pair[1].isspace())
                yield from blocks_of(self.record(number, _decoded(number, line)) for number, line in filled)

    def record(self, place: int | str, document: Any) -> Record:
        target, needs_labels = self._target, self._needs_labels
        text: str | None
        try:
            own = self._own = self._own or _layout_of(document, self._options, target or Layout())
            if self._options.takes_feedback and needs_labels:
                text, label = _feedback(own, document, self._has_had_text)
                self._has_had_text |= text is not None
            elif needs_labels:
                text, label = own.label_in(document)
            else:
                text, label = own.message_in(document).text, None if target else own.raw_label_in(document)
        except InputError as error:
            raise InputError(f"{where(place)}: {error}") from None
        id = own.id_in(document)
        if target and own.paths != target.paths:
            origin = own.source_in(document), own.reporter_in(document)
            moved = {own.id_path, *own.text_paths, *target.text_paths, *([own.label_path] * needs_labels)}
            document = {name: value for name, value in document.items() if name not in moved}
            document |= target.document(id, text, label, *origin)
        return Record(place, id, text or "", None if label == "" else label, document if target else None)


def _decoded(number: int, line: str) -> Any:
    try:
        return decode_json(line.encode())
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def _feedback(own: Layout, document: Any, has_had_text: bool) -> tuple[str | None, Label | None]:
    """Until a text has been found, one under another name could make a whole file pass for corrections."""
    found = own.feedback_in(document)
    if found.text is None and found.label is not None and found.ref is None and not has_had_text:
        known = {own.id_path, own.label_path, own.source_path, own.reporter_path}
        if any(isinstance(value, str | dict | list) for name, value in document.items() if name not in known):
            raise own.missing_text(". A correction by id may hold only a label, a source and a reporter")
    return found.text, found.label


def _layout_of(first: Any, options: FileOptions, usual: Layout) -> Layout:
    document = first if isinstance(first, dict) else {}

    def path(given: str | None, expected: str, names: Sequence[str]) -> str:
        return _found(document, [given] if given else [expected, *names])

    texts = [_found(document, [given]) for given in options.text_column]
    if not texts:
        are_named = usual.text_paths != ("text",)  # paths that the user has named are not second-guessed
        texts = list(usual.text_paths) if are_named else [path(None, "text", TEXT_NAMES)]
    label = path(options.label_column, usual.label_path, LABEL_NAMES * (usual.label_path == "label"))
    return Layout(
        *(path(options.id_column, usual.id_path, ID_NAMES), texts, label),
        flag_kind="column",
        source_path=_found(document, [usual.source_path]),
        reporter_path=_found(document, [usual.reporter_path]),
    )


def _found(document: Document, paths: Sequence[str]) -> str:
    """The first of the paths that the object has, in any letter case; failing that, the first."""
    spelled = {name.strip().casefold(): name for name in document}
    for path in paths:
        if path in document or getter(path)(document) is not None:
            return path
        if path.casefold() in spelled:
            return spelled[path.casefold()]
    return paths[0]
