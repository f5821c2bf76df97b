"""The time and the calls of one explanation: of a Splink model, and of a language model."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd
from splink import DuckDBAPI

import crew_widgets as cw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import linkers
import servers

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def row(name: str, crew: cw.Crew, pairs: list[Any]) -> dict[str, Any]:
    """Medians over all pairs but the first, which warms the libraries up."""
    crew = crew.with_options(progress=False)
    crew.explain(*pairs[0])
    times, found = zip(*(common.timed(crew.explain, *pair) for pair in pairs[1:]), strict=True)
    return {
        "matcher": name,
        "words": np.median([len(e.words) for e in found]),
        "calls": np.median([e.n_calls for e in found]),
        "seconds": np.median(times),
        "slowest": max(times),
    }


def by_score_pairs(linker: Any, database: Any, dtypes: Any) -> cw.Crew:
    """Without `SplinkMatcher`: score the product of two small tables, and take its diagonal."""

    def as_table(records: Any) -> Any:
        frame = pd.DataFrame(list(records)).astype(dtypes)
        return database.register(frame.rename_axis("unique_id").reset_index())

    def matcher(pairs: list[Any]) -> Any:
        left, right = map(as_table, zip(*pairs, strict=True))
        scored = pd.DataFrame(linker.inference.score_pairs(left, right).as_record_list())
        diagonal = scored.query("unique_id_l == unique_id_r").sort_values("unique_id_l")
        return diagonal.match_probability

    return cw.Crew(matcher, missing=None, batch_size=32)


def splink_rows(count: int) -> list[dict[str, Any]]:
    database, people = DuckDBAPI(), linkers.people(1000)
    linker = linkers.trained(people, database)
    table = people.drop(columns="unique_id").dropna()
    records = table.to_dict("index")
    pairs = [(records[at], records[at + 1]) for at in records if at % 2 == 0 and at + 1 in records]
    # Arrow's types, since a column of nothing but blanks has none of its own.
    dtypes = {
        field.name: pd.ArrowDtype(field.type)
        for field in database.register(table).as_pyarrow_table().schema
    }
    setup, matcher = common.timed(cw.SplinkMatcher, linker)
    return [
        row("SplinkMatcher", cw.Crew(matcher), pairs[: count + 1]) | {"set-up": setup},
        row("score_pairs", by_score_pairs(linker, database, dtypes), pairs[: count + 1]),
    ]


def language_model_rows(count: int) -> list[dict[str, Any]]:
    pairs, rows = cw.records_of(cw.demo.pairs(count + 1)), []

    def add(name: str, model: str, **options: Any) -> None:
        setup, matcher = common.timed(cw.LLMMatcher, model, cache=folder, **options)
        rows.append(row(name, cw.Crew(matcher), pairs) | {"set-up": setup})
        rows[-1] |= {"tokens": matcher.usage.tokens // len(pairs)}

    with tempfile.TemporaryDirectory() as folder:
        add("flan-t5-small, local", servers.FLAN_T5)
        add("SmolLM2-135M, local", CHAT)
        with servers.flan_t5_server(folder) as (name, url):
            add("flan-t5-small, served", name, base_url=url)
            add("the same again, from the cache", name, base_url=url)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--only", choices=["splink", "llm"])
    args = parser.parse_args()
    if args.only != "llm":
        rows = splink_rows(2 * args.pairs)
        common.show("Splink, ten columns", rows)
        print(f"\nSplinkMatcher is {rows[1]['seconds'] / rows[0]['seconds']:.1f} times as fast.")
    if args.only != "splink":
        common.show("Language models", language_model_rows(args.pairs))
