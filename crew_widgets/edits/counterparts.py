"""Which word of one value stands for which word of the other."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np
import regex

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.pair import Field, align
from crew_widgets.core.spelling import cosines
from crew_widgets.core.words import bare

RELATED = 0.3  # the least likeness at which two words can stand for each other


def has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def is_code(word: str) -> bool:
    """Whether a word looks like a model number, and not like a quantity such as 64gb."""
    letters_first = regex.search(r"\p{L}.*\d", word)
    return len(bare(word)) >= 4 and bool(letters_first)


def likeness(first: Sequence[str], second: Sequence[str]) -> Floats:
    """For every two words, their spelling's likeness, and more where both are numbers or codes."""
    spelling = cosines([*first, *second])[: len(first), len(first) :]
    numbers = np.outer(list(map(has_digit, first)), list(map(has_digit, second)))
    forms = [np.array([_form(word) for word in words], dtype=str) for words in (first, second)]
    return spelling + numbers * (0.15 + 0.3 * (forms[0][:, None] == forms[1]))


def _form(word: str) -> str:
    return "code" if is_code(word) else regex.sub(r"\d+", "0", word.casefold())


class Counterparts:
    """Two compared values' words, paired one to one. All numbers index the pair's words.

    Equal words pair first, in place or moved. Then the most alike do, and then those that stand
    in the same place.
    """

    def __init__(self, left: Field, right: Field) -> None:
        self.of: dict[int, int] = {}
        self.place: dict[int, int] = {}  # the position in the other value where a word would go
        self._text = dict(
            zip((*left.indices, *right.indices), (*left.words, *right.words), strict=True)
        )
        runs = align(left, right)
        self._runs = [([left.first + i for i in a], [right.first + i for i in b]) for a, b in runs]
        for first, second in self._runs:
            if [self._text[i].casefold() for i in first] == [
                self._text[i].casefold() for i in second
            ]:
                for a, b in zip(first, second, strict=True):
                    self._join(a, b)
        self._join_moved(left, right)
        self._join_alike(self._free(left), self._free(right))
        for (first, second), run in zip(self._runs, runs, strict=True):
            self._place(first, right, run[1])
            self._place(second, left, run[0])

    def _free(self, field: Field) -> list[int]:
        return [index for index in field.indices if index not in self.of]

    def _join(self, a: int, b: int) -> None:
        self.of[a], self.of[b] = b, a

    def _join_moved(self, left: Field, right: Field) -> None:
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for index in self._free(right):
            waiting[bare(self._text[index])].append(index)
        for index in self._free(left):
            if queue := waiting[bare(self._text[index])]:
                self._join(index, queue.popleft())

    def _join_alike(self, first: list[int], second: list[int]) -> None:
        if not (first and second):
            return
        words = [[self._text[index] for index in free] for free in (first, second)]
        scores = likeness(*words)
        row, column = ({index: at for at, index in enumerate(free)} for free in (first, second))
        for a, b in self._runs:
            rows, columns = [row[i] for i in a if i in row], [column[i] for i in b if i in column]
            if rows and columns:
                kinds = [
                    [has_digit(w[i]) for i in at]
                    for w, at in zip(words, (rows, columns), strict=True)
                ]
                fits = np.equal.outer(*kinds) | (len(a) == len(b) == 1)
                apart = np.abs(np.subtract.outer(range(len(rows)), range(len(columns))))
                scores[np.ix_(rows, columns)] += fits * (RELATED + 0.01 / (1 + apart))
        while scores.max() >= RELATED:
            # Words that are each other's best pair up together, so that long values need few rounds.
            best = scores.argmax(axis=1)
            mutual = scores.argmax(axis=0)[best] == np.arange(len(best))
            for at in np.flatnonzero(mutual & (scores.max(axis=1) >= RELATED)):
                self._join(first[at], second[best[at]])
                scores[at], scores[:, best[at]] = -1, -1

    def _place(self, words: list[int], other: Field, facing: range) -> None:
        at = facing.stop
        for index in reversed(words):
            if self.of.get(index, -1) - other.first in facing:
                at = self.of[index] - other.first
            self.place[index] = at
