"""The error of the cluster weights against enumerated truth, beside shapiq at equal calls."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd

import crew_widgets as cw
from crew_widgets.method import pipeline
from crew_widgets.method.game import Game
from crew_widgets.method.plan import FrugalPlan
from crew_widgets.method.recipe import RECIPES
from crew_widgets.weighters.sampling import all_masks

CLUSTERS = range(8, 12)
PEERS = ["ShaplEIG", "RegressionMSR"]


def measure(job: tuple[argparse.Namespace, str, str, int]) -> list[dict[str, Any]]:
    args, base, name, turn = job
    crew = cw.Crew(common.matcher(args.data, name, base), progress=False)
    pairs = cw.records_of(common.balanced(args.data, name, 40, args.split))
    row: dict[str, Any] = {"matcher": Path(base).name, "set": name, "row": turn}
    for pair in pairs[turn :: args.pairs]:
        found = pipeline.partition([crew.subject(*pair)], [crew.settings])
        survey, labels = found.surveys[0], found.labels
        if (k := len(np.unique(labels[~survey.idle]))) in CLUSTERS:
            break
    else:
        return [row]
    weighed = np.unique(labels[~survey.idle])
    game = Game(survey, np.where(survey.idle, -1, np.searchsorted(weighed, labels)))
    estimates = {}
    for weighter in ("shap", "lime"):
        plan = FrugalPlan(crew.settings.changed(weighter=weighter))
        subject = crew.subject(*pair)  # with an empty cache, so that every coalition is counted
        fresh = type(survey)(subject, survey.idle, survey.compared)
        weights = RECIPES["default"].weights(fresh, plan, labels).weights
        estimates[weighter] = plan, weights, subject.scorer.budget.spent
    table = game.ask(all_masks(k))
    truths = {}
    for weighter, (plan, weights, calls) in estimates.items():
        rng = np.random.default_rng(0)
        true = truths[weighter] = plan.weighter.weigh(game.completed, k, 2**k, rng).values
        values, errors = weights.values[weighed], weights.errors[weighed]
        row |= {f"{weighter} error": error(values, true), f"{weighter} calls": calls}
        row[f"{weighter} strongest"] = float(
            abs(true[np.abs(values).argmax()]) >= 0.95 * np.abs(true).max()
        )
        row[f"{weighter} covered"] = float(np.mean(np.abs(values - true) <= 1.96 * errors))
    request = json.dumps({"table": table.tolist(), "budget": row["shap calls"]})
    peer = [args.shapiq, str(Path(__file__).with_name("weights_peer.py"))]
    answer = json.loads(subprocess.check_output(peer, input=request, text=True).splitlines()[-1])
    return [row | {name: error(np.array(answer[name]), truths["shap"]) for name in PEERS}]


def error(found: np.ndarray, true: np.ndarray) -> float:
    return float(np.linalg.norm(found - true) / np.linalg.norm(true))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("shapiq", help="the Python of an environment that has shapiq")
    common.add_run_options(parser, pairs=2)
    parser.set_defaults(sets=["S-BR", "S-AG", "S-WA", "S-DG", "S-FZ", "D-DA"])
    args = parser.parse_args()
    results = common.Results(f"weights-{args.split}")
    done = {(row["matcher"], row["set"], row["row"]) for row in results.rows}
    jobs = [
        (args, base, name, turn)
        for turn in range(args.pairs)
        for name in args.sets
        for base in (common.SMALL, "forest")
        if (Path(base).name, name, turn) not in done
    ]
    for name in args.sets:
        common.matcher(args.data, name)  # trains it, if need be
    results.run(measure, jobs, args.workers)
    table = results.table(args).dropna().drop(columns=["set", "row"])
    means = table.groupby("matcher").mean().assign(pairs=table.groupby("matcher").size())
    means["ours / better peer"] = means["shap error"] / means[PEERS].min(axis=1)
    common.show("Means over the pairs", pd.DataFrame(means.T).reset_index(names=""))


if __name__ == "__main__":
    main()
