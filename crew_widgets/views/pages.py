"""Render the templates. Static output, exported pages and widgets all get their markup here."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from crew_widgets._utils.files import write_whole
from crew_widgets.core.explanation import Explanation
from crew_widgets.views import layout

STATIC = Path(__file__).parent / "static"


@cache
def static(name: str) -> str:
    text = (STATIC / name).read_text(encoding="utf-8")
    is_style = name.endswith(".css")
    return re.sub(r"/\*.*?\*/|\n\s*", "", text, flags=re.DOTALL) if is_style else text


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crew_widgets.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(layout=layout, static=static)
    environment.filters.update(
        signed=layout.signed, direction=layout.direction, shorten=layout.shorten
    )
    return environment


def render(template: str, **context: Any) -> str:
    html = _templates().get_template(f"{template}.html.j2").render(**context)
    return re.sub(r"[\ud800-\udfff]", "\ufffd", html)  # a lone surrogate cannot be sent or saved


def explanation_markup(e: Explanation, *, interactive: bool = False, live: bool = False) -> str:
    return render("explanation", e=e, interactive=interactive, live=e.live if live else None)


def page(parts: Sequence[str], *, interactive: bool) -> str:
    """A whole document that loads nothing from elsewhere."""
    return render("page", parts=parts, interactive=interactive)


def html_of(markup: str, path: str | Path | None, *, interactive: bool) -> str:
    """A page, written to `path` if there is one; or script-free markup for a notebook."""
    if path is None and not interactive:
        return f"<meta charset='utf-8'><style>{static('crew.css')}</style>{markup}"
    html = page([markup], interactive=interactive)
    if path is not None:
        write_whole(path, html)
    return html
