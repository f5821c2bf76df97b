"""The columns that a Splink model reads, and a record's values in their types."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

import pyarrow as pa

from crew_widgets.core.containers import is_container, items_of
from crew_widgets.core.words import is_missing, text_of
from crew_widgets.matchers.splink_loan import Loan

_TEXT = (pa.string(), pa.large_string(), pa.string_view())


@dataclass
class Column:
    name: str
    type: pa.DataType
    holds_empty_text: bool = False  # in the linker's own data, where Splink takes it for a value
    frequency_name: str | None = None
    shares: dict[Hashable, float] = field(default_factory=dict, repr=False)

    def array(self, values: list[Any], side: str, strict: bool) -> pa.Array:
        """The values in this column's type. One that has no such reading is NULL, or an error."""
        kind = self.type
        if pa.types.is_integer(kind) and any(isinstance(v, float) and v % 1 > 0 for v in values):
            kind = pa.float64()
        cells = []
        for value in values:
            is_empty_text = isinstance(value, str) and not value and not self.holds_empty_text
            is_null = is_empty_text or is_missing(value)
            cells.append(None if is_null else _as_type(value, kind))
            if strict and cells[-1] is None and not is_null:
                raise ValueError(
                    f"The linker's column {self.name!r} holds {self.type}, and the {side} record's "
                    f"{value!r:.60} cannot be read as that. Give the value as it is in the "
                    "linker's table; as text, a date is year-month-day."
                )
        return pa.array(cells, kind)

    def frequencies(self, values: pa.Array) -> dict[str, pa.Array]:
        """The column of term frequencies, if the model adjusts for them."""
        if self.frequency_name is None:
            return {}
        found = [self.shares.get(_key(value)) for value in values.to_pylist()]
        return {self.frequency_name: pa.array(found, pa.float64())}


def is_blank(value: Any) -> bool:
    if is_container(value):
        return all(is_blank(item) for _, item in items_of(value))
    return not text_of(value)


def columns_in(expressions: Iterable[str], dialect: str) -> list[str]:
    """The names in some SQL that stand for columns, or for tables or fields around them."""
    import sqlglot

    try:
        trees = [sqlglot.parse_one(sql, read=dialect) for sql in expressions]
    except sqlglot.errors.SqlglotError as error:
        raise ValueError(f"This is no SQL expression: {error}") from error
    columns = [column for tree in trees for column in tree.find_all(sqlglot.exp.Column)]
    return [part.name for column in columns for part in column.parts]


def read_columns(
    loan: Loan, model: dict[str, Any], names: list[str], counted: list[str]
) -> dict[str, Column]:
    """Each column by its lower-case name. The `counted` ones get their term frequencies."""
    unique = {name.lower(): name for name in names + counted}
    columns = {key: _column(loan, model, name) for key, name in unique.items()}
    for key in set(map(str.lower, counted)):
        column = columns[key]
        column.frequency_name = model["term_frequency_adjustment_column_prefix"] + column.name
        table = {k.lower(): v for k, v in loan.term_frequencies(column.name).as_dict().items()}
        shares = map(float, table[column.frequency_name.lower()])
        column.shares = dict(zip(map(_key, table[key]), shares, strict=True))
    return columns


def _column(loan: Loan, model: dict[str, Any], name: str) -> Column:
    from splink.internals.exceptions import SplinkException
    from sqlglot import exp

    if name == model["source_dataset_column_name"]:  # Splink may add this one itself
        return Column(name, pa.string())
    quoted = exp.to_identifier(name, quoted=True).sql(model["sql_dialect"])
    parts = [f"select t.{quoted} as cell from {table} as t" for table in loan.tables_with(name)]
    cells = f"select cell from ({' union all '.join(parts)}) as cells"
    try:
        kind = loan.query(f"{cells} where cell is not null limit 1").as_pyarrow_table()[0].type
    except SplinkException as error:
        raise ValueError(f"The linker's tables have no column {name!r} to read.") from error
    if not (pa.types.is_dictionary(kind) or pa.types.is_null(kind) or kind in _TEXT):
        return Column(name, kind)
    empty = loan.query(f"{cells} where cell = '' limit 1").as_record_list()
    return Column(name, pa.string(), holds_empty_text=bool(empty))


def _as_type(value: Any, kind: pa.DataType) -> Any:
    if kind == pa.string():
        return str(value)
    # Arrow would cut text into a list of letters, and count a number as days since 1970.
    if not isinstance(value, str | int | float if pa.types.is_temporal(kind) else str):
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            return pa.scalar(value, kind, from_pandas=True).as_py()
    return _parse(str(value), kind)


@lru_cache(maxsize=4096)
def _parse(text: str, kind: pa.DataType) -> Any:
    """Text as SQL reads it into a type, or None."""
    (name,) = _parser().from_arrow(pa.table({"cell": pa.array([], kind)})).types
    cell = _parser().sql(f"select try_cast(? as {name})", params=[text])
    return cell.to_arrow_table()[0][0].as_py()


@cache
def _parser() -> Any:
    import duckdb

    return duckdb.connect(config={"threads": 1})


def _key(value: Any) -> Hashable:
    return value if isinstance(value, Hashable) else repr(value)
