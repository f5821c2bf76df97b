"""Files and other libraries' frames give the cells that were written."""

import bz2
import datetime as dt
import io
import json
import lzma
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import crew_widgets as cw
from crew_widgets.core import ditto_text
from crew_widgets.core.pair import Pair
from crew_widgets.data.frames import PairList

ROWS = pd.DataFrame({"l_name": ["ann", "bob", "cy"], "r_name": ["anne", "rob", "di"]})
PAIRS = [({"name": a}, {"name": b}) for a, b in ROWS.to_numpy()]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="pairs"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMS = {
    **{o: lambda f, o=o: f.to_json(orient=o) for o in ("columns", "index", "split", "table")},
    "records": lambda f: f.to_json(orient="records"),
    "lists": lambda f: json.dumps(f.to_dict("list")),
    "wrapped": lambda f: json.dumps({"version": 1, "pairs": f.to_dict("records")}),
    "zip": lambda f: zipped({"a/p.csv": f.to_csv(), "__MACOSX/a/._p.csv": "x"}),
    "bz2": lambda f: bz2.compress(f.to_csv().encode(), 1),
    "xz": lambda f: lzma.compress(f.to_csv().encode()),
    "feather": lambda f: pl.from_pandas(f).write_ipc(None).getvalue(),
}


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_as_the_frame(saved, form, count):
    assert cw.records_of(saved(FORMS[form](ROWS[:count]))) == PAIRS[:count]
    bare = ROWS[:count].set_axis(["left", "right"], axis=1)
    assert cw.records_of(saved(FORMS[form](bare))) == cw.records_of(bare)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, lambda f: pl.from_pandas(f).lazy(), pa.table, pa.RecordBatch.from_pandas],
)
def test_frames_of_other_libraries(convert, count):
    assert cw.records_of(convert(ROWS[:count])) == PAIRS[:count]
    ids = convert(pd.DataFrame({"left_id": [2], "right_id": [1]}))
    shop = convert(pd.DataFrame({"id": [1, 2], "name": ["anne", "ann"]}))
    assert cw.records_of(cw.read_pairs(ids, left=shop, right=shop)) == PAIRS[:1]


def test_a_parquet_folder_keeps_the_order_and_columns_of_its_parts(tmp_path):
    (tmp_path / "label=1").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for at, part in enumerate((1, 2, 10)):
        rows = ROWS.iloc[[at]].assign(**({"l_zip": "1", "r_zip": "2"} if at else {}))
        rows.to_parquet(tmp_path / "label=1" / f"part.{part}.parquet", index=False)
    pairs = cw.read_pairs(tmp_path)
    assert pairs.left_name.tolist() == ["ann", "bob", "cy"]
    assert (pairs.right_zip.tolist()[1:], pairs.label.tolist()) == (["2", "2"], [1, 1, 1])


def test_an_archive_of_several_tables_is_refused(saved):
    with pytest.raises(ValueError, match="archive of 2 files"):
        cw.read_pairs(saved(zipped({"a.csv": "", "b.csv": ""})))


@pytest.mark.parametrize("as_source", ["parquet", "arrow", "polars"])
def test_whole_numbers_stay_whole_beside_a_null(tmp_path, as_source):
    big = 2**60 + 1
    table = pa.table({"left_n": [1999, None], "right_n": [big, None], "label": [1, None]})
    pq.write_table(table, path := tmp_path / "p.parquet")
    pairs = PairList({"parquet": path, "arrow": table, "polars": pl.from_arrow(table)}[as_source])
    assert [Pair(*pair).words for pair in pairs] == [["1999", str(big)], []]
    assert pairs.labels == [1, None]


def test_lists_and_objects_survive(saved):
    left, right = {"n": [1, None], "tags": ["a, b", "c"]}, {"size": {"h": 2, "w": 1.5}}
    row = {f"{side}_{k}": v for side, r in (("left", left), ("right", right)) for k, v in r.items()}
    pq.write_table(table := pa.Table.from_pylist([row] * 2), buffer := io.BytesIO())
    for source in (
        pd.DataFrame([row] * 2),
        table,
        pl.from_arrow(table),
        saved(buffer.getvalue(), "p.parquet"),
        saved(json.dumps([row] * 2), "rows.json"),
        saved(pd.DataFrame([row] * 2).to_json(), "columns.json"),
        saved(json.dumps({"left": left, "right": right}), "one.json"),
        pa.Table.from_pylist([{"left": left, "right": right}]),
    ):
        assert repr(cw.records_of(source)[0]) == repr((left, right))


def test_splinks_predictions_go_straight_in():
    import splink.comparison_library as cl
    from splink import DuckDBAPI, Linker, SettingsCreator

    people = {"unique_id": [1, 2, 3], "name": ["ann", "anne", "bob"], "born": [1990, None, 1990]}
    people |= {"tags": [["a", "b"], ["b"], []], "seen": [dt.date(2020, 1, 2)] * 3}
    comparisons = [
        cl.ExactMatch("name").configure(term_frequency_adjustments=True),
        *(cl.ExactMatch(name) for name in ("born", "seen")),
        cl.ArrayIntersectAtSizes("tags"),
    ]
    settings = SettingsCreator(
        "dedupe_only", comparisons, retain_intermediate_calculation_columns=True
    )
    linker = Linker(DuckDBAPI().register(pa.table(people)), settings, log_level="ERROR")
    predicted = linker.inference.predict()
    ann = {"name": "ann", "born": 1990, "seen": dt.date(2020, 1, 2), "tags": ["a", "b"]}
    for form in (predicted, predicted.as_pyarrow_table(), predicted.as_duckdbpyrelation()):
        pairs = PairList(form)
        assert repr(pairs[pairs.ids.index((1, 2))][0]) == repr(ann)
        assert pairs.labels == [None] * 3
    pairs = PairList(predicted.as_pandas_dataframe())
    left = pairs[pairs.ids.index((1, 2))][0]
    assert (list(left), list(left["tags"]), str(left["born"])) == (list(ann), ["a", "b"], "1990")


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("cp1250", ["Łódź", "Kraków"]),
        ("cp1251", ["Иван Петров", "Москва"]),
        ("shift_jis", ["株式会社ソニー", "東京都"]),
        ("gbk", ["北京大学", "上海市浦东新区"]),
        ("cp1252", ["José Muñoz", "São Paulo"]),
        ("utf-8-sig", ["Łódź", "é"]),
        ("utf-16-le", ["Łódź", "北京"]),
    ],
)
def test_encodings_are_found_or_used_as_named(saved, encoding, cells):
    path = saved(f"left_a,right_a\n{cells[0]},{cells[1]}\n".encode(encoding))
    assert cw.read_pairs(path).iloc[0].tolist() == cells
    assert cw.read_pairs(path, encoding=encoding).iloc[0].tolist() == cells


def test_a_named_encoding_is_simply_used(saved):
    path = saved("left_a,right_a\né,x\n".encode("utf-8-sig"))
    assert cw.read_pairs(path, encoding="utf-8").left_a[0] == "é"
    assert cw.read_pairs(saved("left_a,right_a\né,x\n"), encoding="latin-1").left_a[0] == "Ã©"
    for rows in (0, 100_000):
        path = saved(b"left_a,right_a\n" + b"a,b\n" * rows + b"\xe9,x\n")
        with pytest.raises(ValueError, match="Name its encoding="):
            cw.read_pairs(path, encoding="utf-8")
    with pytest.raises(ValueError, match="Unknown encoding="):
        cw.read_pairs(path, encoding="utf-9")


def test_an_accent_far_into_a_file_counts(saved):
    path = saved("left_a,right_a\n" + "a,b\n" * 60_000 + "é,x\n")
    assert cw.read_pairs(path).left_a.iloc[-1] == "é"


@pytest.mark.parametrize(
    "text",
    [
        'left_n, right_n, label\nann, "lee, a", 1\nbob, , 0\n',
        "left_n; right_n; label\nann; lee, a; 1\nbob;; 0\n",
        "left_n | right_n | label\nann    | lee, a  | 1\nbob    |         | 0\n",
        'left_n,right_n,label\nann,"lee, a",1\nleft_n,right_n,label\nbob,,0\n',
    ],
)
def test_spaces_after_separators_and_repeated_headers_are_no_data(saved, text):
    assert cw.read_pairs(saved(text)).to_numpy().tolist() == [["ann", "lee, a", 1], ["bob", "", 0]]


def test_spaces_stay_where_they_are_not_the_files_habit(saved):
    pairs = cw.read_pairs(saved("left_n, right_n\na, b\nc,d\ne,f\n"))
    assert pairs.right_n.tolist() == [" b", "d", "f"]
    with pytest.raises(ValueError, match="quote on line 3"):
        cw.read_pairs(saved('left_n, right_n\na, b\nc, "d\ne, f\n'))


def test_a_named_separator(saved):
    assert cw.read_pairs(saved("left_a^right_a\n1,2^3\n"), sep="^").iloc[0].tolist() == ["1,2", "3"]
    with pytest.raises(ValueError, match="sep="):
        cw.read_pairs(saved("left_a^right_a\n1,2^3\n"))
    with pytest.raises(ValueError, match="one ASCII character"):
        cw.read_pairs(saved(""), sep="::")


WHEN = dt.datetime(1980, 3, 4, 17, 5, 9)
SHOWN = [
    ("#N/A", "General", "#N/A"),
    (6520, "00000", "06520"),
    (0.15, "0%", "15%"),
    (0.1 + 0.2, "General", "0.3"),
    (1999.0, "General", "1999"),
    (4718755065736, "General", "4718755065736"),
    (True, "General", "TRUE"),
    (2.675, "0.00", "2.68"),
    (1299, '"$"#,##0.00', "$1,299.00"),
    (1299.5, "#,##0.00\\ [$€-407]", "1,299.50 €"),
    (-5, "0.0_);[Red](0.0)", "(5.0)"),
    (-1234, "#,##0", "-1,234"),
    (0, '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)', "-"),
    (1500000, '0.0,,"M"', "1.5M"),
    (2125550100, "[<=9999999]###-####;(###) ###-####", "(212) 555-0100"),
    (78051120, "000-00-0000", "078-05-1120"),
    (12345, "0.00E+00", "1.23E+04"),
    (99.999, "0.00E+00", "1.00E+02"),
    (2.5, "# ?/?", "2 1/2"),
    (6520, "@", "6520"),
    (WHEN.date(), "yyyy-mm-dd", "1980-03-04"),
    (WHEN, "mm-dd-yy", "1980-03-04"),
    (WHEN, "DD.MM.YYYY", "04.03.1980"),
    (WHEN, "[$-409]d-mmm-yy;@", "4-Mar-80"),
    (WHEN, "m/d/yyyy h:mm:ss AM/PM", "3/4/1980 5:05:09 PM"),
    (dt.time(0, 4, 15), "m:ss", "4:15"),
    (dt.timedelta(hours=27, minutes=2), "[h]:mm", "27:02"),
]


def workbook(cells):
    book = openpyxl.Workbook()
    book.active.append(["left_a", "right_a"])
    for row, (value, code) in enumerate(cells, 2):
        book.active.append([value, "x"])
        book.active.cell(row, 1).number_format = code
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_excel_cells_read_as_the_sheet_shows_them(saved):
    pairs = cw.read_pairs(saved(workbook(cell[:2] for cell in SHOWN)))
    assert pairs.left_a.tolist() == [text for _, _, text in SHOWN]


def test_a_formula_with_no_value_is_no_blank(saved):
    assert cw.read_pairs(saved(workbook([(None, "0.00")]))).left_a.tolist() == [""]
    with pytest.raises(ValueError, match="formula in A2 was never computed"):
        cw.read_pairs(saved(workbook([("=1+1", "General")])))


DITTO_RECORDS = st.builds(
    lambda lead, parts, end: lead + " ".join(f"COL {n} VAL{v}" for n, v in parts.items()) + end,
    st.sampled_from(["", " "]),
    st.dictionaries(
        st.sampled_from(["title", "id", "label", "the name"]),
        st.sampled_from(["", " ", " a", "  a  b ", " COL"]),
        min_size=1,
    ),
    st.sampled_from(["", " ", "  "]),
)


@given(st.lists(st.tuples(DITTO_RECORDS, DITTO_RECORDS), min_size=1, max_size=3))
@example([("COL a VAL x", "COL a VAL y "), ("plain words", "COL b VAL")])
def test_a_pair_from_dittos_text_is_written_as_that_text(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "ditto.txt"
    path.write_text("".join(f"{left}\t{right}\t1\n" for left, right in lines))
    pairs = pickle.loads(pickle.dumps(cw.read_pairs(path))).iloc[::-1].reset_index(drop=True)
    written = [tuple(map(ditto_text.write, pair)) for pair in cw.records_of(pairs)]
    assert written == lines[::-1]


def test_dittos_spacing_lasts_through_edits(saved):
    line = "COL title VAL sony tv COL brand VAL\tCOL title VAL sony tv\t1\n"
    pair = Pair(*pickle.loads(pickle.dumps(cw.records_of(saved(line))[0])))
    assert pair.left == {"title": "sony tv", "brand": ""}
    assert ditto_text.write(pair.records(np.array([1, 1, 1, 0], bool))[1]) == "COL title VAL sony"
    assert ditto_text.write(pair.edited({1: "x"}).left) == "COL title VAL sony tv COL brand VAL x"
    assert (
        ditto_text.write({"title": "sony", "brand": None}) == "COL title VAL sony COL brand VAL  "
    )


def test_dittos_text_in_a_sentence_column_is_not_marked_twice():
    frame = pd.DataFrame({"sentence1": ["COL a VAL x"], "sentence2": ["COL a VAL y "]})
    assert list(map(ditto_text.write, cw.records_of(frame)[0])) == frame.iloc[0].tolist()


def test_dittos_text_as_a_spreadsheet_saves_it(saved):
    path = saved('Export\n"COL a VAL 24"" tv "\tCOL a VAL y \t1.0E+00\n')
    assert cw.read_pairs(path).to_numpy().tolist() == [['24" tv', "y", 1]]


def test_one_line_of_lists_is_a_row_in_json_lines(saved):
    path = saved('{"left_t": ["a", "b"], "right_t": ["c", "d"]}\n', "p.jsonl")
    assert cw.records_of(path) == [({"t": ["a", "b"]}, {"t": ["c", "d"]})]


def test_a_column_with_no_name_is_listed_as_dropped(saved):
    assert PairList(saved("left_a,,right_a\na,note,b\n")).dropped == ("Unnamed: 1",)


def test_a_map_is_a_dict():
    cells = pa.array([[("w", 1)], None], pa.map_(pa.string(), pa.int64()))
    assert cw.read_pairs(pa.table({"left_a": cells, "right_a": cells})).left_a.tolist() == [
        {"w": 1},
        None,
    ]
