from dataclasses import replace

import pytest

import crew_widgets as cw
from crew_widgets.evaluation import WordLime
from crew_widgets.evaluation.causes import KINDS, known_causes
from crew_widgets.evaluation.causes.scoring import cases_of, reason_is_right


@pytest.mark.parametrize("kind", KINDS)
def test_the_first_reason_is_the_known_cause(kind):
    assert known_causes(kinds=[kind], cases=2)["reason"].all()


def test_a_wrong_attribute_kind_or_word_counts_as_wrong():
    case = next(cases_of("stray_word_against", 1))
    e = cw.Crew(case.matcher).explain(case.left, case.right)
    assert reason_is_right(e, case)
    for wrong in (
        {"attributes": ("brand",)},
        {"kind": "unlike"},
        {"words": ()},
        {"words": e.words},
    ):
        assert not reason_is_right(replace(e, reasons=(replace(e.reasons[0], **wrong),)), case)


def test_removal_finds_a_leak_and_misses_a_blank():
    kinds = ["leaked_key", "benefit_of_the_doubt"]
    found = known_causes(WordLime, kinds=kinds, cases=1, word_samples=100)
    assert found["cluster"].tolist() == [True, False]
    assert not found["reason"].any()
