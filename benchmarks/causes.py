"""Whether explanations find a known cause, and how often a first reason flips a neural matcher."""

import argparse
from functools import partial
from typing import Any

import common
import pandas as pd

import crew_widgets as cw
from crew_widgets.evaluation import baselines
from crew_widgets.evaluation.causes import KINDS, known_causes

EXPLAINERS: dict[str, Any] = {
    "CREW": cw.Crew,
    "Crew.paper, n-gram vectors": partial(cw.Crew.paper, embedder="ngrams"),
    "word LIME": baselines.WordLime,
    "word SHAP": baselines.WordShap,
    "LIME + OPTICS": baselines.LimeOptics,
    "Mojito drop": baselines.Mojito,
    "Mojito copy": partial(baselines.Mojito, mode="copy"),
}


def measure_causes(job: tuple[str, str, int]) -> list[dict[str, Any]]:
    method, kind, cases = job
    found = known_causes(EXPLAINERS[method], kinds=[kind], cases=cases)
    return [{"method": method, **row} for row in found.to_dict("records")]


def measure_flips(job: tuple[argparse.Namespace, str, int]) -> list[dict[str, Any]]:
    args, name, row = job
    crew = cw.Crew(common.matcher(args.data, name), progress=False)
    e = crew.explain(*cw.records_of(common.balanced(args.data, name, args.pairs, args.split))[row])
    scores = crew.score([(reason.left, reason.right) for reason in e.reasons])
    result = {
        "set": name,
        "row": row,
        "decision": "match" if e.is_match else "non-match",
        "flips": bool(e.reasons) and bool((scores[0] >= 0.5) != e.is_match),
        "share": len(e.reasons[0].words) / len(e.words) if e.reasons else None,
        "error": max((abs(r.score - s) for r, s in zip(e.reasons, scores, strict=True)), default=0),
        "reasons": list(map(str, e.reasons)),
    }
    return [result]


def causes(args: argparse.Namespace) -> None:
    results = common.Results(f"causes-{args.cases}")
    done = {(row["method"], row["kind"]) for row in results.rows}
    jobs = [(m, kind, args.cases) for m in EXPLAINERS for kind in KINDS if (m, kind) not in done]
    results.run(measure_causes, jobs, args.workers)
    found = pd.DataFrame(results.rows)
    rows = [
        {
            "method": f"{method}: {'first reason' if judged == 'reason' else 'leading group'}",
            "all kinds": group[judged].mean(),
            "tuning kinds": group[judged][~group["held_out"]].mean(),
            "held-out kinds": group[judged][group["held_out"]].mean(),
            "cases": len(group),
            "median calls": group["model_calls"].median(),
        }
        for method, group in found.groupby("method", sort=False)
        for judged in (["reason", "cluster"] if method == "CREW" else ["cluster"])
    ]
    common.show(f"Known causes found, of {len(KINDS)} kinds", rows)
    ours = found[found["method"] == "CREW"].groupby("kind", sort=False)
    common.show("CREW, by kind", ours[["reason", "cluster"]].mean().reset_index())


def flips(args: argparse.Namespace) -> None:
    results = common.Results(f"reasons-{args.split}")
    done = {(row["set"], row["row"]) for row in results.rows}
    jobs = []
    for name in args.sets:
        common.matcher(args.data, name)  # train it here, and not in several workers at once
        count = len(common.balanced(args.data, name, args.pairs, args.split))
        jobs += [(args, name, row) for row in range(count) if (name, row) not in done]
    results.run(measure_flips, jobs, args.workers)
    found = results.table(args).astype({"share": float})
    rows = [
        {
            "decision": decision,
            "pairs": len(group),
            "flips": group["flips"].mean(),
            "flips, and names at most a third": (group["flips"] & (group["share"] <= 1 / 3)).mean(),
            "mean share of words": group["share"].mean(),
            "largest score error": group["error"].max(),
        }
        for decision, group in [*found.groupby("decision"), ("all", found)]
    ]
    common.show("Undoing the first reason", rows)


def main() -> None:
    parser = common.parser(__doc__)
    common.add_run_options(parser, pairs=16)
    parser.add_argument("--cases", type=int, default=6, help="for each kind of known cause")
    parser.add_argument("--parts", nargs="+", default=["causes", "flips"])
    args = parser.parse_args()
    for part in args.parts:
        {"causes": causes, "flips": flips}[part](args)


if __name__ == "__main__":
    main()
