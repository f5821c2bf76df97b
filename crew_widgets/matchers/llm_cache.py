"""A language model's answers on disk: a hash of each question, and a number."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from crew_widgets._utils.files import cache_folder


@dataclass(frozen=True)
class AnswerCache:
    """Threads and processes can share one. Each answer is committed alone, so a kill loses none."""

    path: Path

    @classmethod
    def of(cls, cache: object) -> AnswerCache | None:
        if cache is None or cache is False:
            return None
        if cache is True:
            return cls(cache_folder() / "answers.sqlite")
        if not isinstance(cache, str | PathLike):
            raise TypeError(f"cache must be a folder, True or False, not {cache!r}.")
        return cls(Path(cache).expanduser().resolve() / "answers.sqlite")

    def find(self, keys: Sequence[str]) -> dict[str, float]:
        with self._open() as database:
            query = "select question, log_odds from answers where question = ?"
            return dict(row for key in keys for row in database.execute(query, [key]))

    def add(self, key: str, log_odds: float) -> None:
        with self._open() as database:
            database.execute("insert or ignore into answers values (?, ?)", [key, log_odds])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database:
                database.execute(
                    "create table if not exists answers (question text primary key, log_odds real)"
                )
                yield database
        except (OSError, sqlite3.Error) as error:
            raise ValueError(
                f"Cannot keep answers in {self.path} ({error}). Give cache= another folder, or "
                "False for none."
            ) from error
