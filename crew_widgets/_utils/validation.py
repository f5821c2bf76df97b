"""Checks on the options that users pass."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


def check_count(name: str, value: object, *, least: int = 1, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (low <= float(value) <= high and math.isfinite(value)):
        span = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {span}, not {value}.")


def check_choice(
    name: str, value: object, choices: Collection[str], error: type[Exception] = ValueError
) -> None:
    if not isinstance(value, str) or value not in choices:
        close = get_close_matches(str(value), choices, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise error(f"Unknown {name} {value!r}.{hint} The choices are: {', '.join(choices)}.")
