"""Each way of giving a model works on a GPU, and agrees with the processor."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from tiny_models import ARCHITECTURES, classifier, logits_alone, saved, text_pairs

import crew_widgets as cw
from crew_widgets import evaluation as ev

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PAIRS = text_pairs(np.random.default_rng(1), 30)
PAIR = "sony lcd tv 40 red", "sony tv 46 black"


def assert_explained(matcher, own_score):
    """The verdict and the reasons hold on the model itself, and the GPU's random state stays."""
    state = torch.cuda.get_rng_state()
    e = cw.Crew(matcher).explain(*PAIR)
    assert e.score == pytest.approx(own_score(*PAIR), abs=1e-4)
    assert e.reasons
    for reason in e.reasons:
        assert reason.score == pytest.approx(own_score(reason.left, reason.right), abs=1e-4)
    assert torch.equal(torch.cuda.get_rng_state(), state)


def scoring(model, tokenizer):
    return lambda *pair: float(logits_alone(model, tokenizer, *pair).softmax(0)[1])


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_a_classifier(family):
    model, tokenizer = classifier(family, num_labels=2)
    own_score, on_gpu = scoring(model, tokenizer), deepcopy(model).cuda()
    own = [own_score(*pair) for pair in PAIRS]
    matcher = cw.TransformerMatcher(on_gpu, tokenizer)
    assert matcher(PAIRS) == pytest.approx(own, abs=1e-4)
    crew = cw.Crew(matcher)
    rough = crew.scorer(crew.pair(*PAIR))._evaluate_quickly(PAIRS).scores
    assert rough == pytest.approx(own, abs=0.02)
    assert_explained(matcher, own_score)
    assert all(p.is_cuda and p.dtype == torch.float32 for p in on_gpu.parameters())


def test_a_folder_loads_onto_the_gpu_and_a_pipeline_stays_there(tmp_path):
    parts = classifier()
    folder = saved(tmp_path, *parts)
    matcher = cw.TransformerMatcher(folder)
    assert matcher.model.device.type == "cuda"
    assert_explained(matcher, scoring(*parts))
    pipeline = transformers.pipeline("text-classification", folder, device=0)
    assert_explained(pipeline, scoring(*parts))


def test_sentence_transformers(tmp_path):
    folder = saved(tmp_path / "cross", *classifier(num_labels=1))
    here = CrossEncoder(folder, device="cpu")
    assert_explained(CrossEncoder(folder, device="cuda"), lambda *pair: here.predict([pair])[0])
    folder = saved(tmp_path / "bi", *classifier(kind=transformers.AutoModel))
    there, here = (cw.Crew(SentenceTransformer(folder, device=at)) for at in ("cuda", "cpu"))
    assert there.score(PAIRS) == pytest.approx(here.score(PAIRS), abs=1e-4)


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_a_language_model(family):
    kind = (
        transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    )
    model, tokenizer = classifier(family, kind)
    there, here = (
        cw.LLMMatcher(one, tokenizer=tokenizer, prompt="query : {left} : {right}")
        for one in (deepcopy(model).cuda(), model)
    )
    assert there.read(PAIRS).log_odds == pytest.approx(here.read(PAIRS).log_odds, abs=1e-3)


def test_captum_gets_its_result_on_the_gpu():
    model, tokenizer = classifier()
    ids = tokenizer([PAIR[0]], [PAIR[1]], return_tensors="pt")["input_ids"]
    method = cw.CrewAttribution(lambda x: model(x).logits.softmax(1), tokenizer=tokenizer)
    here = method.attribute(ids, target=1, perturbations_per_eval=32)
    model.cuda()
    there = method.attribute(ids.cuda(), target=1, perturbations_per_eval=32)
    assert there.is_cuda and here.any()
    assert torch.allclose(there.cpu(), here, atol=1e-3)
    assert method.explain(ids.cuda(), target=1).reasons


def test_shap_values_add_up_to_the_pipelines_scores(tmp_path):
    parts = classifier()
    pipeline = transformers.pipeline("text-classification", saved(tmp_path, *parts), device=0)
    values = cw.CrewExplainer(pipeline, pipeline.tokenizer)(
        [{"text": PAIR[0], "text_pair": PAIR[1]}]
    )
    total = values.values[0].sum(0) + values.base_values[0]
    assert total[1] == pytest.approx(scoring(*parts)(*PAIR), abs=1e-4)


def test_gmask():
    model, tokenizer = classifier()
    own = scoring(model, tokenizer)(*PAIR)
    e = ev.GMask((model.cuda(), tokenizer)).explain(*PAIR)
    assert e.score == pytest.approx(own, abs=1e-4)
    assert any(cluster.weight for cluster in e.clusters)
