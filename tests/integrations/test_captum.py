"""The Captum plugin, beside the real Captum."""

import inspect

import pytest
import torch
from captum.attr import Lime, PerturbationAttribution, ShapleyValues, visualization
from captum.metrics import infidelity, sensitivity_max
from toys import shapley

import crew_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore:You are providing multiple inputs")
FAMILIES = ["bert", "roberta", "distilbert"]


class Setup:
    def __init__(self, model, tokenizer):
        self.model, self.tokenizer = model, tokenizer
        batch = tokenizer(
            ["sony kdl-40 tv", "red pen"], ["sony tv", "pen"], padding=True, return_tensors="pt"
        )
        self.ids, self.mask, self.one = (
            batch["input_ids"],
            batch["attention_mask"],
            batch["input_ids"][:1],
        )
        self.crew = cw.CrewAttribution(self.forward, tokenizer=tokenizer)

    def forward(self, ids, mask=None, factor=1.0):
        return factor * self.model(ids, attention_mask=mask).logits

    def probabilities(self, ids):
        return self.forward(ids).softmax(1)


CASES = {
    "one row": lambda s: {"inputs": s.one, "target": 1},
    "a batch": lambda s: {"inputs": s.ids, "target": 1, "perturbations_per_eval": 16},
    "a tuple of one": lambda s: {"inputs": (s.one,), "target": (1,)},
    "ids and mask": lambda s: {"inputs": (s.ids, s.mask), "target": [0, 1], "baselines": (0, 1)},
    "tensor target": lambda s: {
        "inputs": s.ids,
        "target": torch.tensor([1, 0]),
        "baselines": s.one * 0,
    },
    "extra arguments": lambda s: {
        "inputs": s.ids,
        "target": torch.tensor([1]),
        "additional_forward_args": (s.mask, 2.0),
        "perturbations_per_eval": 7,
    },
    "a feature mask": lambda s: {
        "inputs": s.ids,
        "target": 1,
        "feature_mask": torch.arange(s.ids.shape[1])[None] // 2,
    },
    "flat": lambda s: {"inputs": s.one, "target": 1, "return_input_shape": False},
    "flat batch": lambda s: {"inputs": (s.ids, s.mask), "target": 1, "return_input_shape": False},
}


def form(result):
    if isinstance(result, tuple):
        return tuple(map(form, result))
    return type(result), result.shape, result.dtype, result.device


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("case", CASES)
def test_same_call_same_form_as_lime(tiny, family, case):
    setup = Setup(*tiny(family))
    arguments = CASES[case](setup)
    ours = setup.crew.attribute(**arguments, n_samples=30)
    assert form(ours) == form(Lime(setup.forward).attribute(**arguments, n_samples=10))
    assert (ours[0] if isinstance(ours, tuple) else ours).abs().max() > 0


def test_a_bare_extra_argument_is_split_over_a_batch(tiny):
    setup = Setup(*tiny())
    bare, in_a_tuple = (
        setup.crew.attribute(setup.ids, None, 1, extra) for extra in (setup.mask, (setup.mask,))
    )
    assert torch.equal(bare, in_a_tuple)


def test_it_is_a_captum_method():
    def positional(method):
        found = inspect.signature(method).parameters.values()
        return [p.name for p in found if p.kind == p.POSITIONAL_OR_KEYWORD]

    assert issubclass(cw.CrewAttribution, PerturbationAttribution)
    assert positional(cw.CrewAttribution.attribute) == positional(Lime.attribute)


@pytest.mark.parametrize("family", [*FAMILIES, "xlm-roberta"])
def test_words_sides_and_attributes_come_from_the_ids(tiny, family):
    _, tokenizer = tiny(family)
    left, right = (
        "COL beer_name VAL sony kdl-40v2500 COL price VAL $5.99 ",
        "COL beer_name VAL tv COL price VAL ",
    )
    encoded = tokenizer([left], [right], padding="max_length", max_length=60, return_tensors="pt")
    ids, mask, seen = encoded["input_ids"], encoded["attention_mask"], []

    def forward(ids, mask):
        seen.append((ids, mask))
        return (ids != tokenizer.pad_token_id).float().mean(1)

    crew = cw.CrewAttribution(forward, tokenizer=tokenizer)
    assert [(w.text, w.side, w.attribute) for w in crew.explain((ids, mask)).words] == [
        ("sony", "left", "beer_name"),
        ("kdl-40v2500", "left", "beer_name"),
        ("$5.99", "left", "price"),
        ("tv", "right", "beer_name"),
    ]
    seen.clear()  # of the records that were edited for reasons
    of_ids, of_mask = crew.attribute((ids, mask), divide=True)
    changed = torch.cat([batch for batch, _ in seen]) != ids
    assert torch.equal(changed.any(0), of_ids[0] != 0)
    assert "".join(tokenizer.decode(ids[of_ids != 0]).split()) == "sonykdl-40v2500$5.99tv"
    assert of_ids[of_ids != 0].tolist() == pytest.approx(
        [1 / 60] * int(changed.any(0).sum()), abs=1e-5
    )
    assert not of_mask.any()
    assert all(torch.equal(given, mask) for _, given in seen)


def test_attributes_from_an_argument_and_unspaced_text(tiny):
    setup = Setup(*tiny("roberta"))
    ids = setup.tokenizer(["a 北京"], ["b"], return_tensors="pt")["input_ids"]
    names = [None, "code"] + ["city"] * (ids.shape[1] - 4) + [None, None]
    e = setup.crew.explain(ids, target=1, attributes=names)
    assert [(w.text, w.attribute) for w in e.words] == [
        ("a", "code"),
        ("北", "city"),
        ("京", "city"),
    ]


def test_kernelshap_equals_brute_force_and_captums_shapley_values(tiny):
    setup = Setup(*tiny())
    crew = cw.CrewAttribution(setup.probabilities, tokenizer=setup.tokenizer, weighter="shap")
    ids, baselines = setup.one, crew.baselines(setup.one)
    features, e = crew.feature_mask(ids, target=1), crew.explain(ids, target=1)

    def value(team):
        kept = torch.isin(features, torch.tensor(list(team)))
        return setup.probabilities(torch.where(kept, ids, baselines))[0, 1].item()

    assert [c.weight for c in e.clusters] == pytest.approx(
        shapley(value, len(e.clusters)), abs=1e-5
    )
    theirs = ShapleyValues(setup.probabilities).attribute(ids, baselines, 1, feature_mask=features)
    assert torch.allclose(crew.attribute(ids, target=1), theirs, atol=1e-5)
    assert e.live.what_if(e, e.clusters[0].indices, {}) == e.clusters[0].score_without


def test_only_a_match_probability_gets_a_verdict(tiny):
    setup = Setup(*tiny())
    of_probabilities = cw.CrewAttribution(setup.probabilities, tokenizer=setup.tokenizer)
    assert of_probabilities.explain(setup.one, target=1).is_match is not None
    assert of_probabilities.explain(setup.one, target=0).is_match is None
    assert "MATCH" not in setup.crew.explain(setup.one, target=1).to_html()


def test_n_samples_is_the_total_and_is_raised_when_unsound(tiny):
    setup = Setup(*tiny())
    ids = setup.tokenizer(["a b c d e f g h i j"], ["k l m n o p q"], return_tensors="pt")[
        "input_ids"
    ]
    assert 50 < setup.crew.explain(ids, target=1, n_samples=150).n_calls <= 150
    with pytest.warns(UserWarning, match="n_samples=5 is too few"):
        assert setup.crew.explain(ids, target=1, n_samples=5).n_calls > 5


def test_float_features_and_captums_metrics():
    slope = torch.tensor([2.0, -3.0, 0.5, 0.02])
    inputs = torch.ones(2, 4)
    names = ["left_price", "right_price", "left_year", "right_year"]
    crew = cw.CrewAttribution(lambda x: x @ slope, feature_names=names)
    e = crew.explain(inputs[:1])
    assert {f"{w.side}_{w.attribute}": w.impact for w in e.words} == pytest.approx(
        dict(zip(names, slope.tolist(), strict=True)), abs=1e-4
    )
    assert [w.side for w in e.words] == ["left", "left", "right", "right"]
    divided = crew.attribute(inputs, divide=True)
    assert infidelity(crew.forward_func, lambda x: (x, x * 0), inputs, divided).max() < 1e-6
    assert 0 < sensitivity_max(crew.attribute, inputs, n_perturb_samples=2).max() < 1


def test_token_ids_with_sensitivity_and_visualize_text(tiny):
    setup = Setup(*tiny("roberta"))

    def swap(ids):
        return ids.index_fill(1, torch.tensor([1]), 2000)

    assert sensitivity_max(setup.crew.attribute, setup.one, swap, n_perturb_samples=2, target=1) > 0
    assert sensitivity_max(setup.crew.attribute, setup.one, n_perturb_samples=2, target=1) == 0
    ids = setup.tokenizer(["<b>x tv"], ["tv"], return_tensors="pt")["input_ids"]
    record = setup.crew.visualization_record(setup.crew.explain(ids, target=1))
    assert "&lt;b&gt;x" in visualization.visualize_text([record]).data


def test_wrong_use_says_what_to_pass(tiny):
    setup = Setup(*tiny())
    with pytest.raises(ValueError, match="tokenizer=tok"):
        cw.CrewAttribution(setup.forward).attribute(setup.one, target=1)
    with pytest.raises(ValueError, match="target=1"):
        setup.crew.attribute(setup.one)
    with pytest.raises(ValueError, match="target=5"):
        setup.crew.attribute(setup.one, target=5)
    with pytest.raises(TypeError, match=r"\.logits"):
        cw.CrewAttribution(setup.model, tokenizer=setup.tokenizer).attribute(setup.one, target=1)


def test_the_widget_of_floats_shows_their_values(tmp_path):
    inputs = torch.tensor([[19.99, 24.5, 0.25]])
    names = ["left_price", "right_price", "title_sim"]
    e = cw.CrewAttribution(lambda x: x.sum(1), feature_names=names).explain(inputs)
    assert (e.left["price"], e.right["price"]) == (19.99, 24.5)
    assert all(text in e.to_html() for text in ("= 19.99", "= 24.5", "= 0.25"))
    assert sorted(word.text for word in e.words) == sorted(names)
    e.save(tmp_path / "e.json")
    assert cw.load(tmp_path / "e.json") == e
    groups = torch.tensor([[0, 0, 1]])
    e = cw.CrewAttribution(lambda x: x.sum(1)).explain(inputs.half(), feature_mask=groups)
    assert [value.text for value in e.values] == ["feature 0 = 19.98, 24.5", "feature 1 = 0.25"]


COMPANIONS = {
    "positions": lambda present: torch.arange(present.shape[1]).expand_as(present),
    "positions that padding resets": lambda present: (present.cumsum(1) - 1) * present,
    "RoBERTa's positions": lambda present: present.cumsum(1) * present + 1,
    "positions in each record": lambda present: (
        torch.arange(present.shape[1]).expand_as(present) % 5
    ),
    "positions from an offset": lambda present: 100 + present.cumsum(1),
    "a float mask": lambda present: present.float(),
    "lengths": lambda present: present.sum(1, keepdim=True),
}


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("companion", COMPANIONS)
@pytest.mark.parametrize("order", [1, -1])
def test_only_token_tensors_are_records(tiny, family, companion, order):
    setup = Setup(*tiny(family))
    other, pad = COMPANIONS[companion](setup.mask), setup.tokenizer.pad_token_id

    def forward(*inputs):
        ids, given = inputs[::order]
        assert any(torch.equal(given[0], row) for row in other)
        return 2.0 + (ids != pad).sum(1)

    crew = cw.CrewAttribution(forward, tokenizer=setup.tokenizer, offset=-1)
    inputs = (setup.ids, other)[::order]
    assert [(e.left, e.right) for e in crew.explain(inputs)] == [
        ("sony kdl-40 tv", "sony tv"),
        ("red pen", "pen"),
    ]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_second_tensor_is_a_record_only_if_it_is_encoded_as_one(tiny, family):
    setup = Setup(*tiny(family))
    crew = cw.CrewAttribution(lambda a, b: a.sum(1) + b.sum(1), tokenizer=setup.tokenizer)
    for special in (True, False):
        left, right = (
            setup.tokenizer([text], add_special_tokens=special, return_tensors="pt")["input_ids"]
            for text in ("sony tv", "the tv")
        )
        e = crew.explain((left, right))
        assert (e.left, e.right) == ("sony tv", "the tv")
    tags = torch.arange(setup.one.shape[1])[None] * 7 % 11
    for inputs in ((setup.one, tags), (left, tags[:, :3] // 2), (setup.one, setup.one)):
        with pytest.raises(ValueError, match="additional_forward_args"):
            crew.attribute(inputs)
