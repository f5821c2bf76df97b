"""The causes worth a test: those that recur among the errors. No model is asked."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np
from scipy.stats import hypergeom

from crew_widgets.batch.diagnosis.cause import Cause
from crew_widgets.batch.diagnosis.cells import Cell, Cells
from crew_widgets.batch.diagnosis.value_causes import Alike, Blank, Format, Misplaced, Unlike
from crew_widgets.batch.diagnosis.word_causes import Placeholder, Synonyms, Words

LEAST_ERRORS = 5
_PER_ATTRIBUTE = 2  # words or values, for each comparison with right decisions
_RARE = 0.002  # the chance that any of an attribute's words is so common among the errors
_COMPANION = 0.9  # of the pairs with one word, the share that has the other, both ways round
_LONGEST_SWAP = 3  # unshared words on a side
_LEFT, _RIGHT, _BOTH = (0,), (1,), (0, 1)
_BLANK_PATTERNS = [(_LEFT,), (_RIGHT,), (_BOTH,), (_LEFT, _RIGHT), (_LEFT, _RIGHT, _BOTH)]


class Candidates:
    """The causes of one outcome, from a sample of its `errors`.

    A word or value must be commoner there than in one of the `references`, which are samples of
    right decisions. `considered` counts all that were weighed for that.
    """

    def __init__(
        self, said_match: bool, errors: Sequence[Cells], references: Sequence[Sequence[Cells]]
    ) -> None:
        self._said, self._errors, self._references = said_match, errors, references
        self.considered = 0
        columns = list(dict.fromkeys(name for cells in errors for name in cells))
        found = [cause for column in columns for cause in self._of_attribute(column)]
        found += (cause for both in permutations(columns, 2) for cause in self._misplaced(*both))
        self.causes = self._distinct(found)
        rewritten = list(dict.fromkeys(c.column for c in self.causes if isinstance(c, Format)))
        if len(rewritten) > 1:
            self.causes.append(Format(False, rewritten[0], None, tuple(rewritten[1:])))
        self.considered += len(self.causes)

    def _distinct(self, causes: list[Cause]) -> list[Cause]:
        """Those that recur. Of variants that hold for the same errors, the first is narrowest."""
        kept: dict[Hashable, Cause] = {}
        for cause in causes:
            rows = tuple(at for at, cells in enumerate(self._errors) if cause.holds(cells))
            if len(rows) >= LEAST_ERRORS:
                edit = getattr(cause, "host", None)
                if isinstance(cause, Format):  # one value may differ in several forms
                    edit = tuple(cause.forms_in(self._errors[at][cause.column]) for at in rows)
                family = type(cause), cause.column, edit, rows
                names_words = isinstance(cause, Placeholder | Synonyms | Words)
                kept.setdefault(cause if names_words else family, cause)
        return list(kept.values())

    def _of_attribute(self, column: str) -> Iterator[Cause]:
        said, seen = self._said, _cells(self._errors, column)
        example = self._example(column)
        if example is not None:
            yield from (Blank(said, column, patterns, example) for patterns in _BLANK_PATTERNS)
        if said:
            yield from (
                Alike(said, column, degree) for degree in ("equal", "faint", "similar", "any")
            )
        else:
            yield from (Unlike(said, column, degree) for degree in ("extra", "slight", "any"))
            for form in dict.fromkeys([*(form for cell in seen for form in cell.forms), None]):
                yield Format(said, column, form)
            yield from (Synonyms(said, column, both) for both in self._recurring(column, _swaps))
        for value in self._recurring(column, _values):
            yield from (
                Placeholder(said, column, value, blanked, example) for blanked in (True, False)
            )
        for word in self._recurring(column, _words, self._companions):
            yield Words(said, column, self._companions(column, word))

    def _misplaced(self, column: str, host: str) -> Iterator[Cause]:
        widest = Misplaced(self._said, column, host, (1, 0), False)
        if sum(map(widest.holds, self._errors)) >= LEAST_ERRORS:
            for only_blank, sides in product((True, False), [(1,), (0,), (1, 0)]):
                yield Misplaced(self._said, column, host, sides, only_blank)

    def _example(self, column: str) -> Any:
        """The value that is least like a placeholder: one of the rarest."""
        everything = [self._errors, *self._references]
        fields = [f for sample in everything for c in _cells(sample, column) for f in c.fields]
        counts = Counter(field.text for field in fields)
        filled = (field for field in fields if field.spans)
        return getattr(min(filled, key=lambda f: counts[f.text], default=None), "value", None)

    def _recurring(
        self,
        column: str,
        items_of: Callable[[Cell], Iterable[Any]],
        group_of: Callable[[str, Any], Iterable[Any]] = lambda column, item: [item],
    ) -> list[Any]:
        def tally(sample: Sequence[Cells]) -> Counter[Any]:
            return Counter(item for cell in _cells(sample, column) for item in items_of(cell))

        counts = tally(self._errors)
        items = sorted(item for item, count in counts.items() if count >= LEAST_ERRORS)
        self.considered += len(items)
        found: list[Any] = []
        taken: set[Any] = set()
        for reference in self._references if items else ():
            usual, size = tally(reference), len(self._errors)
            here, there = (np.array([seen[item] for item in items]) for seen in (counts, usual))
            chances = hypergeom.sf(here - 1, size + len(reference), here + there, size)
            room = len(found) + _PER_ATTRIBUTE
            for at in np.argsort(chances, kind="stable"):
                if (
                    chances[at] * len(items) <= _RARE
                    and len(found) < room
                    and items[at] not in taken
                ):
                    found.append(items[at])
                    taken.update(group_of(column, items[at]))
        return found

    def _companions(self, column: str, word: str) -> tuple[str, ...]:
        """A word, then those that come and go with it, as in "free shipping"."""
        values = [set(words) for cell in _cells(self._errors, column) for words in cell.words]
        anywhere = Counter(other for words in values for other in words)
        beside = Counter(other for words in values if word in words for other in words - {word})
        most = {other: max(anywhere[word], anywhere[other]) for other in beside}
        return word, *sorted(w for w, count in beside.items() if count >= _COMPANION * most[w])


def _cells(sample: Sequence[Cells], column: str) -> list[Cell]:
    return [cells[column] for cells in sample if column in cells]


def _values(cell: Cell) -> set[str]:
    return {field.text.strip().casefold() for field in cell.fields if field.spans}


def _words(cell: Cell) -> set[str]:
    return {word for words in cell.words if len(words) > 1 for word in words}


def _swaps(cell: Cell) -> set[tuple[str, ...]]:
    is_local = max(map(len, cell.unshared)) <= _LONGEST_SWAP
    return {tuple(sorted(both)) for both in product(*cell.unshared)} if is_local else set()
