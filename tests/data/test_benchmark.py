import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

import crew_widgets as cw
from crew_widgets.data.benchmark import ARCHIVES, HASHES, SPLITS, rows_hash

KNOWN = pd.DataFrame({"left_name": ["ale"], "right_name": ["stout"], "label": [1]})


def archive(prefix="", right="stout"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        zipped.writestr(f"{prefix}tableA.csv", "id,name\n0,ale\n")
        zipped.writestr(f"{prefix}tableB.csv", f"id,name\n0,{right}\n")
        for name in SPLITS:
            zipped.writestr(f"{prefix}{name}.csv", "ltable_id,rtable_id,label\n0,0,1\n")
    return buffer.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A local server's address, and the bodies that it will send."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/Structured/Beer/beer_exp_data.zip" else 404)
            self.end_headers()
            self.wfile.write(bodies.pop(0))

    monkeypatch.setenv("CREW_WIDGETS_CACHE", str(tmp_path))
    monkeypatch.setitem(HASHES, "S-BR", dict.fromkeys(SPLITS, rows_hash(KNOWN)))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


@pytest.mark.parametrize("prefix", ["", "exp_data/"])
def test_a_download_is_kept_only_if_it_holds_the_known_rows(tmp_path, served, prefix):
    url, bodies = served
    bodies += [archive(prefix)[:200], archive(prefix, right="stoat"), archive(prefix)]
    for cause in ("Could not download", "do not match their known hash"):
        with pytest.raises(ValueError, match=cause):
            cw.load_benchmark("S-BR", base_url=url)
        assert not list(tmp_path.glob("benchmark/*"))
    pairs = cw.load_benchmark("S-BR", base_url=url)
    assert pairs.iloc[0].tolist() == ["ale", "stout", 1]
    assert "Mudgal" in pairs.attrs["credit"]
    assert cw.load_benchmark("s-br", "train", base_url=url).equals(pairs)

    (tmp_path / "benchmark/S-BR/tableB.csv").write_text("id,name\n0,stoat\n")
    with pytest.raises(ValueError, match="does not hold the known rows"):
        cw.load_benchmark("S-BR", base_url=url)


def test_the_hash_is_of_the_rows_alone():
    rows = pd.DataFrame({"left_a": ["1999", "x"], "right_a": ["y", "z"], "label": [1, 0]})
    assert rows_hash(rows) == rows_hash(rows.iloc[::-1, ::-1].replace("1999", "1999.0"))
    changed = [
        rows.assign(label=[0, 1]),
        rows.replace("1999", "1998"),
        rows[:1],
        rows.iloc[[0, 1, 1]],
    ]
    assert len({rows_hash(one) for one in [rows, *changed]}) == 5
    assert (
        rows_hash(KNOWN) == "60d2bee81f6873d2b3652d6fb0c11901"
    )  # a change here makes every known hash wrong
    assert all(re.fullmatch("[0-9a-f]{32}", HASHES[n][s]) for n in ARCHIVES for s in SPLITS)


def test_the_benchmark_from_a_folder(tmp_path):
    (tmp_path / "T-AB").mkdir()
    KNOWN.to_csv(tmp_path / "T-AB/valid.csv.gz", index=False)
    assert cw.load_benchmark("T-AB", "valid", folder=tmp_path).equals(KNOWN)
    with pytest.raises(ValueError, match="Did you mean"):
        cw.load_benchmark("T-AC", folder=tmp_path)
