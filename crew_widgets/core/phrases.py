"""Cut the two records into short aligned phrases."""

from collections.abc import Sequence

import numpy as np

from crew_widgets._utils.arrays import Ints, Masks
from crew_widgets.core.words import aligned

PHRASE_WORDS = 6  # over both records


def phrases(words: Sequence[str], is_right: Masks, columns: Ints) -> Ints:
    """A label for each short stretch in which an attribute's two values agree, or differ."""
    labels, count = np.zeros(len(words), dtype=int), 0
    for column in np.unique(columns):
        left, right = (np.flatnonzero((columns == column) & side) for side in (~is_right, is_right))
        texts = [[words[index] for index in side.tolist()] for side in (left, right)]
        for run in aligned(*texts):
            parts = -(-(len(run.first) + len(run.second)) // PHRASE_WORDS)
            for members in zip(
                np.array_split(left[run.first], parts),
                np.array_split(right[run.second], parts),
                strict=True,
            ):
                labels[np.concatenate(members)] = count
                count += 1
    return labels
