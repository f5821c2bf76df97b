"""A plugin's reasons: each score is the user's own for the edited records, encoded afresh."""

import pytest
import torch
import transformers

import crew_widgets as cw
from crew_widgets.core.ditto_text import write
from crew_widgets.integrations.tensor_edits import TokenEdits

LEFT = {"name": "sony bravia kdl-40v2500 tv", "price": "$5.99", "year": ""}
RIGHT = {"name": "sony tv", "price": "$1,200", "year": "2011"}
POSITIONS = {
    "counted": lambda e: torch.arange(e["input_ids"].shape[1])[None],
    "reset by padding": lambda e: e["attention_mask"].cumsum(1) * e["attention_mask"] + 1,
    "in each segment": lambda e: (
        torch.where(
            e["token_type_ids"] == 1, e["token_type_ids"].cumsum(1), e["attention_mask"].cumsum(1)
        )
        * e["attention_mask"]
    ),
}


def tensors(tokenizer, left, right, positions="counted", **options):
    texts = [write(record).strip() for record in (left, right)]
    e = tokenizer(*texts, return_tensors="pt", return_token_type_ids=True, **options)
    return e["input_ids"], e["token_type_ids"], POSITIONS[positions](e), e["attention_mask"]


def forward_of(model):
    def forward(ids, segments, positions, mask):
        given = {"token_type_ids": segments, "position_ids": positions, "attention_mask": mask}
        return model(ids, **given).logits.softmax(1)[:, 1]

    return forward


@pytest.mark.parametrize("padding", [{}, {"padding": "max_length", "max_length": 58}])
@pytest.mark.parametrize(
    ("family", "positions"),
    [
        ("bert", "counted"),
        ("bert", "in each segment"),
        ("roberta", "reset by padding"),
        ("xlm-roberta", "counted"),
    ],
)
def test_edited_records_reach_the_model_as_the_tokenizer_gives_them(
    tiny, family, positions, padding
):
    _, tokenizer = tiny(family)
    seen = []
    crew = cw.CrewAttribution(
        lambda *x: seen.append(x) or torch.full((len(x[0]),), 0.5), tokenizer=tokenizer
    )
    *inputs, mask = tensors(tokenizer, LEFT, RIGHT, positions, **padding)
    (found,) = crew._explain_call((tuple(inputs), None, None, mask), {})[1]
    edits = TokenEdits(found.row, found.units, found.explanation.values, crew._reader)
    left, right = found.explanation.left, found.explanation.right
    for pair in [
        (left, left),
        (right, right),
        ({**left, "year": "2011"}, {**right, "name": "a much longer name than before"}),
        ({**left, "name": "tv"}, right),
    ]:
        edits.read([pair])
        texts = [" ".join(write(record).split()) for record in pair]
        for given, expected in zip(
            seen[-1], tensors(tokenizer, *texts, positions, **padding), strict=True
        ):
            assert given.tolist() == expected.tolist()


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_reason_from_ids_has_the_models_own_score(tiny, family):
    model, tokenizer = tiny(family)
    forward, inputs = forward_of(model), tensors(tokenizer, "sony bravia kdl-40 tv", "sony tv 2011")
    e = cw.CrewAttribution(forward, tokenizer=tokenizer).explain(inputs, perturbations_per_eval=32)
    assert e.reasons
    for reason in e.reasons:
        assert reason.score == pytest.approx(
            forward(*tensors(tokenizer, reason.left, reason.right)).item(), abs=1e-6
        )


def test_no_reasons_where_edits_would_be_misread(tiny):
    model, tokenizer = tiny()
    forward = forward_of(model)
    inputs = tensors(
        tokenizer, "sony bravia kdl-40 tv", "sony tv", padding="max_length", max_length=30
    )
    flags = (inputs[0] % 2)[:, :]  # as a flag for the words that both records have would be
    for function, given in (
        (lambda ids: forward(ids, *(x.expand(len(ids), -1) for x in inputs[1:])), inputs[0]),
        (lambda ids, flags: forward(ids, flags, None, None), (inputs[0], flags)),
        (lambda *x: forward(*x).logit(), inputs),
    ):
        e = cw.CrewAttribution(function, tokenizer=tokenizer).explain(
            given, perturbations_per_eval=32
        )
        assert e.clusters
        assert e.reasons == ()


def price_model(x):
    return torch.sigmoid(3 - (x[:, 0] - x[:, 2]).abs() - 0.1 * (x[:, 1] - x[:, 3]).abs())


def test_sided_features_have_reasons_within_max_calls():
    names, row = ["left_price", "left_year", "right_price", "right_year"], [19.99, 2021, 29.5, 2020]
    e = cw.CrewAttribution(price_model, feature_names=names).explain(torch.tensor([row]))
    reason = e.reasons[0]
    assert (reason.kind, reason.attributes, reason.is_match) == ("unlike", ("price",), True)
    edited = torch.tensor([[*reason.left.values(), *reason.right.values()]])
    assert reason.score == pytest.approx(price_model(edited).item())
    calls = []
    crew = cw.CrewAttribution(
        lambda x: calls.extend(x) or price_model(x), feature_names=names, max_calls=20
    )
    assert crew.explain(torch.tensor([row])).n_calls == len(calls) <= 20
    unsided = cw.CrewAttribution(price_model, feature_names=[*names[:3], "year_gap"])
    assert unsided.explain(torch.tensor([row])).reasons == ()


def test_a_reason_from_a_joined_text_has_the_pipelines_own_score(tiny):
    model, tokenizer = tiny()
    pipe = transformers.pipeline("text-classification", model, tokenizer=tokenizer, top_k=None)
    e = cw.CrewExplainer(pipe, tokenizer).explain([f"{write(LEFT)}[SEP] {write(RIGHT)}"])
    assert (e.left, e.right) == (LEFT, RIGHT)
    assert e.reasons
    for reason in e.reasons:
        (answer,) = pipe([f"{write(reason.left)}[SEP] {write(reason.right)}"])
        assert reason.score == pytest.approx(
            {a["label"]: a["score"] for a in answer}["LABEL_1"], abs=1e-5
        )
