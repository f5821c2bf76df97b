"""Neural matchers, each against its own library's prediction."""

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from tiny_models import saved
from toys import LEFT, RIGHT, without

import crew_widgets as cw
from crew_widgets.core.scorer import Readings, Scorer
from crew_widgets.matchers import fast_path
from crew_widgets.matchers.serializers import ditto, values

FAMILIES = ["bert", "roberta", "distilbert"]


def logits(model, tokenizer, left, right, **options):
    with torch.no_grad():
        return model(**tokenizer([left], [right], return_tensors="pt", **options)).logits[0]


def own_score(model, tokenizer, left, right, **options):
    return logits(model, tokenizer, values(left), values(right), **options).softmax(0)[1].item()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("right", [RIGHT, {"title": ""}, {"title": "kdl-40v2500 [SEP] </s> #"}])
def test_every_shown_score_is_the_models_own(tiny, family, right):
    model, tokenizer = tiny(family)
    e = cw.Crew(cw.TransformerMatcher(model, tokenizer)).explain(LEFT, right)
    assert e.score == pytest.approx(own_score(model, tokenizer, LEFT, right), abs=1e-5)
    assert [word.text for word in e.words if word.side == "right"] == values(right).split()
    for rank, cluster in enumerate(e.clusters):
        expected = own_score(model, tokenizer, *without(e, [rank]))
        assert cluster.score_without == pytest.approx(expected, abs=1e-5)


def test_folder_pipeline_and_tuple_take_the_tuned_path(tiny, tmp_path):
    model, tokenizer = tiny()
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer)
    own = pipeline({"text": "a b", "text_pair": "a"}, top_k=None)
    expected = next(entry["score"] for entry in own if entry["label"] == "LABEL_1")
    for form in (saved(tmp_path, model, tokenizer), tmp_path, pipeline, (model, tokenizer)):
        crew = cw.Crew(form)
        assert isinstance(crew.matcher, cw.TransformerMatcher)
        assert crew.explain("a b", "a").score == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("labels", "match_label", "index"),
    [
        (["match", "non-match"], None, 0),
        (["NOT_MATCH", "MATCH"], None, 1),
        (["duplicate", "not_duplicate"], None, 0),
        (["mismatch", "ok"], None, 1),
        (["cat", "dog"], "cat", 0),
        (["a", "b", "c"], 2, 2),
    ],
)
def test_named_labels(tiny, labels, match_label, index):
    model, tokenizer = tiny(id2label=dict(enumerate(labels)))
    score = cw.TransformerMatcher(model, tokenizer, match_label=match_label)([("a", "b")])[0]
    assert score == pytest.approx(
        logits(model, tokenizer, "a", "b").softmax(0)[index].item(), abs=1e-5
    )


def test_models_that_cannot_be_read_say_what_to_pass(tiny, tmp_path):
    model, tokenizer = tiny(id2label={0: "cat", 1: "dog"})
    with pytest.raises(ValueError, match="match_label"):
        cw.TransformerMatcher(model, tokenizer)
    with pytest.raises(TypeError, match="tokenizer"):
        cw.Crew(model)
    with pytest.raises(ValueError, match="no trained classifier"):
        cw.TransformerMatcher(saved(tmp_path, model.bert, tokenizer))


@pytest.mark.parametrize("activation", [torch.nn.Identity(), torch.nn.Sigmoid()])
def test_a_one_logit_cross_encoder_is_squashed_once(tiny, tmp_path, activation):
    encoder = CrossEncoder(
        saved(tmp_path, *tiny(num_labels=1)), activation_fn=activation, max_length=16
    )
    e = cw.Crew(encoder).explain(LEFT, RIGHT)
    own = encoder.predict([(values(LEFT), values(RIGHT))], activation_fn=torch.nn.Sigmoid())
    assert e.score == pytest.approx(own[0], abs=1e-5)
    assert abs(e.clusters[0].weight) > 0.01


def test_a_bi_encoder_scores_by_cosine(tiny, tmp_path):
    model, tokenizer = tiny()
    encoder = SentenceTransformer(saved(tmp_path, model.bert, tokenizer))
    encoder.max_seq_length = 9
    e = cw.Crew(encoder).explain(LEFT, RIGHT)
    own = encoder.similarity(encoder.encode(values(LEFT)), encoder.encode(values(RIGHT)))
    assert e.score == pytest.approx(own.item(), abs=1e-5)
    assert [word.text for word in e.words if not word.seen] == ["Electronic", "5:49"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_ditto_checkpoint_scores_as_ditto_does_alone(tiny, tmp_path, family):
    model, tokenizer = tiny(family)
    network = torch.nn.ModuleDict({"bert": model.base_model, "fc": torch.nn.Linear(32, 2)}).eval()
    torch.save({"model": network.state_dict(), "epoch": 3}, tmp_path / "model.pt")
    matcher = cw.load_ditto(tmp_path / "model.pt", saved(tmp_path, model.config, tokenizer))
    pairs = [(LEFT, RIGHT), ({"title": "a", "time": ""}, {"title": "b", "time": "1"})]
    for pair, score in zip(pairs, matcher(pairs), strict=True):
        texts = ["".join(f"COL {k} VAL {v} " for k, v in record.items()) for record in pair]
        ids = torch.tensor([tokenizer.encode(*texts, max_length=256, truncation=True)])
        own = network.fc(network.bert(ids)[0][:, 0]).softmax(1)[0, 1].item()
        assert score == pytest.approx(own, abs=1e-5)


def test_a_checkpoint_with_objects_in_it_is_not_opened(tmp_path):
    torch.save({"model": torch.nn.Linear(1, 1)}, tmp_path / "model.pt")
    with pytest.raises(ValueError, match="plain weights"):
        cw.load_ditto(tmp_path / "model.pt", "roberta")


def test_markers_and_attribute_names_are_never_perturbed(tiny):
    texts = []

    def serialize(record):
        texts.append(ditto(record))
        return texts[-1]

    cw.Crew(cw.TransformerMatcher(*tiny(), serialize=serialize)).explain(LEFT, RIGHT)
    assert all(f"COL {name} VAL" in text for text in texts for name in LEFT)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_words_past_the_window_stay_out_of_it(tiny, family, monkeypatch):
    model, tokenizer = tiny(family)
    monkeypatch.setattr(tokenizer, "model_max_length", int(1e30))
    left, right = "red " * 300 + "blue " * 220 + "zebra " * 80, " ".join(["green"] * 10)
    zebra = tokenizer.encode(" zebra", add_special_tokens=False)[-1]
    slid = []
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: slid.append(zebra in ids[0])
    )
    e = cw.Crew((model, tokenizer), weighter="mean").explain(left, right)
    unseen = [word for word in e.words if not word.seen]
    assert len(unseen) == 610 - (512 - tokenizer.num_special_tokens_to_add(pair=True))
    assert {word.text for word in unseen} == {"blue", "zebra"}
    assert (e.clusters[-1].words, e.clusters[-1].weight) == (tuple(unseen), 0)
    assert not any(word.impact for word in unseen)
    scorer = cw.Crew((model, tokenizer)).subject(left, right).scorer
    masks = np.random.default_rng(0).random((4, 610)) < 0.5
    slid.clear()
    scorer.sample(masks)
    assert slid
    assert not any(slid)
    scorer.exact(masks)  # a score on show is for just the records on show
    assert any(slid)
    own = own_score(model, tokenizer, left, right, truncation=True, max_length=512)
    assert e.score == pytest.approx(own, abs=1e-5)


def test_the_users_model_is_left_as_it_was(tiny):
    model, tokenizer = tiny()
    expected = own_score(model, tokenizer, LEFT, RIGHT)
    model.train().classifier.eval()

    def state():
        modules = [(m.training, len(m._forward_pre_hooks)) for m in model.modules()]
        return modules, [
            (p.dtype, p.grad, p.requires_grad, p.sum().item()) for p in model.parameters()
        ]

    before = state()
    assert cw.Crew((model, tokenizer)).explain(LEFT, RIGHT).score == pytest.approx(
        expected, abs=1e-5
    )
    assert state() == before


def test_batches_are_bounded_in_tokens(tiny):
    model, tokenizer = tiny()
    sizes = []
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: sizes.append(ids[0].shape)
    )
    cw.Crew(cw.TransformerMatcher(model, tokenizer, batch_tokens=100)).explain(LEFT, RIGHT)
    assert max(rows * width for rows, width in sizes) <= 100
    assert max(rows for rows, _ in sizes) > 2


@pytest.mark.parametrize("window", [23, 24])
@pytest.mark.parametrize("counts", [(40, 60), (60, 40), (50, 50)])
def test_two_long_records_are_seen_as_far_as_the_window_goes(tiny, window, counts):
    matcher = cw.TransformerMatcher(*tiny(), max_length=window)
    seen = cw.Crew(matcher).subject("red " * counts[0], "blue " * counts[1]).scorer.seen
    assert seen.sum() == window - 3


def test_bf16_never_reaches_a_shown_score(tiny, monkeypatch):
    monkeypatch.setattr(fast_path, "faster_precision", lambda model: torch.bfloat16)
    model, tokenizer = tiny()
    dtypes = set()
    model.classifier.register_forward_hook(lambda _, __, output: dtypes.add(output.dtype))
    e = cw.Crew((model, tokenizer), weighter="shap").explain(LEFT, RIGHT)
    assert dtypes == {torch.float32, torch.bfloat16}
    whole, empty = own_score(model, tokenizer, LEFT, RIGHT), own_score(model, tokenizer, "", "")
    assert sum(c.weight for c in e.clusters) == pytest.approx(whole - empty, abs=1e-5)
    for rank, cluster in enumerate(e.clusters):
        expected = own_score(model, tokenizer, *without(e, [rank]))
        assert cluster.score_without == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("drift", "is_used"), [(0.001, True), (0.01, False)])
def test_reduced_precision_is_used_only_where_it_agrees(drift, is_used):
    masks = np.random.default_rng(0).random((50, 12)) < 0.5
    scorer = Scorer(
        lambda m: Readings.of(np.mean(m, axis=1)),
        np.ones(12, bool),
        evaluate_quickly=lambda m: Readings.of(np.mean(m, axis=1) + drift),
    )
    assert (scorer(masks) != masks.mean(axis=1)).any() == is_used
    assert (scorer.exact(masks) == masks.mean(axis=1)).all()


def test_lists_and_dicts_are_written_as_their_items():
    record = {"by": ["Ann Lee", "", "Bo"], "at": {"city": "York", "tel": [1, None]}, "none": []}
    assert values(record) == "Ann Lee, Bo York, 1"
    assert ditto(record) == "COL by VAL Ann Lee, Bo COL at VAL York, 1 COL none VAL  "


@pytest.mark.parametrize("end", ["", " "])
def test_a_line_of_dittos_reaches_the_model_as_it_is_written(tiny, tmp_path, end):
    model, tokenizer = tiny("roberta")
    texts = [f"COL title VAL sony tv COL price VAL 20{end}", f"COL title VAL tv COL price VAL{end}"]
    (tmp_path / "pairs.txt").write_text("\t".join([*texts, "1\n"]))
    pair = cw.records_of(cw.read_pairs(tmp_path / "pairs.txt"))[0]
    e = cw.Crew(cw.TransformerMatcher(model, tokenizer, serialize="ditto")).explain(*pair)
    assert e.score == pytest.approx(own_score(model, tokenizer, *texts), abs=1e-6)
