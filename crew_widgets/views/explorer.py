"""The live view of many pairs."""

from __future__ import annotations

from typing import Any

import traitlets
from markupsafe import Markup

from crew_widgets.core.explanation import Explanation
from crew_widgets.views.listing import Listing
from crew_widgets.views.pages import static
from crew_widgets.views.widget import ExplanationWidget

_NOTICE = Markup('<div class="crew"><p class="crew-caveat" role="status">{}</p></div>')
_EVERYTHING = {"search": "", "filter": "all", "sort": "position", "examples": [], "page": 0}


class Explorer(ExplanationWidget):
    """`selected` is the position of the pair on show, and `explanation` is its explanation.

    Only the visible page of the list is ever sent to the browser.
    """

    _style = traitlets.Unicode(static("crew.css") + static("explorer.css")).tag(sync=True)
    selected = traitlets.CInt(None, allow_none=True).tag(sync=True)
    _frame = traitlets.Unicode().tag(sync=True)
    _query = traitlets.Dict(_EVERYTHING).tag(sync=True)
    _listing = traitlets.Dict().tag(sync=True)

    def __init__(self, listing: Listing) -> None:
        self._pairs = listing
        super().__init__(None)
        self._frame, self._listing = listing.frame(), listing.page(self._query)
        self._open()
        if listing.summary and listing.rows:  # these are explained already, so opening is free
            self.selected = 0

    def __repr__(self) -> str:
        return f"<Explorer: {self._pairs.title}>"

    @traitlets.validate("selected")
    def _check_selected(self, proposal: Any) -> int | None:
        return self._position("selected", proposal.value, len(self._pairs.rows))

    @traitlets.observe("_query")
    def _turn(self, _change: Any) -> None:
        self._listing = self._pairs.page(self._query)

    @traitlets.observe("selected")
    def _open(self, _change: Any = None) -> None:
        self.pinned, self.explanation = None, None
        if self.selected is None:
            self._markup = _NOTICE.format("Choose a pair to see its explanation.")
            return
        if not self._pairs.summary:
            self._markup = _NOTICE.format("Explaining…")
        try:
            opened = self._pairs.open(self.selected)
        except Exception as error:  # raised from here, it would reach no cell
            self._markup = _NOTICE.format(f"No explanation. {type(error).__name__}: {error}")
        else:
            if isinstance(opened, Explanation):
                self._show(opened)
            else:
                self._markup = opened.markup()
