"""A Splink model as a matcher."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from threading import RLock
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from crew_widgets._utils.arrays import Floats
from crew_widgets.core.budget import Budget
from crew_widgets.core.pair import SIDES, Record, RecordPair
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers.protocol import Matcher
from crew_widgets.matchers.splink_columns import Column, columns_in, is_blank, read_columns
from crew_widgets.matchers.splink_loan import borrowed
from crew_widgets.matchers.splink_query import Query

Derivation = str | Callable[[dict[str, Any]], Any]

_LOCK = RLock()  # a linker has one database connection, which threads cannot share


class SplinkMatcher(Matcher):
    """Scores pairs with a Splink linker's own SQL, and gives its exact match weight.

        >>> Crew(linker).explore(linker.inference.predict())
        >>> SplinkMatcher(linker, derived={"full_name": "first_name || ' ' || surname"})

    Args:
        linker: a `splink.Linker`. Records need the columns that it compares, and no ids.
        derived: columns to recompute after each edit, in order. Each is a DuckDB expression or a
            function of the record.
    """

    missing = None  # to Splink, "" is a value, and two of them are an exact match

    def __init__(self, linker: Any, *, derived: Mapping[str, Derivation] | None = None) -> None:
        if not hasattr(getattr(linker, "inference", None), "score_pair"):
            raise TypeError(
                f"SplinkMatcher takes a Linker of Splink 5, not a {type(linker).__name__}. For a "
                "saved model, pass Linker(table, 'model.json')."
            )
        self.linker = linker
        self.derived = dict(derived or {})
        for name, rule in self.derived.items():
            if not (isinstance(rule, str) or callable(rule)):
                raise TypeError(f"derived[{name!r}] must be SQL or a function of the record.")
        self._model: dict[str, Any] = {}
        self._filled: set[tuple[str, str]] = set()  # values that are blank only after an edit
        with _LOCK:
            self._follow_training()

    def __call__(self, pairs: Sequence[RecordPair]) -> Floats:
        return expit(self._log_odds(pairs, strict=True))

    def read(self, pairs: list[RecordPair]) -> Readings:
        # Edits leave scraps, such as a timestamp's time of day. Those count as blank.
        log_odds = self._log_odds(pairs, strict=False)
        return Readings(expit(log_odds), log_odds)

    def for_pair(self, pair: RecordPair, budget: Budget) -> Matcher:
        with _LOCK:
            self._follow_training()
            for record, side in zip(pair, SIDES, strict=True):
                self._table([record], side, strict=True)
        editing = copy(self)
        editing._filled = {
            (side, str(key).lower())
            for record, side in zip(pair, SIDES, strict=True)
            for key, value in dict(record).items()  # type: ignore[arg-type]
            if not is_blank(value)
        }
        return editing

    def _log_odds(self, pairs: Sequence[RecordPair], strict: bool) -> Floats:
        if not len(pairs):
            return np.empty(0)
        with _LOCK:
            self._follow_training()
            left, right = (
                self._table([pair[at] for pair in pairs], side, strict)
                for at, side in enumerate(SIDES)
            )
            return self._query.match_weights(left, right) * math.log(2)

    def _follow_training(self) -> None:
        model = self.linker.misc.save_model_to_json()
        if model == self._model:
            return
        levels = [level for part in model["comparisons"] for level in part["comparison_levels"]]
        conditions = [level["sql_condition"].strip() for level in levels]
        dialect = model["sql_dialect"]
        sided = columns_in([sql for sql in conditions if sql.upper() != "ELSE"], dialect)
        counted = [name for level in levels if (name := level.get("tf_adjustment_column"))]
        compared = [name[:-2] for name in sided if name.lower().endswith(("_l", "_r"))]
        for name in self.derived:
            if name.lower() not in map(str.lower, compared + counted):
                raise ValueError(
                    f"derived names {name!r}, which the model does not compare. It compares "
                    f"{', '.join(dict.fromkeys(compared + counted))}."
                )
        rules = [rule for rule in self.derived.values() if isinstance(rule, str)]
        sources = columns_in(rules, "duckdb")
        with borrowed(self.linker) as loan:
            self._columns = read_columns(loan, model, compared + sources, counted)
            self._query = Query(loan, model, list(self._columns.values()))
        self._model = model

    def _table(self, records: list[Record], side: str, strict: bool) -> pa.Table:
        """One side of the pairs, in the linker's types and with its term frequencies."""
        rules = {name.lower(): rule for name, rule in self.derived.items()}
        arrays = {
            column.name: column.array(self._cells(records, column, side), side, strict)
            for key, column in self._columns.items()
            if key not in rules
        }
        for key, rule in rules.items():
            column = self._columns[key]
            arrays[column.name] = column.array(self._derive(rule, records, arrays), side, strict)
        for column in self._columns.values():
            arrays |= column.frequencies(arrays[column.name])
        return pa.table(arrays)

    def _derive(self, rule: Derivation, records: list[Any], arrays: dict[str, Any]) -> list[Any]:
        table = pa.table(arrays)
        if callable(rule):
            return [rule({**a, **b}) for a, b in zip(records, table.to_pylist(), strict=True)]
        found = self._query.connection.from_arrow(table).select(rule).fetchall()
        return [value for (value,) in found]

    def _cells(self, records: list[Record], column: Column, side: str) -> list[Any]:
        cells = []
        for record in records:
            if isinstance(record, str):
                raise TypeError(
                    "Splink compares columns: give each record as a mapping, not as text."
                )
            # SQL names ignore case.
            keys = [key for key in record if str(key).lower() == column.name.lower()]
            if not keys:
                raise ValueError(
                    f"The model reads {column.name!r}, which the {side} record lacks. Add it (None "
                    "if it is unknown), or compute it with SplinkMatcher(linker, derived=...). "
                    "predict() gives the columns where retain_matching_columns=True."
                )
            cells.append(record[keys[0]])
        if (side, column.name.lower()) in self._filled:  # an emptied list is no list
            return [None if is_blank(cell) else cell for cell in cells]
        return cells
