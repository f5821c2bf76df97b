"""An explanation as a matplotlib figure."""

from __future__ import annotations

from io import BytesIO

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.views.layout import scale_of, shorten, signed, verdict

BLUE, ORANGE = "#0072B2", "#D55E00"


class NotebookFigure(Figure):
    """Shows in a notebook without pyplot, whose state is the user's."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png", dpi=90)
        return image.getvalue()


def explanation_figure(e: Explanation, max_clusters: int) -> Figure:
    check_count("max_clusters", max_clusters)
    clusters = e.clusters[:max_clusters]
    figure = NotebookFigure(figsize=(7.5, 1.5 + 0.32 * len(clusters)))
    figure.set_layout_engine("constrained", w_pad=0.12)
    axes = figure.subplots()
    styles = {
        True: {"facecolor": BLUE, "label": "for a match"},
        False: {"facecolor": ORANGE, "hatch": "///", "edgecolor": "white", "label": "against"},
    }
    for row, cluster in enumerate(clusters):
        axes.barh(row, cluster.weight, height=0.7, **styles[cluster.weight > 0])  # type: ignore[arg-type]
        if cluster.interval:
            axes.plot(cluster.interval, [row, row], color="black", linewidth=1)
    rows = range(len(clusters))
    # Without parse_math=False, two prices in one label would be read as a formula.
    axes.set_yticks(rows, [shorten(c.label, 44) for c in clusters], parse_math=False, usetex=False)
    axes.secondary_yaxis("right").set_yticks(rows, [signed(c.weight) for c in clusters])
    limit = 1.05 * scale_of(clusters)
    axes.set(xlim=(-limit, limit), ylim=(max(len(clusters), 1) - 0.5, -0.5))
    axes.axvline(0, color="grey", linewidth=0.8)
    hidden = len(e.clusters) - len(clusters)
    axes.set_xlabel("effect on the score" + (f" ({hidden} weaker not shown)" if hidden else ""))
    axes.set_title(f"{verdict(e, e.score)}  score {e.score:.3f}".strip(), loc="left", weight="bold")
    handles = [Patch(**style) for style in styles.values()]  # type: ignore[arg-type]
    figure.legend(handles=handles, loc="outside lower right", ncols=2, frameon=False)
    return figure
