"""The live view of many pairs."""

import inspect
import json
from dataclasses import replace
from typing import Any

import traitlets

from crew_widgets._utils.secrets import error_text
from crew_widgets.core.explanation import Explanation
from crew_widgets.views.listing import Listing, Row, first_reason
from crew_widgets.views.pages import html_of
from crew_widgets.views.templating import render, static
from crew_widgets.views.widget import ExplanationWidget

_ROWS_IN_NOTEBOOK, _ROWS_PER_MESSAGE, _EXPLANATIONS_PER_MESSAGE = 48, 4000, 250


class Explorer(ExplanationWidget):
    """`selected` is the position of the pair on show, and `explanation` is its explanation.

    Only the first rows are saved with the notebook. The browser asks for the rest by message.
    """

    _style = traitlets.Unicode(static("crew.css") + static("explorer.css")).tag(sync=True)
    selected = traitlets.CInt(None, allow_none=True).tag(sync=True)
    _frame = traitlets.Unicode().tag(sync=True)
    _attempt = traitlets.Int().tag(sync=True)  # counts the clicks on "Try again"
    _shown = traitlets.Dict().tag(sync=True)  # the request that `_markup` answers

    def __init__(self, listing: Listing) -> None:
        self._pairs = listing
        self._with_counterfactual: dict[int, Explanation] = {}
        super().__init__(None)
        self._frame = listing.frame(listing.packed_rows(0, _ROWS_IN_NOTEBOOK))
        self.on_msg(self._send_rows)
        if listing.is_explained and listing.positions:
            self.selected = 0

    def __repr__(self) -> str:
        return f"<Explorer: {self._pairs.title}>"

    def _static(self) -> str:
        return html_of(self._pairs.static(), None, interactive=False)

    @traitlets.validate("selected")
    def _check_selected(self, proposal: Any) -> int | None:
        return self._position("selected", proposal.value, len(self._pairs.positions))

    def _send_rows(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        if "rows" not in request:
            return
        count = _EXPLANATIONS_PER_MESSAGE if self._pairs.is_explained else _ROWS_PER_MESSAGE
        try:
            self.send({**request, "packed": self._pairs.packed_rows(request["rows"], count)})
        except Exception as error:  # raised from here, it would reach no cell
            self.send({**request, "error": self._failure(error)})

    @traitlets.observe("selected", "_attempt")
    def _request(self, _change: Any) -> None:
        self._main_thread.run(self._open)

    def _open(self) -> None:
        at = self.selected
        shown: dict[str, Any] = {"at": at, "attempt": self._attempt}
        if shown.items() <= self._shown.items():  # of the clicks that queued, only the last counts
            return
        if self.explanation and self.explanation.counterfactual:
            self._with_counterfactual[self._shown["at"]] = self.explanation
        with self.hold_sync():  # the markup and what it answers reach the browser as one
            self.pinned, self.explanation, self._markup, records = None, None, "", ""
            try:
                if at is not None:
                    self._markup = records = self._pairs.records(at)
                    shown["preface"] = self._pairs.preface(at)
                    shown["row"] = json.dumps(self._explain(at).data())
            except BaseException as error:  # raised from here, an error would reach no cell
                self._markup = render("failure", error=self._failure(error), records=records)
                if not isinstance(error, Exception):
                    raise
            finally:
                self._shown = shown

    def _failure(self, error: BaseException) -> str:
        """The text is saved with the notebook, so it must not quote a key that the matcher holds."""
        if isinstance(error, KeyboardInterrupt):
            return "It was interrupted."
        opener = self._pairs.open and inspect.unwrap(self._pairs.open)
        return error_text(error, opener, self._pairs.model)

    def _explain(self, at: int) -> Row:
        row = self._pairs.row(at)
        if self._pairs.open is None:
            return row
        opened = self._with_counterfactual.get(at) or self._pairs.open(at)
        if isinstance(opened, Explanation):
            self._show(opened)
            return _explained(row, [opened])
        self._markup = opened.markup()
        return _explained(row, [opened.first, opened.second])


def _explained(row: Row, explanations: list[Explanation]) -> Row:
    """A row that was only scored gains its reason, and one that had failed its score."""
    both = zip(row.decisions, explanations, strict=True)
    decisions = [decision._replace(score=e.score) for decision, e in both]
    note = ": ".join(filter(None, [decisions[0].name, first_reason(explanations[0])]))
    return replace(row, decisions=decisions, note=note)
