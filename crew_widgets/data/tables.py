"""One table, from a file or another library's frame, with its cells as written."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import chardet
import narwhals as nw
import pandas as pd
import pyarrow as pa

from crew_widgets.data import columns, delimited, json_rows, whole_records
from crew_widgets.data.header import Rank

type Table = str | PathLike[str] | pd.DataFrame | Any  # or a polars, arrow or Splink frame

# Given every encoding to choose from, the detector misreads ordinary Western files.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"]
_ENCODINGS += ["cp932", "gb18030", "cp949", "big5"]
_UNPACK: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_HEAD_BYTES = 1 << 18
_UNREADABLE = (ValueError, OSError, EOFError, KeyError, RuntimeError, SyntaxError)
_DAMAGED = (zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class TextOptions:
    sep: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.sep is not None and not re.fullmatch(r"[\x01-\t\x0b\x0c\x0e-!#-~]", str(self.sep)):
            raise ValueError(f'sep= must be one ASCII character, such as ";", not {self.sep!r}.')
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f'Unknown encoding={self.encoding!r}. Try "utf-8".') from None


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


def is_table(source: object) -> bool:
    """Whether this is a frame: of pandas, polars, pyarrow, DuckDB or Splink."""
    if isinstance(source, pd.DataFrame | pa.RecordBatch) or hasattr(source, "as_pyarrow_table"):
        return True
    return isinstance(nw.from_native(source, pass_through=True), nw.DataFrame | nw.LazyFrame)


def as_table(source: Any, rank: Rank, text: TextOptions) -> pd.DataFrame:
    """A pandas frame with distinct, trimmed column names. `rank` tells a file's header row."""
    if is_path(source):
        table = _read(Path(source).expanduser(), rank, text)
    elif isinstance(source, pd.DataFrame):
        table = source
    elif hasattr(source, "as_pyarrow_table"):
        table = _from_arrow(source.as_pyarrow_table())
    elif is_table(source):
        frame = nw.from_native(pa.table(source) if isinstance(source, pa.RecordBatch) else source)
        table = _from_arrow(
            (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_arrow()
        )
    else:
        raise TypeError(f"Pass a file's path or a DataFrame, not a {type(source).__name__}.")
    names = ["_".join(filter(None, map(str, n))) if isinstance(n, tuple) else n for n in table]
    table = table.set_axis(
        [str(n).strip() or f"Unnamed: {at}" for at, n in enumerate(names)], axis=1
    )
    columns.check_distinct(table.columns, str(source) if is_path(source) else "The table")
    return table


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Left alone, pandas turns whole numbers beside a null into floats, and lists into arrays."""
    columns.check_distinct(table.column_names, "The table")
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in frame:  # the index
            continue
        if pa.types.is_nested(column.type):
            cells = column.to_pylist()
            if pa.types.is_map(column.type):
                cells = [None if cell is None else dict(cell) for cell in cells]
            frame[name] = pd.Series(cells, index=frame.index, dtype=object)
        elif pa.types.is_integer(column.type) and column.null_count:
            nullable = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
            frame[name] = column.to_pandas(types_mapper={column.type: nullable}.get).array
    return frame


def _read(path: Path, rank: Rank, text: TextOptions) -> pd.DataFrame:
    if not path.exists():
        raise ValueError(f"There is no file {path}. Check the path.")
    try:
        if path.is_dir():
            return _parquet_folder(path)
        return _parse(path.read_bytes(), path.name, rank, text)
    except _UNREADABLE + _DAMAGED as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise ValueError(f"Cannot read {path} ({error}). Name its encoding=.") from error
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from error


def _parse(content: bytes, name: str, rank: Rank, options: TextOptions) -> pd.DataFrame:
    for magic, library in _UNPACK.items():
        if content.startswith(magic):
            content = library.decompress(content)
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                name = _only_file(archive)
                return _parse(archive.read(name), name, rank, options)
        from crew_widgets.data import excel  # openpyxl is slow to import

        return excel.read(content, rank)
    if content.startswith(b"PAR1"):
        from pyarrow import parquet

        return _from_arrow(parquet.read_table(pa.BufferReader(content)))
    if content.startswith(b"ARROW1"):
        return _from_arrow(pa.ipc.open_file(content).read_all())
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or locked Excel file. Save it as .xlsx or CSV")

    return _parse_text(_as_utf8(content, options.encoding), name, rank, options.sep)


def _as_utf8(content: bytes, encoding: str | None) -> pa.Buffer:
    """Bytes that are UTF-8 already are not copied."""
    if encoding is None:
        found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
        encoding = found["encoding"] or "utf-8"
    data = pa.transcoding_input_stream(pa.BufferReader(content), encoding, "utf-8").read_buffer()
    return data[3:] if data[:3] == codecs.BOM_UTF8 else data


def _parse_text(data: pa.Buffer, name: str, rank: Rank, sep: str | None) -> pd.DataFrame:
    head = codecs.getincrementaldecoder("utf-8")().decode(data[:_HEAD_BYTES].to_pybytes())
    if not head.strip():
        raise ValueError("it is empty")
    if json_rows.is_json(head):
        is_lines = bool(re.search(r"(?i)\.(jsonl|ndjson)", name))
        return json_rows.read(str(data, "utf-8"), rank, lines=is_lines)
    if whole_records.is_ditto_file(head):
        return whole_records.ditto_file(str(data, "utf-8"))
    return delimited.read(data, head, rank, sep)


def _is_hidden(path: PurePosixPath | Path) -> bool:
    """Checksums, `_SUCCESS` and the like, which Spark and macOS put beside the data."""
    return any(part.startswith((".", "__MACOSX", "_SUCCESS")) for part in path.parts)


def _only_file(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if n[-1] != "/" and not _is_hidden(PurePosixPath(n))]
    if len(names) != 1:
        raise ValueError(
            f"it is an archive of {len(names)} files {names[:5]}. Unpack it and pass the one that "
            "you mean; save a spreadsheet as .xlsx or CSV"
        )
    return names[0]


def _parquet_folder(folder: Path) -> pd.DataFrame:
    from pyarrow import dataset

    def part_number(path: str) -> list[Any]:
        return [int(p) if at % 2 else p for at, p in enumerate(re.split(r"(\d+)", path))]

    try:
        found = dataset.dataset(folder, format="parquet", partitioning="hive")
        schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
    except pa.ArrowInvalid as error:
        raise ValueError("it is a folder, but not of Parquet parts. Name a file in it") from error
    if not found.files:
        raise ValueError("it is an empty folder")
    whole = dataset.dataset(
        sorted(found.files, key=part_number),
        pa.unify_schemas(schemas, promote_options="permissive"),
        format="parquet",
        partitioning=found.partitioning,
        partition_base_dir=str(folder),
    )
    return _from_arrow(whole.to_table())
