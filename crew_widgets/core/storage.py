"""The saved form of an explanation: versioned JSON. docs/format.md describes it.

The result classes are the schema. A field that is added to one of them, with a default, is saved
and loaded with no change here.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from crew_widgets._utils.files import write_whole
from crew_widgets.core import kinds
from crew_widgets.core.ditto_text import Name
from crew_widgets.core.explanation import Cluster, Explanation, FrozenDict
from crew_widgets.core.values import Value

FORMAT = "crew_widgets.explanation"
VERSION = 2


def to_data(e: Explanation) -> dict[str, Any]:
    """Below the top level, a word or an unchanged value is saved as its position up there."""
    values = [_saved_value(value) for value in e.values]
    positions = {word: at for at, word in enumerate(e.words)}

    def saved(item: Any, name: str = "") -> Any:
        if isinstance(item, tuple | list) and name == "words":
            return [positions[word] if word in positions else saved(word) for word in item]
        if isinstance(item, tuple | list) and name == "values":
            edited = enumerate(map(_saved_value, item))
            return [at if [value] == values[at : at + 1] else value for at, value in edited]
        if isinstance(item, tuple | list):
            return [saved(part) for part in item]
        if isinstance(item, Mapping):
            return {key: saved(part) for key, part in item.items()}
        if is_dataclass(item):
            return fields_of(item, *(["words"] if isinstance(item, Cluster) else []))
        item = item.item() if isinstance(item, np.generic) else item
        return str(item) if isinstance(item, float) and not math.isfinite(item) else item

    def fields_of(item: Any, *left_out: str) -> dict[str, Any]:
        names = [f.name for f in fields(item) if f.compare and f.name not in left_out]
        return {name: saved(getattr(item, name), name) for name in names}

    header = {"format": FORMAT, "version": VERSION}
    return header | {"values": values, "words": saved(e.words)} | fields_of(e, "values", "words")


def from_data(data: Any, source: object) -> Explanation:
    check_header(data, FORMAT, source)
    try:
        e = _explanation(data)
        indices = sorted(index for cluster in e.clusters for index in cluster.indices)
        if indices != list(range(len(e.words))):
            raise ValueError("its clusters do not hold each word once")
        if not all(e.values[w.value].text.startswith(w.text, w.start) for w in e.words):
            raise ValueError("its words are not those of its records")
        if not all(0 <= at < len(e.clusters) for both in e.interactions for at in both.clusters):
            raise ValueError("its interactions are not those of its clusters")
        edited = [*e.reasons, *filter(None, [e.counterfactual])]
        if any(len(records.values) != len(e.values) for records in edited):
            raise ValueError("its edited records have other attributes")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{source} is damaged ({error}). Explain the pair again.") from error
    return e


def _explanation(data: dict[str, Any]) -> Explanation:
    def loaded(item: Any, name: str = "") -> Any:
        if isinstance(item, dict):
            return {key: loaded(part, key) for key, part in item.items()}
        if not isinstance(item, list):
            return item
        if name not in ("words", "values"):
            return [loaded(part) for part in item]
        parts = [data[name][part] if isinstance(part, int) else part for part in item]
        return parts if name == "words" else list(map(_loaded_value, parts))

    clusters = [{**cluster, "words": cluster["indices"]} for cluster in data["clusters"]]
    plain = loaded({**data, "clusters": clusters, "settings": None, "live": None})
    plain["settings"] = FrozenDict(current_settings(data["settings"]))
    if found := plain["counterfactual"]:
        found.setdefault("threshold", data["threshold"])  # version 1 has it at the top alone
    return msgspec.convert(plain, Explanation, strict=False)  # strict would refuse "inf"


def current_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of an explanation or a run of any format version, under today's names."""
    if "published" not in settings:
        return settings
    current = {name: value for name, value in settings.items() if name != "published"}
    if (missing := settings.get("missing")) in ("nan", "NaT"):  # it wrote these as plain text
        current["missing"] = "<NaN>" if missing == "nan" else "<NaT>"
    return current | {"recipe": "paper" if settings["published"] else "default", "split": None}


def check_header(data: Any, expected: str, source: object) -> None:
    if not isinstance(data, dict) or data.get("format") != expected:
        raise ValueError(
            f"{source} was not written by Explanation.save or explain_many, or is cut short. "
            "For a file of record pairs, use read_pairs."
        )
    if data.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{source} has format version {data.get('version')!r}, and this release reads up to "
            f"{VERSION}. Upgrade crew_widgets."
        )


def parse(content: bytes) -> Any:
    """The JSON in some bytes, or None."""
    try:
        return json.loads(content)
    except RecursionError, ValueError:
        return None


def save(e: Explanation, path: str | Path) -> None:
    write_whole(path, json.dumps(to_data(e), allow_nan=False) + "\n")


def _saved_value(value: Value) -> dict[str, Any]:
    key = int(value.key) if isinstance(value.key, Integral) else value.key and str(value.key)
    place = {"side": value.side, "key": key, "column": value.column}
    if isinstance(value.key, Name):
        place["markers"] = [value.key.opening, value.key.closing]
    saved = place | {"text": value.text} | kinds.saved(value.raw)
    return saved if saved["text"] == value.text else saved | {"shown": value.text}


def _loaded_value(data: dict[str, Any]) -> dict[str, Any]:
    key = Name(data["key"], *data["markers"]) if "markers" in data else data["key"]
    return {**data, "key": key, "text": data.get("shown", data["text"]), "raw": kinds.loaded(data)}
