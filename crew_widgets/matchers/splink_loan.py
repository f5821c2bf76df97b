"""Use a user's linker, and leave it and its database as they were."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any
from uuid import uuid4

import pyarrow as pa


class Loan:
    """A copy of a linker. The tables that are made through it go when the loan ends."""

    def __init__(self, linker: Any, cleanup: ExitStack) -> None:
        self.linker = deepcopy(linker)  # shares the database; scoring changes a linker's settings
        self._cleanup = cleanup
        self._inputs, self._cached = _known_tables(linker)

    def temporary(self, table: Any) -> Any:
        self._cleanup.callback(table.drop_table_from_database_and_remove_from_cache, True)
        return table

    def query(self, sql: str) -> Any:
        return self.temporary(self.linker.misc.query_sql(sql))

    def register(self, rows: pa.Table) -> Any:
        name = f"crew_widgets_{uuid4().hex}"
        return self.temporary(self.linker.table_management.register_table(rows, name))

    def term_frequencies(self, column: str) -> Any:
        table = self.linker.table_management.compute_tf_table(column)
        is_new = self._cached is not None and table.physical_name not in self._cached
        return self.temporary(table) if is_new else table

    def tables_with(self, column: str) -> list[str]:
        """The tables that hold a column's values."""
        return self._inputs or [self.term_frequencies(column).physical_name]


def _known_tables(linker: Any) -> tuple[list[str], set[str] | None]:
    """The linker's input tables and its cached ones, from its private parts.

    Without them, each column is grouped to find its type, and the counts stay in Splink's cache.
    """
    try:
        inputs, cached = linker._input_tables_dict, linker._intermediate_table_cache
        return [t.physical_name for t in inputs.values()], {
            t.physical_name for t in cached.values()
        }
    except AttributeError:
        return [], None


@contextmanager
def borrowed(linker: Any) -> Iterator[Loan]:
    with ExitStack() as cleanup:
        cleanup.callback(random.setstate, random.getstate())  # Splink draws its tables' names
        yield Loan(linker, cleanup)
