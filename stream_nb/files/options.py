"""How to read a file. Each field is a flag."""

from dataclasses import dataclass

from stream_nb.options import option


@dataclass(frozen=True)
class FileOptions:
    encoding: str = option("utf-8", "The file's encoding.")
    text_column: tuple[str, ...] = option(
        (), "A table's column of text. Repeat it to join columns.", metavar="NAME", multiple=True
    )
    label_column: str | None = option(None, "A table's column of labels.", metavar="NAME")
    id_column: str | None = option(None, "A table's column of ids.", metavar="NAME")
    literal_quotes: bool = option(False, "A table's quotation marks are part of its text.", is_flag=True)
    exact_labels: bool = option(False, "Keep labels such as Spam and spam apart.", is_flag=True)
