import datetime as dt
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crew_widgets.core.pair import Pair
from crew_widgets.edits.moves import Moves
from crew_widgets.edits.unlike import example_for, unlike

texts = st.text("ab1 -北京\n", max_size=12)
values = texts | st.lists(texts, max_size=3)


@given(
    st.one_of(
        st.tuples(texts, texts), st.tuples(*[st.lists(st.sampled_from(["a", "b c", "d1"]))] * 2)
    )
)
def test_agreeing_gives_the_other_value_exactly(both):
    moves = Moves(Pair({"x": both[0]}, {"x": both[1]}))
    expected = both[1] if moves.fields[1].spans else both[0]
    assert moves.records(moves.agree(0))[0] == {"x": expected}


@given(values, values, st.randoms())
def test_any_steps_keep_the_type_and_leave_the_rest(left, right, random):
    moves = Moves(Pair({"x": left, "y": 1}, {"x": right, "y": 2}))
    for move in (moves.agree, moves.differ, moves.remove):
        steps = moves.parts(move(0))
        edited = moves.records(frozenset(random.sample(steps, random.randint(0, len(steps)))))
        assert isinstance(edited[0]["x"], type(left)) or not moves.fields[0].spans
        assert (edited[0]["y"], edited[1]) == (1, {"x": right, "y": 2})


def test_a_value_that_does_not_fit_is_not_copied():
    moves = Moves(Pair({"a": 5, "b": 5, "c": 7}, {"a": "five", "b": 5.5, "c": "8"}))
    assert [bool(moves.agree(at)) for at in range(3)] == [False, False, True]
    assert moves.records(moves.agree(2) | moves.agree(3) | moves.agree(4)) == (
        {"a": 5, "b": 5, "c": 8},
        {"a": "5", "b": 5.0, "c": "8"},
    )


@given(st.dates(dt.date(1900, 1, 1), dt.date(2050, 1, 1)))
def test_a_date_in_text_stays_a_date_and_moves_far(day):
    for form in (
        "%Y-%m-%d",
        "%d.%m.%Y",
        "%m/%d/%Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M",
    ):
        other = dt.datetime.strptime(unlike(day.strftime(form)), form).date()
        assert abs(other.year - day.year) > 20


@given(st.integers(1, 10**9) | st.floats(0.01, 1e6) | st.decimals(1, 999, places=2))
def test_a_number_moves_past_any_usual_tolerance(number):
    for other in (unlike(number), type(number)(unlike(str(number)))):
        assert type(other) is type(number)
        assert max(other, number) / min(other, number) >= Decimal("1.8")


@pytest.mark.parametrize("word", ["Sony", "tv", "kdl-40v2500", "ann@acme.com", "Москва", "学"])
def test_a_word_becomes_another(word):
    assert unlike(word).casefold() != word.casefold()
    assert unlike(word, avoid={unlike(word).casefold()}) not in (word, unlike(word))


def test_two_blanks_are_filled_only_where_the_type_is_clear():
    assert [example_for(None, name) for name in ("price", "dob", "city")] == [None, None, "Holt"]
    assert isinstance(example_for(np.nan, "price"), float)
    dt.date.fromisoformat(example_for("", "birth_date"))
