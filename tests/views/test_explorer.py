"""The explorer's Python side."""

import pandas as pd
import pytest
from toys import jaccard

import crew_widgets as cw

KEY = "0123456789abcdef"


class Remote:
    """Fails on one pair, and quotes its key as it does."""

    def __init__(self):
        self.api_key = KEY

    def __call__(self, pairs):
        if any("bad" in left["t"] for left, _ in pairs):
            raise OSError(f"{self.api_key} was refused")
        return [0.9] * len(pairs)


PAIRS = pd.DataFrame(
    {"left_t": ["a", "bad", "c", "d"] * 5, "right_t": "a", "label": [1, 1, 0, 0] * 5}
)


@pytest.mark.parametrize(
    "opened",
    [
        lambda crew: crew.explore(PAIRS),
        lambda crew: cw.Crew(jaccard).compare(crew, PAIRS).widget(),
        lambda crew: crew.diagnose(PAIRS).widget(),
    ],
    ids=["explore", "compare", "diagnose"],
)
def test_a_failed_pair_is_a_row_whose_error_holds_no_key(opened):
    explorer = opened(cw.Crew(Remote(), progress=False))
    assert "failed" in explorer._pairs.row(1).filters[-1]
    explorer.selected = 1
    assert "was refused" in explorer._markup
    assert KEY not in str(explorer.get_state())
    explorer.selected = 2
    assert "Try again" not in explorer._markup


def test_a_failed_pair_is_no_disagreement():
    comparison = cw.Crew(jaccard).compare(Remote(), PAIRS[:4])
    assert comparison.disagreements.index.tolist() == [2, 3]
    assert comparison.failures[["row", "matcher"]].to_numpy().tolist() == [[1, "B"]]
    same = cw.Crew(lambda pairs: [0.9] * len(pairs)).compare(Remote(), PAIRS[:4])
    assert same.disagreements.empty
