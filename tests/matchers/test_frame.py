import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import crew_widgets as cw


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["left_t", "left_year", "right_t"]),
        ({"prefixes": ("ltable_", "rtable_")}, ["ltable_t", "ltable_year", "rtable_t"]),
        ({"suffixes": ("_l", "_r")}, ["t_l", "year_l", "t_r"]),
    ],
)
def test_columns_have_the_users_names_and_whole_numbers_stay_whole(options, names):
    def model(frame):
        assert list(frame) == names
        return frame[names[1]].map(
            lambda year: 0.9 if repr(year) in ("1999", "1999.0") else 0.1
        ) * pd.api.types.is_integer_dtype(frame[names[1]])

    for batch_size in (1, 4):
        crew = cw.Crew(cw.FrameMatcher(model, **options), batch_size=batch_size)
        scorer = crew.scorer(crew.pair({"t": "a b", "year": 1999}, {"t": "a"}))
        assert scorer.exact(~np.eye(4, dtype=bool)).tolist() == [0.9, 0.9, 0.1, 0.9]


def test_an_estimator_gets_the_dtypes_that_it_was_trained_on():
    train = pd.DataFrame({"right_n": [1, 2, 3, 4] * 20, "left_x": [0.5, 1.5] * 40})
    train["left_ok"], train["right_kind"] = train.right_n > 2, pd.Categorical(["a b", "c"] * 40)
    model = HistGradientBoostingClassifier(max_iter=5, categorical_features="from_dtype")
    model.fit(train, train.left_x > 1)
    crew = cw.Crew(cw.FrameMatcher(model, dtypes=train.dtypes))
    e = crew.explain({"x": "0.5", "ok": "False"}, {"n": "1", "kind": "a b"})
    assert e.score == pytest.approx(model.predict_proba(train[:1])[0, 1])
    with pytest.raises(ValueError, match="'left_x' cannot be converted"):
        crew.explain({"x": "cheap", "ok": "False"}, {"n": "1", "kind": "c"})


def fitted(match, other):
    train = pd.DataFrame({"right_n": [0.0] * 20, "left_n": [1.0, -1.0] * 10})
    return LogisticRegression().fit(train, [match, other] * 10)


@pytest.mark.parametrize(
    ("match", "other"),
    [("match", "non-match"), ("duplicate", "unique"), ("Y", "N"), (1, -1), (True, False), (1, 0)],
)
def test_the_match_column_comes_from_the_classes(match, other):
    model = fitted(match, other)
    for form in model, model.predict_proba:
        assert cw.Crew(cw.FrameMatcher(form)).score([({"n": 1.0}, {"n": 0.0})])[0] > 0.8


@pytest.mark.parametrize(("match", "other"), [("cat", "dog"), (2, 1), (0, 7)])
def test_classes_that_settle_nothing_get_a_question(match, other):
    model = fitted(match, other)
    with pytest.raises(ValueError, match="match_label="):
        cw.FrameMatcher(model)
    with pytest.raises(ValueError, match="not one of"):
        cw.FrameMatcher(model, match_label="bird")
    assert cw.FrameMatcher(model, match_label=match)([({"n": 1.0}, {"n": 0.0})])[0] > 0.8


def cells_seen(left, right, dtype="datetime64[ns]", **options):
    """Every left value that the model gets during an explanation."""
    seen = set()

    def model(frame):
        seen.update(frame.left_x.dropna())
        return np.where(frame.left_x.notna() & frame.right_x.notna(), 0.9, 0.1)

    matcher = cw.FrameMatcher(model, dtypes={"left_x": dtype, "right_x": dtype}, **options)
    crew = cw.Crew(matcher, batch_size=1)
    crew.scorer(crew.pair({"x": left}, {"x": right})).exact(
        np.random.default_rng(0).random((40, len(f"{left} {right}".split()))) < 0.7
    )
    return seen


@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        ("04.03.1980", "25.03.1980", {}),
        ("03/04/1980", "03/25/1980", {}),
        ("1980-03-04", "25.03.1980", {}),
        ("4 March 1980", "03.03.1980", {}),
        ("04.03.80", "05.03.80", {"date_format": "%d.%m.%y"}),
    ],
)
def test_dates_have_one_reading_in_every_sample(left, right, options):
    assert cells_seen(left, right, **options) == {pd.Timestamp(1980, 3, 4)}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("04.03.1980", "05.03.1980"),
        ("04/03/1980", "25.03.1980"),
        ("25.03.1980", "03.25.1980"),
        ("25.03.04", "26.03.04"),
        ("04031980", "1980-03-04"),
    ],
)
def test_dates_that_do_not_settle_their_reading_get_a_question(left, right):
    with pytest.raises(ValueError, match="date_format="):
        cells_seen(left, right)


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        ("19.99", "int64", 19.99),
        ("9007199254740993", "int64", 9007199254740993),
        ("3", pd.CategoricalDtype([3, 4]), 3),
        ("yes", "bool", True),
    ],
)
def test_a_conversion_keeps_the_value(text, dtype, value):
    assert cells_seen(text, text, dtype) == {value}


def test_columns_named_by_class_are_read_by_name():
    matcher = cw.FrameMatcher(lambda frame: pd.DataFrame({"match": [0.9], "non-match": [0.1]}))
    assert cw.Crew(matcher).score([("a", "a")])[0] == 0.9
