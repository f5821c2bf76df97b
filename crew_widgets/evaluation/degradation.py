"""Fidelity: does the decision fall when the top groups go, and stand when the last ones do?"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from crew_widgets._utils.arrays import Floats, Masks
from crew_widgets._utils.validation import check_choice
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.scorer import Scorer
from crew_widgets.explainers.explainer import Explainer
from crew_widgets.method.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TENTHS = np.arange(1, 11)


@dataclass(frozen=True, eq=False)
class Degradation:
    """At each tenth removed, the share of decisions that stand: with two classes, the micro-F1."""

    morf: Floats  # most relevant first
    lerf: Floats  # least relevant first

    @property
    def score(self) -> float:
        return float(np.mean(self.lerf - self.morf))

    def plot(self) -> Figure:
        return plot_curves({"degradation": self})


def decisions_kept(e: Explanation, scorer: Scorer, by: str) -> Masks:
    """Whether the decision stands at each tenth: one row for MoRF, one for LeRF."""
    assert e.threshold is not None
    support = np.array([c.weight if e.is_match else -c.weight for c in e.clusters])
    sizes = np.array([len(cluster.words) for cluster in e.clusters], dtype=int)
    most_first = np.argsort(-support, kind="stable")
    masks = []
    for order in (most_first, most_first[::-1]):
        if by == "groups":
            counts = (TENTHS * len(order) + 5) // 10
        else:
            removed = np.concatenate([[0], np.cumsum(sizes[order])])
            counts = np.abs(10 * removed - TENTHS[:, None] * len(e.words)).argmin(axis=1)
        masks.append(np.argsort(order)[np.array(e.labels, dtype=int)] >= counts[:, None])
    scores = scorer.exact(scorer.hide_unseen(np.concatenate(masks)))
    return ((scores >= e.threshold) == e.is_match).reshape(2, len(TENTHS))


def degradation(
    matcher: Any, explanations: Iterable[Explanation], *, by: str = "groups"
) -> Degradation:
    """The paper's degradation; `by="words"` removes tenths of the words, in whole groups.

    `matcher` may also be the explainer, whose `missing=` then applies.
    """
    check_choice("by", by, ["groups", "words"])
    asker = matcher if isinstance(matcher, Explainer) else Explainer(matcher, Settings())
    kept = [decisions_kept(e, asker.scorer(asker.pair_of(e)), by) for e in explanations]
    if not kept:
        raise ValueError("Degradation needs at least one explanation.")
    return Degradation(*np.mean(kept, axis=0))


def plot_curves(curves: Mapping[str, Degradation]) -> Figure:
    """One panel for each named pair of curves. The area between them is the score."""
    from crew_widgets.views.figure import BLUE, ORANGE, NotebookFigure

    columns = min(len(curves), 4)
    rows = -(-len(curves) // columns)
    figure = NotebookFigure(figsize=(1 + 2.3 * columns, 0.9 + 2.1 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    removed = [0, *(10 * TENTHS)]
    for axes, (name, curve) in zip(panels, curves.items(), strict=False):
        lerf, morf = [1, *curve.lerf], [1, *curve.morf]
        axes.fill_between(removed, morf, lerf, color="#88888830", linewidth=0)
        axes.plot(removed, lerf, color=BLUE, label="least relevant first")
        axes.plot(removed, morf, "--", color=ORANGE, label="most relevant first")
        axes.set_title(f"{name}: {curve.score:.2f}", fontsize=10, parse_math=False)
        axes.set(ylim=(0, 1.03), xlabel="% removed", ylabel="decisions that stand")
        axes.label_outer()
    for axes in panels[len(curves) :]:
        axes.set_visible(False)
    figure.legend(
        handles=list(panels[0].lines),
        loc="outside upper center",
        ncols=min(columns, 2),
        frameon=False,
    )
    return figure
