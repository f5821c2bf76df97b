"""What the surrogate knows before any sample: that a matcher compares the two records."""

from dataclasses import dataclass

import numpy as np

from crew_widgets._utils.arrays import Floats, Ints, Masks
from crew_widgets.core.subject import Subject

_LEAST_LIKENESS = 0.35  # an n-gram cosine
_PUNCTUATION_LENGTH = 0.25


@dataclass(frozen=True)
class Comparisons:
    """The terms of the surrogate's linear part: each feature, and each two that hold twins."""

    n_features: int
    twins: Ints  # rows of two features
    common: Floats  # columns that sum up terms, such as all the words that still have their twin

    @classmethod
    def of(cls, subject: Subject, groups: Ints) -> Comparisons:
        """Words with their twin tend to act alike, as do those without, most of all by attribute."""
        k, words = groups.max(initial=-1) + 1, np.flatnonzero(groups >= 0)
        lengths = [
            len(t) if any(map(str.isalnum, t)) else _PUNCTUATION_LENGTH for t in subject.texts
        ]
        size = np.sqrt(np.minimum(lengths, 12))[words]
        twin, likeness = subject.twins[0][words], subject.twins[1][words]
        likeness = likeness * (likeness > _LEAST_LIKENESS)
        own, other = groups[words], groups[twin]
        is_apart = (likeness > 0) & (other >= 0) & (other != own)
        both = np.sort(np.column_stack([own, other])[is_apart], axis=1)
        twins, term = np.unique(both, axis=0, return_inverse=True)

        columns = np.unique(subject.columns[words], return_inverse=True)[1]
        scopes = [np.zeros(len(words), dtype=int), 1 + subject.is_right[words], 3 + columns]
        present, paired = np.zeros((2, k + len(twins), 3 + columns.max(initial=0) + 1))
        share = size * likeness / np.where(is_apart, 2, 1)
        for scope in scopes:
            np.add.at(present, (own, scope), size)
            # Two features are both kept by half of: one, the other, and whether they are alike.
            np.add.at(paired, (own, scope), share)
            for terms in (other[is_apart], k + term.ravel()):
                np.add.at(paired, (terms, scope[is_apart]), share[is_apart])
        common = np.hstack([paired, present - paired])
        return cls(int(k), twins, common / np.sqrt((common**2).sum() + 1e-300))

    def terms(self, masks: Masks) -> Floats:
        first, second = self.twins.T
        own = np.hstack([masks, masks[:, first] == masks[:, second]]) - 0.5
        return np.hstack([own, own @ self.common])
