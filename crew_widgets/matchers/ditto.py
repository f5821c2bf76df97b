"""Load a Ditto checkpoint."""

import pickle
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.modeling_outputs import SequenceClassifierOutput

from crew_widgets.matchers import hub
from crew_widgets.matchers.inference import best_device
from crew_widgets.matchers.transformer import TransformerMatcher

_DITTO_NAMES = {
    "roberta": "FacebookAI/roberta-base",
    "distilbert": "distilbert/distilbert-base-uncased",
}


class _DittoNetwork(torch.nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        self.bert = AutoModel.from_config(config).float()
        self.fc = torch.nn.Linear(config.hidden_size, 2)

    @property
    def base_model(self) -> Any:
        return self.bert

    def forward(self, input_ids: torch.Tensor, attention_mask: Any = None, **_: Any) -> Any:
        # Ditto passes no segment ids. It passes no mask either, but then a pair alone has no pads.
        states = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        return SequenceClassifierOutput(logits=self.fc(states[:, 0]))


def load_ditto(
    checkpoint: str | Path, base: str | Path, *, max_length: int = 256
) -> TransformerMatcher:
    """A matcher that scores each pair as Ditto does when the pair is alone in its batch.

        >>> matcher = load_ditto("checkpoints/Structured/Beer/model.pt", base="roberta")

    The checkpoint records neither its `base` model (Ditto's `--lm`, a hub name or a folder) nor
    `max_length`. Give Ditto's tuned threshold to `Crew`.
    """
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (OSError, EOFError, KeyError, IndexError, RuntimeError, pickle.UnpicklingError) as error:
        raise ValueError(
            f"Could not read {checkpoint} as plain weights. Give the path of the model.pt that "
            "Ditto saved; a file that holds other Python objects is not opened."
        ) from error
    weights = saved.get("model") if isinstance(saved, dict) else None
    if not isinstance(weights, dict) or "fc.weight" not in weights:
        raise ValueError(f"{checkpoint} is no Ditto checkpoint: it lacks ['model']['fc.weight'].")

    name, advice = _DITTO_NAMES.get(str(base), base), "base is the model that Ditto trained from."
    config = hub.load(AutoConfig, name, advice, id2label={0: "non-match", 1: "match"})
    with torch.random.fork_rng(devices=[]):
        network = _DittoNetwork(config).eval()
    shapes = {
        key: value.shape for key, value in network.state_dict().items() if "pooler" not in key
    }
    saved_shapes = {
        key: value.shape
        for key, value in weights.items()
        if "pooler" not in key and not key.endswith("_ids")  # older versions saved these buffers
    }
    if shapes != saved_shapes:
        raise ValueError(f"The weights in {checkpoint} do not fit base={str(base)!r}. {advice}")
    network.load_state_dict(weights, strict=False)
    network.to(best_device())
    tokenizer = hub.load(AutoTokenizer, name, advice)
    return TransformerMatcher(network, tokenizer, serialize="ditto", max_length=max_length)
