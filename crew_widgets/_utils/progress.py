"""Let a matcher add a remark, such as its tokens, to whichever progress bar is on show."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_BAR: ContextVar[Any] = ContextVar("bar", default=None)


@contextmanager
def taking_remarks(bar: Any) -> Iterator[None]:
    token = _BAR.set(bar)
    try:
        yield
    finally:
        _BAR.reset(token)


def remark(text: str) -> None:
    if (bar := _BAR.get()) is not None and not bar.disable:
        bar.miniters = 0  # or else it would wait for the count to move
        bar.set_postfix_str(text, refresh=False)
        bar.update(0)
