"""Wait for async code from plain code, also where a loop is already running, as in Jupyter."""

import asyncio
import os
from collections.abc import Coroutine
from functools import cache
from threading import Thread
from typing import Any


def finished(work: Coroutine[Any, Any, Any]) -> Any:
    future = asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()  # after an interrupt, no request should go on


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the life of a process, since an async client is tied to the loop that it first met."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="crew_widgets", daemon=True).start()
    return loop
