"""A function of a joined DataFrame as a matcher."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from crew_widgets.core.budget import Budget
from crew_widgets.core.labels import meaning
from crew_widgets.core.pair import TEXT_ATTRIBUTE, RecordPair
from crew_widgets.core.words import is_missing, text_of
from crew_widgets.matchers.dates import DateReader
from crew_widgets.matchers.outputs import match_column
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
        date_format: how text dates are written, such as "%d.%m.%Y", where the pair does not show it.
        match_label: the estimator's class that means a match, where its name does not say so.
    """

    def __init__(
        self,
        model: Any,
        *,
        prefixes: tuple[str, str] | None = None,
        suffixes: tuple[str, str] | None = None,
        dtypes: Mapping[str, Any] | None = None,
        date_format: str | None = None,
        match_label: Any = None,
    ) -> None:
        self.predict = getattr(model, "predict_proba", model)
        is_method = getattr(model, "__name__", None) == "predict_proba"
        self._estimator = getattr(model, "__self__", None) if is_method else model
        if not callable(self.predict):
            raise TypeError("FrameMatcher takes a function or an estimator with predict_proba.")
        for name, affixes in (("prefixes", prefixes), ("suffixes", suffixes)):
            if affixes is not None and (isinstance(affixes, str) or len(set(affixes)) != 2):
                raise ValueError(f"{name} must be two different strings, left then right.")
        self.prefixes = prefixes or (("", "") if suffixes else ("left_", "right_"))
        self.suffixes = suffixes or ("", "")
        self.dtypes = {} if dtypes is None else dict(dtypes)
        self.date_format, self.match_label = date_format, match_label
        self._intact: list[dict[str, Any]] = []  # the row of the pair being explained, if any
        self._match_column()

    def __call__(self, pairs: Sequence[RecordPair]) -> Any:
        rows = [self._row(pair) for pair in pairs]
        present = dict.fromkeys(name for row in rows for name in row)
        trained_on = dict.fromkeys(getattr(self._estimator, "feature_names_in_", ()))
        names = [name for name in {**trained_on, **self.dtypes, **present} if name in present]
        read_date = self._date_reader(rows)
        frame = pd.DataFrame(
            {name: self._column(name, [row.get(name) for row in rows], read_date) for name in names}
        )
        output = self.predict(frame)
        column = self._match_column()
        if column is None and isinstance(output, pd.DataFrame) and output.shape[1] == 2:
            with suppress(ValueError):  # names that say nothing leave the second as the match
                column = match_column(list(output), "FrameMatcher")
        return output if column is None else np.asarray(output)[:, column]

    def for_pair(self, pair: RecordPair, budget: Budget) -> Matcher:
        """An edit may take away the one date that shows how the others are written."""
        bound = copy(self)
        bound._intact = [self._row(pair)]
        return bound

    def _match_column(self) -> int | None:
        """Asked at each call, since the user may fit the estimator again."""
        classes = getattr(self._estimator, "classes_", None)
        if classes is None:
            if self.match_label is not None:
                raise ValueError("match_label needs a fitted estimator with predict_proba.")
            return None
        classes = np.asarray(classes).tolist()
        if len(classes) < 2:
            raise ValueError(f"The estimator knows only the class {classes}. Fit it on both kinds.")
        if self.match_label is None:
            return match_column(classes, "FrameMatcher")
        if self.match_label not in classes:
            raise ValueError(f"match_label={self.match_label!r} is not one of {classes}.")
        return classes.index(self.match_label)

    def _row(self, pair: RecordPair) -> dict[str, Any]:
        return {
            f"{prefix}{key}{suffix}": value
            for record, prefix, suffix in zip(pair, self.prefixes, self.suffixes, strict=True)
            for key, value in (
                {TEXT_ATTRIBUTE: record} if isinstance(record, str) else record
            ).items()
        }

    def _date_reader(self, rows: list[dict[str, Any]]) -> DateReader:
        names = [
            name for name, dtype in self.dtypes.items() if types.is_datetime64_any_dtype(dtype)
        ]
        # Where there is an intact pair, it alone decides: its edits hold made-up dates too.
        cells = (row.get(name) for row in self._intact or rows for name in names)
        return DateReader((cell for cell in cells if isinstance(cell, str)), self.date_format)

    def _column(self, name: str, values: list[Any], read_date: DateReader) -> pd.Series:
        if name not in self.dtypes:
            # The intact value tells the type, where a whole batch has lost it.
            return _inferred([*values, *(row.get(name) for row in self._intact)])[: len(values)]
        dtype = types.pandas_dtype(self.dtypes[name])
        column = pd.Series(values, dtype=object)
        try:
            if types.is_string_dtype(dtype):
                return column.astype(dtype)
            if isinstance(dtype, pd.CategoricalDtype):
                return _categories(column, dtype)
            if types.is_bool_dtype(dtype):
                column = self._parsed(name, values, _truth)
                return column.astype("boolean" if column.hasnans else dtype)
            if types.is_numeric_dtype(dtype):
                return _numbers(self._parsed(name, values, pd.to_numeric), dtype)
            if types.is_datetime64_any_dtype(dtype):
                return self._parsed(name, values, read_date).astype(dtype)
            return column.mask(column == "").astype(dtype)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} cannot be converted to {dtype}: {error}. Otherwise correct dtypes, or "
                "give the records values of that type."
            ) from error

    def _parsed(self, name: str, values: list[Any], parse: Callable[[str], Any]) -> pd.Series:
        """What an edit leaves of a value, such as `4 1980`, is missing if it spells none."""

        @cache
        def parsed(text: str) -> Any:
            try:
                return parse(text) if text.strip() else None
            except ValueError:
                if not self._intact or text == text_of(self._intact[0].get(name)):
                    raise
                return None

        cells = [parsed(v) if isinstance(v, str) else None if is_missing(v) else v for v in values]
        return pd.Series(cells, dtype=object)


def _inferred(values: list[Any]) -> pd.Series:
    # Left alone, pandas would turn 1999 into 1999.0 beside a missing value.
    whole = types.infer_dtype(values, skipna=True) == "integer"
    return pd.Series(values, dtype="Int64" if whole and any(map(is_missing, values)) else None)


def _numbers(column: pd.Series, dtype: Any) -> pd.Series:
    if not types.is_integer_dtype(dtype):
        return pd.to_numeric(column).astype(dtype)
    if any(value % 1 for value in column.dropna()):
        return column.astype(float)  # a price of 19.99 must not be cut to 19
    if column.hasnans and isinstance(dtype, np.dtype):
        dtype = dtype.name.capitalize().replace("Ui", "UI")
    return column.astype(dtype)


def _categories(column: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    if dtype.categories is None:
        return column.astype(dtype)
    by_text = {str(category): category for category in dtype.categories}  # "3" is the category 3
    column = pd.Series([by_text.get(str(value), value) for value in column], dtype=object)
    return column.where(column.isin(dtype.categories)).astype(dtype)


def _truth(text: str) -> bool:
    if (found := meaning(text)) is None:
        raise ValueError(f"{text!r} is neither true nor false")
    return bool(found)
