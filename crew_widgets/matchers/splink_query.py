"""Splink's own scoring SQL, kept so that it can run on just the pairs asked for."""

import re
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa

from crew_widgets._utils.arrays import Floats
from crew_widgets.matchers.splink_columns import Column, columns_in
from crew_widgets.matchers.splink_loan import Loan, borrowed

# In the SQL of `score_pair`: the step that joins two records, and the first that compares them.
_JOINED = "__splink__compare_two_records_blocked"
_COMPARING = re.compile(r"^__splink__df_comparison_vectors as \(", re.MULTILINE)
# The last step's other columns, which would take a fifth of the query's time.
_UNUSED = re.compile(r"(?<=as match_weight,).*(?=match_key\s+from \w+\s*$)", re.DOTALL)


class Query:
    """Splink's public calls score every left record against every right one, write their SQL anew
    each time, and leave tables. So we call one once, and run the comparing steps of its SQL on
    pairs that we have joined. If the SQL is not as expected, each pair goes through `score_pair`.
    """

    def __init__(self, loan: Loan, model: dict[str, Any], columns: list[Column]) -> None:
        self._linker = loan.linker
        self._counted = [column.name for column in columns if column.frequency_name]
        blank = {column.name: pa.nulls(1, column.type) for column in columns}
        for column in columns:
            blank |= column.frequencies(blank[column.name])
        # Splink's SQL also carries these along, without comparing them.
        rules = [rule["blocking_rule"] for rule in model["blocking_rules_to_generate_predictions"]]
        carried = [
            model["unique_id_column_name"],
            model["source_dataset_column_name"],
            *model["additional_columns_to_retain"],
            *columns_in(rules, model["sql_dialect"]),
        ]
        taken = set(map(str.lower, blank))
        self._carried = list({n.lower(): n for n in carried if n.lower() not in taken}.values())

        probe = self._score_pair(loan, pa.table(blank), pa.table(blank))
        self.connection = probe.db_api.duckdb_con
        self._is_duckdb = model["sql_dialect"] == "duckdb"
        self._steps = _comparing_steps(getattr(probe, "sql_used_to_create", None) or "")
        self._name = f"crew_widgets_{uuid4().hex}"
        if self._steps and self._is_duckdb:  # parsing is a third of a call's time
            (self._statement,) = self.connection.extract_statements(self._sql(self._name))

    def match_weights(self, left: pa.Table, right: pa.Table) -> Floats:
        if not self._steps:
            return np.array(
                [self._alone(left[at : at + 1], right[at : at + 1]) for at in range(len(left))]
            )
        joined = {"match_key": pa.array(range(len(left)), pa.int64())}
        for suffix, side in (("l", self._filled(left)), ("r", self._filled(right))):
            joined |= {f"{name}_{suffix}": side[name] for name in side.column_names}
        rows = self._run(pa.table(joined))
        return np.array([weight for _, weight in sorted(rows)], dtype=float)

    def _run(self, joined: pa.Table) -> list[tuple[Any, ...]]:
        if not self._is_duckdb:
            with borrowed(self._linker) as loan:
                scored = loan.query(self._sql(loan.register(joined).physical_name))
                return [tuple(row.values()) for row in scored.as_record_list()]
        self.connection.register(self._name, joined)
        try:
            return list(self.connection.execute(self._statement).fetchall())
        finally:
            self.connection.unregister(self._name)

    def _sql(self, table: str) -> str:
        steps = _UNUSED.sub(" ", self._steps).replace(_JOINED, table)
        return f"select match_key, match_weight from (with {steps}) as scored"

    def _alone(self, left: pa.Table, right: pa.Table) -> float:
        with borrowed(self._linker) as loan:
            return float(self._score_pair(loan, left, right).as_dict()["match_weight"][0])

    def _score_pair(self, loan: Loan, left: pa.Table, right: pa.Table) -> Any:
        for name in self._counted:  # Splink makes these tables even where it does not read them
            loan.term_frequencies(name)
        records = (loan.register(self._filled(side)) for side in (left, right))
        return loan.temporary(loan.linker.inference.score_pair(*records))

    def _filled(self, side: pa.Table) -> pa.Table:
        for name in self._carried:
            side = side.append_column(name, pa.nulls(len(side), pa.string()))
        return side


def _comparing_steps(sql: str) -> str:
    """Empty, unless they read the joined pairs alone and pass `match_key` on."""
    start = _COMPARING.search(sql)
    steps = sql[start.start() :] if start else ""
    is_plain = steps.count("__splink__compare_two_records") == steps.count(_JOINED) == 1
    return steps if is_plain and steps.count("match_key") >= 3 else ""
