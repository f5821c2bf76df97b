"""The words of a pair from coarse to fine: attributes, stretches, phrases and single words."""

import numpy as np

from crew_widgets._utils.arrays import Ints, Masks
from crew_widgets.core.subject import Subject

_BRANCHES = 4


class Units:
    """A partition of the words that are weighed, which can be refined where that matters."""

    def __init__(self, subject: Subject, weighed: Masks) -> None:
        self._levels = (subject.columns, subject.phrases)
        self.members: list[Ints] = [np.flatnonzero(weighed)] if weighed.any() else []

    def __len__(self) -> int:
        return len(self.members)

    @property
    def labels(self) -> Ints:
        labels = np.full(len(self._levels[0]), -1)
        for label, words in enumerate(self.members):
            labels[words] = label
        return labels

    @property
    def sizes(self) -> Ints:
        return np.array([len(words) for words in self.members], dtype=int)

    def coarsely(self, count: int) -> None:
        """Split the largest until there are about `count`. Attributes go first, phrases never."""
        for level in self._levels:
            while len(self) < count:
                mixed = [np.ptp(level[words]) > 0 for words in self.members]
                if not any(mixed):
                    break
                self.split([int(np.argmax(self.sizes * mixed))], branches=2)

    def split(self, chosen: list[int], branches: int = _BRANCHES) -> None:
        for at in chosen:
            self.members[at], *rest = self.parts(at, branches)
            self.members += rest

    def parts(self, at: int, branches: int = _BRANCHES) -> list[Ints]:
        words = self.members[at]
        for level in self._levels:
            keys, rank = np.unique(level[words], return_inverse=True)
            if len(keys) > 1:
                part = rank * min(branches, len(keys)) // len(keys)
                return [words[part == number] for number in range(part.max() + 1)]
        return list(words[:, None])

    def to_words(self, chosen: list[int]) -> None:
        for at in chosen:
            self.members[at], *rest = self.members[at][:, None]
            self.members += rest
