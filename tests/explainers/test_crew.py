"""The pipeline, against toy matchers with known answers."""

import dataclasses
import pickle
import random
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import LEFT, RIGHT, Recorder, additive, jaccard, shapley, without, words

import crew_widgets as cw
from crew_widgets.core import progress
from crew_widgets.method import embedders
from crew_widgets.method.signals import equation_1


def paper(matcher, **options):
    return cw.Crew.paper(matcher, embedder="ngrams", **options)


both_recipes = pytest.mark.parametrize("make", [cw.Crew, paper])
both_weighters = pytest.mark.parametrize("weighter", ["lime", "shap"])


def test_equal_words_are_separate_features():
    def reads_left(pairs):
        return [0.1 + 0.7 * ("sony" in left) for left, _ in pairs]

    e = cw.Crew(reads_left).explain("sony tv", "sony tv")
    assert [word.impact for word in e.words] == pytest.approx([0.7, 0, 0, 0], abs=1e-5)


@both_recipes
@both_weighters
@pytest.mark.parametrize("count", [1, 2, 3, 7, 20, 150])
def test_additive_effects_are_recovered(make, weighter, count):
    sizes = np.resize([0.001, -0.001, 0.3 / count, -0.4 / count, 0.5 / count], count)
    effects = {f"w{at}": size for at, size in enumerate(sizes)}
    names = list(effects)
    crew = make(additive(effects, 0.4), weighter=weighter)
    e = crew.explain(" ".join(names[: count // 2]), " ".join(names[count // 2 :]))
    assert [word.impact for word in e.words] == pytest.approx(sizes, abs=1e-5)
    for cluster in e.clusters:
        assert cluster.weight == pytest.approx(sum(sizes[list(cluster.indices)]), abs=1e-5)
    assert e.fit == pytest.approx(1)


@both_recipes
@pytest.mark.parametrize("weighter", ["lime", "shap", "mean"])
@pytest.mark.parametrize(
    "pair", [("a", ""), ("", "a b"), ("", ""), ({}, {"t": None}), (LEFT, RIGHT)]
)
def test_degenerate_pairs_under_a_constant_matcher(make, weighter, pair):
    e = make(lambda pairs: [0.3] * len(pairs), weighter=weighter).explain(*pair)
    assert e.score == 0.3
    assert all(abs(cluster.weight) < 1e-9 for cluster in e.clusters)
    text = repr(e) + re.sub(r"<style>.*?</style>", "", e.to_html(), flags=re.DOTALL)
    assert not re.search(r"(?<![a-z])(nan|inf)(?![a-z])", text, re.IGNORECASE)


@both_recipes
@both_weighters
def test_a_lone_cluster_weighs_its_effect(make, weighter):
    e = make(additive({"a": 0.8}, 0.1), weighter=weighter).explain("a", "")
    assert [cluster.weight for cluster in e.clusters] == pytest.approx([0.8])


texts = st.lists(
    st.sampled_from(["sony", "tv", "40", "black", "kdl-40", "$5", "lcd", "a"]), max_size=7
).map(" ".join)


@given(texts, texts, texts, st.integers(0, 99))
def test_clusters_partition_the_words_and_shapley_weights_add_up(a, b, c, seed):
    e = cw.Crew(jaccard, weighter="shap", seed=seed).explain({"x": a, "y": b}, {"x": c})
    assert sorted(i for cluster in e.clusters for i in cluster.indices) == list(range(len(e.words)))
    assert sum(cluster.weight for cluster in e.clusters) == pytest.approx(e.score - 0, abs=1e-8)
    strengths = [abs(cluster.weight) for cluster in e.clusters]
    assert strengths == sorted(strengths, reverse=True)
    for rank, cluster in enumerate(e.clusters):
        assert cluster.score_without == jaccard([without(e, [rank])])[0]


@pytest.mark.parametrize("seed", range(3))
def test_word_impacts_estimate_what_cluster_weights_do(seed):
    def steep(pairs):
        return 1 / (1 + np.exp(-12 * (np.array(jaccard(pairs)) - 0.5)))

    left, right = {"t": "Stars Come Out Mason Remix"}, {"t": "Stars Come Out Francis Remix"}
    singles = cw.Crew(steep, offset=50, cluster_samples=1024).explain(left, right)
    true = np.array([singles.clusters[rank].weight for rank in singles.labels])
    found = [w.impact for w in cw.Crew(steep, seed=seed).explain(left, right).words]
    assert np.linalg.norm(found - true) < 0.35 * np.linalg.norm(true)


def test_enumerated_shap_weights_are_shapley_values():
    e = cw.Crew(jaccard, weighter="shap", cluster_samples=4096).explain(LEFT, RIGHT)
    everyone = set(range(len(e.clusters)))
    exact = shapley(lambda team: jaccard([without(e, everyone - team)])[0], len(everyone))
    assert [cluster.weight for cluster in e.clusters] == pytest.approx(exact, abs=1e-8)
    assert all(cluster.interval == (cluster.weight,) * 2 for cluster in e.clusters)


@both_recipes
@both_weighters
def test_a_seed_fixes_the_result_and_leaves_global_generators_alone(make, weighter):
    def state():
        of_numpy = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), of_numpy, torch.get_rng_state().tolist()))

    crew = make(jaccard, weighter=weighter, seed=3)
    first, before = crew.explain(LEFT, RIGHT), state()
    assert crew.explain(LEFT, RIGHT) == first
    assert crew.explain_many([("a b", "c"), (LEFT, RIGHT)])[1] == first
    assert state() == before
    assert make(jaccard, weighter=weighter, seed=4).explain(LEFT, RIGHT).words != first.words


def test_many_samples_come_in_batches_once_each_with_progress(monkeypatch, capsys):
    def no_gradients(pairs):
        assert not torch.is_grad_enabled()
        return jaccard(pairs)

    monkeypatch.setattr(progress, "PATIENCE", 0)
    matcher = Recorder(no_gradients)
    e = paper(matcher, word_samples=5000, batch_size=64).explain(LEFT, RIGHT)
    assert max(map(len, matcher.batches)) == 64
    assert e.n_calls == len(matcher.pairs) == len(set(map(repr, matcher.pairs))) < 5000
    assert "calls" in capsys.readouterr().err


def test_effort_and_difficulty_set_the_number_of_calls():
    left, right = (" ".join(f"{letter}{at}x" for at in range(15)) for letter in "ab")

    def noisy(pairs):
        return [random.Random(repr(pair)).random() for pair in pairs]

    def calls(matcher, **options):  # without the importance signal, all get the same clusters
        return cw.Crew(matcher, importance=0, offset=0.9, **options).explain(left, right).n_calls

    assert (
        calls(additive({f"a{at}x": 0.002 * 1.3**at for at in range(15)}))
        < calls(noisy)
        < calls(noisy, effort=3)
    )


@both_recipes
@both_weighters
@pytest.mark.parametrize("cap", [80, 130, 400])
def test_a_cap_on_calls_holds_for_a_yes_no_matcher(make, weighter, cap):
    matcher = Recorder(lambda pairs: ["Yes." if s > 0.4 else "no" for s in jaccard(pairs)])
    e = make(matcher, weighter=weighter, max_calls=cap).explain(LEFT, RIGHT, counterfactual=True)
    assert e.score == 1
    assert e.n_calls == len(matcher.pairs) <= cap


def test_each_signal_can_be_turned_off():
    crew = paper(jaccard)
    for name in ("semantic", "schema", "importance"):
        on, off = (c.explain(LEFT, RIGHT) for c in (crew, crew.with_options(**{name: 0})))
        assert {getattr(c.signals, name) for c in off.clusters if c.signals} == {0}
        assert off.clustering.cost != on.clustering.cost


def test_importance_relatedness_is_the_papers_equation():
    related = equation_1(np.array([1.0, 0.5, -0.25, 0.0]))
    assert related[0, 1:] == pytest.approx([0.5 * 0.75, -0.25 * 0.625, 0])


def test_own_weighter_and_embedder():
    class LeaveOneOut:
        def weigh(self, score, n_features, n_samples, rng):
            return score(np.ones((1, n_features), bool)) - score(~np.eye(n_features, dtype=bool))

    def by_length(found):
        return np.eye(12)[[len(word) for word in found]]

    crew = cw.Crew(jaccard, weighter=LeaveOneOut(), embedder=by_length, schema=0, importance=0)
    e = crew.explain(LEFT, RIGHT)
    assert cw.Crew(jaccard, **e.settings).explain(LEFT, RIGHT) == e
    assert all(len({len(word.text) for word in c.words}) == 1 for c in e.clusters)
    assert [c.weight for c in e.clusters] == pytest.approx(
        [e.score - c.score_without for c in e.clusters]
    )


def test_mean_weights():
    for cluster in cw.Crew(jaccard, weighter="mean").explain(LEFT, RIGHT).clusters:
        assert cluster.weight == pytest.approx(np.mean([word.impact for word in cluster.words]))


def test_a_transformer_embedder_loads_once_and_bounds_its_cache(tiny, tmp_path, monkeypatch):
    model, tokenizer = tiny()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    monkeypatch.setattr(embedders, "CACHED_WORDS", 5)
    loads = embedders._load_transformer.cache_info().misses
    first, second = (cw.Crew(jaccard, embedder=tmp_path).explain(LEFT, RIGHT) for _ in range(2))
    assert first.labels == second.labels
    assert embedders._load_transformer.cache_info().misses == loads + 1
    assert len(embedders._load_transformer(str(tmp_path))._vectors) == 5


def test_an_embedder_that_cannot_load_names_the_offline_choice(tmp_path):
    matcher = Recorder()
    with pytest.raises(ValueError, match='embedder="ngrams"'):
        cw.Crew(matcher, embedder=tmp_path).explain(LEFT, RIGHT)
    assert len(matcher.pairs) <= 2


@pytest.mark.parametrize(
    "shape",
    [list, pd.Series, torch.tensor, lambda s: np.c_[s], lambda s: np.c_[1 - s, s]],
)
def test_every_form_of_matcher_output(shape):
    e = cw.Crew(lambda pairs: shape(np.array(jaccard(pairs)))).explain("a b c", "a")
    assert e.score == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (lambda n: [np.nan] * n, "NaN"),
        (lambda n: [1.7] * n, r"outside \[0, 1\]"),
        (lambda n: np.zeros((n, 3)), "shape"),
        (lambda n: [0.5] * (n + 1), "shape"),
        (lambda n: ["maybe"] * n, "must return numbers"),
        (lambda n: None, "must return numbers"),
    ],
)
def test_bad_matcher_output(output, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        cw.Crew(lambda pairs: output(len(pairs))).explain(LEFT, RIGHT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weighter": "shapp"}, "Did you mean 'shap'"),
        ({"treshold": 0.4}, "Did you mean 'threshold'"),
        ({"threshold": 2}, "between 0 and 1"),
        ({"seed": 1.5}, "whole number"),
        ({"semantic": -1}, "at least 0"),
        ({"word_samples": 5}, "word_samples=5 is too"),
        ({"max_calls": 10}, "max_calls=10 is too"),
    ],
)
def test_bad_options_fail_before_any_call(options, cause):
    matcher = Recorder()
    with pytest.raises((ValueError, TypeError), match=cause):
        cw.Crew(matcher, **options).explain(LEFT, RIGHT)
    assert not matcher.pairs


def test_the_word_limit():
    with pytest.raises(ValueError, match="more than 5,000 words"):
        cw.Crew(jaccard).explain("a " * 10**6, "b")


@pytest.mark.parametrize("at_batch", range(1, 9))
def test_ctrl_c_stops_the_work_at_any_stage(at_batch):
    def interrupted_once(pairs):
        if len(matcher.batches) == at_batch:
            raise KeyboardInterrupt
        return jaccard(pairs)

    matcher = Recorder(interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        cw.Crew(matcher, offset=0.6).explain(LEFT, RIGHT)
    assert len(matcher.batches) == at_batch


@both_recipes
@pytest.mark.parametrize("options", [{}, {"weighter": "shap", "seed": 4}, {"missing": np.nan}])
def test_the_settings_make_the_explanation_again(make, options, tmp_path):
    def matcher(pairs):
        blanks = [sum(value != value for r in pair for value in r.values()) for pair in pairs]
        return np.array(jaccard(pairs)) / (1 + np.array(blanks))

    e = make(matcher, **options).explain(LEFT, RIGHT)
    e.save(tmp_path / "e.json")
    for settings in (e.settings, cw.load(tmp_path / "e.json").settings):
        assert cw.Crew(matcher, **settings).explain(LEFT, RIGHT) == e


def test_a_slow_matcher_shows_the_verdict_then_the_reasons_before_the_weights(capsys):
    shown = []

    def slow(pairs):
        shown.append(capsys.readouterr().err)
        time.sleep(0.05)
        return jaccard(pairs)

    e = cw.Crew(slow, offset=0.6).explain(LEFT, RIGHT)
    assert "NON-MATCH, score 0.4545" in shown[1]
    assert str(e.reasons[0])[:30] in "".join(shown)


def test_an_explanation_is_frozen_plain_data():
    e = cw.Crew(lambda pairs: jaccard(pairs)).explain(LEFT, RIGHT)
    with pytest.raises(dataclasses.FrozenInstanceError):
        e.score = 1
    with pytest.raises(TypeError):
        e.settings["seed"] = 1
    copy = pickle.loads(pickle.dumps(e))
    assert copy == e
    assert copy.live is None
    assert e.to_frame("words").text.tolist() == words(LEFT) + words(RIGHT)
    assert e.to_frame().weight.tolist() == [cluster.weight for cluster in e.clusters]
    assert repr(e).startswith("NON-MATCH score 0.455")


def test_a_plain_explanation_loads_no_heavy_library():
    code = (
        "import sys, crew_widgets as cw; cw.Crew(lambda p: [0.5] * len(p)).explain('a b', 'c');"
        "print([m for m in ('torch', 'transformers', 'captum', 'shap') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_each_matcher_of_a_comparison_gives_reasons_at_its_own_threshold():
    strict = cw.Crew(jaccard, threshold=0.95)
    both = cw.Crew(jaccard, threshold=0.3).compare(strict, [(LEFT, RIGHT)]).explain(0)
    for e in (both.first, both.second):
        assert e.reasons
        assert all(r.is_match == (r.score >= e.threshold) for r in e.reasons)
    assert (both.first.is_match, both.second.is_match) == (True, False)


def test_the_first_use_leaves_the_global_generator_alone():
    code = (
        "import random, crew_widgets as cw; before = random.getstate();"
        "cw.Crew(lambda p: [0.5] * len(p)).explain('a b', 'c'); assert random.getstate() == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
