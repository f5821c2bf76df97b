"""Which columns and rows of a table are the two records, their ids and the label."""

import pandas as pd
import pytest

import crew_widgets as cw
from crew_widgets.data import stacked
from crew_widgets.data.frames import PairList

NAMES = {"left_name": ["ann", "bob", "cy"], "right_name": ["anne", "rob", "di"]}
PAIRS = [({"name": a}, {"name": b}) for a, b in zip(*NAMES.values(), strict=True)]
SHOP = pd.DataFrame({"sku": [1, 2, 3], "name": ["one", "two", "three"]})


def table(**columns):
    return pd.DataFrame({**NAMES, **columns})


def names(pairs):
    return [(left["name"], right["name"]) for left, right in cw.records_of(pairs)]


def sided(attributes, marks=("{}_l", "{}_r")):
    return {mark.format(name): "v" for name in attributes for mark in marks}


@pytest.mark.parametrize("shop", [SHOP, SHOP[SHOP.sku > 0].iloc[[2, 1, 0]]])
def test_ids_never_count_rows(shop):
    ids = pd.DataFrame({"left_id": [1], "right_id": [2]})
    with pytest.raises(ValueError, match="id_column="):
        cw.read_pairs(ids, left=shop)
    for pairs in (
        cw.read_pairs(ids, left=shop, id_column="sku"),
        cw.read_pairs(ids, left=shop.set_index("sku")),
        cw.read_pairs(ids, left=shop.set_index("sku"), id_column="sku"),
        cw.read_pairs(ids.set_axis(["sku_l", "sku_r"], axis=1), left=shop),
        cw.read_pairs(ids[["right_id", "left_id"]].astype(float), left=shop, id_column="sku"),
    ):
        assert cw.records_of(pairs) == [({"name": "one"}, {"name": "two"})]


def test_a_multiindex_points_into_the_index_unless_it_names_ids():
    shop = SHOP.rename(columns={"sku": "id"})
    links = pd.MultiIndex.from_tuples([(1, 2)])
    assert names(cw.read_pairs(links, left=shop)) == [("two", "three")]
    named = links.set_names(["ltable_id", "rtable_id"])
    assert names(cw.read_pairs(named, left=shop)) == [("one", "two")]
    labelled = cw.read_pairs(pd.Series([True], index=links), left=shop)
    assert (names(labelled), labelled.label.tolist()) == ([("two", "three")], [1])


@pytest.mark.parametrize(
    ("shop", "wanted", "cause"),
    [
        ({"id": [1, 2], "record_id": [2, 1]}, 1, None),
        ({"row_id": [1, 2], "record_id": [2, 1]}, 1, "could be keyed by any of"),
        ({"id": [1, None]}, None, r"no record with id \(blank\)"),
        ({"id": [2**53, 2**53 + 1]}, float(2**53 + 1), "floats too large"),
    ],
)
def test_a_doubtful_key_is_no_key(shop, wanted, cause):
    ids = pd.DataFrame({"left_id": [wanted], "right_id": [wanted]})
    shop = pd.DataFrame({**shop, "name": ["one", "two"]})
    if cause is None:
        assert names(cw.read_pairs(ids, left=shop)) == [("one", "one")]
    else:
        with pytest.raises(ValueError, match=cause):
            cw.read_pairs(ids, left=shop)


def test_real_attributes_with_bookkeeping_names_stay():
    real = ["label", "index", "cluster", "cluster_id", "entity_id", "tf_name", "gamma_ray", "name"]
    pairs = cw.read_pairs(pd.DataFrame({**sided(real), "label": [1]}))
    assert [list(record) for record in cw.records_of(pairs)[0]] == [real, real]
    assert (pairs.label.tolist(), pairs.attrs["dropped"]) == ([1], [])
    shop = SHOP.assign(label="EMI", cluster="north")
    looked_up = cw.read_pairs(pd.DataFrame({"sku_l": [1], "sku_r": [2]}), left=shop)
    assert cw.records_of(looked_up)[0][0] == {"name": "one", "label": "EMI", "cluster": "north"}


@pytest.mark.parametrize(
    ("proof", "extra", "left"),
    [
        ({"gamma_name": [0, 1]}, ["tf_name", "cluster", "source_dataset", "tf_idf"], ["tf_idf"]),
        ({"gamma_cluster": [0, 1]}, ["cluster"], ["cluster"]),
        ({"pair_id": ["a", "b"]}, ["cluster_id", "cluster"], ["cluster"]),
    ],
)
def test_bookkeeping_goes_where_the_layout_proves_it(proof, extra, left):
    pairs = PairList(pd.DataFrame({**sided(["name", *extra]), **proof}))
    assert list(pairs[0][0]) == ["name", *left]
    assert set(pairs.dropped) == {*proof, *sided(set(extra) - set(left))}
    assert pairs.labels == [None, None]


def test_dropped_columns_are_listed_and_can_be_kept():
    frame = table(left_id=[1, 2, 3], right_id=[4, 5, 6], zip="06520")
    assert PairList(frame).dropped == ("left_id", "right_id", "zip")
    assert PairList(cw.read_pairs(frame).iloc[1:]).dropped == ("left_id", "right_id", "zip")
    for kept in (
        PairList(frame, keep="id"),
        PairList(frame, keep=["left_id", "right_id"]),
        PairList(cw.read_pairs(frame, keep="id").iloc[:2]),
        PairList(cw.read_pairs(frame), keep="id"),
    ):
        assert kept[1] == ({"name": "bob", "id": 2}, {"name": "rob", "id": 5})
        assert (kept.ids[1], kept.dropped) == ((2, 5), ("zip",))
    assert [r["zip"] for r in PairList(frame, keep="zip")[0]] == ["06520", "06520"]
    with pytest.raises(ValueError, match="keep= names 'nmae'"):
        cw.read_pairs(frame, keep="nmae")
    ids = pd.DataFrame({"sku_l": [1], "sku_r": [2]})
    assert PairList(cw.read_pairs(ids, left=SHOP, keep="sku"))[0][1] == {"sku": 2, "name": "two"}


def test_a_matcher_that_misses_a_dropped_column_is_told_so():
    pairs = PairList(table(left_id=1, right_id=2))
    with pytest.raises(ValueError, match=r"left_id, right_id did not.*keep='id'"), pairs.advising():
        pairs[0][0]["id"]
    with pytest.raises(KeyError), pairs.advising():
        pairs[0][0]["price"]
    assert "keep='id'" in pairs.advice(
        "Feature names seen at fit time, yet now missing:\n- left_id"
    )
    assert pairs.advice("invalid id in the input") == ""


@pytest.mark.parametrize("name", ["is_same", "matched", "class", "clerical_match_score", "Urteil"])
@pytest.mark.parametrize("values", [[1, 0, 1], [1, -1, 1], ["+1", "-1", "+1"], [True, False, True]])
def test_a_lone_column_of_two_label_values_is_the_label(name, values):
    pairs = cw.read_pairs(table(**{name: values}, score=[0.9, 0.1, 0.5], prediction=[0, 1, 1]))
    assert pairs.label.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "other",
    [{"y_pred": [1, 0, 1]}, {"class": list("abc")}, {"count": [0, 1, 2]}, {"id": [0, 1, 1]}],
)
def test_other_columns_are_no_label(other):
    assert "label" not in cw.read_pairs(table(**other))


def test_a_doubtful_label_is_asked_for():
    frame = table(checked=[1, 1, 0], verdict=["no", "yes", "no"])
    with pytest.raises(ValueError, match=r"label='checked'.*label=False"):
        cw.read_pairs(frame)
    assert cw.read_pairs(frame, label="verdict").label.tolist() == [0, 1, 0]
    assert "label" not in cw.read_pairs(frame, label=False)
    for values in ([1, 0, -1], [-1, -1, -1], [1, 0.75, 0]):
        with pytest.raises(ValueError, match="which is no label"):
            cw.read_pairs(table(clerical_match_score=values))


CRM = pd.DataFrame({"unique_id": [1, 2], "name": ["crm one", "crm two"], "born": [1990, 1991]})
WEB = pd.DataFrame({"unique_id": [1, 2], "name": ["web one", "web two"]})
LABELS = pd.DataFrame(
    [("crm", 1, "web", 1, 1), ("web", 1, "crm", 2, 0), ("crm", 1, "crm", 2, 0)],
    columns=[
        "source_dataset_l",
        "unique_id_l",
        "source_dataset_r",
        "unique_id_r",
        "clerical_match_score",
    ],
)


def test_splink_labels_fetch_from_the_table_that_they_name(tmp_path):
    CRM.to_csv(crm := tmp_path / "crm.csv", index=False)
    WEB.to_csv(web := tmp_path / "web.csv", index=False)
    marked = [CRM.assign(source_dataset="crm"), WEB.assign(source_dataset="web")]
    for tables in (
        {"left": web, "right": crm},
        {"left": crm, "right": WEB},
        {"left": pd.concat(marked)},
        {"left": marked[0], "right": marked[1]},
        {"left": {"web": WEB, "crm": CRM}},
    ):
        pairs = cw.read_pairs(LABELS, **tables)
        assert names(pairs) == [
            ("crm one", "web one"),
            ("web one", "crm two"),
            ("crm one", "crm two"),
        ]
        assert pairs.label.tolist() == [1, 0, 0]
        assert list(cw.records_of(pairs)[0][0]) == ["name", "born"]
    assert str(pairs.left_born.iloc[0]) == "1990"
    assert names(cw.read_pairs(LABELS[:1], left=CRM, right=WEB)) == [("crm one", "web one")]
    for labels, right in ((LABELS, WEB), (LABELS[1:2], WEB), (LABELS[:1], None), (LABELS[2:], WEB)):
        with pytest.raises(ValueError, match="Pass the tables by name"):
            cw.read_pairs(labels, left=CRM, right=right)


@pytest.mark.parametrize(
    "header",
    [
        "name_x,name_y",
        "name1,name2",
        "name_1,name_2",
        "name_a,name_b",
        "nameA,nameB",
        "a_name,b_name",
        "leftName,rightName",
        "source_name,target_name",
        "name,name_right",
        "sentence1,sentence2",
        "text,text_pair",
        "left,right",
        "Left,Right",
        "record_1,record_2",
    ],
)
def test_looser_marks_of_a_side(tmp_path, header):
    (path := tmp_path / "p.csv").write_text(f"Export\n{header},score\nApt 1,Apt 2,0.5\nx,y,1\n")
    found = [[list(record.values()) for record in pair] for pair in cw.records_of(path)]
    assert found == [[["Apt 1"], ["Apt 2"]], [["x"], ["y"]]]


def test_a_merge_lists_its_key_as_dropped():
    a, b = (pd.DataFrame({"city": "York", "id": [1, 2, 3], "name": v}) for v in NAMES.values())
    pairs = PairList(a.merge(b, on="city"))
    assert (pairs[1], pairs.ids[1]) == (({"name": "ann"}, {"name": "rob"}), (1, 2))
    assert pairs.dropped == ("city", "id_x", "id_y")


@pytest.mark.parametrize(
    "text",
    [
        "name,address1,address2\nann,1 High St,Flat 2",
        "name,pos_x,pos_y\nann,1.5,2",
        "line1,line2,line3\na,b,c",
        "from,to\nApt 1,Apt 2\nc,d",
    ],
)
def test_a_table_of_single_records_is_no_table_of_pairs(tmp_path, text):
    (path := tmp_path / "p.csv").write_text(text)
    with pytest.raises(ValueError, match="no left and right columns"):
        cw.read_pairs(path)


def test_clear_marks_win_over_loose_ones():
    frame = pd.DataFrame(sided(["address1", "address2"], ("left_{}", "right_{}")), index=[0])
    assert list(cw.records_of(frame)[0][0]) == ["address1", "address2"]


def test_zinggs_marked_pairs():
    frame = pd.DataFrame(
        {
            "z_cluster": ["7:0", "7:1", "7:0", "7:1", "7:2", "7:2"],
            "z_zid": range(6),
            "z_prediction": -1.0,
            "z_isMatch": [1, 0, 1, 0, 2, 2],
            "name": ["ann", "bob", "anne", "rob", "cy", "di"],
            "z_source": "test",
        }
    )
    pairs = PairList(frame)
    assert (list(pairs), pairs.labels) == (PAIRS, [1, 0, None])
    with pytest.raises(ValueError, match="z_cluster 7:2 has 1"):
        cw.read_pairs(frame[:5])
    with pytest.raises(ValueError, match="7:0 differ in 'z_isMatch'"):
        cw.read_pairs(frame.assign(z_isMatch=[1, 0, 0, 0, 1, 1]))


def test_clusters_give_every_two_of_their_records(tmp_path, monkeypatch):
    (path := tmp_path / "out.csv").write_text(
        "Cluster ID,confidence_score,Id,name,label,address1,address2\n"
        "0,.9,1,a,EMI,,\n1,1,2,b,,,\n0,.8,3,c,Sony,,\n,1,4,d,,,\n0,.7,5,e,EMI,,\n,1,6,f,,,\n"
    )
    pairs = PairList(path)
    assert pairs.ids == [("1", "3"), ("1", "5"), ("3", "5")]
    assert pairs[0][1] == {"name": "c", "label": "Sony", "address1": "", "address2": ""}
    assert pairs.labels == [None] * 3
    linked = pd.DataFrame({"cluster_id": 0, "source file": [1, 0], "name": ["b", "a"]})
    assert names(linked) == [("a", "b")]
    monkeypatch.setattr(stacked, "MAX_PAIRS", 2)
    with pytest.raises(ValueError, match="make 3 pairs"):
        cw.read_pairs(path)


def test_rows_are_the_same_in_any_order_of_asking():
    pairs = PairList(pd.DataFrame({"left_n": range(700), "right_n": range(700)}))
    assert [pairs[row][0]["n"] for row in (699, 0, 256, 255, -1)] == [699, 0, 256, 255, 699]
    pairs[0][0]["n"] = "changed"
    assert [left["n"] for left, _ in PairList(pairs)] == list(range(700))


def test_id_columns_point_to_the_tables_that_they_name(tmp_path):
    CRM.to_csv(crm := tmp_path / "crm.csv", index=False)
    WEB.to_csv(web := tmp_path / "web.csv", index=False)
    path = tmp_path / "ids.csv"
    for text in ("idWeb,idCrm\n1,2", "tableB_id,tableA_id\n1,2", "source,target\n2,1"):
        path.write_text(text)
        assert names(cw.read_pairs(path, left=crm, right=web)) == [("crm two", "web one")]
    for text, cause in (("1,2\n2,1", "no header"), ("left_index,right_index\n1,1", "id_column=")):
        path.write_text(text)
        with pytest.raises(ValueError, match=cause):
            cw.read_pairs(path, left=crm, right=web)


def test_recordlinkages_features_are_no_label():
    links = pd.MultiIndex.from_tuples([(0, 1), (1, 2)])
    features = pd.DataFrame({"name": [1, 0], "zip": [0.2, 0.3]}, index=links)
    assert "label" not in cw.read_pairs(features, left=SHOP)


def test_a_pair_id_does_not_replace_the_ids_that_are_kept():
    pairs = PairList(table(id=9, left_id=1, right_id=2), keep="id")
    assert [record["id"] for record in pairs[0]] == [1, 2]


def test_two_rows_for_each_pair():
    rows = {"pair_id": [1, 1, 2, 2], "side": ["right", "left", "left", "right"]}
    rows |= {"name": ["anne", "ann", "bob", "rob"], "verdict": ["yes", "yes", "no", "no"]}
    pairs = PairList(pd.DataFrame(rows))
    assert (list(pairs), pairs.labels) == (PAIRS[:2], [1, 0])


def test_noise_is_no_cluster_and_address_lines_are_no_sides():
    rows = {"cluster": [-1, -1, 0, 0], "name": list("abcd"), "line1": "x", "line2": "y"}
    assert names(pd.DataFrame(rows)) == [("c", "d")]
