"""The paper's 12 data sets, from the Magellan / DeepMatcher benchmark."""

import hashlib
import http.client
import io
import json
import re
import urllib.request
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import pandas as pd

from crew_widgets._utils.files import cache_folder, new_folder
from crew_widgets._utils.validation import check_choice
from crew_widgets.data.benchmark_hashes import HASHES
from crew_widgets.data.reader import read_pairs

CREDIT = (
    "Magellan / DeepMatcher benchmark: Mudgal et al., Deep Learning for Entity Matching: "
    "A Design Space Exploration, SIGMOD 2018."
)
BASE_URL = "https://pages.cs.wisc.edu/~anhai/data1/deepmatcher_data/"
ARCHIVES = {
    "S-FZ": "Structured/Fodors-Zagats/fodors_zagat_exp_data.zip",
    "S-DG": "Structured/DBLP-GoogleScholar/dblp_scholar_exp_data.zip",
    "S-DA": "Structured/DBLP-ACM/dblp_acm_exp_data.zip",
    "S-AG": "Structured/Amazon-Google/amazon_google_exp_data.zip",
    "S-WA": "Structured/Walmart-Amazon/walmart_amazon_exp_data.zip",
    "S-BR": "Structured/Beer/beer_exp_data.zip",
    "S-IA": "Structured/iTunes-Amazon/itunes_amazon_exp_data.zip",
    "T-AB": "Textual/Abt-Buy/abt_buy_exp_data.zip",
    "D-IA": "Dirty/iTunes-Amazon/dirty_itunes_amazon_exp_data.zip",
    "D-DA": "Dirty/DBLP-ACM/dirty_dblp_acm_exp_data.zip",
    "D-DG": "Dirty/DBLP-GoogleScholar/dirty_dblp_scholar_exp_data.zip",
    "D-WA": "Dirty/Walmart-Amazon/dirty_walmart_amazon_exp_data.zip",
}
SPLITS = ("train", "valid", "test")
_FILES = [f"{name}.csv" for name in ("tableA", "tableB", *SPLITS)]
_TIMEOUT_SECONDS = 60
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_BLANK = re.compile(r"n/?a|nan|null|none", re.IGNORECASE)


def load_benchmark(
    name: str, split: str = "test", *, folder: str | Path | None = None, base_url: str = BASE_URL
) -> pd.DataFrame:
    """One split of one of the paper's data sets, as `read_pairs` returns it.

        >>> load_benchmark("S-BR", "train")

    It comes from `folder/<name>/<split>.csv`, gzipped or not, or else by download into the cache.
    A download is checked against a known hash of its rows.
    The data is the work of Mudgal et al. (SIGMOD 2018); `attrs["credit"]` holds the citation.
    """
    name = str(name).upper()
    check_choice("data set", name, ARCHIVES)
    check_choice("split", split, SPLITS)
    home = Path(folder or cache_folder() / "benchmark").expanduser() / name
    if folder is None and not home.exists():
        _download(f"{base_url.rstrip('/')}/{ARCHIVES[name]}", home)
    pairs = _read(home, split)
    if folder is None and rows_hash(pairs) != HASHES[name][split]:
        raise ValueError(
            f"{home} does not hold the known rows of {name} {split}. Delete that folder to "
            "download it again, or pass folder= to use your own copy."
        )
    pairs.attrs["credit"] = CREDIT
    return pairs


def rows_hash(pairs: pd.DataFrame) -> str:
    """The same for any order of rows and columns, any ids, and a round trip through pandas."""

    def canonical(cell: object) -> str:
        text = str(cell).strip()
        return (
            ""
            if _BLANK.fullmatch(text)
            else f"{float(text):.12g}"
            if _NUMBER.fullmatch(text)
            else text
        )

    names = sorted(pairs.columns)
    rows = sorted(zip(*(map(canonical, pairs[name].tolist()) for name in names), strict=True))
    return hashlib.sha256(json.dumps([names, rows]).encode()).hexdigest()[:32]


def _read(home: Path, split: str) -> pd.DataFrame:
    found = [*home.glob(f"{split}.csv*"), *home.glob(f"exp_data/{split}.csv*")]
    if not found:
        raise ValueError(f"{home} has no {split}.csv. folder= must hold a folder for each set.")
    return read_pairs(min(found))


def _download(url: str, home: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read()))
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        if absent := [name for name in _FILES if name not in members]:
            raise zipfile.BadZipFile(f"the archive lacks {absent[0]}")
        with new_folder(home) as draft:
            for name in _FILES:
                (draft / name).write_bytes(archive.read(members[name]))
            for split in SPLITS:
                if rows_hash(_read(draft, split)) != HASHES[home.name][split]:
                    raise ValueError(f"its {split} rows do not match their known hash")
    except (
        ValueError,
        OSError,
        http.client.HTTPException,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(
            f"Could not download {url} ({error}). Try again, or unpack it yourself into "
            f"<folder>/{home.name}/ and pass folder=."
        ) from error
