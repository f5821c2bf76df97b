"""The two records side by side, each value cut into runs of words of one cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES
from crew_widgets.core.values import Value
from crew_widgets.core.words import aligned, word_spans
from crew_widgets.views import layout

_LONG_STRETCH = 18  # unmarked words
_CONTEXT = 3  # the words of a folded stretch that stay in view at each end


@dataclass(frozen=True)
class Run:
    """Neighbouring words that are drawn alike, with the whitespace before them."""

    gap: str
    text: str
    group: int | None  # None for words of an edit that belong to no cluster
    count: int = 1
    seen: bool = True
    added: bool = False  # by an edit
    deleted: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Cell:
    index: int
    value: Value
    runs: list[Run]
    tail: str = ""  # what follows the last word, such as a list's bracket

    def stretches(self) -> Iterator[list[Run]]:
        """The runs, in stretches that are folded or not."""
        return (list(runs) for _, runs in groupby(self.runs, key=lambda run: run.folded))


class Sheet:
    """What the table of the records shows."""

    def __init__(self, e: Explanation) -> None:
        self.e = e
        self.marked = layout.marked(e)
        self.scale = layout.effect_scale(e)
        self.bits = {found.name: found.bits for found in e.attributes if found.bits is not None}
        self._words: list[list[Run]] = [[] for _ in e.values]
        self._named: set[tuple[int, int]] = set()  # words that a reason is about
        named = {(word.value, word.start) for reason in e.reasons for word in reason.words}
        ends = self._ends = [0] * len(e.values)
        for word, group in zip(e.words, e.labels, strict=True):
            at = word.value
            if (at, word.start) in named:
                self._named.add((at, len(self._words[at])))
            gap = e.values[at].text[ends[at] : word.start]
            self._words[at].append(Run(gap, word.text, group, seen=word.seen))
            ends[at] = word.start + len(word.text)

    def rows(self) -> dict[str, list[Cell | None]]:
        rows: dict[str, list[Cell | None]] = {}
        for at, value in enumerate(self.e.values):
            cells = rows.setdefault(value.column, [None, None])
            runs, tail = _merged(self._folded(at)), value.text[self._ends[at] :]
            cells[SIDES.index(value.side)] = Cell(at, value, runs, tail)
        return rows

    def is_prose(self, at: int) -> bool:
        """Whether a value is text cut at its spaces, so that its words can be traced in an edit."""
        value, words = self.e.values[at], self._words[at]
        cut = [word.text for word in _words_of(value.text)]
        return isinstance(value.raw, str) and cut == [word.text for word in words]

    def edited_words(self, at: int, text: str) -> list[Run]:
        """New text for a value, word by word. Words of prose that still stand keep their cluster."""
        old = self._words[at] if self.is_prose(at) else _words_of(self.e.values[at].text)
        new = _words_of(text)
        words = []
        for run in aligned([word.text for word in old], [word.text for word in new]):
            if run.agrees:
                both = zip(run.first, run.second, strict=True)
                words += [replace(new[now], group=old[was].group) for was, now in both]
            else:
                words += [replace(old[was], group=None, deleted=True) for was in run.first]
                words += [replace(new[now], added=True) for now in run.second]
        return words

    def edited_cell(self, at: int, words: Sequence[Run]) -> Cell:
        return Cell(at, self.e.values[at], _merged(words))

    def _folded(self, at: int) -> list[Run]:
        """A value's words, with the middle of each long unmarked stretch folded."""
        words = list(self._words[at])

        def is_plain(index: int) -> bool:
            return words[index].group not in self.marked and (at, index) not in self._named

        for plain, indices in groupby(range(len(words)), key=is_plain):
            stretch = list(indices)
            if plain and len(stretch) >= _LONG_STRETCH:
                for index in stretch[_CONTEXT:-_CONTEXT]:
                    words[index] = replace(words[index], folded=True)
        return words


def _words_of(text: str) -> list[Run]:
    spans = [(0, 0), *word_spans(text)]
    return [Run(text[end:a], text[a:b], None) for (_, end), (a, b) in pairwise(spans)]


def _merged(words: Sequence[Run]) -> list[Run]:
    def look(run: Run) -> Run:
        return replace(run, gap="", text="", count=1)

    runs: list[Run] = []
    for word in words:
        if runs and not word.gap.strip() and look(last := runs[-1]) == look(word):
            runs[-1] = replace(last, text=last.text + word.gap + word.text, count=last.count + 1)
        else:
            runs.append(word)
    return runs
