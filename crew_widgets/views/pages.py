"""Markup for a notebook's cell, and whole pages."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from crew_widgets._utils.files import write_whole
from crew_widgets.core.explanation import Explanation
from crew_widgets.views.templating import render, static
from crew_widgets.views.what_if import WhatIf


class WrittenPage(str):
    """A page's markup. As a cell's last line it shows as a link to its file."""

    path: Path

    def __repr__(self) -> str:
        return f"Wrote {self.path}"

    def _repr_html_(self) -> str:
        if self.path.is_absolute():  # a notebook's server would not find it by that address
            return str(Markup("Wrote <code>{}</code>").format(self.path))
        link = Markup('Wrote <a href="{}" target="_blank">{}</a>')
        return str(link.format(quote(self.path.as_posix()), self.path))


def explanation_markup(e: Explanation, *, interactive: bool = False) -> str:
    return render("explanation", e=e, what_if=WhatIf(e), interactive=interactive, live=None)


def page(parts: Sequence[str], *, interactive: bool) -> str:
    """A whole document that loads nothing from elsewhere."""
    return render("page", parts=parts, interactive=interactive)


def html_of(markup: str, path: str | Path | None, *, interactive: bool) -> str:
    """A page, written to `path` if there is one; or script-free markup for a notebook."""
    if path is None and not interactive:
        return f"<meta charset='utf-8'><style>{static('crew.css')}</style>{markup}"
    html = page([markup], interactive=interactive)
    if path is None:
        return html
    write_whole(path, html)
    written = WrittenPage(html)
    written.path = Path(path).expanduser()
    return written
