"""Some JupyterLab releases hand a widget's messages to a second thread of the kernel.

No interrupt reaches that thread, and it would share the matcher with a running cell.
"""

import asyncio
import signal
import threading
from collections.abc import Callable
from contextlib import suppress


class MainThread:
    """Made in a cell, it later runs work on that cell's thread."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        if _is_main():
            with suppress(RuntimeError):  # a plain script has no loop
                self._loop = asyncio.get_running_loop()

    def run(self, work: Callable[[], None]) -> None:
        if self._loop and self._loop.is_running() and not _is_main():
            self._loop.call_soon_threadsafe(_interruptibly, work)
        else:
            work()


def _is_main() -> bool:
    return threading.current_thread() is threading.main_thread()


def _interruptibly(work: Callable[[], None]) -> None:
    """An idle kernel ignores interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):  # a late one would stop the kernel's loop
            work()
    finally:
        signal.signal(signal.SIGINT, before)
