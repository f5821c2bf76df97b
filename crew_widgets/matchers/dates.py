"""Text as dates, with one reading for all values."""

import re
from collections.abc import Iterable
from contextlib import suppress

import pandas as pd

_DAY_AND_MONTH = re.compile(r"(\d\d?)([./ -]\s*)(\d\d?)\2(\d{4})(?!\d)(.*)")
# The year comes first, or the month has a name and the year is whole.
_SPELT_OUT = re.compile(r"\d{4}(\D.*)?|(19|20)\d{6}(T.*)?|(?=.*\b\d{4}\b).*[^\W\d]{3}.*")


class DateReader:
    """Whether `04.03.1980` is in March is settled by the other dates that are written like it."""

    def __init__(self, texts: Iterable[str], date_format: str | None) -> None:
        self.date_format = date_format
        texts = list(texts)
        self._words = {text.strip(): set(text.split()) for text in texts}
        self._day_first: dict[str, set[bool]] = {}  # by separator
        for text in texts:
            if parts := _DAY_AND_MONTH.fullmatch(text.strip()):
                first, second = int(parts[1]), int(parts[3])
                orders = self._day_first.setdefault(parts[2], set())
                orders.update(
                    [first > second] if min(first, second) <= 12 < max(first, second) else []
                )

    def __call__(self, text: str) -> pd.Timestamp:
        text = text.strip()
        if text not in self._words and any(set(text.split()) < w for w in self._words.values()):
            raise ValueError(f"{text!r} is only part of a date")  # not the first of its month
        if self.date_format:
            with suppress(ValueError):
                return pd.to_datetime(text, format=self.date_format)
            # The other table, or a reader of ours, may have written the year first.
            with suppress(ValueError):
                if re.match(r"\d{4}-\d\d-\d\d", text):
                    return pd.Timestamp(text)
            raise ValueError(f"{text!r} does not fit date_format={self.date_format!r}")
        if parts := _DAY_AND_MONTH.fullmatch(text):
            first, second = int(parts[1]), int(parts[3])
            orders = {True} if first == second else self._day_first.get(parts[2], set())
            if len(orders) == 1:
                day, month = (first, second) if True in orders else (second, first)
                return pd.Timestamp(f"{parts[4]}-{month:02}-{day:02}{parts[5]}")
        elif _SPELT_OUT.fullmatch(text):
            return pd.Timestamp(text)
        raise ValueError(
            f"the values do not settle which part of {text!r} is the day, the month and the year. "
            'Name their format, as in FrameMatcher(model, date_format="%d.%m.%Y")'
        )
