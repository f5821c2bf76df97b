import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import shap
import transformers
from toys import LEFT, RIGHT, Recorder, jaccard

import crew_widgets as cw

matplotlib.use("agg")
PRICES = ({"name": "tv </script> &amp;", "price": "$5.99 $6.49"}, {"name": "tv", "price": "$5.99"})
RAGGED = [PRICES, (LEFT, RIGHT)]


@pytest.mark.parametrize("weighter", ["shap", "lime"])
@pytest.mark.parametrize("level", ["clusters", "words", "attributes"])
def test_base_plus_values_is_the_score(weighter, level):
    pairs = [*RAGGED, ("", "")]
    values = cw.CrewExplainer(jaccard, weighter=weighter)(pairs, level=level)
    assert type(values) is shap.Explanation
    assert [values[at].base_values + values[at].values.sum() for at in range(3)] == pytest.approx(
        jaccard(pairs)
    )
    if weighter == "shap":
        assert values.base_values == pytest.approx(0, abs=1e-8)


def test_lime_weights_are_not_rescaled():
    values = cw.CrewExplainer(jaccard, weighter="lime")([(LEFT, RIGHT)])
    assert values[0].values.tolist() == [
        c.weight for c in cw.Crew(jaccard).explain(LEFT, RIGHT).clusters
    ]


@pytest.mark.parametrize("level", ["clusters", "words"])
@pytest.mark.parametrize("pairs", [RAGGED, [PRICES, PRICES], [PRICES]])
def test_the_plots_draw(level, pairs):
    values = cw.CrewExplainer(jaccard, offset=-0.3)(pairs, level=level)
    for draw in (
        lambda: shap.plots.bar(values, show=False),
        lambda: shap.plots.bar(values[0], show=False),
        lambda: shap.plots.waterfall(values[0], show=False),
        lambda: shap.plots.force(values[0], matplotlib=True, show=False),
    ):
        draw()
        plt.gcf().canvas.draw()
        assert any("5.99" in text.get_text() for text in plt.gcf().findobj(plt.Text))
        plt.close("all")
    assert "$6.49" in shap.plots.text(values, display=False)
    assert shap.plots.force(values[0]).html().count("</script>") == 1


def test_words_read_in_record_order_and_attributes_suit_beeswarm():
    explainer = cw.CrewExplainer(jaccard)
    tokens = explainer([({"a": "x  y", "b": "北京"}, "z")], level="words")[0].data
    assert "".join(tokens) == "x  y | 北京 ‖ z "
    values = explainer(cw.demo.pairs(5), level="attributes")
    assert values.feature_names == ["title", "brand", "model", "price"]
    assert len(shap.plots.beeswarm(values, show=False).get_yticklabels()) == 4
    plt.close("all")


def test_max_evals_batch_size_and_silent(capsys):
    matcher = Recorder()
    cw.CrewExplainer(matcher)([(LEFT, RIGHT)], max_evals=100, batch_size=7, silent=True)
    assert len(matcher.pairs) <= 100
    assert max(map(len, matcher.batches)) == 7
    assert capsys.readouterr().err == ""
    cw.CrewExplainer(matcher)([(LEFT, RIGHT)], max_evals=2000)
    assert len(matcher.pairs) > 800
    with pytest.raises(ValueError, match="max_evals=5"):
        cw.CrewExplainer(matcher)([(LEFT, RIGHT)], max_evals=5)


def test_a_pipeline_and_saving(tiny):
    model, tokenizer = tiny()
    explainer = cw.CrewExplainer(
        transformers.pipeline("text-classification", model, tokenizer=tokenizer), seed=5
    )
    assert isinstance(explainer, shap.Explainer)
    explainer.save(file := io.BytesIO())
    file.seek(0)
    pairs = [{"text": "a b c", "text_pair": "a d"}]
    assert np.array_equal(cw.CrewExplainer.load(file)(pairs).values, explainer(pairs).values)


def test_a_pipeline_on_records_has_no_output_axis(tiny):
    model, tokenizer = tiny()
    pipe = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
    values = (explainer := cw.CrewExplainer(pipe))([("a b", "c")])
    assert values.shape == (1, len(explainer.explain(values[0]).clusters))


def test_labels_read_from_the_attribute_to_the_words():
    row = cw.CrewExplainer(jaccard)([({"name": "tv"}, {"name": "tv"})], level="words")[0]

    def labels(draw, **options):
        draw(row, show=False, **options)
        found = {text.get_text().strip() for text in plt.gcf().findobj(plt.Text)}
        plt.close("all")
        return {label for label in found if "tv" in label}

    assert "left.name = tv" in labels(shap.plots.waterfall)
    assert "left.name = tv" in labels(shap.plots.bar)
    assert labels(shap.plots.force, matplotlib=True) == {"tv"}
    assert "left.name" not in shap.plots.force(row).html()


def test_attributes_split_a_cluster_as_the_explanation_does():
    e = cw.Crew(jaccard, offset=-0.5).explain(LEFT, RIGHT)
    row = cw.CrewExplainer.convert([e], "attributes")[0]
    assert dict(zip(row.feature_names, row.values, strict=True)) == pytest.approx(
        e.attribute_weights()
    )
