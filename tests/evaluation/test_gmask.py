from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toys import LEFT, RIGHT, jaccard

import crew_widgets as cw
from crew_widgets import evaluation as ev
from crew_widgets.evaluation.masked_model import MaskedModel

FOR = ["red", "blue", "green", "cat", "dog", "house", "car", "tree", "sun", "moon", "sea", "hill"]
AGAINST = ["bad", "wrong", "poor"]


def adding(tiny, effects, bias):
    """A matcher whose log-odds are the sum of its words' effects."""
    model, tokenizer = tiny()

    class Adder(torch.nn.Module):
        config = model.config

        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(
                len(tokenizer), 1, _weight=torch.zeros(len(tokenizer), 1)
            )
            for word, effect in effects.items():
                self.table.weight.data[tokenizer.convert_tokens_to_ids(word)] = effect

        def get_input_embeddings(self):
            return self.table

        def forward(self, input_ids, **_):
            total = self.table(input_ids).sum(1) + bias
            return SimpleNamespace(logits=torch.cat([0 * total, total], 1))

    return cw.TransformerMatcher(Adder(), tokenizer, serialize="ditto")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("weighter", ["lime", "mean"])
def test_it_finds_the_one_word_that_the_model_reads(tiny, sign, weighter):
    matcher = adding(tiny, {"francis": 6 * sign}, -3 * sign)
    state = torch.get_rng_state()
    e = ev.GMask(matcher, weighter=weighter).explain(LEFT, RIGHT)
    assert max(e.words, key=lambda word: sign * word.impact).text == "Francis"
    assert "Francis" in e.clusters[0].label
    assert sign * e.clusters[0].weight > 0
    assert ev.degradation(matcher, [e]).score >= 0.5  # the most that two groups can score
    assert matcher.model.table.weight.grad is None
    assert torch.equal(torch.get_rng_state(), state)


def test_words_outside_the_top_ten_follow_in_the_order_of_their_keep_probability(tiny):
    matcher = adding(tiny, dict.fromkeys(FOR, 0.5) | dict.fromkeys(AGAINST, -1), -2)
    e = ev.GMask(matcher).explain(" ".join(FOR[:6] + AGAINST), " ".join(FOR[6:]))
    ranked = [word.text for word in sorted(e.words, key=lambda word: -word.impact)]
    assert set(ranked[-3:]) == set(AGAINST)
    assert min(word.impact for word in e.words if word.text in FOR) > max(
        word.impact for word in e.words if word.text in AGAINST
    )


def masked(matcher, pieces):
    encoded = matcher.encode([(LEFT, RIGHT)], return_tensors="pt")
    markers = torch.tensor([side is None for side in encoded.sequence_ids(0)]).float()
    return MaskedModel(matcher, encoded, True, torch.tensor(pieces), markers), encoded, markers


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_mask_scores_as_the_models_own_attention_mask_and_is_computed_once(
    tiny, family, attention
):
    model, tokenizer = tiny(family, attn_implementation=attention)
    pieces = [9, 2, 17, 5]
    few, encoded, mask = masked(cw.TransformerMatcher(model, tokenizer), pieces)
    mask[[9, 17, 5]] = 1
    own = model(**{**encoded, "attention_mask": mask[None].long()}).logits.log_softmax(1)[0, 1]
    masks = torch.tensor([[1.0, 0, 1, 1], [1, 1, 1, 1], [1, 0, 1, 1]], requires_grad=True)
    assert few.loss(masks)[0].item() == pytest.approx(-own.item(), abs=1e-4)
    (direct,) = torch.autograd.grad(few.loss(masks).sum(), masks)
    assert direct.abs().max() > 1e-3
    for _ in range(2):
        assert torch.allclose(few.gradients(masks), direct, atol=1e-4)
    assert few.passes == 2


def test_the_gradient_follows_the_real_effect_of_a_piece(tiny):
    whole, *_ = masked(cw.TransformerMatcher(*tiny()), list(range(1, 11)))
    kept = torch.ones(1, 10)
    real = (whole.loss(kept) - whole.loss(1 - torch.eye(10))).detach()
    assert np.corrcoef(whole.gradients(kept)[0], real)[0, 1] > 0.9


def test_the_published_budget_takes_few_passes(tiny):
    e = ev.GMask(tiny(), weighter="mean").explain(LEFT, RIGHT)
    assert 200 < e.n_calls <= 1200  # of 50,100 samples
    assert not ev.GMask(tiny()).explain("", "").clusters
    with pytest.raises(TypeError, match="gradients"):
        ev.GMask(jaccard)


def test_the_gradient_flows_through_attention_alone(tiny):
    # Attention's shares sum to 1, so more of every piece changes nothing. Larger embeddings would.
    matcher = cw.TransformerMatcher(*tiny())
    count = len(matcher.encode([(LEFT, RIGHT)])["input_ids"][0])
    gradient = masked(matcher, list(range(count)))[0].gradients(torch.ones(1, count))
    assert gradient.sum().abs() < 1e-3 * gradient.abs().sum()
