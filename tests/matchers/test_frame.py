import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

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

    e = cw.Crew(cw.FrameMatcher(model, **options)).explain({"t": "a b", "year": 1999}, {"t": "a"})
    assert [word.impact for word in e.words] == pytest.approx([0, 0, 0.8, 0], abs=1e-5)


def test_an_estimator_gets_the_dtypes_that_it_was_trained_on():
    train = pd.DataFrame({"right_n": [1, 2, 3, 4] * 20, "left_x": [0.5, 1.5] * 40})
    train["left_ok"], train["right_kind"] = train.right_n > 2, pd.Categorical(["a b", "c"] * 40)
    model = HistGradientBoostingClassifier(max_iter=5).fit(train, train.left_x > 1)
    crew = cw.Crew(cw.FrameMatcher(model, dtypes=train.dtypes))
    e = crew.explain({"x": "0.5", "ok": "False"}, {"n": "1", "kind": "a b"})
    assert e.score == pytest.approx(model.predict_proba(train[:1])[0, 1])
    with pytest.raises(ValueError, match="'left_x' cannot be converted"):
        crew.explain({"x": "cheap", "ok": "False"}, {"n": "1", "kind": "c"})
