"""Fills a template. Users' text is escaped, and only the template's own scripts may run."""

import html
import secrets
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("stream_nb.pages", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_PAGES.filters["figure"] = lambda value, form: "\N{EN DASH}" if value is None else format(value, form)


def render(template: str, **values: Any) -> str:
    return _PAGES.get_template(template).render(nonce=secrets.token_urlsafe(), plotly=get_plotlyjs, **values)


def legend_name(name: str) -> str:
    """Plotly reads tags in names."""
    return html.escape(name, quote=False)
