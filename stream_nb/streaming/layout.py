"""Where the id, text and label lie in the user's records."""

from collections.abc import Sequence
from typing import Any

from stream_nb.errors import InputError
from stream_nb.model.features.mail import as_string, is_mail
from stream_nb.model.labels import Label, checked_label
from stream_nb.streaming.documents import Document, decode_json, encode_json, getter, put
from stream_nb.streaming.records import Outgoing
from stream_nb.streaming.rejects import Reason, UnusableError

MAX_RECORD_BYTES = 16 << 20

Message = tuple[Any, str, Document | None]  # id, text, kept fields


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
    ) -> None:
        if not text_paths:
            raise InputError("at least one text path is needed")
        self.id_path, self.text_paths, self.label_path = self.paths = id_path, tuple(text_paths), label_path
        self._flag_kind = flag_kind
        self.id_in, self._label = getter(id_path), getter(label_path)
        self._texts = [getter(path) for path in text_paths]
        self._text_places = " or ".join(map(repr, text_paths))  # for error messages
        self._kept = {path: getter(path) for path in keep}
        self._message_format = message_format
        self._good_labels: set[str] = set()

    def read_label(self, value: bytes) -> tuple[str, Label]:
        return self.label_in(decode_json(_within_limit(value)))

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
        return key if key is None else key.decode(errors="backslashreplace"), text, None

    def label_in(self, document: Any) -> tuple[str, Label]:
        if isinstance(document, dict) and document.get("retract"):
            raise UnusableError(Reason.RETRACTION, "the services cannot retract a label")
        text, label = self._text_in(document), self._label(document)
        if type(label) is str and label in self._good_labels:
            return text, label
        if label is None:
            raise UnusableError(
                Reason.MISSING_LABEL, f"it has no label at {self.label_path!r} (--label-{self._flag_kind})"
            )
        try:
            label = checked_label(label)
        except InputError as error:
            raise UnusableError(Reason.INVALID_LABEL, str(error)) from None
        if isinstance(label, str) and len(self._good_labels) < 10_000:
            self._good_labels.add(label)
        return text, label

    def message_in(self, document: Any) -> Message:
        text = self._text_in(document)
        kept = {path: get(document) for path, get in self._kept.items()} if self._kept else None
        return self.id_in(document), text, kept

    def document(self, id: Any, text: Any, label: Any = None) -> Document:
        """A record in this layout, without the parts that are None."""
        document: Document = {}
        for path, value in (self.id_path, id), (self.text_paths[0], text), (self.label_path, label):
            if value is not None:
                put(document, path, value)
        return document

    def relabel(self, document: Document, label: Label) -> None:
        put(document, self.label_path, label)

    def record(self, document: Document) -> Outgoing:
        """Keyed by its id, so that one id's records keep their order."""
        id = self.id_in(document)
        return None if id is None else str(id).encode(errors="backslashreplace"), encode_json(document), None

    def _text_in(self, document: Any) -> str:
        if not isinstance(document, dict):
            raise UnusableError(Reason.NOT_AN_OBJECT, "it is not a JSON object")
        if len(self._texts) == 1 and type(text := self._texts[0](document)) is str:
            return text
        parts = [part for get in self._texts if (part := get(document)) is not None]
        if not parts:
            raise UnusableError(
                Reason.MISSING_TEXT, f"it has no text at {self._text_places} (--text-{self._flag_kind})"
            )
        if not all(isinstance(part, str) for part in parts):
            raise UnusableError(Reason.INVALID_TEXT, f"the text at {self._text_places} is not a string")
        return "\n".join(parts)


def _within_limit(value: bytes) -> bytes:
    if len(value) > MAX_RECORD_BYTES:
        raise UnusableError(
            Reason.TOO_LARGE, f"it has {len(value)} bytes, and the limit is {MAX_RECORD_BYTES}"
        )
    return value


def _is_meant_as_json(value: bytes) -> bool:
    """Whether it opens an object, or a list of them. Broken JSON is then rejected, not scored as text."""
    return value[:1] == b"{" or value.lstrip(b"\xef\xbb\xbf \t\r\n[")[:1] == b"{"
