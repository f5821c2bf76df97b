import asyncio

import pytest
from toys import LEFT, RIGHT, jaccard

import crew_widgets as cw
from crew_widgets.matchers.answers import call
from crew_widgets.matchers.verdicts import verdict

PAIR = [(LEFT, RIGHT)]
YES = [
    "Yes!",
    " YES\n",
    "**Yes** - the model numbers agree, and there is no conflict.",
    "Yes, although the prices are not the same.",
    "Yes they are.",
    "Yes: both are the 40-inch model",
    '"yes"',
    "Answer: Yes",
    "Match: true",
    "No price is given. The titles agree.\n\nFinal answer: **yes**",
    "The titles agree and no field conflicts.\nYes.",
    "These two records refer to the same product.",
    "<think>No, wait. Answer: no?</think>\nYes",
    "<answer>yes</answer>",
    '{"match": true, "reason": "no conflict; answer: no"}',
    '```json\n{"reasoning": "no doubt", "is_match": "yes", "confidence": 0.2}\n```',
    '{"match": true, "reason": "the tit',
    "{'same_entity': True}",
    '{"different": false}',
    {"answer": "Yes."},
]
NO = [
    "No, because the same brand makes both, yes, but the sizes differ.",
    "no because of the year",
    "No. Yes, the names agree, but the dates do not.",
    "Not a match.",
    "No match",
    "Match: no",
    "Match? No.",
    "They are not the same.",
    "They don't match, as the sizes differ.",
    "They are different products.",
    "1. The brands agree.\n2. The sizes differ.\nTherefore, the answer is no.",
    'Here you are: {"fields": {"match": true}, "match": false, "confidence": 0.9}',
    {"match": False},
]
NEITHER = [
    "",
    "N/A",
    "None",
    "Maybe",
    "Not sure.",
    "No idea",
    "No information is given.",
    "No doubt they are the same",
    "No, I cannot tell from these.",
    "Nothing to compare",
    "I'm sorry, I can't help with that.",
    "Yes and no",
    "Yes, or no?",
    "Yes/No",
    "Yes.\nNo.",
    "Answer: no idea",
    "Similar, but hard to say",
    "1. Compare the titles",
    "Match the titles first",
    "Error 429: no quota",
    "<think>No, the sizes",
    '{"match": null}',
    '{"match": tr',
    '{"error": "no"}',
    '{"match": true, "answer": "no"}',
    '{"fields": {"match": false}, "mat',
    {"label": "LABEL_0", "score": 0.9},
]


@pytest.mark.parametrize(("answers", "score"), [(YES, 1), (NO, 0)])
def test_answers_in_words_and_json(answers, score):
    assert [answer for answer in answers if verdict(answer) != score] == []
    assert call(lambda pairs: answers, PAIR * len(answers)).tolist() == [score] * len(answers)


@pytest.mark.parametrize("answer", NEITHER, ids=str)
def test_an_unreadable_answer_is_never_a_no(answer):
    with pytest.raises(TypeError, match="say yes or no") as error:
        call(lambda pairs: ["no", answer], PAIR * 2)
    assert repr(str(answer)) in str(error.value)


def test_probabilities_among_words():
    answers = ["0.25", '{"match_probability": 0.75}', True, "no", 0.5]
    assert call(lambda pairs: answers, PAIR * 5).tolist() == [0.25, 0.75, 1, 0, 0.5]
    with pytest.raises(ValueError, match="outside"):
        call(lambda pairs: ['{"score": 85}'], PAIR)


def test_a_cut_answer_counts_only_if_it_opens_with_a_whole_verdict():
    cut = ["No, the sizes dif", '{"match": true, "rea', "No", "0.", "The names agree. Yes.", "Ye"]
    assert [verdict(text, cut=True) for text in cut] == [0, 1, None, None, None, None]


def test_async_functions_share_one_loop_also_inside_a_running_one():
    gate = asyncio.Semaphore(1)  # like a client's connections, it is tied to its first loop

    async def one(pair):
        async with gate:
            await asyncio.sleep(0)
            return jaccard([pair])[0]

    async def many(pairs):
        return await asyncio.gather(*map(one, pairs))

    async def in_a_notebook():
        return cw.Crew(many).explain(LEFT, RIGHT)

    expected = cw.Crew(jaccard).explain(LEFT, RIGHT)
    assert cw.Crew(many).explain(LEFT, RIGHT).clusters == expected.clusters
    assert asyncio.run(in_a_notebook()).clusters == expected.clusters
    assert call(lambda pairs: list(map(one, pairs)), PAIR * 2).tolist() == jaccard(PAIR * 2)


def test_an_async_functions_error_reaches_the_caller():
    async def fail(pairs):
        raise KeyError("title")

    with pytest.raises(KeyError, match="title"):
        call(fail, PAIR)


def test_a_matcher_cannot_change_the_records():
    record = {"phones": ["1"]}
    call(lambda pairs: [pairs[0][0]["phones"].append("2") or 1], [(record, record)])
    assert record == {"phones": ["1"]}
