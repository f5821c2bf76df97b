"""GMASK's degradation at its published budget, beside the same importances dealt out at random."""

import argparse
from typing import Any

import common
import numpy as np

import crew_widgets as cw
from crew_widgets import evaluation as ev
from crew_widgets.core.subject import Subject
from crew_widgets.evaluation.compare import resampled_means
from crew_widgets.evaluation.piece_masks import Importance


class Given(ev.GMask):
    """GMASK's grouping and weighing, on importances that are already known."""

    found: Importance

    def importance(self, subject: Subject, is_match: bool) -> Importance:
        return self.found


def measure(job: tuple[argparse.Namespace, str, int]) -> list[dict[str, Any]]:
    args, name, row = job
    matcher = common.matcher(args.data, name)
    pair = cw.records_of(common.balanced(args.data, name, args.pairs, args.split))[row]
    gmask = ev.GMask(matcher)
    learnt = gmask.importance(gmask.subject(*pair), matcher([pair])[0] >= 0.5)
    dealt = learnt._replace(words=np.random.default_rng(row).permutation(learnt.words))
    explainers = {}
    for kind, found in (("GMASK", learnt), ("Random", dealt)):
        for weights, weighter in (("LIME", "lime"), ("Avg", "mean")):
            explainers[f"{kind} {weights}"] = given = Given(matcher, weighter=weighter)
            given.found = found
    measured = ev.measure(explainers, [pair], stability=False, progress=False)
    kept = measured[["explainer", "degradation", "degradation_by_words", "model_calls"]]
    return [{"set": name, "row": row, **result} for result in kept.to_dict("records")]


def with_interval(values: Any) -> str:
    low, high = np.quantile(
        resampled_means(values.to_numpy(), np.random.default_rng(0)), [0.025, 0.975]
    )
    return f"{values.mean():.3f} ±{(high - low) / 2:.3f}"


if __name__ == "__main__":
    parser = common.parser(__doc__)
    common.add_run_options(parser, pairs=4)
    args = parser.parse_args()
    results = common.Results(f"gmask-{args.split}")
    done = {(row["set"], row["row"]) for row in results.rows}
    due = [(name, row) for row in range(args.pairs) for name in args.sets]
    results.run(measure, [(args, *job) for job in due if job not in done], args.workers)
    rows = [
        {
            "method": method,
            "pairs": len(group),
            **{
                metric: with_interval(group[metric])
                for metric in ("degradation", "degradation_by_words")
            },
            "calls": group["model_calls"].mean(),
        }
        for method, group in results.table(args).groupby("explainer", sort=False)
    ]
    common.show("GMASK, at 100 steps of 500 samples", rows)
