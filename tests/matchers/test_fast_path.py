"""The fast path is taken, is never stale, and falls back."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tiny_models import WORDS, classifier, logits_alone, text_pairs

import crew_widgets as cw
from crew_widgets.matchers import fast_path, linears, onednn

PAIRS = text_pairs(np.random.default_rng(1), 30)


def own_scores(model, tokenizer):
    return np.array([logits_alone(model, tokenizer, *pair).softmax(0)[1] for pair in PAIRS])


def rough_scores(matcher):
    crew = cw.Crew(matcher)
    return crew.scorer(crew.pair("sony tv", "tv"))._evaluate_quickly(PAIRS).scores


def shapes_at(module):
    shapes = []
    module.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    return shapes


@pytest.fixture
def in_bf16(monkeypatch):
    monkeypatch.setattr(fast_path, "faster_precision", lambda model: torch.bfloat16)
    monkeypatch.setattr(linears, "has_bf16", lambda: True)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_bert_and_its_like_multiply_no_padding(family):
    model, tokenizer = classifier(family)
    matcher = cw.TransformerMatcher(model, tokenizer)
    first, last = (shapes_at(layer.intermediate) for layer in model.base_model.encoder.layer)
    matcher(PAIRS)
    tokens = sum(len(matcher.model_input(*pair)) for pair in PAIRS)
    assert first[-1][0] == 1
    assert first[-1][1] < tokens + 16
    assert last[-1][0] > 20
    assert last[-1][1] == 1


def test_rows_lie_end_to_end_only_where_attention_can_be_kept_apart(monkeypatch):
    monkeypatch.setattr(fast_path.FastPath, "_agree", lambda *_: True)
    model, tokenizer = classifier(attn_implementation="eager")
    scores = cw.TransformerMatcher(model, tokenizer)(PAIRS)
    assert scores == pytest.approx(own_scores(model, tokenizer), abs=1e-5)


@pytest.mark.parametrize("family", ["deberta-v2", "xlnet", "gpt2", "llama"])
def test_other_families_are_batched(family):
    model, tokenizer = classifier(family, pad_token_id=3)
    passes = shapes_at(model.get_input_embeddings())
    cw.TransformerMatcher(model, tokenizer)(PAIRS)
    assert len(passes) < 10


@pytest.mark.parametrize("cap", [None, 60, 150])
def test_the_check_is_counted_and_keeps_within_max_calls(cap):
    model, tokenizer = classifier()
    passes = shapes_at(model.get_input_embeddings())
    e = cw.Crew((model, tokenizer), max_calls=cap).explain("sony lcd tv 40 red", "sony tv 46 black")
    assert sum(rows for rows, _ in passes) <= e.n_calls <= (cap or np.inf)


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.data.neg_(),
        lambda weight: weight.data[3, 4].add_(2),
        lambda weight: weight.data.copy_(weight.data.flip(0)),
        lambda weight: weight.data.copy_(weight.data.roll(2, 1)),
        lambda weight: setattr(weight, "data", weight.data * 2),
    ],
)
def test_kept_weights_follow_every_change(in_bf16, change):
    model, tokenizer = classifier()
    matcher = cw.TransformerMatcher(model, tokenizer)
    before = rough_scores(matcher)
    change(model.bert.encoder.layer[0].output.dense.weight)
    assert (rough_scores(matcher) == rough_scores(cw.TransformerMatcher(model, tokenizer))).all()
    assert (rough_scores(matcher) != before).any()
    assert matcher(PAIRS) == pytest.approx(own_scores(model, tokenizer), abs=1e-5)


def test_unchanged_weights_are_converted_once():
    copies, weight = linears.WeightCopies(), torch.nn.Parameter(torch.randn(4, 8))
    first = copies.get(weight, torch.bfloat16, packed=False)
    assert copies.get(weight, torch.bfloat16, packed=False) is first


def test_a_result_does_not_depend_on_what_came_before(in_bf16):
    used, fresh = (cw.Crew(classifier()) for _ in range(2))
    used.explain("red 46 " * 9, "lcd")
    used = cw.Crew(pickle.loads(pickle.dumps(used.matcher)))
    used.explain("tv", "black no")
    pair = "sony lcd tv 40 red", "sony tv 46 black"
    assert used.explain(*pair).to_frame().equals(fresh.explain(*pair).to_frame())
    assert used.explain(*pair).n_calls == fresh.explain(*pair).n_calls


@pytest.mark.parametrize("fault", ["none", "gone", "other arguments", "other result"])
def test_the_private_binding_falls_back(monkeypatch, in_bf16, fault):
    monkeypatch.setattr(linears, "_mkl_is_slow", lambda: True)
    monkeypatch.setattr(onednn, "works", onednn.works.__wrapped__)
    stand_ins = {
        "gone": None,
        "other arguments": lambda states, weight: None,
        "other result": lambda states, weight, *_: states.new_ones(len(states), weight.shape[0]),
    }
    if fault != "none":
        monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", stand_ins[fault], raising=False)
        assert not onednn.works(torch.float32)
    model, tokenizer = classifier()
    matcher, own = cw.TransformerMatcher(model, tokenizer), own_scores(model, tokenizer)
    assert matcher(PAIRS) == pytest.approx(own, abs=1e-5)
    assert 1e-5 < np.abs(rough_scores(matcher) - own).max() < 0.05


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_half_checkpoint_multiplies_in_fp32_where_the_processor_lacks_it(monkeypatch, dtype):
    monkeypatch.setattr(linears, "has_bf16", lambda: False)
    monkeypatch.setattr(linears, "_mkl_is_slow", lambda: False)
    model, tokenizer = classifier()
    own = own_scores(model.to(dtype), tokenizer)
    in_fp32 = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            if func is torch.nn.functional.linear:
                in_fp32.append(args[0].dtype == torch.float32)
            return func(*args, **(kwargs or {}))

    with Watch():
        scores = cw.TransformerMatcher(model, tokenizer)(PAIRS)
    assert np.mean(in_fp32) > 0.9
    assert scores == pytest.approx(own, abs=2e-3)
    assert cw.Crew((model, tokenizer)).explain(*PAIRS[0]).score == pytest.approx(own[0], abs=1e-12)
    assert {weight.dtype for weight in model.parameters()} == {dtype}


@pytest.mark.parametrize("checkpoint", [torch.float32, torch.float16])
def test_samples_that_overflow_fp16_are_scored_in_fp32(monkeypatch, checkpoint):
    faster = {torch.float32: torch.float16}.get(checkpoint)
    monkeypatch.setattr(fast_path, "faster_precision", lambda model: faster)
    model, tokenizer = classifier()
    layer = model.bert.encoder.layer[0]
    model.get_input_embeddings().weight.data[WORDS.index("red"), 0] = 100
    layer.attention.output.dense.weight.data[:] = 0
    layer.intermediate.dense.weight.data[0, 0] = 18_000  # past 65,504 for "red" alone
    layer.output.dense.weight.data[:, 0] = 1e-4
    own = own_scores(model.to(checkpoint).float(), tokenizer)
    overflows = np.isnan(own_scores(model.half(), tokenizer))
    assert 0 < overflows.mean() < 1
    passes = shapes_at(model.get_input_embeddings())
    scores = rough_scores(cw.TransformerMatcher(model.to(checkpoint), tokenizer))
    assert sum(rows == 1 for rows, _ in passes) <= 2 * overflows.sum() + 1 < len(PAIRS)
    assert scores[overflows] == pytest.approx(own[overflows], abs=5e-3)
    assert {weight.dtype for weight in model.parameters()} == {checkpoint}


def test_the_users_other_threads_get_their_own_results():
    model, tokenizer = classifier()
    expected, found = logits_alone(model, tokenizer, "tv", "red"), []
    inputs = tokenizer(["tv"], ["red"], return_tensors="pt")

    def meanwhile(_, states):
        if states[0].shape[1] > 5:
            with ThreadPoolExecutor(1) as pool:
                found.append(pool.submit(lambda: model(**inputs).logits[0].double()).result())

    model.bert.encoder.register_forward_pre_hook(meanwhile)
    cw.TransformerMatcher(model, tokenizer)(PAIRS)
    assert len(found) > 2
    assert all(torch.allclose(logits, expected, atol=1e-5) for logits in found)
