"""Dataclass fields that are also command-line options."""

from dataclasses import field
from typing import Any


def option(default: Any, help: str, *, is_secret: bool = False, **for_click: Any) -> Any:
    """`flag` names the option where the field's own name will not do. The rest goes to `click.option`."""
    return field(default=default, repr=not is_secret, metadata={"help": help, **for_click})
