"""An explanation as a matplotlib figure."""

import textwrap
import unicodedata
import warnings
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from crew_widgets._utils.validation import check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.views import layout, wording
from crew_widgets.views.fonts import families_for

BLUE, ORANGE = "#0072B2", "#D55E00"
_STYLES: dict[bool, dict[str, Any]] = {
    False: {"facecolor": ORANGE, "hatch": "///", "edgecolor": "white", "label": "against"},
    True: {"facecolor": BLUE, "label": "for a match"},
}
_WIDTH, _LINE, _ROW, _MARGIN = 7.5, 0.2, 0.32, 0.12  # inches
_LINE_LETTERS, _LABEL_LETTERS = 92, 44


class NotebookFigure(Figure):
    """Shows in a notebook without pyplot, whose state is the user's."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png", dpi=90)
        return image.getvalue()


def explanation_figure(e: Explanation, max_clusters: int) -> Figure:
    check_count("max_clusters", max_clusters)
    lines = [
        line
        for sentence in wording.lead(e)
        for line in textwrap.wrap(
            f"• {sentence}", _letters(sentence, _LINE_LETTERS), subsequent_indent="   "
        )
    ]
    head = 2 * _MARGIN + _LINE * (1.5 + len(lines))
    clusters = e.clusters[:max_clusters]
    height = head + 1.1 + _ROW * len(clusters)
    figure = NotebookFigure(figsize=(_WIDTH, height))
    figure.set_layout_engine("constrained", w_pad=_MARGIN, rect=(0, 0, 1, 1 - head / height))
    now = wording.Outcome.of(e, e.score)

    names = [layout.shorten(c.label, _letters(c.label, _LABEL_LETTERS)) for c in clusters]
    (reasons, *names), as_written = _drawable(["\n".join(lines), *names])

    def write(text: str, depth: float, **style: Any) -> None:
        figure.text(_MARGIN / _WIDTH, 1 - depth / height, text, va="top", **style)

    write(f"{now.verdict}  {now.score}", _MARGIN, weight="bold", size=13)
    write(reasons, _MARGIN + 1.5 * _LINE, size=10, linespacing=1.4, **as_written)
    _draw_bars(axes := figure.subplots(), e, max_clusters)
    axes.set_yticks(range(len(names)), names, **as_written)
    if e.threshold is not None:
        handles = [Patch(**style) for style in _STYLES.values()]
        figure.legend(handles=handles, loc="outside lower right", ncols=2, frameon=False)
    return figure


def _draw_bars(axes: Axes, e: Explanation, max_clusters: int) -> None:
    clusters, clear = e.clusters[:max_clusters], layout.clear_of_zero(e)
    for row, cluster in enumerate(clusters):
        effect = layout.effect(e, cluster)
        axes.barh(row, effect, height=0.7, alpha=1 if row in clear else 0.4, **_STYLES[effect > 0])
        if ends := layout.interval(e, cluster):
            axes.plot(ends, [row, row], color="black", linewidth=1)
    rows = range(len(clusters))
    axes.secondary_yaxis("right").set_yticks(rows, [layout.effect_text(e, c) for c in clusters])
    limit = 1.05 * layout.effect_scale(e)
    axes.set(xlim=(-limit, limit), ylim=(max(len(clusters), 1) - 0.5, -0.5))
    axes.locator_params("x", nbins=5)
    axes.axvline(0, color="grey", linewidth=0.8)
    unit = "effect on the odds, in bits" if e.saturated else "effect on the score"
    hidden = len(e.clusters) - len(clusters)
    axes.set_xlabel(unit + (f" ({hidden} weaker not shown)" if hidden else ""))


def _letters(text: str, room: int) -> int:
    """How many of this text's characters take the room of so many Latin letters."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return round(room / (1 + wide / max(len(text), 1)))


def _drawable(texts: list[str]) -> tuple[list[str], dict[str, Any]]:
    """Users' texts, and a style in fonts that have them, which reads no two prices as a formula."""
    families, missing = families_for("".join(texts))
    if missing:
        warnings.warn(
            f"No installed font has {''.join(sorted(missing))[:10]!r}, so the plot shows '?'. "
            "Install a font for this script, such as one of the Noto family, or use e.to_html().",
            stacklevel=4,
        )
    # Left in, each would get a warning of matplotlib's at every drawing.
    marks = dict.fromkeys(map(ord, missing), "?")
    style = {"family": families, "parse_math": False, "usetex": False}
    return [text.translate(marks) for text in texts], style
