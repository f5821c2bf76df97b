"""Two matchers' explanations of one pair, over the same clusters."""

from collections.abc import Sequence

from crew_widgets.core.explanation import Cluster, Explanation
from crew_widgets.views import layout
from crew_widgets.views.records import Sheet
from crew_widgets.views.templating import render


def comparison_markup(
    first: Explanation,
    second: Explanation,
    names: tuple[str, str],
    shared: Sequence[tuple[Cluster, Cluster]],
) -> str:
    """`shared` pairs the clusters, in the order of the first explanation."""
    sheet = Sheet(first)
    sheet.bits = {}  # they would be one matcher's only
    theirs = {second.clusters[rank].indices for rank in layout.marked(second)}
    sheet.marked = [
        rank
        for rank, (own, _) in enumerate(shared)
        if rank in sheet.marked or own.indices in theirs
    ]
    scales = [layout.effect_scale(e) for e in (first, second)]
    if first.saturated == second.saturated:  # one unit, so one scale
        scales = [max(scales)] * 2
    context = {"first": first, "second": second, "names": names, "shared": shared}
    return render("comparison", **context, sheet=sheet, scales=scales)
