"""Tiny random classifiers of many architectures, with a tokenizer that needs no download."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = [*SPECIAL, "sony", "tv", "lcd", "40", "46", "black", "red", "yes", "no", "query", ":"]
POSITIONS = 40

_SIZE = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_ENCODER = {**_SIZE, "intermediate_size": 32, "max_position_embeddings": POSITIONS}
_DECODER = {**_ENCODER, "num_key_value_heads": 1, "head_dim": 8}
_BOTH = {"d_model": 16, "decoder_start_token_id": 1}
ARCHITECTURES = {
    "bert": _ENCODER,
    "roberta": _ENCODER,
    "xlm-roberta": _ENCODER,
    "electra": {**_ENCODER, "embedding_size": 8},
    "distilbert": {**_SIZE, "hidden_dim": 32, "max_position_embeddings": POSITIONS},
    "albert": {**_ENCODER, "embedding_size": 8},
    "deberta-v2": {**_ENCODER, "relative_attention": True, "pooler_hidden_size": 16},
    "mpnet": _ENCODER,
    "modernbert": {**_ENCODER, "local_attention": 4, "cls_token_id": 0, "sep_token_id": 2},
    "convbert": {**_ENCODER, "embedding_size": 16},  # its convolutions read the padding
    "fnet": _ENCODER,  # it has no attention mask
    "xlnet": {"d_model": 16, "n_layer": 2, "n_head": 2, "d_head": 8, "d_inner": 32},
    "gpt2": {**_SIZE, "n_positions": POSITIONS},
    "llama": _DECODER,
    "qwen2": _DECODER,
    "t5": {**_BOTH, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2},
    "bart": {
        **_BOTH,
        **dict.fromkeys(["encoder_layers", "decoder_layers"], 1),
        **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
        **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 32),
        "max_position_embeddings": POSITIONS,
        "init_std": 0.3,
    },
}
DECODERS = ("gpt2", "llama", "qwen2")


def tokenizer_for(family, **options):
    backend = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    if family not in DECODERS:
        backend.post_processor = processors.TemplateProcessing(
            single="<s> $A </s>",
            pair="<s> $A </s> $B:1 </s>:1",
            special_tokens=[("<s>", 0), ("</s>", 2)],
        )
    segments = ["token_type_ids"] if family in ("bert", "electra", "albert", "xlnet") else []
    mask = [] if family == "fnet" else ["attention_mask"]
    tokens = dict(zip(["bos_token", "pad_token", "eos_token", "unk_token"], SPECIAL, strict=True))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", *segments, *mask],
        **{**tokens, **options},
    )


def classifier(family="bert", kind=transformers.AutoModelForSequenceClassification, **options):
    """A model and its tokenizer."""
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2, "vocab_size": len(WORDS)}
    settings = {**ARCHITECTURES[family], **ids, "initializer_range": 0.3, **options}
    config = transformers.AutoConfig.for_model(family, **settings)
    torch.manual_seed(0)
    return kind.from_config(config).eval(), tokenizer_for(family)


def logits_alone(model, tokenizer, left, right, **options):
    inputs = tokenizer([left], [right], return_tensors="pt", **options)
    with torch.no_grad():
        return model(**inputs.to(model.device)).logits[0].double().cpu()


def text_pairs(rng, count, longest=9):
    """Of mixed lengths, some empty on the right, and some with a special token in them."""

    def text(least):
        return " ".join(rng.choice(WORDS[1:], rng.integers(least, longest)))

    return [(text(1), text(0)) for _ in range(count)]


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)
