"""The paper's evaluation on its 12 data sets, with our defaults beside it. It resumes."""

import argparse
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import crew_widgets as cw
from crew_widgets import evaluation as ev
from crew_widgets.evaluation.compare import resampled_means

F1_PAIRS = 1000
# Benassi et al., ICDE 2024: degradation with BERT-base matchers, in the order of common.SETS.
PUBLISHED = {
    "Paper LIME": "0.587 0.550 0.495 0.643 0.680 0.607 0.544 0.681 0.656 0.247 0.563 0.624",
    "Paper SHAP": "0.449 0.518 0.418 0.575 0.640 0.620 0.595 0.666 0.615 0.422 0.505 0.623",
}


def methods(matcher: Any) -> dict[str, Any]:
    return {
        "Default": cw.Crew(matcher),
        "Default, no importance": cw.Crew(matcher, importance=0),
        "Paper LIME": cw.Crew.paper(matcher),
        "Paper SHAP": cw.Crew.paper(matcher, weighter="shap"),
        "Paper Avg": cw.Crew.paper(matcher, weighter="mean"),
        "Paper, no semantic": cw.Crew.paper(matcher, semantic=0),
        "Paper, no schema": cw.Crew.paper(matcher, schema=0),
        "Paper, no importance": cw.Crew.paper(matcher, importance=0),
        "Word LIME": ev.WordLime(matcher),
        "Word SHAP": ev.WordShap(matcher),
        "LIME + OPTICS": ev.LimeOptics(matcher),
        "Mojito drop": ev.Mojito(matcher),
        "Mojito copy": ev.Mojito(matcher, mode="copy"),
    }


def measure(job: tuple[argparse.Namespace, str, int, list[str]]) -> list[dict[str, Any]]:
    args, name, row, wanted = job
    every = methods(common.matcher(args.data, name, args.base))
    measured = ev.measure(
        {method: every[method] for method in wanted},
        common.balanced(args.data, name, args.pairs, args.split).iloc[[row]],
        stability=[
            m for m in wanted if m == "Default" or (m == "Paper LIME" and row < args.slow_pairs)
        ],
        embedder="sentence-transformers/all-MiniLM-L6-v2",  # one that no method clusters by
        progress=False,
    )
    return measured.assign(set=name, row=row).to_dict("records")


def interval(measured: pd.DataFrame, metric: str) -> str:
    """The mean over the sets, and half its 95% interval from resampling each set's pairs."""
    by_set = [group.dropna().to_numpy() for _, group in measured.groupby("set")[metric]]
    if not (by_set := [values for values in by_set if len(values)]):
        return ""
    rng = np.random.default_rng(0)
    means = np.mean([resampled_means(values, rng) for values in by_set], axis=0)
    low, high = np.quantile(means, [0.025, 0.975])
    return f"{np.mean([values.mean() for values in by_set]):.3f} ±{(high - low) / 2:.3f}"


def report(args: argparse.Namespace, measured: pd.DataFrame) -> None:
    of = dict(list(measured.groupby("explainer", sort=False)))
    rows = []
    for name in args.sets:
        pairs = cw.load_benchmark(name, args.split, folder=args.data)[:F1_PAIRS]
        scores = cw.Crew(common.matcher(args.data, name, args.base)).score(pairs)
        row = {"set": name, "F1": f"{f1_score(pairs['label'], scores >= 0.5):.2f}"}
        row["n"] = measured[measured["set"] == name]["row"].nunique()
        for method in [m for m in ("Paper LIME", "Paper SHAP", "Default") if m in of]:
            row[method] = interval(of[method][of[method]["set"] == name], "degradation")
            if method in PUBLISHED:
                row[f"published {method[6:]}"] = PUBLISHED[method].split()[common.SETS.index(name)]
        rows.append(row)
    common.show("Degradation by set", rows)

    fidelity = ["degradation", "degradation_by_words", "stability", "matching_consistency"]
    rows = [{"method": m, **{metric: interval(of[m], metric) for metric in fidelity}} for m in of]
    common.show("Means over the sets", rows)
    shape = ["clusters", "words_per_cluster", "largest_share", "semantic_cohesion"]
    shape += ["importance_cohesion", "importance_separation", "model_calls"]
    means = measured.groupby(["explainer", "set"])[shape].mean().groupby("explainer").mean()
    common.show("The clusters", means.loc[list(of)].reset_index())

    if "Default" in of:
        ours = of["Default"].set_index(["set", "row"])[fidelity]
        rows = []
        for method in [m for m in ("Paper LIME", "Word LIME", "Default, no importance") if m in of]:
            gain = (ours - of[method].set_index(["set", "row"])[fidelity]).reset_index()
            rows.append({"Default minus": method, **{m: interval(gain, m) for m in fidelity}})
        if rows:
            common.show("Differences, pair by pair", rows)


def main() -> None:
    parser = common.parser(__doc__)
    common.add_run_options(parser, pairs=100)
    parser.add_argument("--base", default=common.SMALL, help="the model to fine-tune, or forest")
    parser.add_argument("--slow-pairs", type=int, default=10, help="for the paper's second seed")
    parser.add_argument("--methods", nargs="+", help="by default, all")
    args = parser.parse_args()

    results = common.Results(f"reproduce-{Path(args.base).name}-{args.split}")
    done = {(row["set"], row["row"], row["explainer"]) for row in results.rows}
    jobs = []
    for name in args.sets:
        every = methods(common.matcher(args.data, name, args.base))  # trains it, if need be
        wanted = args.methods or list(every)
        for row in range(len(common.balanced(args.data, name, args.pairs, args.split))):
            if missing := [method for method in wanted if (name, row, method) not in done]:
                jobs.append((args, name, row, missing))
    jobs.sort(key=lambda job: job[2])  # so that a run cut short covers every set
    results.run(measure, jobs, args.workers)
    measured = results.table(args)
    late = measured["row"] >= args.slow_pairs
    measured.loc[late & (measured["explainer"] == "Paper LIME"), "stability"] = np.nan
    report(args, pd.concat(measured[measured["explainer"] == method] for method in wanted))


if __name__ == "__main__":
    main()
