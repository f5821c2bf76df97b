import datetime
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import splink.comparison_library as cl
from linkers import linker_of, people, ten_comparisons, trained
from splink import ColumnExpression, DuckDBAPI, block_on
from splink.backends.sqlite import SQLiteAPI

import crew_widgets as cw
from crew_widgets.core.budget import Budget
from crew_widgets.matchers import splink_loan, splink_query

PEOPLE = people()
NAMES = list(PEOPLE.columns[1:])
ANN = {"first_name": "Ann Marie", "surname": "Lee", "city": "Leeds"}


@pytest.fixture(scope="module")
def linker():
    return trained(PEOPLE)


@pytest.fixture(scope="module")
def predicted(linker):
    return linker.inference.predict().as_record_list()


def records(row, names=NAMES):
    return tuple({name: row[f"{name}_{side}"] for name in names} for side in "lr")


def weights(matcher, pairs):
    return matcher.read(pairs).log_odds / math.log(2)


def agrees_with_predict(linker, names, count=40, **options):
    rows = linker.inference.predict().as_record_list()[:count]
    found = weights(cw.SplinkMatcher(linker, **options), [records(row, names) for row in rows])
    assert len(set(found)) > 1
    assert found == pytest.approx([row["match_weight"] for row in rows], abs=1e-9)


def test_scores_and_weights_are_splinks_own(linker, predicted):
    matcher, pairs = cw.SplinkMatcher(linker), list(map(records, predicted))
    assert matcher(pairs) == pytest.approx([row["match_probability"] for row in predicted])
    assert weights(matcher, pairs) == pytest.approx([row["match_weight"] for row in predicted])
    assert matcher([]).shape == (0,)


@pytest.mark.parametrize("blank", ["", None, math.nan, pd.NA])
def test_a_blank_takes_away_just_that_columns_weight_where_the_score_is_1(linker, predicted, blank):
    row = max(predicted, key=lambda row: row["match_weight"])
    left, right = records(row)
    edits = [({**left, name: blank}, {**right, name: blank}) for name in NAMES]
    own = [row[f"mw_{name}"] + row.get(f"mw_tf_adj_{name}", 0) for name in NAMES]
    assert row["match_probability"] > 1 - 1e-9
    assert row["match_weight"] - weights(cw.SplinkMatcher(linker), edits) == pytest.approx(own)


def test_from_the_linker_and_its_predictions_to_bits_and_the_widget(linker, predicted):
    table, crew = linker.inference.predict(), cw.Crew(linker)
    assert crew.score(table) == pytest.approx(table.as_dict()["match_probability"])
    crew.explore(table)
    assert "first_name" in crew.explain(*records(predicted[0])).widget()._markup
    rows = (
        table.as_pandas_dataframe().sort_values("match_weight").iloc[[0, len(predicted) // 4, -1]]
    )
    for row, e in zip(rows.to_dict("records"), crew.explain_many(rows), strict=True):
        own = {name: row[f"mw_{name}"] + row.get(f"mw_tf_adj_{name}", 0) for name in NAMES}
        assert {a.name: a.bits for a in e.attributes} == pytest.approx(own, abs=1e-9)


def test_text_is_read_in_the_columns_type(linker, predicted):
    matcher, pairs = cw.SplinkMatcher(linker), list(map(records, predicted[:30]))
    as_text = [
        tuple({k.upper(): "" if v is None else str(v) for k, v in r.items()} for r in pair)
        for pair in pairs
    ]
    assert matcher(as_text).tolist() == matcher(pairs).tolist()
    left, right = ({**record, "children": 2} for record in pairs[0])
    assert weights(matcher, [({**left, "children": 2.25}, right)]) == weights(
        matcher, [({**left, "children": 7}, right)]
    )


def test_a_link_job_with_other_column_names():
    table = PEOPLE.rename(columns={"unique_id": "key", "first_name": "first name", "job": "group"})
    table["city"] = table["city"].astype("category")
    table["seen"] = pd.to_datetime(table["dob"]) + pd.Timedelta(hours=5)
    table["home"] = [{"road": road} for road in table["street"]]
    comparisons = [
        cl.JaroWinklerAtThresholds("first name"),
        cl.ExactMatch("city").configure(term_frequency_adjustments=True),
        cl.ExactMatch(ColumnExpression("group").lower().substr(1, 3)),
        cl.AbsoluteTimeDifferenceAtThresholds(
            "seen", input_is_string=False, metrics="day", thresholds=400
        ),
        cl.CustomComparison(
            [{"sql_condition": "home_l['road'] = home_r['road']"}, {"sql_condition": "ELSE"}],
            "home",
        ),
    ]
    linker = linker_of(
        [table[::2], table[1::2]],
        comparisons,
        unique_id_column_name="key",
        additional_columns_to_retain=["email"],
        blocking_rules_to_generate_predictions=[block_on("substr(surname, 1, 2)", "children")],
    )
    agrees_with_predict(linker, ["first name", "city", "group", "seen", "home"])


def test_empty_text_is_a_value_where_the_linkers_own_data_has_it():
    table = PEOPLE[:12].assign(city=["", "", "York"] * 4)
    agrees_with_predict(linker_of([table], [cl.ExactMatch("city")]), ["city"])


def test_an_emptied_list_is_null_and_one_that_came_empty_is_a_value():
    linker = linker_of([PEOPLE], [cl.ArrayIntersectAtSizes("phones", [1])])
    some, none = {"phones": ["07"]}, {"phones": []}
    null, empty = (
        linker.inference.score_pair(some, other).as_dict()["match_probability"][0]
        for other in (linker.misc.query_sql("select null::text[] as phones"), none)
    )
    matcher = cw.SplinkMatcher(linker)
    assert matcher([(some, none)]) == matcher.for_pair((some, none), Budget())([(some, none)])
    assert matcher([(some, none)]) == pytest.approx(empty) != null
    assert matcher.for_pair((some, some), Budget())([(some, none)]) == pytest.approx(null)


def test_the_users_own_term_frequencies_and_functions():
    database = DuckDBAPI()
    database.duckdb_con.execute("create temp macro initial(name) as name[1]")
    levels = [{"sql_condition": "initial(job_l) = initial(job_r)"}, {"sql_condition": "ELSE"}]
    city = cl.ExactMatch("city").configure(term_frequency_adjustments=True)
    linker = linker_of([PEOPLE[:12]], [city, cl.CustomComparison(levels, "job")], database)
    lookup = pd.DataFrame({"city": ["London", "Leeds"], "tf_city": [0.001, 0.5]})
    linker.table_management.register_term_frequency_lookup(database.register(lookup), "city")
    agrees_with_predict(linker, ["city", "job"], count=66)
    agrees_with_predict(linker, ["city", "job"], count=66)  # the lookup is still there


def test_sqlite():
    database = SQLiteAPI(register_udfs=False)
    city = cl.ExactMatch("city").configure(term_frequency_adjustments=True)
    table = PEOPLE[["unique_id", "city", "children"]][:12]
    linker = linker_of([table], [city, cl.ExactMatch("children")], database)
    agrees_with_predict(linker, ["city", "children"])
    names = database.con.execute("select name from sqlite_master").fetchall()
    assert "crew_widgets" not in str(names)


@pytest.mark.parametrize(
    "rule",
    [
        "first_name || ' ' || surname",
        lambda r: r["first_name"] and r["surname"] and f"{r['first_name']} {r['surname']}",
    ],
)
def test_a_derived_column_follows_an_edit(rule):
    table = PEOPLE[:14].assign(whole=PEOPLE.first_name + " " + PEOPLE.surname)
    comparison = cl.ForenameSurnameComparison(
        "first_name", "surname", forename_surname_concat_col_name="whole"
    )
    linker = linker_of([table], [comparison])
    agrees_with_predict(linker, ["first_name", "surname", "whole"], count=91)
    agrees_with_predict(linker, ["first_name", "surname"], count=91, derived={"whole": rule})
    ann = {**ANN, "whole": "Ann Marie Lee"}
    stale, fresh = (
        {**ann, "surname": "Li", "whole": full} for full in (ann["whole"], "Ann Marie Li")
    )
    plain, deriving = cw.SplinkMatcher(linker), cw.SplinkMatcher(linker, derived={"whole": rule})
    assert deriving([(ann, stale)]) == plain([(ann, fresh)]) != plain([(ann, stale)])


def test_the_linker_its_database_and_the_random_state_stay_as_they_were():
    database = DuckDBAPI()
    linker = linker_of([PEOPLE], ten_comparisons(), database, retain_matching_columns=False)

    def state():
        tables = database.duckdb_con.execute("show all tables").fetchall()
        return tables, linker.misc.save_model_to_json(), random.getstate()

    make_crew = cw.Crew  # importing its libraries draws random numbers
    before = state()
    make_crew(cw.SplinkMatcher(linker)).explain(*PEOPLE[:2].to_dict("records"))
    assert state() == before
    linker.table_management.compute_tf_table("city")
    before = state()
    cw.SplinkMatcher(linker)
    assert state() == before


def test_it_follows_further_training():
    linker = linker_of([PEOPLE], [cl.ExactMatch("city")])
    matcher = cw.SplinkMatcher(linker)
    untrained = matcher([(ANN, ANN)])
    linker.training.estimate_u_using_random_sampling(max_pairs=1e4, seed=0)
    own = linker.inference.score_pair(ANN, ANN).as_dict()["match_probability"]
    assert matcher([(ANN, ANN)]) == pytest.approx(own)
    assert untrained != pytest.approx(own)


def test_a_call_is_one_query_from_any_thread(linker, predicted, monkeypatch):
    matcher, pairs = cw.SplinkMatcher(linker), list(map(records, predicted[:8]))
    monkeypatch.delattr(type(linker.inference), "score_pair")
    with ThreadPoolExecutor(4) as pool:
        found = [scores[0] for scores in pool.map(lambda pair: matcher([pair]), pairs)]
    assert found == matcher(pairs).tolist()


def test_the_same_weights_without_splinks_private_parts(monkeypatch):
    linker = linker_of([PEOPLE[:3]], ten_comparisons()[:4])
    assert splink_loan._known_tables(object()) == ([], None)
    monkeypatch.setattr(splink_loan, "_known_tables", lambda linker: ([], None))
    monkeypatch.setattr(splink_query, "_COMPARING", re.compile("renamed"))
    agrees_with_predict(linker, NAMES[:4])


def test_bad_input(linker, predicted):
    matcher, (left, right) = cw.SplinkMatcher(linker), records(predicted[0])
    with pytest.raises(ValueError, match="reads 'dob', which the right record lacks"):
        matcher([(left, {k: v for k, v in right.items() if k != "dob"})])
    with pytest.raises(ValueError, match=r"'dob' holds date.*24/05/1971"):
        matcher([({**left, "dob": "24/05/1971"}, right)])
    with pytest.raises(ValueError, match="'dob' holds date"):
        cw.Crew(matcher).explain({**left, "dob": 1971}, right)
    as_time, as_date = (kind(1971, 5, 24) for kind in (datetime.datetime, datetime.date))
    assert np.ptp(matcher([({**left, "dob": dob}, right) for dob in (as_time, as_date)])) == 0
    with pytest.raises(TypeError, match="mapping"):
        matcher([("Ann", "Anne")])
    with pytest.raises(TypeError, match="Linker of Splink 5"):
        cw.SplinkMatcher("model.json")
    with pytest.raises(ValueError, match="'ctiy', which the model does not compare"):
        cw.SplinkMatcher(linker, derived={"ctiy": "upper(street)"})
    with pytest.raises(ValueError, match="no column 'town'"):
        cw.SplinkMatcher(linker, derived={"city": "upper(town)"})
    scraps = weights(matcher, [({**left, "dob": dob}, right) for dob in ("00:00:00", None)])
    assert np.ptp(scraps) == 0
