"""The templates and the stylesheet. Text that goes into a template is escaped."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from crew_widgets.views import layout, wording
from crew_widgets.views.records import Sheet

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
    environment.globals.update(layout=layout, wording=wording, Sheet=Sheet, static=static)
    environment.filters.update(
        signed=layout.signed, direction=layout.direction, shorten=layout.shorten
    )
    return environment


def render(template: str, **context: Any) -> str:
    return sendable(_templates().get_template(f"{template}.html.j2").render(**context))


def macro(template: str, name: str) -> Callable[..., str]:
    draw = getattr(_templates().get_template(f"{template}.html.j2").module, name)
    return lambda *arguments: sendable(str(draw(*arguments)))


def sendable(text: str) -> str:
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)  # a lone surrogate cannot be sent or saved
