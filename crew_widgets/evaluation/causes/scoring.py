"""Whether an explanation finds a known cause."""

from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any

import pandas as pd

from crew_widgets._utils.validation import check_choice, check_count
from crew_widgets.core.explanation import Explanation
from crew_widgets.evaluation.causes import held_out, tuning
from crew_widgets.evaluation.causes.cases import Case
from crew_widgets.explainers.crew import Crew
from crew_widgets.explainers.explainer import Explainer

KINDS = {kind.__name__: kind for kind in (*tuning.KINDS, *held_out.KINDS)}
HELD_OUT = tuple(kind.__name__ for kind in held_out.KINDS)


def cases_of(kind: str, count: int, seed: int = 0) -> Iterator[Case]:
    check_choice("kind", kind, list(KINDS))
    return (KINDS[kind](Random(f"{kind} {seed} {number}")) for number in range(count))


def reason_is_right(e: Explanation, case: Case) -> bool:
    """Whether the first reason has the cause's attributes, kind and words."""
    if not e.reasons:
        return False
    reason, needed = e.reasons[0], set(case.needed.split())
    named = {word.text for word in reason.words}
    return (
        (reason.kind, set(reason.attributes)) == (case.kind, set(case.attributes.split()))
        and needed <= named <= needed | set(case.allowed.split())
        and bool(named) == (case.kind != "blank")
    )


def cluster_is_right(e: Explanation, case: Case) -> bool:
    """Whether the leading cluster speaks for the verdict, mostly from the cause's attributes."""
    cluster = e.clusters[0]
    weight = cluster.bits if e.saturated and cluster.bits is not None else cluster.weight
    inside = sum(word.attribute in case.attributes.split() for word in cluster.words)
    return (weight if e.is_match else -weight) > 1e-12 and 2 * inside >= len(cluster.words)


def known_causes(
    explainer: Callable[..., Explainer] = Crew,
    *,
    kinds: Iterable[str] = tuple(KINDS),
    cases: int = 12,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Explain matchers whose cause is known by construction. A row for each case.

        >>> known_causes(Crew).groupby("kind")[["reason", "cluster"]].mean()

    `reason` and `cluster` say whether the first reason and the leading cluster found the cause.
    The options go to the explainer.
    """
    check_count("cases", cases)
    rows = []
    for kind in kinds:
        for case in cases_of(kind, cases, seed):
            made = explainer(case.matcher, **{"progress": False, **options})
            e = made.explain(case.left, case.right)
            rows.append(
                {
                    "kind": kind,
                    "held_out": kind in HELD_OUT,
                    "reason": reason_is_right(e, case),
                    "cluster": cluster_is_right(e, case),
                    "model_calls": e.n_calls,
                }
            )
    return pd.DataFrame(rows)
