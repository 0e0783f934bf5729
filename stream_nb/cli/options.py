"""Gives a command its settings from flags, then STREAM_NB_* variables, then a TOML file."""

import difflib
import tomllib
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, TypeVar

import click

from stream_nb.service.access import KafkaAccess
from stream_nb.service.settings import Settings

ACCESS = {field.name for field in fields(KafkaAccess)}

_Command = TypeVar("_Command", bound=Callable[..., Any])
_Options = TypeVar("_Options")


def options_of(
    source: Any, names: Collection[str] | None = None, *, hidden: Collection[str] = ()
) -> Callable[[_Command], _Command]:
    """Add an option for each of a dataclass's fields, or for those that are named."""

    def decorate(command: _Command) -> _Command:
        for field in sorted(fields(source), key=lambda one: one.name in ACCESS)[::-1]:
            if names is None or field.name in names:
                flag = _key(field).replace("_", "-")
                has_opposite = field.metadata.get("is_flag") and field.default is None
                command = click.option(
                    f"--{flag}/--no-{flag}" if has_opposite else f"--{flag}",
                    field.name,
                    default=field.default,
                    hidden=field.name in hidden,
                    show_default=bool(field.default),
                    envvar=f"STREAM_NB_{_key(field).upper()}",
                    **{name: value for name, value in field.metadata.items() if name != "flag"},
                )(command)
        return command

    return decorate


def build(source: type[_Options], values: dict[str, Any]) -> _Options:
    names = {field.name for field in fields(source)}  # type: ignore[arg-type]
    return source(**{name: value for name, value in values.items() if name in names})


def _key(field: Field[Any]) -> str:
    return str(field.metadata.get("flag", field.name))


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}") from None
    known = {_key(field): field for field in fields(Settings)}
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        field = known.get(key.lower().replace("-", "_"))
        if field is None:
            hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(key, known, 1))
            raise click.BadParameter(f"{path} has no use for {key!r}.{hint}")
        values = value if isinstance(value, list) else [value]
        is_list = field.metadata.get("multiple") or field.metadata.get("nargs")
        unfit = dict | list if field.metadata.get("is_flag") else dict | list | bool
        if any(isinstance(one, unfit) for one in values) or not (is_list or len(values) == 1):
            raise click.BadParameter(f"{key!r} in {path} must be a string or a number")
        # As text, a value is checked just as its flag would be.
        defaults[field.name] = [str(one) for one in values] if is_list else str(values[0])
    context.default_map = defaults


def in_a_folder(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Checked before the work, which may be long."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {str(path.parent)!r}")
    return path


FILE = click.Path(exists=True, allow_dash=True)
MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="STREAM_NB_CONFIG",
    is_eager=True,
    expose_value=False,
    callback=_read_config,
    help="A TOML file of settings. Flags, and then STREAM_NB_* variables, come before it.",
)
