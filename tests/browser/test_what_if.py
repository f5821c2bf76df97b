"""The live widget: the score on show is always the matcher's own for the records on show."""

import random
import re

import pytest
import view_examples
from playwright.sync_api import expect
from toys import LEFT, RIGHT, Recorder, jaccard, same_time, without, words
from view_examples import explained, short
from widget_host import Host

import crew_widgets as cw


def by_place(pairs):
    """Moves with any change to any word, its order or its attribute."""
    texts = [
        repr([value.split() for record in pair for value in record.values()]) for pair in pairs
    ]
    return [random.Random(text).uniform(0.01, 0.99) for text in texts]


def expect_true_score(host, e, matcher=jaccard):
    host.answer()
    score = matcher([host.records(e)])[0]
    assert float(host.score.text_content()) == pytest.approx(score, abs=5.1e-4)
    assert host.verdict.text_content() == ("MATCH" if score >= 0.5 else "NON-MATCH")


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.examples) for seed in range(2, 8))]
)
def test_a_random_walk_never_shows_a_false_score(page, seed):
    rng, e = random.Random(seed), short(by_place)
    host = Host(page, e.widget())
    host.root.locator("summary").first.click()

    def click(selector):
        """Without waiting for the page to stand still, which would make the walk ten times slower."""
        script = (
            "(all, at) => (all = all.filter(x => x.checkVisibility()))[at % all.length]?.click()"
        )
        host.root.locator(selector).evaluate_all(script, rng.randrange(1000))

    def type_something():
        if not (editor := host.root.locator("textarea:visible")).count():
            click("[data-edit]")
        held = editor.input_value().split()
        more = rng.sample([*words(LEFT), *words(RIGHT), "new"], rng.randrange(3))
        held = rng.sample(held, len(held)) if rng.random() < 0.3 else held
        editor.fill(" ".join([word for word in held if rng.random() < 0.8] + more))

    steps = {
        lambda: click("[data-keep]"): 6,
        type_something: 5,
        lambda: click("[data-edit]"): 2,
        lambda: click("[data-trial]"): 2,
        lambda: page.keyboard.press(rng.choice(["Enter", "Escape"])): 2,
        lambda: click("[data-reset]"): 1,
        lambda: click("[data-flip]"): 0.5,
        lambda: page.clock.run_for(400): 2,  # a question goes out, and its answer comes late
    }
    seen = set()
    for _ in range(25):
        for step in rng.choices(list(steps), list(steps.values()), k=3):
            step()
        if host.score.text_content() != "…":  # even before the kernel has answered
            assert float(host.score.text_content()) == pytest.approx(
                by_place([host.records(e)])[0], abs=5.1e-4
            )
        expect_true_score(host, e, by_place)
        seen.add(host.score.text_content())
    assert len(seen) > 12


def test_a_reason_is_tried_and_taken_back(page):
    host = Host(page, (e := short()).widget())
    host.button("Try it").click()
    assert host.records(e) == (e.reasons[0].left, e.reasons[0].right)
    host.expect_score(0.6)
    expect(host.verdict).to_have_text("MATCH")
    expect(host.status).to_contain_text("was NON-MATCH 0.455")
    expect(host.root.locator(".crew-meter:visible")).to_have_count(0)
    host.button("Try it").click()
    assert host.records(e) == (LEFT, RIGHT)
    host.expect_score(e.score)


@pytest.mark.parametrize("action", ["untick", "edit"])
def test_the_verdict_stays_in_view_on_a_long_pair(page, action):
    page.set_viewport_size({"width": 700, "height": 260})
    host = Host(page, (e := view_examples.long()).widget())
    host.keep(3).uncheck() if action == "untick" else host.edit("right price").fill("762.99")
    assert page.evaluate("scrollY") > 60
    expect_true_score(host, e)
    expect(host.verdict).to_be_in_viewport(ratio=1)
    expect(host.score).to_be_in_viewport(ratio=1)


def test_nothing_is_struck_or_counted_unseen(page):
    host = Host(page, (e := short()).widget())
    host.button("What would flip this?").click()
    host.answer()
    expect(host.root.locator("[data-found]")).to_contain_text(
        str(host.widget.explanation.counterfactual)
    )
    assert host.records(e) == (LEFT, RIGHT)

    host.edit("right time").fill("5:49")
    host.button("Edit right time").click()
    assert host.records(e) == (LEFT, {**RIGHT, "time": "5:49"})
    expect_true_score(host, e)
    host.button("Reset").click()
    assert host.records(e) == (LEFT, RIGHT)

    host.keep(0).uncheck()
    editor = host.edit("left title")
    expect(editor).to_have_value("Stars Come Out Remix")
    editor.fill("Mason Stars Come Out Remix")
    editor.press("Enter")
    expect_true_score(host, e)
    assert host.records(e)[0]["title"] == "Mason Stars Come Out Remix"
    host.keep(1).uncheck()
    expect_true_score(host, e)
    assert host.records(e)[0]["title"] == "Mason Remix"


def test_unticking_and_editing_give_one_score_under_truncation(page, tiny):
    matcher = cw.TransformerMatcher(*tiny(), max_length=14)
    left, right = {"t": "red big old cat sat on the mat by the door all day"}, {"t": "red cat"}
    e = explained(matcher, left, right, {"big old": 0.3})
    assert not all(word.seen for word in e.words)
    host, true = Host(page, e.widget()), cw.Crew(matcher).score([without(e, [0])])[0]
    host.keep(0).uncheck()
    host.answer()
    host.expect_score(true)
    host.button("Reset").click()
    host.edit("left t").fill(without(e, [0])[0]["t"])
    host.answer()
    host.expect_score(true)


def test_a_flip_starts_from_the_edits(page):
    host = Host(page, (e := short(same_time)).widget())
    host.edit("left genre").fill("Polka")
    host.button("What would flip this?").click()
    host.answer()
    assert host.records(e) == ({**LEFT, "genre": "Polka"}, RIGHT)
    host.root.locator("[data-found]").get_by_role("button").click()
    expect_true_score(host, e, same_time)
    expect(host.verdict).to_have_text("MATCH")
    assert host.records(e)[0]["genre"] == "Polka"
    assert host.widget.explanation.counterfactual is None  # it is not the explained pair's
    host.keep(1).uncheck()
    expect(host.root.locator("[data-found]")).to_be_hidden()


def test_it_says_that_nothing_flips(page):
    host = Host(page, short(lambda pairs: [0.2] * len(pairs)).widget())
    host.button("What would flip this?").click()
    host.answer()
    expect(host.root.locator("[data-found]")).to_contain_text("Found no small edit")


def test_of_the_questions_that_wait_only_the_last_is_put(page):
    host = Host(page, (e := short(matcher := Recorder())).widget())
    matcher.batches.clear()
    editor = host.edit("right time")
    for text in ("5", "5:", "5:4", "5:49"):
        editor.fill(text)
        page.clock.run_for(1000)
    expect(host.score).to_have_text("…")
    assert host.answer() == 2
    assert {right["time"] for _, right in matcher.pairs} == {"5", "5:49", RIGHT["time"]}
    expect_true_score(host, e)


def test_it_tells_of_silence_errors_and_interrupts_and_recovers(page):
    troubles = []

    def matcher(pairs):
        if troubles:
            raise troubles.pop()
        return jaccard(pairs)

    host = Host(page, (e := short(matcher)).widget())
    host.edit("right time").fill("5:49")
    page.clock.run_for(5000)
    expect(host.status).to_contain_text("No answer from the kernel")
    page.evaluate("outbox.length = 0")
    for trouble, told in (
        (KeyboardInterrupt(), "interrupted"),
        (OSError("bad api_key=abc123"), "bad api_key=***"),
    ):
        troubles.append(trouble)
        host.button("Ask again").click()
        host.answer()
        expect(host.status).to_contain_text(told)
        expect(host.verdict).to_have_text("NO SCORE")
    host.button("Ask again").click()
    expect_true_score(host, e)


def test_it_says_that_the_model_has_changed(page):
    model = [jaccard]
    host = Host(page, short(lambda pairs: model[0](pairs)).widget())
    model[0] = same_time
    host.keep(0).uncheck()  # its score is stored, from the old model
    host.answer()
    expect(host.status).to_contain_text("The model has changed")
    expect(host.score).to_have_text("…")
    host.button("Try it").click()
    expect(host.score).to_have_text("…")
    host.button("Reset").click()
    expect(host.status).to_contain_text("The model has changed")


def test_edits_keep_their_values_types(page):
    matcher = Recorder(lambda pairs: [0.9 if a == b else 0.1 for a, b in pairs])
    left, right = {"price": 20, "tags": ["a b", "c"]}, {"price": 19.99, "tags": ["a b", "d"]}
    host = Host(page, explained(matcher, left, right, {"c d": -0.4}).widget())
    editor = host.edit("left price")
    editor.fill("cheap")
    host.answer()
    expect(host.status).to_contain_text(re.compile("left.price.*cheap"))
    editor.fill("19.99")
    host.keep(0).uncheck()
    host.answer()
    host.expect_score(0.9)
    host.edit("left tags").press("Enter")  # looked at, a list keeps its struck word struck
    host.answer()
    host.expect_score(0.9)
    host.edit("left tags").fill("a b | e")
    host.answer()
    assert ({"price": 19.99, "tags": ["a b", "e"]}, {**right, "tags": ["a b"]}) in matcher.pairs
    host.expect_score(0.1)
