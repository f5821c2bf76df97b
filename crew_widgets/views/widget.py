"""The live view of one explanation."""

from __future__ import annotations

from typing import Any

import anywidget
import traitlets

from crew_widgets.core.explanation import Explanation
from crew_widgets.views import layout
from crew_widgets.views.pages import explanation_markup, static


class ExplanationWidget(anywidget.AnyWidget):
    """`pinned` is the position in `explanation.clusters` of the pinned cluster, or None."""

    _esm = static("widget.js")
    _style = traitlets.Unicode(static("crew.css")).tag(sync=True)  # `_css` would style the page
    _markup = traitlets.Unicode().tag(sync=True)
    pinned = traitlets.CInt(None, allow_none=True).tag(sync=True)

    def __init__(self, explanation: Explanation | None) -> None:
        self.explanation = explanation
        super().__init__()
        self.on_msg(self._answer)
        if explanation:
            self._show(explanation)

    def __repr__(self) -> str:
        # The default lists every trait, and would save the markup in the notebook a second time.
        return repr(self.explanation)

    @traitlets.validate("pinned")
    def _check_pinned(self, proposal: Any) -> int | None:
        count = len(self.explanation.clusters) if self.explanation else 0
        return self._position("pinned", proposal.value, count)

    @staticmethod
    def _position(name: str, value: int | None, count: int) -> int | None:
        if value is not None and not 0 <= value < count:
            raise ValueError(f"{name} must be None, or at least 0 and below {count}.")
        return value

    def _show(self, e: Explanation) -> None:
        self.explanation = e
        self._markup = explanation_markup(e, interactive=True, live=True)

    def _answer(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        try:
            reply = {"text": self._reply(request)}
        except Exception as error:  # raised from here, it would reach no cell
            reply = {"error": f"{type(error).__name__}: {error}"}
        self.send({"id": request.get("id"), **reply})

    def _reply(self, request: dict[str, Any]) -> str:
        e = self.explanation
        if e is None or e.live is None:
            raise ValueError("This explanation has no model. Call crew.connect(e) first.")
        if request["kind"] == "flip":
            self._show(flipped := e.live.with_counterfactual(e))
            return "" if flipped.counterfactual else "Found no small edit that flips this decision."
        removed = [index for rank in request["removed"] for index in e.clusters[rank].indices]
        texts = {int(at): text for at, text in request["texts"].items()}
        return layout.outcome(e, e.live.what_if(e, removed, texts))
