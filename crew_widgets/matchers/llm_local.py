"""A language model in this process, scored by the odds of its answer's first token."""

from collections.abc import Generator, Iterator
from copy import deepcopy
from inspect import signature
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

from crew_widgets.matchers import hub
from crew_widgets.matchers.inference import best_device, running
from crew_widgets.matchers.linears import Linears, WeightCopies
from crew_widgets.matchers.llm_client import Answer, Choice, Keep, Messages, Usage

_BATCH_TOKENS = 2048
_ADVICE = "Give the hub name or folder of a text-generating model; for a served one, add base_url=."


class LocalModel:
    def __init__(self, model: Any, tokenizer: Any = None) -> None:
        is_name = isinstance(model, str | PathLike)
        self.model, self.tokenizer = _model_and_tokenizer(model, tokenizer)
        # A user's own object may be trained further, so nothing of it is kept between calls.
        self.identity = _identity(model, self.model) if is_name and tokenizer is None else None
        self.usage = Usage()
        self._copies = WeightCopies()
        self._takes = set(signature(self.model.forward).parameters)
        self._state_name = "cache" if "cache" in self._takes else "past_key_values"
        self._prefix: tuple[list[int], Any] | None = None

    def answer(self, prompts: list[Messages], choice: Choice, keep: Keep) -> Generator[Answer]:
        if not prompts:
            return
        with running(self.model, Linears(self._copies)):
            rows, sides = list(map(self._tokens, prompts)), self._answer_tokens(choice)
            shared, state = self._shared(rows)
        for batch in _batches(rows):
            with running(self.model, Linears(self._copies)):
                logits = self._next_logits([rows[at][len(shared) :] for at in batch], shared, state)
            first, second = (logits[:, ids].cpu().double().logsumexp(1) for ids in sides)
            answers = list(map(Answer, (first - second).tolist()))
            self.usage.requests += len(batch)
            self.usage.tokens += sum(len(rows[at]) for at in batch)
            for at, answer in zip(batch, answers, strict=True):
                keep(at, answer)
            yield from answers

    def _tokens(self, prompt: Messages) -> list[int]:
        if has_template := bool(self.tokenizer.chat_template):
            text = self.tokenizer.apply_chat_template(
                prompt, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        else:
            text = "\n\n".join(message["content"] for message in prompt)
            text += "" if self.model.config.is_encoder_decoder else "\nAnswer:"
        # A template writes its own start token, but not the end token that an encoder wants.
        marked = self.model.config.is_encoder_decoder or not has_template
        ids = self.tokenizer(text, add_special_tokens=marked, verbose=False)["input_ids"]
        window = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if window and len(ids) > window:
            raise ValueError(
                f"This prompt has {len(ids):,} tokens, and the model takes {window:,}. Shorten the "
                "records, or leave out attributes."
            )
        return list(ids)

    def _answer_tokens(self, choice: Choice) -> list[list[int]]:
        """For each answer, the first tokens of its word's spellings."""
        sides = []
        for word in (choice.first[0], choice.second[0]):
            spellings = [gap + form for form in {word, word.capitalize()} for gap in ("", " ")]
            starts = {}
            for ids in self.tokenizer(spellings, add_special_tokens=False)["input_ids"]:
                starts[ids[0]] = self.tokenizer.decode(ids[:1]).strip().lower()
            whole = [token for token, text in starts.items() if text == word.lower()]
            begun = [
                token for token, text in starts.items() if text and word.lower().startswith(text)
            ]
            if not begun:
                raise ValueError(f"This model has no token that begins {word!r}. {_ADVICE}")
            sides.append(sorted(whole or begun))
        return sides

    def _shared(self, rows: list[list[int]]) -> tuple[list[int], Any]:
        """The tokens with which all prompts begin, and the model's state after them."""
        if self.model.config.is_encoder_decoder:  # its encoder reads ahead, so nothing is shared
            return [], None
        known = [self._prefix[0]] if self._prefix else []
        places = zip(*known, *(row[:-1] for row in rows), strict=False)
        shared = [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, places)]
        if self._prefix and shared == self._prefix[0]:
            return self._prefix
        state = None
        if shared:
            ids = torch.tensor([shared], device=self.model.device)
            output = self.model(input_ids=ids, use_cache=True, **self._only([len(shared) - 1]))
            state = getattr(output, self._state_name, None)
        # Other kinds of state, such as a recurrent one, cannot be copied for a batch.
        layers = {type(layer).__name__ for layer in getattr(state, "layers", [None])}
        can_copy = layers <= {"DynamicLayer", "DynamicSlidingWindowLayer"}
        prefix = (
            (shared, state) if can_copy and not hasattr(self.model, "peft_config") else ([], None)
        )
        self._prefix = None if self.identity is None else prefix
        return prefix

    def _next_logits(self, rows: list[list[int]], shared: list[int], state: Any) -> torch.Tensor:
        width, device = max(map(len, rows)), self.model.device
        ids = torch.tensor([row + row[-1:] * (width - len(row)) for row in rows], device=device)
        lengths = torch.tensor(list(map(len, rows)), device=device)
        mask = (torch.arange(-len(shared), width, device=device) < lengths[:, None]).long()
        if self.model.config.is_encoder_decoder:
            opening = self.model.generation_config
            start = [opening.decoder_start_token_id, opening.forced_bos_token_id]
            start_ids = ids.new_tensor(
                [[token for token in start if token is not None]] * len(rows)
            )
            output = self.model(input_ids=ids, attention_mask=mask, decoder_input_ids=start_ids)
            return output.logits[:, -1]
        ends, which = torch.unique(lengths - width - 1, return_inverse=True)
        inputs = self._only(ends.tolist())
        columns = which if inputs else lengths - width - 1
        if state is not None:
            inputs[self._state_name] = deepcopy(state)
            inputs[self._state_name].batch_repeat_interleave(len(rows))
        logits = self.model(input_ids=ids, attention_mask=mask, **inputs).logits
        return logits[torch.arange(len(rows)), columns]

    def _only(self, positions: list[int]) -> dict[str, Any]:
        """Spare the logits of all other positions, where the model can."""
        if "logits_to_keep" not in self._takes:
            return {}
        return {"logits_to_keep": torch.tensor(positions, device=self.model.device)}


def _batches(rows: list[list[int]]) -> Iterator[list[int]]:
    batch: list[int] = []
    for at in sorted(range(len(rows)), key=lambda at: len(rows[at])):
        if batch and (len(batch) + 1) * len(rows[at]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(at)
    yield batch


def _model_and_tokenizer(model: Any, tokenizer: Any) -> tuple[Any, Any]:
    if isinstance(model, tuple):
        model, tokenizer = model
    elif isinstance(model, transformers.Pipeline):
        model, tokenizer = model.model, tokenizer or model.tokenizer
    elif isinstance(model, str | PathLike):
        model = _load(model)
    if not (isinstance(model, torch.nn.Module) and getattr(model, "can_generate", bool)()):
        raise TypeError(
            f"LLMMatcher takes a model that generates text, not a {type(model).__name__}. "
            "A classifier goes to Crew as it is."
        )
    tokenizer = tokenizer or model.name_or_path
    if isinstance(tokenizer, str | PathLike):
        if not str(tokenizer):
            raise TypeError("This model needs its tokenizer: pass tokenizer=.")
        tokenizer = hub.load(transformers.AutoTokenizer, tokenizer, "Pass tokenizer=.")
    return model, tokenizer


def _load(name: Any) -> Any:
    config = hub.load(transformers.AutoConfig, name, _ADVICE)
    kinds = transformers.AutoModelForCausalLM, transformers.AutoModelForSeq2SeqLM
    device = best_device()
    # In half precision the odds would move with the shape of a batch.
    dtype = "float32" if str(device) == "cpu" else "auto"
    kind = kinds[bool(config.is_encoder_decoder)]
    model, report = hub.load(kind, name, _ADVICE, dtype=dtype, output_loading_info=True)
    saved_as = "".join(config.architectures or [])
    if report["missing_keys"] or "Classification" in saved_as or "MaskedLM" in saved_as:
        raise ValueError(f"{str(name)!r} was not trained to generate text. {_ADVICE}")
    return model.to(device)


def _identity(name: Any, model: Any) -> list[Any]:
    """A hub model's revision, or the state of a folder's files."""
    folder = Path(cached_file(str(name), "config.json")).parent
    files = sorted(folder.iterdir()) if Path(name).is_dir() else []
    stamps = [
        [file.name, file.stat().st_size, file.stat().st_mtime_ns]
        for file in files
        if file.is_file() and ".sqlite" not in file.name
    ]
    return [str(folder.resolve()), stamps, str(model.dtype)]
