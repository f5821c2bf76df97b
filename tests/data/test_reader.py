import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crew_widgets as cw

CLEAN = pd.DataFrame(
    {
        "left_name": ["Kölliker", 'a  "b", c;\nd', "NA"],
        "left_zip": ["06520", "6520.0", ""],
        "right_name": ["Mobilität €", " Nan ", "null"],
        "right_zip": ["1,299.00", "", "None"],
        "label": [1, 0, 0],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_clean(pairs):
    assert list(pairs) == list(CLEAN)
    assert pairs.to_dict("list") == CLEAN.to_dict("list")


def excel(**options):
    CLEAN.to_excel(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


SAVED = {
    "plain.csv": CSV,
    "semicolon.csv": CLEAN.to_csv(index=False, sep=";").encode("cp1252"),
    "tab.txt": CLEAN.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "title.csv": "Pairs, as exported\n\n" + CSV,
    "padded-title.csv": "Pairs,,,,\n,,,,\n" + CSV,
    "empty-rows.csv": CSV.replace("\nNA", "\n\n,,,,\n  \nNA") + "\n\n",
    "spaces.csv": CSV.replace("left_zip,right_name", " left_zip , right_name", 1),
    "index.csv": CLEAN.assign(id=[7, 8, 9]).to_csv(),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "lines.jsonl": CLEAN.to_json(orient="records", lines=True),
    "array.json": CLEAN.to_json(orient="records", indent=1),
    "pairs.parquet": CLEAN.to_parquet(),
    "pairs.xlsx": excel(startrow=2, startcol=1),
    "pairs.xlsx.gz": gzip.compress(excel(), mtime=0),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_as_the_clean_file(tmp_path, name):
    assert_clean(cw.read_pairs(write(tmp_path, name, SAVED[name])))


@given(
    st.lists(st.text('ab ,;"\t\n€ö北', max_size=8), min_size=2, max_size=2), st.sampled_from(",;\t")
)
def test_any_cell_text_survives(tmp_path_factory, cells, separator):
    frame = pd.DataFrame([[*cells, 1]], columns=["left_a", "right_a", "label"])
    path = write(
        tmp_path_factory.getbasetemp(), "any.csv", frame.to_csv(index=False, sep=separator)
    )
    assert cw.read_pairs(path).iloc[0].tolist() == [*cells, 1]


@pytest.mark.parametrize(
    "marks",
    [
        ("ltable_{}", "rtable_{}"),
        ("{}_l", "{}_r"),
        ("{}_Left", "{}_RIGHT"),
        ("LEFT_{}", "Right_{}"),
    ],
)
def test_side_conventions_ids_and_bookkeeping(marks):
    extra = ("id", "cluster_id", "tf_name", "source_dataset")
    frame = pd.DataFrame(
        {"gamma_name": 1, "match_weight": 2.0, "Label": ["yes", "No", "non-match"]}
    )
    for side, mark in zip(("left", "right"), marks, strict=True):
        frame[[mark.format("name"), mark.format("zip")]] = CLEAN[[f"{side}_name", f"{side}_zip"]]
        frame[[mark.format(name) for name in extra]] = side
    before = frame.copy()
    pairs = cw.read_pairs(frame)
    assert_clean(pairs)
    assert pairs.index[0] == ("left", "right")
    assert cw.read_pairs(pairs).equals(pairs)
    assert frame.equals(before)


def test_two_tables_beside_the_file_or_named_or_indexed(tmp_path):
    left = write(tmp_path, "tableA.csv", "Shop A\nid,dob,cell\n1,1990,07\n2,1980,08\n")
    right = write(tmp_path, "tableB.csv", "ID;birth_date\n1;1980\n")
    expected = {"left_dob": ["1980"] * 2, "left_cell": ["08"] * 2, "right_birth_date": ["1980"] * 2}
    beside = cw.read_pairs(write(tmp_path, "test.csv", "ltable_id,rtable_id,label\n2,1,1\n2,1,1\n"))
    assert beside.to_dict("list") == {**expected, "label": [1, 1]}
    mapping = write(tmp_path, "map.csv", "shop,store\n2,1\n2,1\n")
    assert cw.read_pairs(mapping, left=left, right=right).to_dict("list") == expected
    people = pd.DataFrame({"dob": [1990, 1980]}, index=["x", "y"])
    other = people.rename(columns={"dob": "born"})
    links = pd.MultiIndex.from_tuples([("y", "x")])
    linked = cw.read_pairs(links, left=people, right=other, attribute_map={"dob": "born"})
    assert linked.to_dict("list") == {"left_dob": [1980], "right_dob": [1990]}


def test_ditto_layouts(tmp_path):
    record = "COL the name VAL a  COL b COL abv VAL  COL x VAL 1 "
    expected = {"the name": "a  COL b", "abv": "", "x": "1"}
    text = cw.read_pairs(write(tmp_path, "a.txt", f"{record}\t{record}\t1\n\n"))
    assert (cw.records_of(text), text.label.tolist()) == ([(expected, expected)], [1])
    lines = cw.read_pairs(write(tmp_path, "in.jsonl", json.dumps([expected, record])))
    assert cw.records_of(lines) == [(expected, expected)]
    output = {"left": {"t": "a"}, "right": {"t": 1.50}, "match": "0", "match_confidence": 0.9}
    predicted = cw.read_pairs(write(tmp_path, "out.jsonl", json.dumps(output)))
    assert predicted.to_dict("list") == {"left_t": ["a"], "right_t": ["1.5"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no left and right columns"),
        ("left_a,right_a\n1,2,3\n", "this row has 3"),
        ('left_a,right_a\nx,y\n1,"2\n3,4\n', "quote on line 3"),
        ("left_a,right_a,left_a\n1,2,3\n", "two columns named"),
        ("left_a,right_a,b_l,b_r\n1,2,3,4\n", "two ways"),
        ("left_a,right_a,label\n1,2,maybe\n", "'maybe', which is no label"),
        ("left_a,right_a,gold,match\n1,2,1,0\n", "could be the label"),
        ("gamma_a,unique_id_l,unique_id_r\n1,2,3\n", "only ids"),
        (gzip.compress(CSV.encode(), mtime=0)[:30], "Cannot read"),
    ],
)
def test_files_that_cannot_be_read_say_why(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        cw.read_pairs(write(tmp_path, "pairs.csv", content))


@pytest.mark.parametrize(("ids", "cause"), [([1, 1, 2], "row with id 1"), ([1, 3, 4], "with id 2")])
def test_bad_ids_are_named(ids, cause):
    table = pd.DataFrame({"id": ids, "name": list("abc")})
    with pytest.raises(ValueError, match=cause):
        cw.read_pairs(pd.DataFrame({"ltable_id": [2], "rtable_id": [2]}), left=table, right=table)
