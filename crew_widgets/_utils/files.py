"""Where the package keeps files, and how it writes them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("CREW_WIDGETS_CACHE") or user_cache_path("crew_widgets"))


def writable(path: str | Path) -> Path:
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise ValueError(f"Cannot write {path}: name a file in a folder that exists.")
    return path


def write_whole(path: str | Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    path = writable(path)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with _draft_of(path) as draft:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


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
