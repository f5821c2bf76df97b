"""What CREW found about one pair: frozen plain data that needs no model to be shown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
import pandas as pd

from crew_widgets._utils.arrays import Masks
from crew_widgets.core.edits import Counterfactual, Reason
from crew_widgets.core.live import LiveModel
from crew_widgets.core.pair import SIDES, Side
from crew_widgets.core.values import Records, Word

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from crew_widgets.views.widget import ExplanationWidget


class FrozenDict(dict[str, Any]):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("An explanation's settings are a record, and cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


@dataclass(frozen=True, slots=True)
class Signals:
    """What each signal adds, on average, to an edge between two words of a cluster."""

    semantic: float
    schema: float
    importance: float


@dataclass(frozen=True, slots=True)
class Cluster:
    """Related words, and their joint effect on the score: above 0 supports a match."""

    words: tuple[Word, ...]
    indices: tuple[int, ...]
    weight: float
    interval: tuple[float, float] | None = None  # 95%, for the error from sampling
    score_without: float | None = None  # the model's own score with this cluster removed
    signals: Signals | None = None
    potential: float | None = None  # how far the score moves if the records agree on it
    bits: float | None = None  # the weight, taken on the log2-odds in place of the score

    def text(self, side: Side) -> str:
        """Its words of one record. Neighbours that were written without a space get none."""
        text, end = "", None
        for word in self.words:
            if word.side == side:
                text += word.text if end in (None, (word.value, word.start)) else f" {word.text}"
                end = (word.value, word.start + len(word.text))
        return text

    @property
    def shares(self) -> list[float]:
        """Each word's part of the cluster, by the size of its impact."""
        total = sum(abs(word.impact) for word in self.words)
        return [abs(word.impact) / total if total else 1 / len(self.words) for word in self.words]

    @property
    def label(self) -> str:
        """Its words, left record first; text that both records share stands once."""
        left, right = map(self.text, SIDES)
        return (
            left if left.casefold() == right.casefold() else " / ".join(filter(None, (left, right)))
        )


@dataclass(frozen=True, slots=True)
class Interaction:
    """Two clusters whose joint effect is not the sum of their own, by `weight`."""

    clusters: tuple[int, int]  # positions in `Explanation.clusters`
    labels: tuple[str, str]
    weight: float
    kind: Literal["together", "either", "cancels"]

    def __str__(self) -> str:
        first, second = (f"“{label:.40}{'…' * (len(label) > 40)}”" for label in self.labels)
        return {
            "together": f"{first} and {second} count most together.",
            "either": f"{first} and {second} stand in for each other.",
            "cancels": f"{first} cancels what {second} would do.",
        }[self.kind]


@dataclass(frozen=True, slots=True)
class Attribute:
    """What blanking one attribute does. The figures are None where `max_calls` left no room."""

    name: str  # a `Value.column`
    bits: float | None  # the pair's log2-odds, less the log2-odds without the attribute
    score_without: float | None


@dataclass(frozen=True, slots=True)
class Optimality:
    """The clustering's cost, a bound below which no cost lies, and whether the two meet."""

    cost: float
    lower_bound: float
    optimal: bool


@dataclass(frozen=True, repr=False)
class Explanation(Records):
    """Why a matcher scored one pair as it did.

    >>> e = Crew(matcher).explain(left, right)
    >>> e.clusters[0].label, e.clusters[0].weight
    >>> e.widget()
    """

    words: tuple[Word, ...]
    clusters: tuple[Cluster, ...]
    score: float
    base_score: float  # with every weighed cluster removed
    threshold: float | None  # None where the score is a raw output, not a match probability
    method: str
    weighter: str
    settings: FrozenDict
    seed: int
    n_calls: int
    fit: float | None  # weighted R² of the cluster weights against the model's scores
    clustering: Optimality | None = None
    held: Side | None = None  # a record that was kept whole
    counterfactual: Counterfactual | None = None
    reasons: tuple[Reason, ...] = ()  # strongest first
    attributes: tuple[Attribute, ...] = ()
    interactions: tuple[Interaction, ...] = ()  # strongest first
    saturated: bool = False  # the score hardly moves, so clusters are ranked and shown by `bits`
    live: LiveModel | None = field(default=None, compare=False)

    def connected(self, live: LiveModel | None) -> Explanation:
        """A copy whose widget asks `live` for its what-if scores."""
        return replace(self, live=live)

    @property
    def is_match(self) -> bool | None:
        return None if self.threshold is None else self.score >= self.threshold

    @property
    def labels(self) -> list[int]:
        """For each word, the position of its cluster."""
        at = {i: rank for rank, cluster in enumerate(self.clusters) for i in cluster.indices}
        return [at[index] for index in range(len(self.words))]

    def mask_without(self, removed: Iterable[int]) -> Masks:
        """A mask over the words that keeps all but those at `removed`."""
        return ~np.isin(np.arange(len(self.words)), list(removed))

    @property
    def caveats(self) -> list[str]:
        """What limits trust in this explanation."""
        notes = []
        if unseen := sum(not word.seen for word in self.words):
            notes.append(f"The model never saw {unseen} of the words, so they weigh nothing.")
        if self.clustering and not self.clustering.optimal:
            notes.append("The clustering is the best one found, but is not proven optimal.")
        if self.held:
            notes.append(f"The {self.held} record was kept whole, so its words weigh nothing.")
        return notes

    def attribute_weights(self) -> dict[str, float]:
        """Cluster weights summed by attribute; a cluster that spans several is split by impact."""
        weights = dict.fromkeys((value.column for value in self.values), 0.0)
        for cluster in self.clusters:
            for word, share in zip(cluster.words, cluster.shares, strict=True):
                weights[self.values[word.value].column] += cluster.weight * share
        return weights

    def to_frame(
        self, level: Literal["words", "clusters", "attributes"] = "clusters"
    ) -> pd.DataFrame:
        """One row per cluster, strongest first; or per word or attribute, in reading order."""
        from crew_widgets.views.tables import explanation_frame

        return explanation_frame(self, level)

    def to_html(self, path: str | Path | None = None, *, interactive: bool = False) -> str:
        """Script-free markup, or an `interactive` page; with `path`, also written as a page."""
        from crew_widgets.views.pages import explanation_markup, html_of

        return html_of(
            explanation_markup(self, interactive=interactive), path, interactive=interactive
        )

    def plot(self, max_clusters: int = 10) -> Figure:
        """A matplotlib figure of the strongest clusters."""
        from crew_widgets.views.figure import explanation_figure

        return explanation_figure(self, max_clusters)

    def widget(self) -> ExplanationWidget:
        """The live view, with what-if on the real model."""
        from crew_widgets.views.widget import ExplanationWidget

        return ExplanationWidget(self)

    def save(self, path: str | Path) -> None:
        """Write versioned JSON, which `crew_widgets.load` opens without the model."""
        from crew_widgets.core.storage import save

        save(self, path)

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        from crew_widgets.views.tables import explanation_text

        return explanation_text(self)
