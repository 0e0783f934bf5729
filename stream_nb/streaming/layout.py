"""Where the id, text and label lie in the user's records."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from stream_nb.errors import InputError
from stream_nb.model.features.mail import as_string, is_mail
from stream_nb.model.labels import Label, checked_label
from stream_nb.streaming.documents import Document, decode_json, encode_json, getter, put
from stream_nb.streaming.records import MAX_RECORD_BYTES, Outgoing
from stream_nb.streaming.rejects import Reason, UnusableError
from stream_nb.streaming.usual import UNUSUAL, read_all, usual_decoder


class Message(msgspec.Struct, gc=False):
    id: Any
    text: str
    kept: Document | None = None


class Feedback(msgspec.Struct, gc=False):
    """A record of the labels topic. A retraction has no label."""

    id: str | int | None
    text: str | None
    label: Label | None
    source: str | int | None = None
    reporter: str | int | None = None
    ref: str | None = None


class Layout:
    """Every reading method raises UnusableError for a record that cannot be used."""

    def __init__(
        self,
        id_path: str = "id",
        text_paths: Sequence[str] = ("text",),
        label_path: str = "label",
        keep: Sequence[str] = (),
        message_format: str = "auto",
        flag_kind: str = "path",  # errors name --text-path, or a file's --text-column
        source_path: str = "source",
        reporter_path: str = "reporter",
    ) -> None:
        if not text_paths:
            raise InputError("at least one text path is needed")
        self.id_path, self.text_paths, self.label_path = id_path, tuple(text_paths), label_path
        self.paths = id_path, self.text_paths, label_path, source_path, reporter_path
        self._flag_kind = flag_kind
        self.id_in, self.raw_label_in = getter(id_path), getter(label_path)
        self.source_path, self.reporter_path = source_path, reporter_path
        self.source_in, self.reporter_in = getter(source_path), getter(reporter_path)
        name = Annotated[str, msgspec.Meta(min_length=1)] | int | None
        feedback: dict[str, tuple[str, Any]] = {
            "id": (id_path, name),
            "label": (label_path, Label),
            "source": (source_path, name),
            "reporter": (reporter_path, name),
            "ref": ("ref", None),
            "retract": ("retract", None),
        }
        self._usual_feedback = usual_decoder(text_paths, feedback)
        line = {"id": (id_path, Any), "label": (label_path, Label | None), "retract": ("retract", None)}
        self._usual_line = usual_decoder(text_paths, line)
        is_plain = not keep and message_format != "text"
        self._usual_message = usual_decoder(text_paths, {"id": (id_path, Any)}) if is_plain else None
        self._texts = [getter(path) for path in text_paths]
        self._text_places = " or ".join(map(repr, text_paths))  # for error messages
        self._kept = {path: getter(path) for path in keep}
        self._message_format = message_format
        self._good_labels: set[str] = set()

    def read_feedback(self, values: Sequence[bytes]) -> list[Feedback | UnusableError]:
        """Each record, or why it cannot be used. The caller must still check the labels."""
        return read_all(
            values, self._usual_feedback, lambda at: self.feedback_in(decode_json(_within_limit(values[at])))
        )

    def read_messages(
        self, keys: Sequence[bytes | None], values: Sequence[bytes]
    ) -> list[Message | UnusableError]:
        return read_all(values, self._usual_message, lambda at: self.read_message(keys[at], values[at]))

    def read_plain(self, lines: Sequence[str]) -> list[Any]:
        """Each one's `id`, `text` and any `label`; or none at all, unless every one is as plain as that."""
        with suppress(*UNUSUAL):
            return list(map(self._usual_line, lines)) if self._usual_line else []
        return []

    def read_message(self, key: bytes | None, value: bytes) -> Message:
        _within_limit(value)
        if self._message_format == "json" or (self._message_format == "auto" and _is_meant_as_json(value)):
            return self.message_in(decode_json(value))
        try:
            text = value.decode()
        except UnicodeDecodeError as error:
            if not is_mail(text := as_string(value)):  # which names its own encodings
                raise UnusableError(Reason.NOT_TEXT, f"it is not UTF-8 text: {error}") from None
        if text.startswith("\0"):
            raise UnusableError(Reason.NOT_TEXT, "it starts with a zero byte, as schema registry records do")
        return Message(key if key is None else key.decode(errors="backslashreplace"), text)

    def label_in(self, document: Any) -> tuple[str, Label]:
        """For a model that has no ledger."""
        if isinstance(document, dict) and document.get("retract"):
            raise InputError("it is a retraction, which only a service can honour")
        return self._text_in(document), self._label_in(document)

    def feedback_in(self, document: Any) -> Feedback:
        if not isinstance(document, dict):
            raise UnusableError(Reason.NOT_AN_OBJECT, "it is not a JSON object")
        id, ref, retract = (
            as_name(self.id_in(document)),
            document.get("ref"),
            document.get("retract") or False,
        )
        ref = ref or None if isinstance(ref, str) else None
        if retract not in (True, False):
            raise UnusableError(Reason.INVALID_RETRACT, "its 'retract' must be true or false")
        if retract and id is None and ref is None:
            raise UnusableError(Reason.MISSING_ID, f"a retraction needs an id at {self.id_path!r}, or a ref")
        try:
            text = self._text_in(document)
        except UnusableError as error:
            if error.reason != Reason.MISSING_TEXT or (id is None and ref is None):
                raise
            text = None
        label = None if retract else self._label_in(document)
        return Feedback(
            id, text, label, as_name(self.source_in(document)), as_name(self.reporter_in(document)), ref
        )

    def missing_text(self, more: str = "") -> UnusableError:
        return UnusableError(
            Reason.MISSING_TEXT, f"it has no text at {self._text_places} (--text-{self._flag_kind}){more}"
        )

    def message_in(self, document: Any) -> Message:
        text = self._text_in(document)
        kept = {path: get(document) for path, get in self._kept.items()} if self._kept else None
        return Message(self.id_in(document), text, kept)

    def document(
        self, id: Any, text: Any, label: Any = None, source: Any = None, reporter: Any = None
    ) -> Document:
        """A record in this layout, without the parts that are None."""
        document: Document = {}
        paths = self.id_path, self.text_paths[0], self.label_path, self.source_path, self.reporter_path
        for path, value in zip(paths, (id, text, label, source, reporter), strict=True):
            if value is not None:
                put(document, path, value)
        return document

    def record(self, document: Document) -> Outgoing:
        """Keyed by its id, so that one id's records keep their order."""
        id = self.id_in(document)
        return None if id is None else str(id).encode(errors="backslashreplace"), encode_json(document), None

    def _label_in(self, document: Document) -> Label:
        label: Label | None = self.raw_label_in(document)
        if type(label) is str and label in self._good_labels:
            return label
        if label is None:
            raise UnusableError(
                Reason.MISSING_LABEL, f"it has no label at {self.label_path!r} (--label-{self._flag_kind})"
            )
        label = usable_label(label)
        if isinstance(label, str) and len(self._good_labels) < 10_000:
            self._good_labels.add(label)
        return label

    def _text_in(self, document: Any) -> str:
        if not isinstance(document, dict):
            raise UnusableError(Reason.NOT_AN_OBJECT, "it is not a JSON object")
        if len(self._texts) == 1 and type(text := self._texts[0](document)) is str:
            return text
        parts = [part for get in self._texts if (part := get(document)) is not None]
        if not parts:
            raise self.missing_text()
        if not all(isinstance(part, str) for part in parts):
            raise UnusableError(Reason.INVALID_TEXT, f"the text at {self._text_places} is not a string")
        return "\n".join(parts)


def usable_label(value: Any) -> Label:
    try:
        return checked_label(value)
    except InputError as error:
        raise UnusableError(Reason.INVALID_LABEL, str(error)) from None


def as_name(value: Any) -> str | int | None:
    """An id, a source or a reporter. Other JSON than a string or an integer goes by its text."""
    if value is None or value == "":
        return None
    return value if type(value) in (str, int) else encode_json(value).decode()


def _within_limit(value: bytes) -> bytes:
    if len(value) > MAX_RECORD_BYTES:
        raise UnusableError(
            Reason.TOO_LARGE, f"it has {len(value)} bytes, and the limit is {MAX_RECORD_BYTES}"
        )
    return value


def _is_meant_as_json(value: bytes) -> bool:
    """Whether it opens an object, or a list of them. Broken JSON is then rejected, not scored as text."""
    return value[:1] == b"{" or value.lstrip(b"\xef\xbb\xbf \t\r\n[")[:1] == b"{"
