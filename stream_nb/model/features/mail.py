"""Reads a raw RFC 5322 message: what its reader would see, and the headers that say who sent it and how.

A mail's bytes travel in a string as UTF-8, and those that are not as the escapes of `surrogateescape`.
"""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from stream_nb.model.features import mime

# Only these are read, so whatever an earlier filter wrote (X-Spam-Status and the like) never is.
HEADERS = (
    "subject",
    "from",
    "to",
    "cc",
    "reply-to",
    "sender",
    "return-path",
    "message-id",
    "list-id",
    "user-agent",
    "x-mailer",
    "x-priority",
    "precedence",
    "content-type",
    "content-transfer-encoding",
    "received",
)
_PRESENT_OR_NOT = ("in-reply-to", "references", "list-unsubscribe", "organization", "mime-version", "date")
_OF_A_MAIL_SYSTEM = {"received", "return-path", "message-id", "mime-version", "content-type"}
STRUCTURE, LINKS = "mail", "link"

_MOST_CHARACTERS = 1 << 20  # text comes first, and attachments are not read
_MOST_PART_CHARACTERS = 100_000
_MOST_HEADER_CHARACTERS = 500
_MOST_OF_ONE_HEADER = 8

_FORMATTING = re.compile(r"(?ia)</?(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])")
_INERT = "-inert"
_MOST_COPIES = 20_000_000

_LINE = r"[^\r\n]*+(?>\r*+\n|\r)"
# Headers, up to one that ordinary text is unlikely to open with, and at least two in all.
_HEADER = rf"[!-9;-~]++:{_LINE}(?:[ \t]{_LINE})*+"
_OPENING = re.compile(
    rf"(?:From {_LINE})?(?={_HEADER}[!-9;-~]++:)(?:{_HEADER}){{0,500}}?"
    r"(?i:from|received|return-path|message-id|mime-version|content-type):"
)
_FILTER_TAG = re.compile(
    r"(?i)[\[{(*]{1,9} ?(?:(?:possible|probable|suspected) )?(?:spam|junk)\b[\d.:?/ ]{0,12}[\]})*]+"
)

is_mail = _OPENING.match

Sections = list[tuple[str, str]]


def as_string(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def read_mail(text: str) -> tuple[Sections, str]:
    """Sections, each under a header's name, STRUCTURE or LINKS; and the body."""
    values, parts = mime.parse(_bytes_of(text[:_MOST_CHARACTERS]))
    structure = [name for name in (*HEADERS, *_PRESENT_OR_NOT) if name in values]
    bodies, links, html_left = [], [], 2 * _MOST_PART_CHARACTERS
    if not values.keys() & _OF_A_MAIL_SYSTEM:  # a web form's "From:" and "Message:", say, are all text
        others = (name for name in values if name not in HEADERS and not name.startswith("x-"))
        bodies += [_decoded(_bytes_of(value), None) for name in others for value in values[name]]
    for content, data in parts:
        structure.append(content.type)
        if content.file:
            structure.append(f"file_{content.file.rpartition('.')[2][:8]}")
        if data is not None:
            body = _decoded(data, content.charset)[:_MOST_PART_CHARACTERS]
            if content.type.endswith("/html"):
                page, html_left = _page(body[:html_left]), max(0, html_left - len(body))
                tags = {node.tag for node in page.css("*")}
                structure += sorted({f"html_{tag}".removesuffix(_INERT) for tag in tags})
                links += [
                    one.attrs.get("href") or one.attrs.get("src") or "" for one in page.css("[href],[src]")
                ]
                body = _visible_text(page)
            bodies.append(body)
    headers = [
        (name, _header_text(name, value))
        for name in HEADERS
        if name in values
        for value in values[name][:_MOST_OF_ONE_HEADER]
    ]
    return [(STRUCTURE, " ".join(map(_as_word, structure))), (LINKS, " ".join(links)), *headers], "\n".join(
        bodies
    )


@lru_cache(1000)
def _as_word(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _page(html: str) -> LexborHTMLParser:
    """HTML copies an open <b> and its like into each later paragraph, so 100 kB could make gigabytes.

    Where there is room for that, they get names that mean nothing to the parser.
    """
    if len(html) * html.count("<") > _MOST_COPIES:
        html = _FORMATTING.sub(rf"\g<0>{_INERT}", html)
    return LexborHTMLParser(html)


def _visible_text(page: LexborHTMLParser) -> str:
    """Tags within a line part no word: "fr<b>e</b>e" is a way to hide one."""
    page.strip_tags(["script", "style"])
    for node in page.css("br,p,div,td,th,li,h1,h2,h3,h4,h5,h6,title,option,blockquote,hr"):
        node.insert_before(" ")
        node.insert_after(" ")
    return " ".join(page.text().split())


def _header_text(name: str, value: str) -> str:
    value = value[:_MOST_HEADER_CHARACTERS]
    if name == "received":
        value = value.rpartition(";")[0] or value  # without its date
    text = value if value.isascii() else _decoded(_bytes_of(value), None)
    if "=?" in text and text.isascii():
        with suppress(HeaderParseError, ValueError):
            pieces = decode_header(text)
            text = "".join(one if isinstance(one, str) else _decoded(one, charset) for one, charset in pieces)
    return _FILTER_TAG.sub("", text) if name == "subject" else text


def _bytes_of(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half an emoji
        return text.encode(errors="replace")


def _decoded(data: bytes, charset: str | None) -> str:
    """Valid UTF-8 is taken as such: a producer that put the mail in JSON may have recoded it."""
    if not data.isascii():
        with suppress(UnicodeDecodeError):
            return data.decode()
    if charset and charset not in ("punycode", "idna"):  # Python's own, and no charsets of mail
        with suppress(LookupError, ValueError):
            return data.decode(charset, errors="replace")
    return data.decode("ascii" if data.isascii() else "cp1252", errors="replace")
