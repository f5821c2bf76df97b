"""The saved form of an explanation: versioned JSON. docs/format.md describes it."""

from __future__ import annotations

import datetime as dt
import json
import math
from collections.abc import Callable
from dataclasses import fields, replace
from decimal import Decimal
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from crew_widgets._utils.files import write_whole
from crew_widgets.core.explanation import Explanation, FrozenDict
from crew_widgets.core.values import Value

FORMAT = "crew_widgets.explanation"
VERSION = 1

# In order of testing: a bool is an int too, and a datetime is a date.
_KINDS: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "text": (str, str),
    "bool": (bool | np.bool_, lambda text: text == "True"),
    "int": (Integral, int),
    "float": (float | np.floating, lambda text: float(text) if text else math.nan),
    "decimal": (Decimal, lambda text: Decimal(text or "NaN")),
    "timestamp": (pd.Timestamp | np.datetime64 | type(pd.NaT), pd.Timestamp),
    "datetime": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "missing": (type(None) | type(pd.NA), lambda text: None),
    "other": (object, str),
}


def to_data(e: Explanation) -> dict[str, Any]:
    plain = {field.name: getattr(e, field.name) for field in fields(e) if field.compare}
    plain["settings"] = json.loads(json.dumps(e.settings))
    plain["values"] = _saved_values(e.values)
    plain["clusters"] = [replace(cluster, words=()) for cluster in e.clusters]
    if e.counterfactual:
        plain["counterfactual"] = {
            **vars(e.counterfactual),
            "values": _saved_values(e.counterfactual.values),
        }
    data = msgspec.to_builtins(plain)
    for cluster in data["clusters"]:
        del cluster["words"]
    return {"format": FORMAT, "version": VERSION, **data}


def from_data(data: Any, source: object) -> Explanation:
    check_header(data, FORMAT, source)
    try:
        plain = {**data, "values": _loaded_values(data["values"])}
        plain["settings"] = FrozenDict(data["settings"])
        plain["clusters"] = [{**cluster, "words": ()} for cluster in data["clusters"]]
        if found := data["counterfactual"]:
            plain["counterfactual"] = {**found, "values": _loaded_values(found["values"])}
        e = msgspec.convert(plain, Explanation)
        indices = sorted(index for cluster in e.clusters for index in cluster.indices)
        if indices != list(range(len(e.words))):
            raise ValueError("its clusters do not hold each word once")
        if not all(e.values[w.value].text.startswith(w.text, w.start) for w in e.words):
            raise ValueError("its words are not those of its records")
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{source} is damaged ({error}). Explain the pair again.") from error
    clusters = (replace(c, words=tuple(e.words[i] for i in c.indices)) for c in e.clusters)
    return replace(e, clusters=tuple(clusters))


def check_header(data: Any, expected: str, source: object) -> None:
    if not isinstance(data, dict) or data.get("format") != expected:
        raise ValueError(
            f"{source} was not written by Explanation.save or explain_many, or is cut short. "
            "For a file of record pairs, use read_pairs."
        )
    if data.get("version") != VERSION:
        raise ValueError(
            f"{source} has format version {data.get('version')!r}, and this release reads up to "
            f"{VERSION}. Upgrade crew_widgets."
        )


def parse(content: bytes) -> Any:
    """The JSON in some bytes, or None."""
    try:
        return json.loads(content)
    except ValueError:
        return None


def save(e: Explanation, path: str | Path) -> None:
    write_whole(path, json.dumps(to_data(e), allow_nan=False) + "\n")


def _saved_values(values: tuple[Value, ...]) -> list[dict[str, Any]]:
    return [
        {
            "side": v.side,
            "key": int(v.key) if isinstance(v.key, Integral) else v.key and str(v.key),
            "column": v.column,
            "text": v.text,
            "kind": next(name for name, (kind, _) in _KINDS.items() if isinstance(v.raw, kind)),
        }
        for v in values
    ]


def _loaded_values(saved: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{**value, "raw": _KINDS[value["kind"]][1](value["text"])} for value in saved]
