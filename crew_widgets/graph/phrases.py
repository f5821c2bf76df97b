"""Cut the two records into short aligned phrases."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from crew_widgets.pair import Ints, Masks

PHRASE_WORDS = 6  # over both records


def phrases(words: Sequence[str], columns: Ints, is_right: Masks) -> Ints:
    """A label for each short stretch in which an attribute's two values agree, or differ."""
    labels, count = np.zeros(len(words), dtype=int), 0
    for column in np.unique(columns):
        left, right = (np.flatnonzero((columns == column) & side) for side in (~is_right, is_right))
        folded = [[words[index].casefold() for index in side.tolist()] for side in (left, right)]
        for _, a, b, c, d in SequenceMatcher(None, folded[0], folded[1], False).get_opcodes():
            parts = -(-(b - a + d - c) // PHRASE_WORDS)
            for members in zip(
                np.array_split(left[a:b], parts), np.array_split(right[c:d], parts), strict=True
            ):
                labels[np.concatenate(members)] = count
                count += 1
    return labels
