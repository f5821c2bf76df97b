"""Time every interface on small and large inputs. Name parts to run only those."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd
import shap
import torch
from captum.attr import Lime
from common import BERT, MINILM, WARM_UP, overlap, peak_memory, show, timed
from stock import full_lp

import crew_widgets as cw
from crew_widgets.clustering import correlation_clustering
from crew_widgets.method import pipeline


def text_pair(data: Path, count: int) -> tuple[dict[str, str], ...]:
    """Real product text from matching records, run on to `count` words."""
    pairs = cw.load_benchmark("T-AB", "train", folder=data).query("label == 1")
    sides = [
        " ".join(pairs[f"{side}_name"] + " " + pairs[f"{side}_description"])
        for side in ("left", "right")
    ]
    return tuple({"text": " ".join(text.split()[: count // 2])} for text in sides)


def explain(data: Path) -> None:
    rows = []
    matchers = {
        "cheap": overlap,
        "MiniLM": cw.demo.matcher(),
        "BERT-base": common.matcher(data, "S-BR", BERT),
    }
    for name, matcher in matchers.items():
        crew = cw.Crew(matcher, progress=False)
        crew.explain(*WARM_UP)
        for count in (10, 100, 200, 2000, 5000) if name == "cheap" else (10, 100, 2000):
            pair = text_pair(data, count)
            with peak_memory() as peak:
                seconds, e = timed(crew.explain, *pair)
            row = {"matcher": name, "words": count, "seconds": seconds, "calls": e.n_calls}
            rows.append({**row, "peak MB": round(peak["MB"])})
    show("explain", rows)


def memory(data: Path) -> None:
    crew = cw.Crew.paper(common.matcher(data, "S-BR", BERT), progress=False)
    crew.explain(*WARM_UP)
    pair = text_pair(data, 150)
    with peak_memory() as peak:
        seconds, _ = timed(crew.explain, *pair)
    show(
        "Crew.paper, BERT-base, 150 words",
        [{"seconds": seconds, "MB above the models": round(peak["MB"])}],
    )


def clustering(data: Path) -> None:
    crew, rows = cw.Crew.paper(common.matcher(data, "S-IA"), progress=False), []
    pairs = cw.records_of(cw.load_benchmark("S-IA", folder=data))
    for pair in sorted(pairs, key=lambda pair: abs(len(crew.pair(*pair)) - 90))[:3]:
        edges = pipeline.partition([crew.subject(*pair)], [crew.settings]).graph.edges
        (ours, result), (theirs, (_, bound)) = (
            timed(correlation_clustering, edges),
            timed(full_lp, edges),
        )
        row = {"words": len(edges), "seconds": ours, "every row": theirs, "ratio": theirs / ours}
        rows.append({**row, "cost": result.cost, "its LP bound": bound})
    show("Clustering beside the LP with every row", rows)


def plugins(data: Path) -> None:
    matcher, rows = cw.demo.matcher(), []

    def forward(ids: torch.Tensor) -> torch.Tensor:
        return matcher.model(ids).logits.softmax(1)

    for tokens, samples in ((32, 500), (256, 500)):
        ids = matcher.tokenizer(
            *(side["text"] for side in text_pair(data, 400)),
            truncation=True,
            max_length=tokens,
            return_tensors="pt",
        )["input_ids"]
        call = {"target": 1, "n_samples": samples, "perturbations_per_eval": 32}
        methods = Lime(forward), cw.CrewAttribution(forward, tokenizer=matcher.tokenizer)
        forward(ids.repeat(32, 1))
        theirs, ours = (timed(method.attribute, ids, **call)[0] for method in methods)
        rows.append(
            {
                "beside": f"Captum Lime, {tokens} tokens",
                "samples": samples,
                "theirs": theirs,
                "ours": ours,
            }
        )
    for count in (10, 100):
        pair = text_pair(data, count)
        words = cw.Crew(matcher).pair(*pair)
        kernel = shap.KernelExplainer(
            lambda masks, words=words: matcher([words.records(mask > 0) for mask in masks]),
            np.zeros((1, count)),
        )
        theirs, _ = timed(
            kernel.shap_values, np.ones((1, count)), nsamples=500, l1_reg=False, silent=True
        )
        ours, _ = timed(cw.CrewExplainer(matcher), [pair], max_evals=500, silent=True)
        rows.append(
            {
                "beside": f"KernelExplainer, {count} words",
                "samples": 500,
                "theirs": theirs,
                "ours": ours,
            }
        )
    show(f"Seconds with {MINILM}", pd.DataFrame(rows).eval("ratio = ours / theirs"))


def start_and_views(data: Path) -> None:
    first = "import crew_widgets as cw; cw.Crew(lambda p: [0.5] * len(p)).explain('a b', 'c')"
    rows = [
        {
            "step": step,
            "seconds": timed(subprocess.run, [sys.executable, "-c", code], check=True)[0],
        }
        for step, code in (("import", "import crew_widgets"), ("import and first call", first))
    ]
    for count in (10, 100, 2000):
        e = cw.Crew(overlap, progress=False).explain(*text_pair(data, count))
        e.widget()
        rows += [
            {"step": f"{view.__name__}, {count} words", "seconds": timed(view)[0]}
            for view in (e.to_html, e.widget)
        ]
    show("Starting and drawing", rows)


def reading(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pairs.csv")
        pairs = cw.load_benchmark("S-DG", "train", folder=data).reset_index()
        pairs.sample(1_000_000, replace=True, random_state=0).to_csv(path, index=False)
        theirs, ours = (
            min(timed(read, path)[0] for _ in range(2)) for read in (pd.read_csv, cw.read_pairs)
        )
    show(
        "A million-row CSV",
        [{"pandas.read_csv": theirs, "read_pairs": ours, "ratio": ours / theirs}],
    )


def costly(pairs: list[Any]) -> list[float]:
    """Holds one core for 4 ms a pair."""
    end = time.process_time() + 0.004 * len(pairs)
    while time.process_time() < end:
        pass
    return overlap(pairs)


def many(data: Path) -> None:
    """With a cheap matcher, so that all the time is our own."""
    crew, rows = cw.Crew(overlap, progress=False), []
    every = cw.load_benchmark("D-DA", "train", folder=data)
    crew.diagnose(every[:100]).widget()
    with tempfile.TemporaryDirectory() as folder:
        for count in (10, 200):
            pairs, path = every[:count], Path(folder, str(count))
            alone = sum(timed(crew.explain, *pair)[0] for pair in cw.records_of(pairs))
            with peak_memory() as peak:
                seconds, es = timed(crew.explain_many, pairs, path=path)
            steps = {
                "explain, one by one": alone,
                "explain_many": seconds,
                "resuming": timed(crew.explain_many, pairs, path=path)[0],
                "widget": timed(es.widget)[0],
                "to_html": timed(es.to_html)[0],
            }
            rows.append({"pairs": count, **steps, "peak MB": round(peak["MB"])})
    show("explain_many to a file, in seconds", rows)


def diagnosis(data: Path) -> None:
    every, rows = cw.load_benchmark("D-DA", "train", folder=data), []
    matchers = {"cheap": overlap, "MiniLM, 2 layers": common.matcher(data, "D-DA")}
    for name, matcher in matchers.items():
        crew = cw.Crew(matcher, progress=False)
        crew.diagnose(every[-100:]).widget()
        for count in (200, 2000, 7000):
            pairs = every[:count]
            with peak_memory() as peak:
                seconds, d = timed(crew.diagnose, pairs)
            steps = {
                "score": timed(crew.score, pairs)[0],
                "explore": timed(crew.explore, pairs)[0],
                "diagnose": seconds,
                "its to_html": timed(d.to_html)[0],
            }
            row = {"matcher": name, "pairs": count, **steps, "calls": d.n_calls}
            rows.append({**row, "peak MB": round(peak["MB"])})
    show("Whole tables, in seconds", rows)


def dask(data: Path) -> None:
    from distributed import Client

    crew, pairs = cw.Crew(costly, progress=False), cw.demo.pairs(20)
    seconds = {"no Dask": timed(crew.explain_many, pairs)[0]}
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, **options) as client:
        crew.explain_many(cw.demo.pairs(4, seed=1), client=client)
        seconds["two workers"] = timed(crew.explain_many, pairs, client=client)[0]
    ratio = seconds["no Dask"] / seconds["two workers"]
    show("20 pairs with a costly matcher, in seconds", [{**seconds, "ratio": ratio}])


PARTS = {
    part.__name__: part
    for part in (
        explain,
        memory,
        clustering,
        plugins,
        start_and_views,
        reading,
        many,
        diagnosis,
        dask,
    )
}

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    args = parser.parse_args()
    for part in args.parts or PARTS:
        PARTS[part](args.data)
