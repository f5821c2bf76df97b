"""What a user sees while the model is at work."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

PATIENCE = 1.0  # seconds of work before anything shows
_SLOW_CALL = 0.04  # seconds; a first call that takes longer foretells a wait


class Progress:
    """A count of model calls under the findings so far. It appears only where there is a wait."""

    def __init__(self) -> None:
        self._due: float | None = None  # when to appear; None while it is not wanted
        self._findings: list[str] = []
        self._lines: list[Any] = []
        self._calls = 0

    @contextmanager
    def showing(self, wanted: bool) -> Iterator[None]:
        if not wanted or self._due is not None:
            yield
            return
        self._due = time.monotonic() + PATIENCE
        try:
            yield
        finally:
            for line in reversed(self._lines):
                line.close()
            self._due, self._findings, self._lines = None, [], []

    def say(self, finding: str) -> None:
        self._findings.append("".join(c if c.isprintable() else " " for c in finding))
        self._draw()

    @contextmanager
    def calling(self, count: int) -> Iterator[None]:
        start = time.monotonic()
        yield
        if self._due is not None and not self._calls and time.monotonic() - start > _SLOW_CALL:
            self._due = start
        self._calls += count
        self._draw()

    def _draw(self) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        texts = [*self._findings, f"Explaining: {self._calls:,} model calls so far"]
        for at, text in enumerate(texts):
            if at == len(self._lines):
                self._lines.append(tqdm(desc=text, bar_format="{desc}", leave=False))
            elif self._lines[at].desc != text:
                self._lines[at].set_description_str(text)
