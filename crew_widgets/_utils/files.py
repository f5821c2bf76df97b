"""Where the package keeps files, and how it writes them."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

_HEAD_BYTES = 4096
_SIGNATURE_BYTES = 25  # enough to tell a run from an explanation, and our CSV from a user's
_PAGE = re.compile(rb"\s*<(!doctype html|html|meta)", re.IGNORECASE)
_DATA = re.compile(rb"[,;|\t\0]|\n\s*\S")  # several cells or lines, or a binary format
_locks: set[int] = set()


def cache_folder() -> Path:
    return Path(os.environ.get("CREW_WIDGETS_CACHE") or user_cache_path("crew_widgets"))


def writable(path: str | Path) -> Path:
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise ValueError(f"Cannot write {path}: name a file in a folder that exists.")
    return path


def replaceable(path: str | Path, content: bytes = b"") -> Path:
    """Where `content` may go: over a page, or over an earlier output of its kind, but not data.

    The file's own bytes decide. So no link or other spelling of the path gets past, and an input
    is safe whichever library or process has read it.
    """
    target = writable(path)
    if not target.exists():
        return target
    with target.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if _DATA.search(head) and not _PAGE.match(head) and _signature(head) != _signature(content):
        raise ValueError(
            f"Writing {path} would overwrite a file that holds other data, such as an input or a "
            "run. Name another file, or delete this one first."
        )
    return target


def _signature(content: bytes) -> bytes:
    return b"".join(content[:_HEAD_BYTES].split())[:_SIGNATURE_BYTES]


def write_whole(path: str | Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    path = replaceable(path, data)
    with _draft_of(path) as draft:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a file, made if need be, against other runs. The lock ends with the process."""
    if not path.exists():
        path.touch()
    with ExitStack() as held:
        try:
            held.enter_context(_system_lock(path))
        except BlockingIOError, Timeout:
            raise ValueError(
                f"{path} is in use: another run is writing it. Wait for that one to end, or give "
                "this run another path."
            ) from None
        yield


@contextmanager
def _system_lock(path: Path) -> Iterator[None]:
    """A lock on the file itself holds under every name of it, and leaves nothing behind."""
    if sys.platform == "win32":  # there it would keep readers out too
        with FileLock(f"{path}.lock", timeout=0):
            yield
        return
    import fcntl

    descriptor = os.open(path, os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY)
    _locks.add(descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        _locks.discard(descriptor)
        os.close(descriptor)


def _leave_locks_to_parent() -> None:
    """A matcher's forked workers may outlive a killed run, and must not keep its lock alive."""
    while _locks:
        os.close(_locks.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_locks_to_parent)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft to fill, which then becomes `folder` unless another process has finished first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _draft_of(folder) as draft:
        draft.mkdir()
        yield draft
        if not folder.exists():
            draft.rename(folder)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    # Beside its target, since only a rename within one file system is atomic.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        yield Path(scratch, "draft")
