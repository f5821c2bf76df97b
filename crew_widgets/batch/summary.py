"""What recurs across many explanations."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from crew_widgets.core.explanation import Explanation
from crew_widgets.core.labels import groups_of, outcome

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


def summarise(explanations: Iterable[Explanation], labels: list[int | None]) -> Summary:
    Found = dict[tuple[str, str], list[tuple[float, int]]]
    found: dict[str, Found] = {kind: defaultdict(list) for kind in ("attribute", "word", "cluster")}
    for position, (e, label) in enumerate(zip(explanations, labels, strict=True)):
        words: dict[str, float] = Counter()  # type: ignore[assignment]
        clusters: dict[str, float] = Counter()  # type: ignore[assignment]
        for word in e.words:
            words[word.text.casefold()] += word.impact
        for cluster in e.clusters:
            clusters[" ".join(sorted({w.text.casefold() for w in cluster.words}))] += cluster.weight
        groups = groups_of(outcome(bool(e.is_match), label))
        for kind, weights in zip(found, (e.attribute_weights(), words, clusters), strict=True):
            for name, weight in weights.items():
                sighting = (weight, position)
                for group in groups:
                    found[kind][group, name].append(sighting)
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
