"""An explanation as a DataFrame, as plain text and as CSV."""

from pathlib import Path

import pandas as pd

from crew_widgets._utils.files import write_whole
from crew_widgets._utils.validation import check_choice
from crew_widgets.core.explanation import Explanation
from crew_widgets.views import layout, wording

_CLUSTER_COLUMNS = [
    "left",
    "right",
    "n_words",
    "weight",
    "low",
    "high",
    "score_without",
    "potential",
    "bits",
]
_ATTRIBUTE_COLUMNS = ["attribute", "weight", "bits", "score_without"]
_WORD_COLUMNS = ["text", "side", "attribute", "impact", "seen", "cluster", "weight"]


def explanation_frame(e: Explanation, level: str) -> pd.DataFrame:
    check_choice("level", level, ["clusters", "words", "attributes"])
    if level == "attributes":
        return _attribute_frame(e)
    if level == "words":
        words = [
            (w.text, w.side, w.attribute, w.impact, w.seen, rank, e.clusters[rank].weight)
            for w, rank in zip(e.words, e.labels, strict=True)
        ]
        return pd.DataFrame(words, columns=_WORD_COLUMNS).rename_axis("word")
    rows = [
        (
            *(c.text("left"), c.text("right"), len(c.words), c.weight),
            *(c.interval or (None, None)),
            *(c.score_without, c.potential, c.bits),
        )
        for c in e.clusters
    ]
    frame = pd.DataFrame(rows, columns=_CLUSTER_COLUMNS).rename_axis("cluster")
    return frame.astype(dict.fromkeys(_CLUSTER_COLUMNS[3:], float))


def _attribute_frame(e: Explanation) -> pd.DataFrame:
    probed = {found.name: (found.bits, found.score_without) for found in e.attributes}
    rows = [
        (name, weight, *probed.get(name, (None, None)))
        for name, weight in e.attribute_weights().items()
    ]
    frame = pd.DataFrame(rows, columns=_ATTRIBUTE_COLUMNS)
    return frame.astype(dict.fromkeys(_ATTRIBUTE_COLUMNS[1:], float))


def explanation_text(e: Explanation) -> str:
    now = wording.Outcome.of(e, e.score)
    limit = "" if e.threshold is None else f" (threshold {wording.threshold_text(e)})"
    lines = [f"{now.verdict} score {now.score}{limit}, {e.n_calls} model calls", *wording.lead(e)]
    lines += [str(e.counterfactual)] if e.counterfactual else []
    if bits := [f"{a.name} {layout.signed(a.bits, 1)}" for a in e.attributes if a.bits is not None]:
        lines += ["", f"Bits by attribute: {', '.join(bits)}"]
    if ranks := layout.marked(e):
        lines += ["", "Clusters, in bits:" if e.saturated else "Clusters, by weight:"]
        lines += [_cluster_line(e, rank) for rank in ranks]
        if rest := len(e.clusters) - len(ranks):
            lines.append(f"     and {rest} weaker")
    return "\n".join([*lines, *map(wording.interaction_text, e.interactions), *e.caveats])


def _cluster_line(e: Explanation, rank: int) -> str:
    cluster = e.clusters[rank]
    ends = layout.interval(e, cluster)
    error = f" ±{(ends[1] - ends[0]) / 2:.3f}" if ends else ""
    size = f"{layout.effect_text(e, cluster):>6}{error}"
    return f"{rank + 1:>3}  {size}  {layout.shorten(cluster.label, 70)}"


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """CSV for a spreadsheet. Text that it would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        runs = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
        return f"'{cell}" if runs else cell

    table = frame.reset_index().astype(object).map(inert).rename(columns=inert)
    write_whole(path, "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"))
