"""The live view of one explanation."""

from dataclasses import replace
from typing import Any

import anywidget
import traitlets
from IPython.display import publish_display_data

from crew_widgets._utils.secrets import error_text
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import ModelChangedError
from crew_widgets.views.main_thread import MainThread
from crew_widgets.views.templating import macro, render, sendable, static
from crew_widgets.views.what_if import WhatIf


class ExplanationWidget(anywidget.AnyWidget):
    """`pinned` is the position in `explanation.clusters` of the pinned cluster, or None."""

    _esm = static("widget.js")
    _style = traitlets.Unicode(static("crew.css")).tag(sync=True)  # `_css` would style the page
    _markup = traitlets.Unicode().tag(sync=True)
    _copy = traitlets.Unicode().tag(sync=True)  # names the static copy, which a live view hides
    pinned = traitlets.CInt(None, allow_none=True).tag(sync=True)

    def __init__(self, explanation: Explanation | None) -> None:
        self.explanation = explanation
        super().__init__()
        self._copy = self.model_id
        self._main_thread = MainThread()
        self.on_msg(self._hear)
        if explanation:
            self._show(explanation)

    def __repr__(self) -> str:
        # The default lists every trait, and would save the markup in the notebook a second time.
        return repr(self.explanation)

    def _ipython_display_(self) -> None:
        """The widget, then a static copy: a widget does not outlive its kernel, and hosts then
        show an error and not the HTML of the same output."""
        data, metadata = self._repr_mimebundle_() or ({}, {})
        if html := self._static():
            publish_display_data({**data, "text/html": "<span></span>"}, metadata)
            publish_display_data({"text/html": render("copy", name=self._copy, html=html)})
        else:
            publish_display_data(data, metadata)

    def _static(self) -> str:
        """Script-free markup, to stand in for the widget where there is no kernel."""
        return self.explanation.to_html() if self.explanation else ""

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
        self.explanation, self._what_if = e, WhatIf(e)
        self._markup = render(
            "explanation", e=e, what_if=self._what_if, interactive=True, live=e.live
        )

    def _hear(self, _widget: Any, request: dict[str, Any], _buffers: Any) -> None:
        if "id" in request:  # a subclass has messages of its own
            self._main_thread.run(lambda: self._answer(request))

    def _answer(self, request: dict[str, Any]) -> None:
        reply: dict[str, Any] = {"id": request["id"]}
        self.send({**reply, "started": True})
        try:
            reply["cells"] = self._what_if.cells(request["edits"])
            reply["outcome"] = self._what_if.score(request)
            if request.get("flip"):
                reply["flip"] = self._flip(request)
        except KeyboardInterrupt:
            reply["error"] = "The kernel was interrupted."
        except ModelChangedError as error:
            reply |= {"error": str(error), "stale": True}
        except Exception as error:  # raised from here, it would reach no cell
            reply["error"] = sendable(error_text(error, self._what_if.e.live))
        self.send(reply)

    def _flip(self, request: dict[str, Any]) -> str:
        found = self._what_if.flip(request)
        if found and not (request["removed"] or request["edits"]):
            self.explanation = replace(self._what_if.e, counterfactual=found)
        return macro("answer", "flip")(found, self._what_if, True)
