"""Matchers with known answers."""

from itertools import combinations
from math import comb

import numpy as np

from crew_widgets.matchers.serializers import values

LEFT = {"title": "Stars Come Out Mason Remix", "genre": "Dance & Electronic", "time": "5:49"}
RIGHT = {"title": "Stars Come Out Francis Remix", "genre": "Dance", "time": "4:08"}


def words(record):
    return values(record).split()


def jaccard(pairs):
    sets = [(set(words(left)), set(words(right))) for left, right in pairs]
    return [len(a & b) / max(len(a | b), 1) for a, b in sets]


def same_time(pairs):
    """A match exactly where both times are there and equal."""
    return [0.9 if left["time"] and left["time"] == right["time"] else 0.1 for left, right in pairs]


def additive(effects, base=0.0):
    def matcher(pairs):
        return [base + sum(effects.get(w, 0) for r in pair for w in words(r)) for pair in pairs]

    return matcher


class Recorder:
    def __init__(self, matcher=jaccard):
        self.matcher, self.batches = matcher, []

    def __call__(self, pairs):
        self.batches.append(list(pairs))
        return self.matcher(pairs)

    @property
    def pairs(self):
        return [pair for batch in self.batches for pair in batch]


def shapley(value, count):
    """Shapley values by their definition, for a function of a set of players."""
    result = np.zeros(count)
    for player in range(count):
        others = [other for other in range(count) if other != player]
        for size in range(count):
            for team in combinations(others, size):
                gain = value({*team, player}) - value(set(team))
                result[player] += gain / (count * comb(count - 1, size))
    return result


def without(e, ranks):
    """The records of an explanation less some clusters, built without the package's help."""
    gone = {index for rank in ranks for index in e.clusters[rank].indices}
    return tuple(
        {
            key: " ".join(
                word.text
                for index, word in enumerate(e.words)
                if (word.side, word.attribute) == (side, key) and index not in gone
            )
            for key in record
        }
        for side, record in (("left", e.left), ("right", e.right))
    )
