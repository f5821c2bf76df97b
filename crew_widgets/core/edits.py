"""Edited records and their scores, as a result holds them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from crew_widgets.core.pair import Side
from crew_widgets.core.values import Records, Word


@dataclass(frozen=True, slots=True)
class Edit:
    """One change to one value. `removed` and `copied` index the explanation's words."""

    side: Side
    attribute: str
    old: str
    new: str
    removed: tuple[int, ...]
    copied: tuple[int, ...]

    @property
    def kind(self) -> Literal["remove", "copy", "replace"]:
        return "remove" if not self.copied else "replace" if self.removed else "copy"

    @property
    def n_words(self) -> int:
        return max(len(self.removed), len(self.copied))

    def __str__(self) -> str:
        change = {
            "remove": f"lacked “{self.old}”",
            "copy": f"also had “{self.new}”",
            "replace": f"read “{self.new}” for “{self.old}”",
        }
        return f"{self.side}.{self.attribute} {change[self.kind]}"


@dataclass(frozen=True)
class Counterfactual(Records):
    """Edited records, `left` and `right`, that the real model decides the other way."""

    score: float
    is_match: bool
    edits: tuple[Edit, ...]
    n_calls: int

    @property
    def n_words(self) -> int:
        """The words that the edits touch; a replacement counts once."""
        return sum(edit.n_words for edit in self.edits)

    def __repr__(self) -> str:
        outcome = "match" if self.is_match else "not match"
        return f"Would {outcome} ({self.score:.2f}) if {' and '.join(map(str, self.edits))}"


@dataclass(frozen=True, repr=False)
class Reason(Records):
    """A cause of the decision. `left`, `right` and `score` are the pair's with it undone."""

    kind: Literal["alike", "unlike", "extra", "blank"]
    attributes: tuple[str, ...]
    words: tuple[Word, ...]
    score: float
    is_match: bool  # the verdict at `score`
    statement: str  # as in: The year differs: 2001 / 1987.
    undoing: str  # as in: If they agreed

    def __repr__(self) -> str:
        verdict = "a match" if self.is_match else "a non-match"
        return f"{self.statement} {self.undoing}: {self.score:.2f}, {verdict}."
