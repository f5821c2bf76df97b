"""Programs of the kinds that Captum's tutorials and transformers-interpret hold.

Each runs with Captum's own class and with ours in its place, and gives results of one shape.
"""

from functools import partial

import pytest
import torch
from captum.attr import (
    DeepLift,
    FeatureAblation,
    IntegratedGradients,
    LayerIntegratedGradients,
    NoiseTunnel,
    visualization,
)
from torch import nn

import crew_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:captum")


def shapes(result):
    if isinstance(result, list | tuple):
        return type(result), [shapes(part) for part in result]
    return result.shape


class Encoded:
    """A pair with every tensor made by hand, and a reference that keeps the special tokens."""

    def __init__(self, model, tokenizer):
        self.model, self.tokenizer = model, tokenizer
        encoded = tokenizer(
            ["sony kdl-40 tv"], ["sony tv"], return_special_tokens_mask=True, return_tensors="pt"
        )
        self.ids, self.is_word = encoded["input_ids"], encoded["special_tokens_mask"] == 0
        self.reference = self.ids.masked_fill(self.is_word, tokenizer.pad_token_id)
        self.segments = encoded.get("token_type_ids", torch.zeros_like(self.ids))
        self.positions = torch.arange(self.ids.shape[1]).unsqueeze(0)
        self.mask = torch.ones_like(self.ids)
        self.crew = partial(cw.CrewAttribution, tokenizer=tokenizer)

    def logit(self, ids, segments=None, positions=None, mask=None, column=0):
        output = self.model(
            ids, token_type_ids=segments, position_ids=positions, attention_mask=mask
        )
        return output.logits[:, column]

    def probability(self, ids, segments=None, positions=None, mask=None):
        return (
            self.logit(ids, segments, positions, mask, 1)
            - self.logit(ids, segments, positions, mask)
        ).sigmoid()


def summarized(attributions):
    of_tokens = attributions.sum(dim=-1).squeeze(0)
    return of_tokens / torch.norm(of_tokens)


def bert_tutorial(method, s):
    attributions, delta = method(s.logit, s.model.base_model.embeddings).attribute(
        inputs=s.ids,
        baselines=s.reference,
        additional_forward_args=(s.segments, s.positions, s.mask, 1),
        return_convergence_delta=True,
    )
    scores, tokens = summarized(attributions), s.tokenizer.convert_ids_to_tokens(s.ids[0])
    record = visualization.VisualizationDataRecord(
        scores, 0.9, 1, 1, "match", scores.sum(), tokens, delta
    )
    assert tokens[1] in visualization.visualize_text([record]).data
    return attributions, delta


def bert_tutorial_on_three_layers(method, s):
    tables = s.model.base_model.embeddings
    layers = [tables.word_embeddings, tables.token_type_embeddings, tables.position_embeddings]
    return method(s.logit, layers).attribute(
        inputs=(s.ids, s.segments, s.positions),
        baselines=(s.reference, s.segments * 0, s.positions * 0),
        additional_forward_args=(s.mask, 1),
    )


def pair_explainer(method, s):
    return method(s.probability, s.model.get_input_embeddings()).attribute(
        inputs=(s.ids, s.segments, s.positions),
        baselines=(s.reference, s.segments * 0, s.positions * 0),
        target=None,
        return_convergence_delta=True,
        additional_forward_args=s.mask,
        internal_batch_size=None,
        n_steps=50,
    )


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("program", [bert_tutorial, bert_tutorial_on_three_layers, pair_explainer])
def test_a_layer_program_needs_only_the_class_and_the_tokenizer(tiny, family, program):
    s = Encoded(*tiny(family))
    ours = program(s.crew, s)
    assert shapes(ours) == shapes(program(LayerIntegratedGradients, s))
    assert torch.equal(summarized(ours[0]) != 0, s.is_word[0])
    assert not any(layer._forward_hooks for layer in s.model.modules())


def test_layer_attributions_add_up_and_delta_is_what_they_miss(tiny):
    s = Encoded(*tiny())
    rise = s.probability(s.ids, s.segments) - s.probability(s.reference, s.segments)
    attributions, delta = pair_explainer(partial(s.crew, weighter="shap"), s)
    assert (attributions.sum().item(), delta.item()) == pytest.approx((rise.item(), 0), abs=1e-5)
    attributions, delta = pair_explainer(s.crew, s)
    assert delta.item() == pytest.approx((attributions.sum() - rise).item(), abs=1e-5)
    words, segments, positions = bert_tutorial_on_three_layers(s.crew, s)
    assert words.any()
    assert not segments.any()
    assert not positions.any()


def test_a_layer_that_embeds_no_words_is_refused(tiny):
    s = Encoded(*tiny())
    for layer in (s.model.classifier, s.model.base_model.embeddings.position_embeddings):
        with pytest.raises(ValueError, match="get_input_embeddings"):
            s.crew(s.logit, layer).attribute(s.ids)
    with pytest.raises(TypeError, match="tokenizer=tok"):
        cw.CrewAttribution(s.logit, s.tokenizer)


def network(outputs):
    torch.manual_seed(0)
    last = [nn.Softmax(dim=1)] if outputs > 1 else []
    return nn.Sequential(nn.Linear(5, 8), nn.Sigmoid(), nn.Linear(8, outputs), *last)


TABULAR = {
    "a classifier": (
        IntegratedGradients,
        lambda method, x: method(network(2)).attribute(
            x.requires_grad_(), target=1, return_convergence_delta=True
        ),
    ),
    "a regression": (
        IntegratedGradients,
        lambda method, x: method(network(1)).attribute(x, n_steps=50),
    ),
    "a noise tunnel": (
        IntegratedGradients,
        lambda method, x: NoiseTunnel(method(network(1))).attribute(x, nt_samples=2),
    ),
    "DeepLift": (
        DeepLift,
        lambda method, x: method(network(1)).attribute(x, x.mean(0, keepdim=True)),
    ),
    "ablation": (FeatureAblation, lambda method, x: method(network(1)).attribute(x)),
}


@pytest.mark.parametrize("case", TABULAR)
def test_a_tabular_program_needs_only_the_class(case):
    original, program = TABULAR[case]
    table = torch.rand(3, 5, generator=torch.Generator().manual_seed(0))
    ours = program(cw.CrewAttribution, table.clone())
    assert shapes(ours) == shapes(program(original, table.clone()))
    assert abs((ours[0] if isinstance(ours, tuple) else ours).detach().numpy()).min() > 0


def test_on_a_linear_model_it_agrees_with_integrated_gradients():
    model, table = nn.Linear(4, 1), torch.tensor([[1.0, -2.0, 0.5, 3.0]])
    ours = cw.CrewAttribution(model, offset=100).attribute(table, return_convergence_delta=True)
    theirs = IntegratedGradients(model).attribute(table, return_convergence_delta=True)
    for our, their in zip(ours, theirs, strict=True):
        assert torch.allclose(our.double(), their.double(), atol=1e-4)
