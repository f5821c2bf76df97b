"""What a user sees while the model is at work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from crew_widgets._utils.progress import taking_remarks

_COUNT = "Explaining: {n} model calls{postfix}"
PATIENCE = 1.0  # seconds of work before anything shows
_SLOW_CALL = 0.04  # seconds; a first call that takes longer foretells a wait


class Progress:
    """A count of model calls, and the findings so far. It appears only where there is a wait."""

    def __init__(self) -> None:
        self._count: Any = None
        self._waiting: list[str] = []
        self._lines: list[Any] = []

    @contextmanager
    def showing(self, wanted: bool) -> Iterator[None]:
        if not wanted or self._count is not None:
            yield
            return
        self._count = tqdm(bar_format=_COUNT, delay=PATIENCE, leave=False, miniters=0)
        try:
            with taking_remarks(self._count):
                yield
        finally:
            for line in [*reversed(self._lines), self._count]:
                line.close()
            self._count, self._waiting, self._lines = None, [], []

    def say(self, finding: str) -> None:
        if self._count is not None:
            self._waiting.append("".join(c if c.isprintable() else " " for c in finding))
            self._draw(0)

    @contextmanager
    def calling(self, count: int) -> Iterator[None]:
        start = time.monotonic()
        yield
        if self._count is not None and not self._count.disable:
            if not self._count.n and time.monotonic() - start > _SLOW_CALL:
                self._count.delay = min(self._count.delay, _SLOW_CALL)
            self._draw(count)

    def _draw(self, calls: int) -> None:
        self._count.update(calls)
        if not self._count.disable and self._count.format_dict["elapsed"] >= self._count.delay:
            self._lines += [tqdm(desc=t, bar_format="{desc}", leave=False) for t in self._waiting]
            self._waiting = []
