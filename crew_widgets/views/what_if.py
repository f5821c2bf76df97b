"""Answer the widget's questions. A score and the records on screen come from one request."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from crew_widgets.core.edits import Counterfactual
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.live import Changes, LiveModel
from crew_widgets.core.values import Records, Value
from crew_widgets.views.records import Run, Sheet
from crew_widgets.views.templating import macro
from crew_widgets.views.wording import Outcome


class WhatIf:
    """A *trial* is a reason undone, or a counterfactual: records whose score is known.

    A request holds `removed`, the positions of the unticked clusters, and `edits`. Those map a
    value's position to its new `text`, the `trial` that this is from, if any, and `spared`, the
    clusters that were unticked before it was typed: what is typed counts.
    """

    def __init__(self, e: Explanation) -> None:
        self.e, self.sheet = e, Sheet(e)
        self._trials: list[dict[int, Value]] = []

    def outcome(self, score: float) -> dict[str, Any]:
        return asdict(Outcome.of(self.e, score))

    def trial(self, records: Records, score: float) -> dict[str, Any] | None:
        """All that the browser needs to show these records; None if they have other attributes."""
        new = {(value.side, value.attribute): value for value in records.values}
        if new.keys() != {(value.side, value.attribute) for value in self.e.values}:
            return None
        changed = {
            at: value
            for at, old in enumerate(self.e.values)
            if (value := new[old.side, old.attribute]).text != old.text
            or type(value.raw) is not type(old.raw)
        }
        self._trials.append(changed)
        edits = {
            at: {"text": value.text, "trial": len(self._trials) - 1, "spared": []}
            for at, value in changed.items()
        }
        return {"outcome": self.outcome(score), "edits": edits, "cells": self.cells(edits)}

    def cells(self, edits: Mapping[Any, Mapping[str, Any]]) -> dict[Any, str]:
        """The markup of each edited value."""
        draw = macro("parts", "value")
        return {
            at: draw(self.sheet.edited_cell(int(at), self._words(int(at), edit)), self.sheet)
            for at, edit in edits.items()
        }

    def score(self, request: Mapping[str, Any]) -> dict[str, Any]:
        return self.outcome(self._live().what_if(self.e, *self._changes(request)))

    def flip(self, request: Mapping[str, Any]) -> Counterfactual | None:
        return self._live().flip(self.e, *self._changes(request))

    def _live(self) -> LiveModel:
        if self.e.live is None:
            raise ValueError("This explanation has no model. Call crew.connect(e) first.")
        return self.e.live

    def _changes(self, request: Mapping[str, Any]) -> tuple[Sequence[int], Changes]:
        removed = [index for rank in request["removed"] for index in self.e.clusters[rank].indices]
        changes = {
            int(at): self._change(int(at), edit, {*request["removed"]} - {*edit["spared"]})
            for at, edit in request["edits"].items()
        }
        return removed, changes

    def _change(self, at: int, edit: Mapping[str, Any], struck: set[int]) -> str | Value:
        words = [word for word in self._words(at, edit) if not word.deleted]
        if any(word.group in struck for word in words):
            return _without(words, struck)
        return edit["text"] if edit.get("trial") is None else self._trials[edit["trial"]][at]

    def _words(self, at: int, edit: Mapping[str, Any]) -> list[Run]:
        return self.sheet.edited_words(at, edit["text"])


def _without(words: Sequence[Run], struck: set[int]) -> str:
    """The text that is left, spaced as `Field.join` spaces it."""
    text, gap = "", ""
    for word in words:
        gap = gap or word.gap
        if word.group not in struck:
            text, gap = (text + gap if text else "") + word.text, ""
    return text
