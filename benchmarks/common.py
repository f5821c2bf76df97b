"""What the benchmarks share: their matchers, their pairs, and how they report."""

from __future__ import annotations

import argparse
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import crew_widgets as cw
from crew_widgets.data.benchmark import ARCHIVES
from crew_widgets.files import cache_folder

SETS = list(ARCHIVES)
SMALL = "cross-encoder/ms-marco-MiniLM-L2-v2"
MINILM = "cross-encoder/ms-marco-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"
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


@cache
def matcher(data: Path, name: str, base: str = SMALL) -> cw.TransformerMatcher:
    """A matcher for one set, trained at first use and kept in the user's cache."""
    from crew_widgets.data.training import fine_tune

    folder = cache_folder() / "matchers" / Path(base).name / name
    if not folder.exists():
        train = cw.load_benchmark(name, "train", folder=data)
        fine_tune(train, folder, base=base, **_TRAINING.get(base, _TRAINING[BERT]))
    return cw.TransformerMatcher(folder)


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
    cells = frame.map(
        lambda x: (
            ""
            if pd.isna(x)
            else f"{x:.3g}"
            if isinstance(x, float) and x < 999
            else str(x).removesuffix(".0")
        )
    )
    lines = [list(map(str, frame.columns)), ["---"] * frame.shape[1], *cells.to_numpy().tolist()]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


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

    def add(self, rows: list[dict[str, Any]]) -> None:
        self.rows += rows
        with self.path.open("a") as file:
            file.write("".join(json.dumps(row) + "\n" for row in rows))
