"""Counterfactuals on the 12 sets, beside greedy word deletion and Mojito's attribute copy."""

import argparse
from typing import Any

import common
import numpy as np
import pandas as pd

import crew_widgets as cw
from crew_widgets.edits.moves import Moves

Found = tuple[int | None, int]  # the words edited, or None for no flip; and the model calls


def greedy_deletion(crew: cw.Crew, e: cw.Explanation) -> Found:
    """Delete words in the order of their impact until the decision flips."""
    impacts = np.array([word.impact for word in e.words])
    order = np.argsort(-impacts if e.is_match else impacts, kind="stable")
    pair = crew.pair(e.left, e.right)
    masks = np.argsort(order) >= np.arange(1, len(order))[:, None]
    is_left = np.array([word.side == "left" for word in e.words])
    masks = masks[masks[:, is_left].any(axis=1) & masks[:, ~is_left].any(axis=1)]
    flips = (crew.score([pair.records(mask) for mask in masks]) >= 0.5) != e.is_match
    return (int(flips.argmax()) + 1,) * 2 if flips.any() else (None, len(masks))


def attribute_copy(crew: cw.Crew, e: cw.Explanation) -> Found:
    """The smallest set of attributes to copy, in either direction. Only changed words count."""
    subject = crew.subject(e.left, e.right)
    moves, options = Moves(subject.pair, subject.scorer.seen), []
    for side, other in (("left", "right"), ("right", "left")):
        sizes = {
            field.key: len(moves.parts(moves.agree(at)))
            for at, field in enumerate(moves.fields)
            if field.side == side
        }
        names = [name for name, size in sizes.items() if size]
        for subset in range(1, 2 ** len(names)):
            chosen = [name for bit, name in enumerate(names) if subset >> bit & 1]
            records = {"left": e.left, "right": e.right}
            records[side] |= {name: records[other][name] for name in chosen}
            options.append(
                (sum(sizes[name] for name in chosen), (records["left"], records["right"]))
            )
    options.sort(key=lambda option: option[0])
    for start in range(0, len(options), 32):
        flips = (crew.score([pair for _, pair in options[start : start + 32]]) >= 0.5) != e.is_match
        if flips.any():
            return options[start + flips.argmax()][0], start + int(flips.argmax()) + 1
    return None, len(options)


def search(crew: cw.Crew, e: cw.Explanation) -> Found:
    if (found := crew.counterfactual(e)) is None:
        return None, 200
    assert (crew.score([(found.left, found.right)])[0] >= 0.5) != e.is_match
    return found.n_words, found.n_calls


def measure(job: tuple[argparse.Namespace, str, int]) -> list[dict[str, Any]]:
    args, name, row = job
    crew = cw.Crew(common.matcher(args.data, name), progress=False)
    e = crew.explain(*cw.records_of(common.balanced(args.data, name, args.pairs, args.split))[row])
    methods = {"CREW": search, "word deletion": greedy_deletion}
    if not e.is_match:
        methods["attribute copy"] = attribute_copy
    rows = []
    for method, find in methods.items():
        words, calls = find(crew, e)
        share = None if words is None else words / len(e.words)
        decision = "match" if e.is_match else "non-match"
        rows.append(
            {
                "set": name,
                "row": row,
                "decision": decision,
                "method": method,
                "share": share,
                "calls": calls,
            }
        )
    return rows


def main() -> None:
    parser = common.parser(__doc__)
    common.add_run_options(parser, pairs=40)
    args = parser.parse_args()
    results = common.Results(f"counterfactuals-{args.split}")
    done = {(row["set"], row["row"]) for row in results.rows}
    counts = {
        name: len(common.balanced(args.data, name, args.pairs, args.split)) for name in args.sets
    }
    for name in args.sets:
        common.matcher(args.data, name)
    jobs = [
        (args, name, row)
        for name in args.sets
        for row in range(counts[name])
        if (name, row) not in done
    ]
    results.run(measure, jobs, args.workers)

    found = results.table(args).astype({"share": float})
    ours = found[found["method"] == "CREW"].set_index(["set", "row"])["share"].rename("ours")
    rows = []
    for (decision, method), group in found.join(ours, on=["set", "row"]).groupby(
        ["decision", "method"]
    ):
        both = group.dropna()
        rows.append(
            {
                "decision": decision,
                "method": method,
                "pairs": len(group),
                "flipped": group["share"].notna().mean(),
                "median share of words": group["share"].median(),
                "mean share, where CREW flips too": both["share"].mean(),
                "CREW's there": both["ours"].mean(),
                "median calls": group["calls"].median(),
            }
        )
    common.show("Counterfactuals", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
