"""What the benchmarks share: their matchers, their pairs, and how they report."""

import argparse
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import torch
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

import crew_widgets as cw
from crew_widgets._utils.files import cache_folder
from crew_widgets.data.benchmark import ARCHIVES
from crew_widgets.matchers.linears import has_bf16

SETS = list(ARCHIVES)
SMALL = "cross-encoder/ms-marco-MiniLM-L2-v2"
MINILM = "cross-encoder/ms-marco-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"
WARM_UP = {"text": "to load"}, {"text": "the models"}
# The token budgets hold a set's training to about three minutes on two cores.
_TRAINING: dict[str, dict[str, Any]] = {
    SMALL: {"epochs": 12, "token_budget": 700_000, "learning_rate": 2e-4},
    MINILM: {"epochs": 5, "token_budget": 300_000, "learning_rate": 1e-4},
    BERT: {"epochs": 4, "token_budget": 60_000, "learning_rate": 5e-5},
}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="a folder with S-BR/train.csv.gz and so on")
    return arguments


def add_run_options(arguments: argparse.ArgumentParser, pairs: int) -> None:
    arguments.add_argument("--pairs", type=int, default=pairs, help="for each set, half matches")
    arguments.add_argument("--sets", nargs="+", default=SETS)
    arguments.add_argument("--split", default="test", help="use valid for tuning")
    arguments.add_argument("--workers", type=int, default=2)


@cache
def matcher(data: Path, name: str, base: str = SMALL) -> Any:
    """A matcher for one set, trained at first use and kept in the user's cache."""
    from crew_widgets.demo.training import fine_tune

    if base == "forest":
        return _forest(cw.load_benchmark(name, "train", folder=data)[:3000])
    folder = cache_folder() / "matchers" / Path(base).name / name
    if not folder.exists():
        train = cw.load_benchmark(name, "train", folder=data)
        # With its cache on, autocast would go on using the weights of the first step.
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(), cache_enabled=False):
            fine_tune(train, folder, base=base, **_TRAINING.get(base, _TRAINING[BERT]))
    return cw.TransformerMatcher(folder)


def _forest(train: pd.DataFrame) -> Any:
    """A matcher of another kind: a random forest on the words that the values share."""

    def features(pairs: list[Any]) -> list[list[float]]:
        rows = []
        for pair in pairs:
            left, right = ([set(value.lower().split()) for value in r.values()] for r in pair)
            both = [*zip(left, right, strict=True), (set().union(*left), set().union(*right))]
            rows.append([len(a & b) / len(a | b) if a and b else -1 for a, b in both])
        return rows

    forest = RandomForestClassifier(50, min_samples_leaf=2, random_state=0)
    forest.fit(features(cw.records_of(train)), train["label"])
    return lambda pairs: forest.predict_proba(features(pairs))


@cache
def balanced(data: Path, name: str, count: int, split: str = "test") -> pd.DataFrame:
    """Matches and non-matches in turn, so that a shorter list is the start of a longer one."""
    pairs = cw.load_benchmark(name, split, folder=data).sample(frac=1, random_state=0)
    turn = pairs.groupby("label").cumcount().to_numpy()
    order = (2 * turn + (pairs["label"].to_numpy() == 0)).argsort()
    return pairs.iloc[order[: min(count, 2 * pairs["label"].value_counts().min())]]


def overlap(pairs: list[Any]) -> list[float]:
    """A matcher that costs next to nothing, to show CREW's own overhead."""
    sets = [[set(" ".join(record.values()).split()) for record in pair] for pair in pairs]
    return [len(a & b) / max(len(a | b), 1) for a, b in sets]


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*args, **kwargs)
    return time.perf_counter() - start, result


@contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """Fills in "MB": how far the resident memory rose above its level at the start."""
    process, done = psutil.Process(), threading.Event()
    start, peak = process.memory_info().rss, {"MB": 0.0}

    def watch() -> None:
        while not done.wait(0.02):
            peak["MB"] = max(peak["MB"], (process.memory_info().rss - start) / 2**20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def show(title: str, table: pd.DataFrame | list[dict[str, Any]]) -> None:
    """Print a table as Markdown."""
    frame = pd.DataFrame(table)
    cells = frame.map(_cell)
    lines = [list(map(str, frame.columns)), ["---"] * frame.shape[1], *cells.to_numpy().tolist()]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.3g}" if value < 999 else f"{value:.0f}"
    return str(value)


class Results:
    """Finished measurements, one JSON line each, so that a long run can resume."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / "results" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        content = self.path.read_bytes() if self.path.exists() else b""
        whole = content[: content.rfind(b"\n") + 1]
        self.rows = [json.loads(line) for line in whole.splitlines()]
        if whole != content:
            os.truncate(self.path, len(whole))

    def run(
        self, measure: Callable[[Any], list[dict[str, Any]]], jobs: list[Any], workers: int
    ) -> None:
        """Small models make better use of the cores as processes of one thread each."""
        with ProcessPoolExecutor(workers, get_context("spawn"), _one_thread) as pool:
            for rows in tqdm(pool.map(measure, jobs), total=len(jobs), unit="pair"):
                self.rows += rows
                with self.path.open("a") as file:
                    file.write("".join(json.dumps(row) + "\n" for row in rows))

    def table(self, args: argparse.Namespace) -> pd.DataFrame:
        table = pd.DataFrame(self.rows)
        return table[table["set"].isin(args.sets) & (table["row"] < args.pairs)]


def _one_thread() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
