"""A function of a joined DataFrame as a matcher."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.api import types

from crew_widgets.core.pair import TEXT_ATTRIBUTE, RecordPair
from crew_widgets.core.words import is_missing
from crew_widgets.matchers.protocol import Matcher


class FrameMatcher(Matcher):
    """Hands a model one row per pair, with a column for each attribute of each side.

        >>> matcher = FrameMatcher(pipeline, prefixes=("ltable_", "rtable_"), dtypes=train.dtypes)

    Args:
        model: a function of the DataFrame, or an estimator with `predict_proba`.
        prefixes: what stands before the left and the right attribute names.
        suffixes: what stands after them, in place of the default prefixes, such as ("_l", "_r").
        dtypes: column types to convert to, for a model trained on numbers or dates where the
            records hold text. Columns come in this order.
    """

    def __init__(
        self,
        model: Any,
        *,
        prefixes: tuple[str, str] | None = None,
        suffixes: tuple[str, str] | None = None,
        dtypes: Mapping[str, Any] | None = None,
    ) -> None:
        self.predict = getattr(model, "predict_proba", model)
        if not callable(self.predict):
            raise TypeError("FrameMatcher takes a function or an estimator with predict_proba.")
        for name, affixes in (("prefixes", prefixes), ("suffixes", suffixes)):
            if affixes is not None and (isinstance(affixes, str) or len(set(affixes)) != 2):
                raise ValueError(f"{name} must be two different strings, left then right.")
        self.prefixes = prefixes or (("", "") if suffixes else ("left_", "right_"))
        self.suffixes = suffixes or ("", "")
        self.dtypes = {} if dtypes is None else dict(dtypes)

    def __call__(self, pairs: Sequence[RecordPair]) -> Any:
        rows = [self._row(pair) for pair in pairs]
        present = dict.fromkeys(name for row in rows for name in row)
        names = [name for name in {**self.dtypes, **present} if name in present]
        columns = {name: self._column(name, [row.get(name) for row in rows]) for name in names}
        return self.predict(pd.DataFrame(columns))

    def _row(self, pair: RecordPair) -> dict[str, Any]:
        return {
            f"{prefix}{key}{suffix}": value
            for record, prefix, suffix in zip(pair, self.prefixes, self.suffixes, strict=True)
            for key, value in (
                {TEXT_ATTRIBUTE: record} if isinstance(record, str) else record
            ).items()
        }

    def _column(self, name: str, values: list[Any]) -> pd.Series:
        if name not in self.dtypes:
            # Left alone, pandas would turn 1999 into 1999.0 beside a missing value.
            whole = types.infer_dtype(values, skipna=True) == "integer"
            return pd.Series(
                values, dtype="Int64" if whole and any(map(is_missing, values)) else None
            )
        dtype = types.pandas_dtype(self.dtypes[name])
        column = pd.Series(values, dtype=object)
        try:
            if types.is_string_dtype(dtype):
                return column.astype(dtype)
            if isinstance(dtype, pd.CategoricalDtype):
                known = dtype.categories is None or column.isin(dtype.categories)
                return (column if known is True else column.where(known)).astype(dtype)
            column = column.mask(column == "")
            if types.is_bool_dtype(dtype):
                column = column.map(_truth, na_action="ignore")
                return column.astype("boolean" if column.hasnans else dtype)
            if types.is_numeric_dtype(dtype):
                column = pd.to_numeric(column)
                if types.is_integer_dtype(dtype) and column.hasnans:
                    dtype = dtype.name.capitalize().replace("Ui", "UI")
            return column.astype(dtype)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} cannot be converted to {dtype}: {error}. Correct dtypes, or "
                "give the records values of that type."
            ) from error


def _truth(value: object) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
