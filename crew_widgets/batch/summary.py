"""What recurs across many explanations."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import pandas as pd

from crew_widgets.core.explanation import Cluster, Explanation
from crew_widgets.core.labels import groups_of, outcome
from crew_widgets.core.pair import SIDES

_EXAMPLES = 20


class Summary(NamedTuple):
    """Three tables, each split by `outcome`: "all" first, then "errors" and each single outcome.

    `weight` is the mean over the `pairs` that hold the item, and `strength` the mean size of that
    weight. `examples` are the positions of the explanations in which it weighs most. Within an
    outcome, attributes rank by strength, and words and clusters by their summed weight.
    """

    attributes: pd.DataFrame
    words: pd.DataFrame
    clusters: pd.DataFrame


# For attributes, words and clusters: what identifies each across pairs, its name, and its weight.
Weights = list[list[tuple[str, str, float]]]
_KINDS = ("attribute", "word", "cluster")


def weights_of(e: Explanation) -> Weights:
    """What one explanation adds to a summary."""
    attributes = [(name, name, weight) for name, weight in e.attribute_weights().items()]
    words = _merged(([word.text.casefold()], word.impact) for word in e.words)
    return [attributes, words, _merged((_phrase(c), c.weight) for c in e.clusters)]


def _phrase(cluster: Cluster) -> list[str]:
    """A cluster's words in reading order, led by the record that has more of them."""
    sides = [[w.text.casefold() for w in cluster.words if w.side == side] for side in SIDES]
    return list(dict.fromkeys(chain(*sorted(sides, key=len, reverse=True))))


def _merged(phrases: Iterable[tuple[list[str], float]]) -> list[tuple[str, str, float]]:
    """The same words in another order are the same item."""
    items: dict[str, tuple[str, float]] = {}
    for words, weight in phrases:
        name, total = items.get(key := " ".join(sorted(words)), (" ".join(words), 0.0))
        items[key] = name, total + weight
    return [(key, *item) for key, item in items.items()]


def summarise(explanations: Iterable[Explanation], labels: list[int | None]) -> Summary:
    found: dict[str, dict[tuple[str, str], list[tuple[float, int]]]]
    found = {kind: defaultdict(list) for kind in _KINDS}
    names: dict[tuple[str, str], str] = {}
    for position, (e, label) in enumerate(zip(explanations, labels, strict=True)):
        groups = groups_of(outcome(bool(e.is_match), label))
        for kind, weights in zip(_KINDS, weights_of(e), strict=True):
            for key, name, weight in weights:
                first_name = names.setdefault((kind, key), name)
                for group in groups:
                    found[kind][group, first_name].append((weight, position))
    return Summary(*(_table(kind, sightings) for kind, sightings in found.items()))


def _table(kind: str, sightings: dict[tuple[str, str], list[tuple[float, int]]]) -> pd.DataFrame:
    ranked = []
    for (group, name), seen in sightings.items():
        if len(seen) > 1 or kind == "attribute":
            total, size = sum(w for w, _ in seen), sum(abs(w) for w, _ in seen)
            examples = [at for _, at in sorted(seen, key=lambda s: -abs(s[0]))[:_EXAMPLES]]
            rank = (
                group != "all",
                group,
                -(size / len(seen) if kind == "attribute" else abs(total)),
            )
            ranked.append(
                (rank, (group, name, total / len(seen), size / len(seen), len(seen), examples))
            )
    columns = ["outcome", kind, "weight", "strength", "pairs", "examples"]
    return pd.DataFrame([row for _, row in sorted(ranked)], columns=columns)
