"""How to read a file. Each field is a flag."""

from dataclasses import dataclass
from typing import ClassVar

from stream_nb.options import option


@dataclass(frozen=True)
class FileOptions:
    encoding: str = option("utf-8", "The file's encoding.")
    text_column: tuple[str, ...] = option(
        (),
        "The column or JSON field of text, or with no header its number. Repeat it to join several.",
        metavar="NAME",
        multiple=True,
    )
    label_column: str | None = option(None, "The column or JSON field of labels.", metavar="NAME")
    id_column: str | None = option(None, "The column or JSON field of ids.", metavar="NAME")
    label: str | None = option(None, "Give every message this label, as for an mbox of spam.")
    lines: bool = option(False, "Each line is a message, with no label.", is_flag=True)
    literal_quotes: bool | None = option(
        None, "A table's quotation marks are part of its text.", is_flag=True
    )
    exact_labels: bool = option(False, "Keep labels such as Spam and spam apart.", is_flag=True)

    takes_feedback: ClassVar[bool] = False


@dataclass(frozen=True)
class SendOptions(FileOptions):
    source: str | None = option(None, "Give every label this source, such as moderator or auto.")
    reporter: str | None = option(None, "Give every label this reporter.")
    no_ids: bool = option(False, "Leave ids out, as when they are only row numbers.", is_flag=True)

    takes_feedback: ClassVar[bool] = True  # retractions, and labels with no text
