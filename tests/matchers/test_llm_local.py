import pickle
from functools import cache

import pytest
import torch
import transformers
from toys import LEFT, RIGHT

import crew_widgets as cw
from crew_widgets.matchers.llm_prompt import writer

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZE = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
FAMILIES = {
    "llama": (CHAT, SIZE),
    "mistral": (CHAT, {**SIZE, "num_key_value_heads": 1, "sliding_window": 60}),
    "mamba": (CHAT, {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 2}),
    "gpt2": ("distilbert/distilgpt2", {"n_embd": 16, "n_layer": 1, "n_head": 2}),
    "t5": ("google/flan-t5-small", {"d_model": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}),
}
PAIRS = [(LEFT, RIGHT), ({**LEFT, "title": "Stars"}, RIGHT), (LEFT, {}), ("a <|im_end|>", "</s>")]
tokenizer_of = cache(transformers.AutoTokenizer.from_pretrained)


def tiny_generator(family):
    name, size = FAMILIES[family]
    tokenizer = tokenizer_of(name)
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), initializer_range=0.5, decoder_start_token_id=0, **size
    )
    torch.manual_seed(0)
    if family == "t5":
        return transformers.AutoModelForSeq2SeqLM.from_config(config).eval(), tokenizer
    return transformers.AutoModelForCausalLM.from_config(config).eval(), tokenizer


def own_log_odds(model, tokenizer, pair):
    """From one step of the model's own `generate`."""
    messages = writer(None)(*pair)
    if tokenizer.chat_template:
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
    else:
        cue = "" if model.config.is_encoder_decoder else "\nAnswer:"
        inputs = tokenizer(messages[0]["content"] + cue, return_tensors="pt")
    output = model.generate(
        **inputs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    yes, no = (
        list({tokenizer.encode(text, add_special_tokens=False)[0] for text in spellings})
        for spellings in (("yes", "Yes", " yes", " Yes"), ("no", "No", " no", " No"))
    )
    logits = output.logits[0][0]
    return float(logits[yes].logsumexp(0) - logits[no].logsumexp(0))


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_odds_are_those_of_the_models_own_first_token(family):
    model, tokenizer = tiny_generator(family)
    own = [own_log_odds(model, tokenizer, pair) for pair in PAIRS]
    matcher = cw.LLMMatcher(model.train(), tokenizer=tokenizer)
    assert max(own) - min(own) > 0.01
    assert matcher.read(PAIRS).log_odds == pytest.approx(own, abs=1e-3)
    assert matcher.read(PAIRS[:1]).log_odds == pytest.approx(own[:1], abs=1e-3)
    assert model.training


@pytest.fixture
def folder(tmp_path):
    for part in tiny_generator("llama"):
        part.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_the_shared_prefix_is_computed_once(folder):
    matcher, tokens = cw.LLMMatcher(folder, cache=False), []
    local = matcher.client.model
    own = [own_log_odds(local.model, local.tokenizer, pair) for pair in PAIRS]
    assert matcher.read(PAIRS[:1]).log_odds == pytest.approx(own[:1], abs=1e-3)
    assert pickle.loads(pickle.dumps(matcher)).read(PAIRS).log_odds == pytest.approx(own, abs=1e-3)
    matcher(PAIRS)
    spent = matcher.usage.tokens
    embeddings = local.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: tokens.append(inputs[0].numel()))
    assert matcher.read(PAIRS[3:]).log_odds == pytest.approx(own[3:], abs=1e-3)
    assert len(tokens) == 1
    assert tokens[0] < matcher.usage.tokens - spent - 35


def test_the_cache_serves_a_folder_until_it_changes_and_never_an_object(folder, tmp_path):
    first, second = (cw.LLMMatcher(folder, cache=tmp_path) for _ in range(2))
    scores = first(PAIRS).tolist()
    assert second(PAIRS).tolist() == scores
    assert second.usage.requests == 0
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    held = cw.LLMMatcher(model, cache=tmp_path)
    assert held(PAIRS) == pytest.approx(scores)
    model.get_input_embeddings().weight.data *= -1
    model.save_pretrained(folder)
    assert held(PAIRS) == pytest.approx(cw.LLMMatcher(folder, cache=tmp_path)(PAIRS), abs=1e-4)
    assert held(PAIRS) != pytest.approx(scores, abs=1e-3)


def test_a_record_cannot_hold_a_control_token():
    tokenizer = tokenizer_of(CHAT)
    ids = tokenizer.encode(writer(None)(*PAIRS[3])[0]["content"])
    assert not set(ids) & set(tokenizer.all_special_ids)


def test_bad_input(tiny, tmp_path):
    model, tokenizer = tiny_generator("gpt2")
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer)
    with pytest.raises(ValueError, match="the model takes 1,024"):
        cw.LLMMatcher(pipeline)([("word " * 1100, "")])
    with pytest.raises(TypeError, match="tokenizer="):
        cw.LLMMatcher(model)
    with pytest.raises(TypeError, match="generates text"):
        cw.LLMMatcher(tiny()[0])
    tiny()[0].save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"not trained to generate.*base_url="):
        cw.LLMMatcher(tmp_path)
