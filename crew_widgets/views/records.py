"""The two records side by side, each value cut into runs of words of one cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import SIDES
from crew_widgets.core.values import Value
from crew_widgets.core.words import aligned, word_spans
from crew_widgets.views import layout

_FEW_WORDS, _PAINTED_WORDS = 8, 36
_LONG_STRETCH = 14  # unmarked words
_CONTEXT = 3  # the words of a folded stretch that stay in view at each end


@dataclass(frozen=True)
class Run:
    """A word, with the gap before it; or the first of some neighbours that are drawn alike."""

    gap: str
    text: str
    group: int | None  # None for words of an edit that belong to no cluster
    named: bool = False  # by the first reason
    words: tuple[Run, ...] = ()  # those neighbours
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
        about = e.reasons[0].words if e.reasons else ()
        named = {(word.value, word.start) for word in about if len(about) <= _FEW_WORDS}
        ends = self._ends = [0] * len(e.values)
        for word, group in zip(e.words, e.labels, strict=True):
            at = word.value
            gap = e.values[at].text[ends[at] : word.start]
            is_named = (at, word.start) in named
            self._words[at].append(Run(gap, word.text, group, is_named, seen=word.seen))
            ends[at] = word.start + len(word.text)

    @cached_property
    def painted(self) -> list[int]:
        """The marked clusters that are coloured in the records: were most words, none would stand
        out. So the weaker of the large clusters show only under the pointer."""
        room, ranks = _PAINTED_WORDS, []
        for rank in self.marked:
            size = len(self.e.clusters[rank].words)
            if size <= max(room, _FEW_WORDS) or rank == self.marked[0]:
                room -= size
                ranks.append(rank)
        return ranks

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
            return words[index].group not in self.painted and not words[index].named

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
    def look(word: Run) -> Run:
        return replace(word, gap="", text="", named=False)

    runs: list[list[Run]] = []
    for word in words:
        if runs and not word.gap.strip() and look(runs[-1][0]) == look(word):
            runs[-1].append(word)
        else:
            runs.append([word])
    return [replace(run[0], words=tuple(run)) for run in runs]
