"""From coarse to fine: long pairs cost little more than short ones."""

import random

import pytest
from toys import Recorder, jaccard, words

import crew_widgets as cw
from crew_widgets.matchers.protocol import Matcher


def long_pair(count, seed, marks=()):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("abcdefghij", k=5)) for _ in range(count)]
    for mark, at in zip(marks, rng.sample(range(count), len(marks)), strict=True):
        texts[at] = mark
    return {"t": " ".join(texts[: count // 2])}, {"t": " ".join(texts[count // 2 :])}


def needing(marks):
    def matcher(pairs):
        found = [words(left) + words(right) for left, right in pairs]
        return [0.1 + 0.7 * set(marks).issubset(w) + len(w) / 40_000 for w in found]

    return matcher


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("marks", [["KEY"], ["KEY", "LOCK"]])
def test_the_deciding_words_are_found_among_two_thousand(marks, seed):
    short, e = (cw.Crew(needing(marks)).explain(*long_pair(n, seed, marks)) for n in (200, 2000))
    strong = [word.text for c in e.clusters if c.weight > 0.1 for word in c.words]
    assert sorted(strong) == marks
    assert e.n_calls <= min(600, 3 * short.n_calls)
    assert len(e.clusters) < 12


def test_a_long_pair_where_every_word_matters_stays_cheap():
    left, right = long_pair(2000, 0)
    right["t"] = " ".join(words(left)[:500] + words(right)[500:])
    e = cw.Crew(jaccard).explain(left, right)
    assert e.n_calls <= 600
    assert e.clusters[e.labels[10]].weight > 0 > e.clusters[e.labels[900]].weight


def test_a_costly_matcher_gets_sixty_calls_for_forty_words():
    class Costly(Recorder, Matcher):
        costly = True

    matcher = Costly(needing(["KEY"]))
    e = cw.Crew(matcher).explain(*long_pair(40, 0, ["KEY"]))
    assert len(matcher.pairs) == e.n_calls <= 60
    assert [word.text for word in e.reasons[0].words] == ["KEY"]
