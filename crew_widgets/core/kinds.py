"""A record's value as JSON, with the kind that restores its type."""

import datetime as dt
import math
from collections import namedtuple
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from crew_widgets.core.containers import has_keys, items_of
from crew_widgets.core.words import text_of

# In order of testing: a bool is an int too, and a datetime is a date.
_SCALARS: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "text": (str, str),
    "bool": (bool | np.bool_, lambda text: text == "True"),
    "duration": (dt.timedelta | np.timedelta64, pd.Timedelta),
    "int": (Integral, int),
    "float": (float | np.floating, lambda text: float(text) if text else math.nan),
    "decimal": (Decimal, lambda text: Decimal(text or "NaN")),
    "fraction": (Fraction, Fraction),
    "timestamp": (pd.Timestamp | np.datetime64 | type(pd.NaT), pd.Timestamp),
    "datetime": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "uuid": (UUID, UUID),
    "missing": (type(None), lambda text: None),
    "na": (type(pd.NA), lambda text: pd.NA),
    "other": (object, str),
}
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def saved(value: Any) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        items = [saved(item) for item in value.flat]
        return {
            "kind": "array",
            "dtype": value.dtype.str,
            "shape": list(value.shape),
            "items": items,
        }
    if has_keys(value):
        keys, items = ([saved(item[at]) for item in items_of(value)] for at in (0, 1))
        kind = "dict" if isinstance(value, Mapping) else "namedtuple"
        return {"kind": kind, "keys": keys, "items": items}
    for kind, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return {"kind": kind, "items": [saved(item) for _, item in items_of(value)]}
    kind = next(name for name, (types, _) in _SCALARS.items() if isinstance(value, types))
    numpy = isinstance(value, np.generic) and kind != "other"
    return {"kind": kind, "text": text_of(value), **({"dtype": value.dtype.str} if numpy else {})}


def loaded(data: dict[str, Any]) -> Any:
    kind = data["kind"]
    if kind in _SCALARS:
        value = _SCALARS[kind][1](data["text"])
        if "dtype" not in data:
            return value
        return np.array(value.to_numpy() if hasattr(value, "to_numpy") else value, data["dtype"])[
            ()
        ]
    items = [loaded(item) for item in data["items"]]
    if kind == "array":
        return np.fromiter(items, data["dtype"], len(items)).reshape(data["shape"])
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](items)
    keys = [loaded(key) for key in data["keys"]]
    if kind == "namedtuple":
        return namedtuple("Value", keys, rename=True)(*items)
    return dict(zip(keys, items, strict=True))
