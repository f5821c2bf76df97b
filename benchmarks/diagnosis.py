"""How often `diagnose` names a planted fault first, and how often it finds one that is not there.

python benchmarks/diagnosis.py DATA
"""

from pathlib import Path
from random import Random
from typing import Any

import common
import numpy as np
import pandas as pd
from planted import FAULTS, World, ratio, sound_matcher, table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score

import crew_widgets as cw

# The matcher, its data, the pairs in a trial, and the trials of each clean kind.
SETUPS = [
    ("rule", "people", 600, 3),
    ("tree", "people", 600, 3),
    ("tree", "papers", 600, 3),
    ("MLP", "people", 600, 3),
    ("MiniLM", "titles", 300, 1),
]
CLEAN = {"clean": 0.01, "10% of labels wrong": 0.1, "labels shuffled": 0.0}
LEAST_ERRORS = 12  # a fault to which the matcher is all but immune makes no trial
SUMMARISED = 3


def by_permutation(crew: cw.Crew, pairs: pd.DataFrame) -> list[str]:
    """The attributes, by the F1 that is lost when their two columns are shuffled together."""
    order = np.random.default_rng(0).permutation(len(pairs))

    def f1_without(name: str) -> float:
        columns = {c: pairs[c].to_numpy()[order] for c in (f"left_{name}", f"right_{name}")}
        return f1_score(pairs["label"], crew.score(pairs.assign(**columns)) >= 0.5)

    return sorted(cw.records_of(pairs[:1])[0][0], key=f1_without)


def by_summary(crew: cw.Crew, errors: pd.DataFrame) -> list[str]:
    """The attributes, by their strength in the explanations of some errors."""
    attributes = crew.explain_many(errors).summary().attributes
    return attributes[attributes["outcome"] == "all"]["attribute"].tolist()


def _errors(crew: cw.Crew, pairs: pd.DataFrame, outcome: str) -> pd.DataFrame:
    said = outcome == "false positive"
    return pairs[((crew.score(pairs) >= 0.5) == said) & (pairs["label"] != said)]


def trial(job: dict[str, Any]) -> list[dict[str, Any]]:
    world = World(job["world"], Path(job["data"]), job["split"])
    rng = Random(str([job[key] for key in ("split", "fault", "matcher", "world", "turn")]))
    matcher = sound_matcher(job["matcher"], world.name, world.data)
    if job["fault"] in CLEAN:
        pairs = table(world.pairs(rng, job["pairs"], wrong=CLEAN[job["fault"]]))
        if job["fault"] == "labels shuffled":
            pairs["label"] = rng.sample(pairs["label"].tolist(), len(pairs))
        d = cw.Crew(matcher, progress=False).diagnose(pairs)
        return [{**job, "any": bool(d.findings), "calls": d.n_calls / len(pairs), "text": str(d)}]

    fault = FAULTS[job["fault"]]
    name, host = world.place(rng)
    name = fault.attribute or name
    pairs = table(fault.pairs(world, name, host, rng, job["pairs"]))
    crew = cw.Crew(fault.planted_in(matcher, name), progress=False)
    errors = _errors(crew, pairs, fault.outcome)
    if len(errors) < LEAST_ERRORS:
        return [job]
    d, truth = crew.diagnose(pairs), {name, host} if fault.move else {name}
    first = [(f.outcome, f.kind, set(f.attributes)) for f in d.findings[:1]]
    found = {
        "diagnose": first == [(fault.outcome, fault.kind, truth)],
        "calls": d.n_calls / len(pairs),
        "text": str(d),
    }
    if job["baselines"]:
        found["permutation"] = by_permutation(crew, pairs)[0] in truth
        found["summary"] = by_summary(crew, errors[:SUMMARISED])[0] in truth
    return [job | found]


def boosted_crew(train: pd.DataFrame, *, mended: bool = False) -> cw.Crew:
    """Gradient boosting on each attribute's likeness; `mended` also seeks the model number."""

    def features(pairs: list[Any]) -> list[list[float]]:
        rows: list[list[float]] = []
        for left, right in pairs:
            rows.append([])
            for a, b in zip(left.values(), right.values(), strict=True):
                x, y = set(a.split()), set(b.split())
                rows[-1] += [ratio(a, b), len(x & y) / len(x | y)] if x and y else [np.nan] * 2
            if mended:
                sides = (left, right), (right, left)
                rows[-1].append(sum(a["modelno"] in b["title"] for a, b in sides if a["modelno"]))
        return rows

    model = HistGradientBoostingClassifier(random_state=0)
    model.fit(features(cw.records_of(train)), train["label"])
    return cw.Crew(lambda pairs: model.predict_proba(features(pairs)), progress=False)


def model_numbers(job: dict[str, Any]) -> list[dict[str, Any]]:
    """A real fault, on Walmart-Amazon: a model number that stands only in the other title."""
    train, pairs = (
        cw.load_benchmark("S-WA", s, folder=job["data"]) for s in ("train", job["split"])
    )
    crew = boosted_crew(train)
    d = crew.diagnose(pairs)
    found = {
        "F1": f1_score(pairs["label"], d.scores >= 0.5),
        "F1 mended": f1_score(pairs["label"], boosted_crew(train, mended=True).score(pairs) >= 0.5),
        "diagnose": ", ".join(d.findings[0].attributes) if d.findings else "",
        "permutation": by_permutation(crew, pairs)[0],
        "summary": by_summary(crew, _errors(crew, pairs, "false negative")[:30])[0],
        "calls": d.n_calls / len(pairs),
        "text": str(d),
    }
    return [job | found]


def measure(job: dict[str, Any]) -> list[dict[str, Any]]:
    return model_numbers(job) if job["fault"] == "S-WA" else trial(job)


def jobs_of(args: Any) -> list[dict[str, Any]]:
    shared = {"data": str(args.data), "split": args.split, "baselines": not args.alone}
    jobs = [{**shared, "fault": "S-WA", "matcher": "tree", "world": "S-WA", "turn": 0}]
    for matcher, world, pairs, clean in SETUPS:
        faults = {
            name: args.turns
            for name, fault in FAULTS.items()
            if (args.split == "test" or not fault.held_out)
            and (world == "people" or not fault.attribute)
        }
        for fault, count in (faults | dict.fromkeys(CLEAN, clean * args.turns)).items():
            setup = {"fault": fault, "matcher": matcher, "world": world, "pairs": pairs}
            jobs += [{**shared, **setup, "turn": turn} for turn in range(count)]
    return [job for job in jobs if job["matcher"] in args.matchers]


def report(rows: pd.DataFrame) -> None:
    def shares(group: pd.DataFrame, names: list[str]) -> dict[str, Any]:
        found = {name: group[name].astype(float).mean() for name in names if name in group}
        return {"trials": len(group), **found, "calls a pair": group["calls"].mean()}

    planted = rows[rows["fault"].isin(list(FAULTS))]
    immune, planted = planted["calls"].isna().sum(), planted.dropna(subset="calls")
    held_out = planted["fault"].map(lambda name: FAULTS[name].held_out).astype(bool)
    groups = [*planted.groupby("fault", sort=False), *planted.groupby("matcher", sort=False)]
    groups += [("held-out faults", planted[held_out]), ("all", planted)]
    common.show(
        "The planted fault comes first. diagnose must have the outcome, the kind and the "
        f"attributes right, the others one attribute. Left out: {immune} with too few errors.",
        [{"": name, **shares(g, ["diagnose", "permutation", "summary"])} for name, g in groups],
    )
    clean = rows[rows["fault"].isin(list(CLEAN))].groupby("fault", sort=False)
    common.show("No fault, yet any finding", [{"": n, **shares(g, ["any"])} for n, g in clean])
    for row in rows[rows["fault"] == "S-WA"].to_dict("records"):
        names = ["diagnose", "permutation", "summary", "calls", "F1", "F1 mended"]
        common.show("S-WA: what comes first", [{name: row[name] for name in names}])
        print(f"\n{row['text']}")


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--split", default="test", help="valid has no held-out faults: tune on it")
    parser.add_argument("--matchers", nargs="+", default=["rule", "tree", "MLP", "MiniLM"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--alone", action="store_true", help="without the baselines")
    parser.add_argument("--turns", type=int, default=1, help="more gives so many times the trials")
    args = parser.parse_args()
    if "MiniLM" in args.matchers:
        common.matcher(args.data, "S-DA")  # trained here, so that no two workers do it
    results = common.Results(f"diagnosis-{args.split}{'-alone' * args.alone}")

    def key(job: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(job[name] for name in ("fault", "matcher", "world", "turn"))

    jobs, done = {key(job): job for job in jobs_of(args)}, set(map(key, results.rows))
    results.run(measure, [job for name, job in jobs.items() if name not in done], args.workers)
    report(pd.DataFrame([row for row in results.rows if key(row) in jobs]))


if __name__ == "__main__":
    main()
