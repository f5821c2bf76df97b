"""Ditto's text layout: `COL name VAL value ...`, a tab, the other record, a tab, the label."""

from __future__ import annotations

import re

import pandas as pd

from crew_widgets.core.pair import SIDES, TEXT_ATTRIBUTE

# A name cannot hold COL, so a stray COL in a value stays in that value.
_MARKER = re.compile(r"(?:^ *| )COL ((?:(?!COL |VAL ).)+?) VAL(?: (?!COL \S+ VAL)|(?= )|$)")
_LINE = re.compile(r"^ *COL .+? VAL.*\t *COL .+? VAL", re.MULTILINE)


def is_ditto(head: str) -> bool:
    return bool(_LINE.search(head))


def parse_record(text: str) -> dict[str, str]:
    before, *parts = _MARKER.split(text)
    if before or not parts:
        return {TEXT_ATTRIBUTE: text}
    names, values = parts[::2], parts[1::2]
    if len(set(names)) < len(names):
        raise ValueError(f"a record repeats an attribute: {text[:80]!r}")
    values[-1] = values[-1].removesuffix(" ")
    return dict(zip(names, values, strict=True))


def read(text: str) -> pd.DataFrame:
    rows: list[dict[str, str]] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip() or not (rows or "COL " in line):  # an empty row or a title
            continue
        cells = line.rstrip("\t").split("\t")
        if len(cells) not in (2, 3):
            raise ValueError(f"line {number} is not two records and a label, separated by tabs")
        row = {
            f"{side}_{name}": value
            for side, cell in zip(SIDES, cells, strict=False)
            for name, value in parse_record(cell).items()
        }
        rows.append({**row, "label": cells[2]} if len(cells) == 3 else row)
    return pd.DataFrame(rows).fillna("")
