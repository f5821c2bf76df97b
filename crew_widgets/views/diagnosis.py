"""A diagnosis as its findings above the explorer. Only opening a pair in a widget asks the model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crew_widgets.core.labels import ERRORS
from crew_widgets.core.pair import SIDES
from crew_widgets.views.listing import Decision, Listing, Row, cells
from crew_widgets.views.pages import html_of
from crew_widgets.views.templating import render

if TYPE_CHECKING:
    from crew_widgets.batch.diagnosis.result import Diagnosis
    from crew_widgets.views.explorer import Explorer

_LISTED_WITHOUT_SCRIPT = 5


def diagnosis_widget(d: Diagnosis) -> Explorer:
    from crew_widgets.views.explorer import Explorer

    return Explorer(_listing(d))


def diagnosis_report(d: Diagnosis, path: str | Path | None) -> str:
    """A page of the pairs that the diagnosis speaks of; the right decisions would only swell it."""
    listing = _listing(d)
    named = {row for f in d.findings for row in (*f.rows, *f.broken_rows)}
    rows = sorted({*_error_rows(d), *named, *d.suspect_labels, *d.errors})
    note = f"This page lists {len(rows):,} of the {len(d.pairs):,} pairs: the errors, and those "
    notes = [*listing.notes, note + "that a finding names."]
    return replace(listing, positions=rows, open=None, notes=notes).report(path)


def diagnosis_markup(d: Diagnosis) -> str:
    """Script-free markup, in which a finding unfolds to its first pairs."""
    return html_of(_listing(d).static(), None, interactive=False)


def _listing(d: Diagnosis) -> Listing:
    listing = Listing.scored("", d.pairs, [("", d.threshold, d)], d.explain, notes=d.notes)
    causes = {at: finding.statement for finding in reversed(d.findings) for at in finding.rows}

    def row(at: int) -> Row:
        return replace(listing.row(at), note=causes[at]) if at in causes else listing.row(at)

    return replace(
        listing,
        title=d.headline,  # its notes tell of the failed pairs
        row=row,
        filter="errors" if _error_rows(d) else "all",
        heading=partial(_heading, d, listing),
        preface=partial(_proofs, d),
    )


def _heading(d: Diagnosis, listing: Listing, interactive: bool) -> str:
    def first(rows: list[int]) -> list[Row]:
        return [listing.row(at) for at in rows[:_LISTED_WITHOUT_SCRIPT]]

    return render("findings", d=d, interactive=interactive, first=first)


def _error_rows(d: Diagnosis) -> list[int]:
    decisions = enumerate(Decision(score, d.threshold) for score in d.scores.tolist())
    return [at for at, decision in decisions if decision.outcome(d.pairs.labels[at]) in ERRORS]


def _proofs(d: Diagnosis, at: int) -> str:
    """What undoing each finding changes in one pair, and the score that the model gave for that."""
    pair, proofs = d.pairs[at], []
    for number, finding in enumerate(d.findings, 1):
        if at in finding.scores and (undone := finding.undo(*pair)):
            changes = [
                (side, name, cells(old).get(name, ""), text)
                for side, old, new in zip(SIDES, pair, undone, strict=True)
                for name, text in cells(new).items()
                if text != cells(old).get(name, "")
            ]
            proofs.append((number, changes, Decision(finding.scores[at], d.threshold)))
    return render("proofs", proofs=proofs) if proofs else ""
