"""Our score is what the wrapped object returns for that pair alone, whatever it was made with."""

import numpy as np
import peft
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from tiny_models import (
    ARCHITECTURES,
    DECODERS,
    POSITIONS,
    classifier,
    logits_alone,
    saved,
    text_pairs,
)

import crew_widgets as cw

PAIRS = text_pairs(np.random.default_rng(0), 12)


def assert_scores(matcher, own, pairs=PAIRS):
    """In one call, and as the edits of a short pair, which show no window and little padding."""
    expected = pytest.approx([float(own(*pair)) for pair in pairs], abs=1e-5)
    crew = cw.Crew(matcher)
    assert crew.score(pairs) == expected
    assert crew.scorer(crew.pair("tv", "tv")).read_records(pairs).scores == expected


def constant(value, **options):
    model, tokenizer = classifier(num_labels=1, **options)
    model.classifier.weight.data[:], model.classifier.bias.data[:] = 0, value
    return model, tokenizer


@pytest.mark.parametrize("family", ARCHITECTURES)
@pytest.mark.parametrize("seed", range(3))
def test_each_architecture_with_random_options(family, seed):
    rng = np.random.default_rng([seed, *family.encode()])
    labels, problem = [(2, None), (1, None), (3, "multi_label_classification")][seed]
    options = {"attn_implementation": "eager"} if rng.random() < 0.3 else {}
    if family in DECODERS:
        options["pad_token_id"] = [2, None, 1][seed]  # the tokenizer's is 1
    model, tokenizer = classifier(family, num_labels=labels, problem_type=problem, **options)
    tokenizer.padding_side, tokenizer.truncation_side = rng.choice(["left", "right"], 2).tolist()
    window = int(rng.choice([10, 30]))

    def own(left, right):
        logits = logits_alone(model, tokenizer, left, right, truncation=True, max_length=window)
        return logits.softmax(0)[1] if labels == 2 else logits.sigmoid()[-1]

    matcher = cw.TransformerMatcher(
        model, tokenizer, max_length=window, match_label=max(labels - 1, 1)
    )
    assert_scores(matcher, own, text_pairs(rng, 12))


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_emptied_records_and_end_markers_in_values_are_explained(family):
    model, tokenizer = classifier(family)
    e = cw.Crew((model, tokenizer), weighter="shap").explain("sony </s> tv", "tv 40")
    own = logits_alone(model, tokenizer, "sony </s> tv", "tv 40").softmax(0)[1].item()
    assert e.score == pytest.approx(own, abs=1e-12)
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    assert 0 < cw.Crew(pipeline).score([("", "")])[0] < 1


def test_log_odds_stay_exact_where_the_score_rounds_to_one():
    model, tokenizer = classifier()
    model.classifier.bias.data[1] = 60
    expected = [logits_alone(model, tokenizer, *pair).diff().item() for pair in PAIRS if pair[1]]
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    for form in (model, tokenizer), (pipeline,):
        matcher = cw.TransformerMatcher(*form)
        for count in (1, 8):
            scores, log_odds = matcher.read([pair for pair in PAIRS if pair[1]][:count])
            assert (scores == 1).all()
            assert log_odds == pytest.approx(expected[:count], abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "convbert"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"truncation": True, "max_length": 8, "top_k": 1},
        {"function_to_apply": "sigmoid", "batch_size": 4},
        {"padding": "max_length", "max_length": 24},
        {"split_special_tokens": True, "add_special_tokens": False},
    ],
    ids=str,
)
def test_a_pipeline_keeps_its_options(family, options):
    model, tokenizer = classifier(family)
    pipeline = transformers.pipeline(
        "text-classification", model=model, tokenizer=tokenizer, device="cpu", **options
    )

    def own(left, right):
        entries = pipeline({"text": left, "text_pair": right}, top_k=None)
        return next(entry["score"] for entry in entries if entry["label"] == "LABEL_1")

    assert_scores(pipeline, own)


def test_a_pipeline_is_cut_only_where_it_would_fail():
    long = "sony " * POSITIONS, "tv red"
    for family, options in ("bert", {"truncation": True, "max_length": POSITIONS}), ("llama", {}):
        model, tokenizer = classifier(family)
        tokenizer.model_max_length = 8
        pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
        own = logits_alone(model, tokenizer, *long, **options).softmax(0)[1].item()
        assert cw.Crew(pipeline).score([long] * 3) == pytest.approx([own] * 3, abs=1e-5)


def test_subclasses_that_score_in_their_own_way_are_asked():
    class Pipeline(transformers.TextClassificationPipeline):
        def postprocess(self, outputs, **options):
            return super().postprocess({"logits": outputs["logits"] / 3}, **options)

    class Matcher(cw.TransformerMatcher):
        def __call__(self, pairs):
            return super().__call__(pairs) / 2

    class MeanPooling(transformers.BertForSequenceClassification):
        def forward(self, **inputs):  # the mean takes in the padding
            logits = self.classifier(self.bert(**inputs)[0].mean(1))
            return transformers.modeling_outputs.SequenceClassifierOutput(logits=logits)

    model, tokenizer = classifier()
    pooling, pairs = MeanPooling(model.config).eval(), [pair for pair in PAIRS if pair[1]]
    for matcher, network, score in [
        (Pipeline(model=model, tokenizer=tokenizer), model, lambda x: (x / 3).softmax(0)),
        (Matcher(model, tokenizer), model, lambda x: x.softmax(0) / 2),
        ((pooling, tokenizer), pooling, lambda x: x.softmax(0)),
    ]:
        own = {pair: score(logits_alone(network, tokenizer, *pair))[1] for pair in pairs}
        assert_scores(matcher, lambda *pair, own=own: own[pair], pairs)


def test_a_hook_that_mixes_tokens_turns_the_fast_path_away():
    model, tokenizer = classifier()
    layer = model.bert.encoder.layer[0].output
    layer.register_forward_hook(lambda _, __, states: states + 0.1 * states.mean(1, keepdim=True))
    assert_scores((model, tokenizer), lambda *p: logits_alone(model, tokenizer, *p).softmax(0)[1])


@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 8},
        {"activation_fn": torch.nn.Hardsigmoid()},
        {"prompts": {"q": "query: "}, "default_prompt_name": "q"},
    ],
    ids=str,
)
@pytest.mark.parametrize("family", ["bert", "llama"])
def test_a_cross_encoder_keeps_its_options_as_an_object_and_a_folder(tmp_path, family, options):
    encoder = CrossEncoder(saved(tmp_path / "a", *classifier(family, num_labels=1)), **options)
    for form in encoder, saved(tmp_path / "b", encoder):
        assert_scores(form, lambda *pair: encoder.predict([pair])[0])


@pytest.mark.parametrize("kind", ["SequenceClassification", "CausalLM"])
def test_a_cross_encoder_keeps_its_chat_template(tmp_path, kind):
    model, tokenizer = classifier(
        "llama", getattr(transformers, f"AutoModelFor{kind}"), num_labels=1
    )
    tokenizer.chat_template = "{% for m in messages %}query : {{ m.content }} </s> {% endfor %} red"
    encoder = CrossEncoder(saved(tmp_path / "a", model, tokenizer))
    assert len(cw.TransformerMatcher(encoder).model_input("tv", "tv")) > 2
    for form in encoder, saved(tmp_path / "b", encoder):
        assert_scores(form, lambda *pair: encoder.predict([pair])[0])


def test_a_cross_encoder_with_another_window_or_an_activation_that_picks_a_column(tmp_path):
    folder = saved(tmp_path, *classifier())
    encoder = CrossEncoder(folder, activation_fn=lambda logits: logits.softmax(-1)[..., :1])
    assert_scores(encoder, lambda *pair: encoder.predict([pair])[0, 0])
    encoder, cut = CrossEncoder(folder), CrossEncoder(folder, max_length=8)
    matcher = cw.TransformerMatcher(encoder, max_length=8)
    assert_scores(matcher, lambda *pair: cut.predict([pair], apply_softmax=True)[0, 1])
    assert encoder.tokenizer.model_max_length > 8


def test_a_folder_that_would_load_as_something_else_is_refused(tmp_path):
    class Pooling(transformers.BertForSequenceClassification):
        pass

    model, tokenizer = classifier()
    with pytest.raises(ValueError, match="Save the tokenizer"):
        cw.Crew(saved(tmp_path / "no tokenizer", model))
    with pytest.raises(ValueError, match="saved by the class Pooling"):
        cw.Crew(saved(tmp_path / "subclass", Pooling(model.config), tokenizer))


def test_under_the_users_autocast_scores_are_autocast_too():
    model, tokenizer = classifier()
    with torch.autocast("cpu", torch.bfloat16):
        own = [logits_alone(model, tokenizer, *pair).softmax(0)[1].item() for pair in PAIRS]
        assert cw.TransformerMatcher(model, tokenizer)(PAIRS) == pytest.approx(own, abs=1e-3)


def test_a_regression_head_is_not_squashed(tmp_path):
    model, tokenizer = constant(0.1, problem_type="regression")
    folder = saved(tmp_path, model, tokenizer)
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    raw = CrossEncoder(folder, activation_fn=torch.nn.Identity())
    for form in (model, tokenizer), folder, pipeline, raw:
        assert_scores(form, lambda *_: 0.1)
    assert_scores(CrossEncoder(folder), lambda *_: 0.52498)  # it applies a sigmoid itself
    assert_scores(constant(1.02, problem_type="regression"), lambda *_: 1)
    with pytest.raises(ValueError, match=r"returned 4\.2, outside.*activation="):
        cw.Crew(constant(4.2, problem_type="regression")).explain("tv", "tv")


def test_a_folder_that_does_not_say_what_its_output_is_gets_a_question(tmp_path):
    folder = saved(tmp_path, *constant(0.1))
    with pytest.raises(ValueError, match="whether that is a logit"):
        cw.Crew(folder)
    assert_scores(cw.TransformerMatcher(folder, activation="none"), lambda *_: 0.1)
    assert_scores(cw.TransformerMatcher(folder, activation="sigmoid"), lambda *_: 0.52498)
    reranker = constant(0.1, sbert_ce_default_activation_function="torch.nn.Identity")
    assert_scores(saved(tmp_path / "reranker", *reranker), lambda *_: 0.52498)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
@pytest.mark.parametrize("virtual", [0, 5])
@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_peft_models_at_a_full_window(tmp_path, family, virtual):
    model, tokenizer = classifier(family)
    model = type(model).from_pretrained(saved(tmp_path / "base", model))
    config = (
        peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=virtual)
        if virtual
        else peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)
    )
    model = peft.get_peft_model(model, config).eval()
    window = POSITIONS - virtual - 2 * (family == "roberta")

    def own(*pair):
        return logits_alone(model, tokenizer, *pair, truncation=True, max_length=window).softmax(0)[
            1
        ]

    for form in (model, tokenizer), saved(tmp_path / "adapter", model, tokenizer):
        assert_scores(form, own, [*PAIRS, ("sony tv " * 30, "red")])


@pytest.mark.parametrize("family", ["bert", "convbert", "gpt2"])
@pytest.mark.parametrize(
    "options",
    [{}, {"truncate_dim": 4}, {"prompts": {"q": "query: "}, "default_prompt_name": "q"}],
    ids=str,
)
def test_a_sentence_transformer_keeps_its_options(tmp_path, family, options):
    folder = saved(tmp_path, *classifier(family, transformers.AutoModel))
    encoder = SentenceTransformer(folder, **options)

    def own(left, right):
        return encoder.similarity(encoder.encode(left), encoder.encode(right)).clamp(min=0)

    assert_scores(encoder, own, [pair for pair in PAIRS if pair[1]])
    assert cw.Crew(encoder).explain("sony tv", "tv").score == pytest.approx(
        own("sony tv", "tv").item(), abs=1e-5
    )


@pytest.mark.parametrize("name", ["dot", "euclidean"])
def test_a_similarity_that_is_no_score_is_not_swapped_for_the_cosine(tmp_path, name):
    folder = saved(tmp_path, *classifier(kind=transformers.AutoModel))
    with pytest.raises(ValueError, match="similarity_fn_name"):
        cw.Crew(SentenceTransformer(folder, similarity_fn_name=name)).explain("tv", "tv")


def test_a_model_that_writes_text_is_pointed_to_llm_matcher(tmp_path):
    model, tokenizer = classifier("gpt2", transformers.AutoModelForCausalLM)
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer)
    for form in model, (model, tokenizer), pipeline, saved(tmp_path, model, tokenizer):
        with pytest.raises((TypeError, ValueError), match="LLMMatcher"):
            cw.Crew(form)
