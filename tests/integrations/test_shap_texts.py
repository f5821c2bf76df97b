"""SHAP's programs for texts, run with `shap.Explainer` and with only that name changed."""

import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
import transformers
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from toys import shapley

import crew_widgets as cw
from crew_widgets.integrations.texts import parse

matplotlib.use("agg")
PAIRS = [("sony kdl-40 tv $5.99", "sony tv"), ("red pen", "pen")]


def pipeline(tiny, family="bert", call=None, **config):
    model, tokenizer = tiny(family, **config)
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer, **call or {})


def own_scores(pipe, text):
    found = {answer["label"]: answer["score"] for answer in pipe([text], top_k=None)[0]}
    return [found[name] for name in pipe.model.config.id2label.values()]


def totals(values):
    return np.array(
        [values[at].base_values + values[at].values.sum(0) for at in range(len(values))]
    )


def overlap(texts):
    sides = [[set(side.split()) for side in text.split("[SEP]")] for text in texts]
    return np.array([0.1 + 0.8 * len(a & b) / max(len(a | b), 1) for a, b in sides])


def two_columns(texts):
    return np.stack([1 - overlap(texts), overlap(texts)], axis=1)


@pytest.mark.parametrize(
    ("family", "joint", "num_labels"),
    [
        ("bert", " [SEP] ", 2),
        ("roberta", "</s></s>", 3),
        ("distilbert", " ", 2),
        ("bert", " [SEP] ", 1),
    ],
)
def test_the_pipeline_program_has_shaps_shapes_and_indexing(tiny, family, joint, num_labels):
    pipe = pipeline(tiny, family, {"top_k": None}, num_labels=num_labels)
    texts, last = [joint.join(pair) for pair in PAIRS], num_labels - 1

    def program(explainer_class):
        values = explainer_class(pipe, pipe.tokenizer)(texts, max_evals=60, silent=True)
        name = f"LABEL_{last}"
        return values, values[0], values[0, :, last], values[:, :, name], values[1, :, name]

    ours, theirs = program(cw.CrewExplainer), program(shap.Explainer)
    for our, their in zip(ours, theirs, strict=True):
        assert our.shape == their.shape
        assert np.shape(our.base_values) == np.shape(their.base_values)
        assert np.array_equal(our.output_names, their.output_names)
    assert ours[0].feature_names == theirs[0].feature_names
    assert ours[1].data.tolist() == theirs[1].data.tolist()
    assert totals(ours[0]) == pytest.approx(totals(theirs[0]), abs=1e-5)
    frame = [name in ("", pipe.tokenizer.sep_token) for name in ours[2].feature_names]
    assert (ours[2].values == 0).tolist() == frame


@pytest.mark.parametrize("rows", [slice(1), slice(2)])
def test_shaps_plots_draw_the_tokens(tiny, rows):
    texts = ["<b> tv $5 $6 [SEP] tv </script>", "pen [SEP] pen"][rows]
    values = cw.CrewExplainer(two_columns, tiny()[1], output_names=["no", "yes"])(texts)
    for part in (values, values[0], values[:, :, "yes"], values[0, :, 1]):
        assert "script" in shap.plots.text(part, display=False)
    for draw in (
        lambda: shap.plots.bar(values[:, :, 1].mean(0), show=False),
        lambda: shap.plots.bar(values[0, :, "yes"], show=False),
        lambda: shap.plots.waterfall(values[0, :, 1], show=False),
        lambda: shap.plots.force(values[0, :, 1], matplotlib=True, show=False),
    ):
        draw()
        plt.gcf().canvas.draw()
        assert any("tv" in text.get_text() for text in plt.gcf().findobj(plt.Text))
        plt.close("all")


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: pd.DataFrame(rows).assign(label=1),
        pl.DataFrame,
        lambda rows: pd.DataFrame(rows).to_dict("list"),
        lambda rows: (tuple(row.values()) for row in rows),
    ],
)
def test_text_and_text_pair_score_as_the_pipeline_scores_them(tiny, family, form):
    pipe = pipeline(tiny, family)  # its top_k of 1 hides the other label from SHAP's own wrapper
    rows = [{"text": "a [SEP] tv", "text_pair": "tv"}]
    values = (explainer := cw.CrewExplainer(pipe, pipe.tokenizer))(form(rows))
    assert values.shape == (1, len(pipe.tokenizer(**rows[0])["input_ids"]), 2)
    assert totals(values)[0] == pytest.approx(own_scores(pipe, rows[0]), abs=1e-5)
    e = explainer.explain(values)
    assert (e.left, e.right) == ("a [SEP] tv", "tv")
    assert values.base_values[0] == pytest.approx([1 - e.base_score, e.base_score], abs=1e-5)


def test_a_pipeline_needs_no_masker_and_keeps_its_options(tiny):
    pipe = pipeline(tiny, call={"function_to_apply": "none", "truncation": True, "max_length": 6})
    texts = pd.Series(["a b [SEP] c d e f"], index=[7])
    values = (explainer := cw.CrewExplainer(pipe))(texts)
    assert totals(values)[0] == pytest.approx(own_scores(pipe, texts[7]), abs=1e-5)
    e = explainer.explain(values)
    assert e.is_match is None
    assert [word.text for word in e.words if word.seen] == ["a", "b", "c"]
    assert not values[0].values[5:].any()


@pytest.mark.parametrize(
    "function",
    [overlap, two_columns, lambda x: logit(overlap(x.tolist())), lambda x: overlap(x)[:, None]],
)
@pytest.mark.parametrize("masker", ["bert", r"\W+"])
def test_a_function_of_texts(tiny, function, masker):
    masker = tiny()[1] if masker == "bert" else shap.maskers.Text(masker)
    texts = np.array(["a & b [SEP] & a", "x [SEP] y"])
    ours = cw.CrewExplainer(function, masker)(texts, fixed_context=1, batch_size=3)
    theirs = shap.Explainer(
        lambda x: function(np.array([t if "[SEP]" in t else "[SEP]" for t in x])), masker
    )(texts, max_evals=10, silent=True)
    assert (ours.shape, ours.output_names) == (theirs.shape, theirs.output_names)
    assert totals(ours) == pytest.approx(function(texts))


@pytest.mark.parametrize("has_offsets", [True, False])
def test_a_token_gets_the_weight_of_its_own_word(tiny, has_offsets):
    effects = {"kdl-40": 0.3, "pen": -0.2}

    def function(texts):
        return [0.4 + sum(effects.get(word, 0) for word in text.split()) for text in texts]

    fast = tiny()[1]

    def slow(text):  # it takes no return_offsets_mapping
        return fast(text)

    slow.convert_ids_to_tokens = fast.convert_ids_to_tokens
    slow.get_special_tokens_mask = fast.get_special_tokens_mask
    masker = fast if has_offsets else shap.maskers.Text(slow)
    for text in ("a kdl-40 [SEP] b pen", {"text": "a kdl-40", "text_pair": "b pen"}):
        joined = (
            function
            if isinstance(text, str)
            else lambda rows: function(" ".join(r.values()) for r in rows)
        )
        row = cw.CrewExplainer(joined, masker, offset=100)([text])[0]
        found = dict(zip(row.feature_names, row.values.round(6), strict=True))
        assert {name: value for name, value in found.items() if value} == {
            "k": 0.075,
            "dl": 0.075,
            "-": 0.075,
            "40": 0.075,
            "pen": -0.2,
        }


@pytest.mark.parametrize("link", [shap.links.identity, shap.links.logit])
def test_every_output_gets_its_own_shapley_values(tiny, link):
    def function(texts):
        has = np.array([[word in text.split() for word in "abc"] for text in texts], dtype=float)
        return softmax(np.stack([has[:, 0] * has[:, 1], 2 * has[:, 2], -has[:, 1]], axis=1), axis=1)

    explainer = cw.CrewExplainer(function, tiny()[1], link, offset=100)
    row = explainer(["a b [SEP] c"], level="words")[0]
    for output in range(3):

        def value(team, output=output):
            return link(function([" ".join("abc"[at] for at in team)])[0, output])

        assert row.values[:, output] == pytest.approx(shapley(value, 3))
    assert explainer(["a b [SEP] c"], level="words", outputs=[2]).values[0] == pytest.approx(
        row.values[:, 2:]
    )


@pytest.mark.parametrize(
    "function", [two_columns, lambda x: two_columns(x) * 3 - 1, lambda x: 3 * overlap(x) - 1]
)
def test_max_evals_holds_over_all_outputs(tiny, function):
    seen = []

    def counted(texts):
        seen.extend(texts)
        return function(texts)

    text = "a b c d e f g h [SEP] a b c d e x y z"
    values = cw.CrewExplainer(counted, tiny()[1], offset=100)([text], max_evals=150)
    assert 100 < len(seen) <= 150
    assert totals(values) == pytest.approx(function([text]))


def test_a_result_leads_to_the_widget_with_no_model_call(tiny):
    calls = []
    explainer = cw.CrewExplainer(lambda x: calls.append(x) or two_columns(x), tiny()[1])
    texts = ["a b [SEP] a c d", "x [SEP] x"]
    values, count = explainer(texts), len(calls)
    for part in (values[1], values[1, :, 1], values[:, :, "Output 1"][1], values[1:]):
        assert explainer.explain(part).right == "x"
    first, second = explainer.explain(values)
    assert len(calls) == count
    assert [first.score, second.score] == pytest.approx(overlap(texts))
    assert (first.is_match, second.is_match) == (False, True)
    assert first.widget().explanation is first
    for lost in (values[:, :, 1].mean(0), pickle.loads(pickle.dumps(values))):
        with pytest.raises(ValueError, match=r"values\[row\]"):
            explainer.explain(lost)


@pytest.mark.parametrize(
    ("names", "options", "is_match"),
    [
        (["match", "non-match"], {}, False),
        (["cat", "dog"], {}, None),
        (["cat", "dog"], {"match_label": "dog"}, True),
    ],
)
def test_only_a_pairs_match_probability_gets_a_verdict(tiny, names, options, is_match):
    explainer = cw.CrewExplainer(two_columns, tiny()[1], output_names=names, **options)
    assert explainer.explain(["x [SEP] x"]).is_match is is_match
    single = cw.CrewExplainer(lambda x: expit([len(t) for t in x]), tiny()[1]).explain(["x y"])
    assert (single.is_match, single.reasons) == (None, ())


@pytest.mark.parametrize(
    ("family", "text", "records"),
    [
        ("bert", "[CLS] a  b [SEP] c [SEP]", ("a  b", "c")),
        ("bert", "a [SEP]", ("a", "")),
        ("bert", " [SEP] b [SEP]", ("", "b")),
        ("roberta", "<s>a</s></s>b</s>", ("a", "b")),
        ("roberta", "a [SEP] b", ("a", "b")),
        (
            "bert",
            "a [SEP] b [SEP] c [SEP] d",
            ({"field 1": "a", "field 2": "b"}, {"field 1": "c", "field 2": "d"}),
        ),
        (
            "bert",
            "COL beer name VAL x y COL abv VAL  [SEP] COL beer name VAL COL abv VAL 5 %",
            ({"beer name": "x y", "abv": ""}, {"beer name": "", "abv": "5 %"}),
        ),
    ],
)
def test_a_text_is_read_as_records(tiny, family, text, records):
    assert parse(text, tiny(family)[1]).records == records


@given(st.lists(st.sampled_from(["a", " ", "[SEP]", "COL x VAL ", "</s>", "\n", "北"]), max_size=9))
def test_any_text_reaches_the_model_as_written(parts):
    text = parse("".join(parts), None)
    assert text.with_records(*text.records) == "".join(parts)


def test_a_filled_blank_stands_clear_of_the_markers():
    text = parse("COL a VAL COL b VAL 1 [SEP] COL a VAL", None)
    filled = text.with_records({"a": "x", "b": "1"}, {"a": "y"})
    assert filled == "COL a VAL x COL b VAL 1 [SEP] COL a VAL y"


def test_wrong_use_says_what_to_pass(tiny):
    model, tokenizer = tiny()
    explainer = cw.CrewExplainer(overlap, tokenizer)
    for error, advice, call in (
        (TypeError, r"\[text\]", lambda: explainer("a [SEP] b")),
        (TypeError, "leave the tokenizer out", lambda: explainer(cw.demo.pairs(2))),
        (TypeError, "leave the tokenizer out", lambda: explainer([({"a": "x"}, {"a": "y"})])),
        (TypeError, "FrameMatcher", lambda: cw.CrewExplainer(overlap, np.zeros((3, 2)))),
        (TypeError, "transformers.pipeline", lambda: cw.CrewExplainer(model, tokenizer)),
        (ValueError, "empty", lambda: explainer([])),
        (ValueError, "max_evals=4", lambda: explainer(["a b c [SEP] d e f"], max_evals=4)),
        (ValueError, "for each text", lambda: cw.CrewExplainer(lambda x: 1, tokenizer)(["a"])),
    ):
        with pytest.raises(error, match=advice):
            call()
