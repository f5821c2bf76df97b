"""The JSON Lines file of a batch run: a header, then one line for each finished pair."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crew_widgets._utils.files import locked, writable
from crew_widgets.core import kinds, storage
from crew_widgets.core.explanation import Explanation
from crew_widgets.core.pair import RecordPair
from crew_widgets.core.words import is_missing, text_of

FORMAT = "crew_widgets.run"


def fingerprint(pair: RecordPair) -> str:
    cells = [
        record if isinstance(record, str) else [_cell(*item) for item in record.items()]
        for record in pair
    ]
    return hashlib.blake2b(json.dumps(cells).encode(), digest_size=12).hexdigest()


def _cell(key: Any, value: Any) -> tuple[Any, ...]:
    # As text, a set changes between processes and a long array is shortened.
    whole = isinstance(value, Collection) and not isinstance(value, str)
    text = kinds.saved(value) if whole else text_of(value)
    return str(key), text, isinstance(value, str), is_missing(value)


@dataclass(frozen=True, slots=True)
class Entry:
    """One pair's result: an explanation, its line's offset in a run file, or an error's text."""

    row: int
    id: Any
    label: int | None
    pair: str
    score: float | None
    result: Explanation | int | str

    @property
    def failed(self) -> bool:
        return isinstance(self.result, str)


class RunFile:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.version = storage.VERSION
        self.settings: dict[str, Any] = {}
        self.dropped: tuple[str, ...] = ()
        self._intact_bytes = 0

    def read(self) -> dict[int, Entry]:
        """Each row's latest entry. A last line that was cut short is passed over."""
        entries = {}
        with self.path.open("rb") as file:
            first = file.readline()
            header = storage.parse(first)
            storage.check_header(header, FORMAT, self.path)
            if (
                not isinstance(header.get("settings"), dict)
                or "threshold" not in header["settings"]
            ):
                raise ValueError(f"The first line of {self.path} is damaged.")
            self.version, self.dropped = header["version"], tuple(header.get("dropped", ()))
            self.settings = storage.current_settings(header["settings"])
            self._intact_bytes = len(first)
            for number, line in enumerate(file, 2):
                data = storage.parse(line)
                if data is None and not line.endswith(b"\n"):
                    break
                if line.strip():
                    entry = self._entry(data, number)
                    entries[entry.row] = entry
                self._intact_bytes += len(line)
        return entries

    def _entry(self, data: Any, number: int) -> Entry:
        try:
            failed = "error" in data
            return Entry(
                row=data["row"],
                id=tuple(data["id"]) if isinstance(data["id"], list) else data["id"],
                label=data["label"],
                pair=data["pair"],
                score=None if failed else data["explanation"]["score"],
                result=data["error"] if failed else self._intact_bytes,
            )
        except (KeyError, TypeError) as error:
            raise ValueError(
                f"Line {number} of {self.path} is damaged. Delete that line; a resumed run "
                "explains its pair again."
            ) from error

    def explanations(self, entries: list[Entry]) -> Iterator[Explanation]:
        with self.path.open("rb") as file:
            for entry in entries:
                assert isinstance(entry.result, int)
                file.seek(entry.result)
                data = storage.parse(file.readline())
                if not isinstance(data, dict) or data.get("pair") != entry.pair:
                    raise ValueError(f"{self.path} has changed since it was opened. Load it again.")
                yield storage.from_data(data.get("explanation"), self.path)

    def has_content(self) -> bool:
        """False for an empty file, and for one that was cut short within our header."""
        with self.path.open("rb") as file:
            first = file.readline()
        is_ours = not first or first.startswith(json.dumps({"format": FORMAT})[:-1].encode())
        return not is_ours or storage.parse(first) is not None

    @contextmanager
    def held(self, settings: dict[str, Any], dropped: Sequence[str]) -> Iterator[None]:
        """Keep other runs out. A new file gets its header at once, so that no output replaces
        it, and goes again if the run fails before its first result.
        """
        with locked(writable(self.path)):
            if self.has_content():
                yield
                return
            header = {"format": FORMAT, "version": storage.VERSION, "settings": settings}
            size = self.path.write_bytes(
                json.dumps({**header, "dropped": dropped}).encode() + b"\n"
            )
            try:
                yield
            except BaseException:
                if self.path.exists() and self.path.stat().st_size == size:
                    self.path.unlink()
                raise

    def start(self) -> None:
        """Make a file that has been read ready for appending."""
        with self.path.open("r+b") as file:
            file.truncate(self._intact_bytes)
            file.seek(self._intact_bytes - 1)
            if file.read(1) != b"\n":
                file.write(b"\n")

    def append(self, entry: Entry) -> int:
        """Write an entry through to the operating system, and return its offset."""
        data = {"row": entry.row, "id": entry.id, "label": entry.label, "pair": entry.pair}
        if isinstance(entry.result, Explanation):
            data["explanation"] = storage.to_data(entry.result)
        else:
            data["error"] = entry.result
        line = json.dumps(data, default=str, separators=(",", ":")).encode() + b"\n"
        with self.path.open("ab") as file:
            file.write(line)
            file.flush()
            return file.tell() - len(line)
