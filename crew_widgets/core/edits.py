"""Edited records and their scores, as a result holds them."""

from dataclasses import dataclass
from typing import Literal

from crew_widgets.core.pair import Side
from crew_widgets.core.values import Records, Word

Kind = Literal["alike", "unlike", "extra", "blank"]


@dataclass(frozen=True, slots=True)
class Edit:
    """One change to one value. `removed` and `copied` index the explanation's words.

    `new` text that was not copied from the other record is made up.
    """

    side: Side
    attribute: str
    old: str
    new: str
    removed: tuple[int, ...]
    copied: tuple[int, ...]

    @property
    def kind(self) -> Literal["remove", "copy", "replace"]:
        return "remove" if not self.new else "replace" if self.removed else "copy"

    @property
    def n_words(self) -> int:
        return max(len(self.removed), len(self.copied) or len(self.new.split()))

    def __str__(self) -> str:
        change = {
            "remove": f"lacked “{self.old}”",
            "copy": f"also had “{self.new}”",
            "replace": f"had “{self.new}” in place of “{self.old}”",
        }
        return f"{self.side}.{self.attribute} {change[self.kind]}"


@dataclass(frozen=True)
class Counterfactual(Records):
    """Edited records, `left` and `right`, that the real model decides the other way."""

    score: float
    is_match: bool
    edits: tuple[Edit, ...]
    n_calls: int
    threshold: float = 0.5

    @property
    def n_words(self) -> int:
        """The words that the edits touch; a replacement counts once."""
        return sum(edit.n_words for edit in self.edits)

    def __repr__(self) -> str:
        outcome = "match" if self.is_match else "not match"
        score = _score_text(self.score, self.threshold)
        return f"Would {outcome} ({score}) if {' and '.join(map(str, self.edits))}"


@dataclass(frozen=True, repr=False)
class Reason(Records):
    """A cause of the decision. `left`, `right` and `score` are the pair's with it undone."""

    kind: Kind
    attributes: tuple[str, ...]
    words: tuple[Word, ...]
    score: float
    is_match: bool  # the verdict at `score`
    statement: str  # as in: The year differs: 2001 / 1987.
    undoing: str  # as in: If they agreed
    flips: bool = True  # whether that verdict is the other one
    bits: float | None = None  # how far the log2-odds move; None if from or to a plain 0 or 1
    threshold: float = 0.5

    def __repr__(self) -> str:
        score = _score_text(self.score, self.threshold)
        verdict = "a match" if self.is_match else "a non-match"
        if not self.flips:
            verdict = f"still {verdict}"
            if abs(self.score - 0.5) > 0.45:  # the score itself shows little
                by = f"{self.bits:.1f} bits " if self.bits else ""
                verdict += f", but {'slightly ' if by == '0.0 bits ' else by}less sure"
        return f"{self.statement} {self.undoing}: {score}, {verdict}."


def _score_text(score: float, threshold: float) -> str:
    """Two decimals, or more where rounding would carry the score across the threshold."""
    texts = (f"{score:.{decimals}f}" for decimals in range(2, 17))
    return next((t for t in texts if (float(t) >= threshold) == (score >= threshold)), repr(score))
