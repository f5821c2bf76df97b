"""Score many pairs at once where that gives what the user's object gives for each alone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import numpy as np
import torch

from crew_widgets.core.budget import Budget
from crew_widgets.core.scorer import Readings
from crew_widgets.matchers.batching import Padded, Unpadded, bert_like_encoder
from crew_widgets.matchers.heads import Head
from crew_widgets.matchers.inference import LOCK, faster_precision, first_weight, running
from crew_widgets.matchers.linears import HALF, Linears, WeightCopies
from crew_widgets.matchers.sources import ModelSource, Texts

_SAME_SCORE, _SAME_LOG_ODDS = 1e-5, 1e-3  # batches of other shapes move fp32 by less
_SAME_HALF_SCORE = 0.05
_CLEAR_LOG_ODDS = 6  # past this, an fp32 probability is too coarse to give the log-odds
_OTHERS = ("a", "b"), ("a b c d e", "f g h i j")  # one of them differs in length from any pair
_FEW = 2  # pairs that cost less than the check
CHECK_CALLS = 5  # at most
_LEAST_CAP = 150  # under a tighter cap, every call goes to the explanation
_MODEL_ERRORS = (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError)


class FastPath:
    """Serves one pair and its edits, and remembers nothing past them.

    The object tokenizes for us, so only the forward pass is ours. That is checked against the
    object on the intact pair beside one of another length, and the object scores whatever we cannot.
    """

    def __init__(
        self,
        source: ModelSource,
        of_answers: Head,
        of_logits: Head | None,
        intact: Texts,
        budget: Budget,
        copies: WeightCopies,
        batch_tokens: int | None,
    ) -> None:
        self.source, self.of_answers, self.of_logits = source, of_answers, of_logits
        self.intact, self.budget, self.copies = intact, budget, copies
        self.batch_tokens = batch_tokens
        self._is_half = first_weight(source.module).dtype in HALF
        self._rough = Linears(copies, faster_precision(source.module))
        self._known: dict[Texts, np.ndarray] = {}
        if budget.cap is not None:  # charged now, before anyone plans on what is left
            self._batcher = self._batcher if budget.cap >= _LEAST_CAP else None

    @property
    def gains_from_roughness(self) -> bool:
        return self.of_logits is not None and (self._is_half or bool(self._rough.precision))

    def read(self, texts: list[Texts]) -> Readings:
        """At the model's own precision. In half precision, any batch would move the scores."""
        if self._is_half or self._skips_check(texts):
            return self._gather(texts, None, Linears(self.copies))
        return self._gather(texts, self._batcher, Linears(self.copies))

    def read_roughly(self, texts: list[Texts]) -> Readings:
        return self._gather(texts, self._batcher, self._rough)

    def _skips_check(self, texts: list[Texts]) -> bool:
        """Whether the check is still to pay, and cannot be paid for or would gain nothing."""
        if "_batcher" in vars(self):
            return False
        if self.budget.left < CHECK_CALLS:
            return True
        if len(texts) > _FEW:
            return False
        if self.of_logits in (None, self.of_answers):
            return True
        return all(abs(self._reference(pair)[1]) < _CLEAR_LOG_ODDS for pair in texts)

    def _gather(self, texts: list[Texts], batcher: Padded | None, linears: Linears) -> Readings:
        if self.intact in texts:
            self._reference(self.intact)
        new = [pair for pair in dict.fromkeys(texts) if pair not in self._known]
        found = dict(self._batched(new, batcher, linears)) if batcher and new else {}
        if rest := [pair for pair in new if pair not in found]:
            with running(self.source.module, Linears(self.copies)):
                found |= {pair: self._ask(pair) for pair in rest}
        rows = [self._known[pair] if pair in self._known else found[pair] for pair in texts]
        return Readings(*np.reshape(rows, (-1, 2)).T)

    def _batched(
        self, texts: list[Texts], batcher: Padded, linears: Linears
    ) -> list[tuple[Texts, np.ndarray]]:
        """Leaves out what overflows, and batches that the model refuses, as T5 does some."""
        found: list[tuple[Texts, np.ndarray]] = []
        with running(self.source.module, linears):
            rows = self.source.tokens(texts)
            for batch in batcher.batches(rows):
                with suppress(*_MODEL_ERRORS):
                    logits = batcher.logits([rows[at] for at in batch]).cpu().double()
                    is_finite = logits.isfinite().all(1)
                    kept = np.array(batch)[is_finite.numpy()]
                    readings = self._of_logits(logits[is_finite])
                    found += zip([texts[at] for at in kept], readings, strict=True)
        return found

    def _of_logits(self, logits: torch.Tensor) -> np.ndarray:
        assert self.of_logits is not None
        return np.column_stack(self.of_logits.read(logits))

    def _ask(self, texts: Texts) -> np.ndarray:
        """The object's own score and log-odds."""
        answer = self.source.answer(texts)
        if self._is_half and not answer.isfinite().all():
            with _widened(self.source.module):
                answer = self.source.answer(texts)
        return np.column_stack(self.of_answers.read(answer[None].cpu().double()))[0]

    def _reference(self, texts: Texts) -> np.ndarray:
        """The same, with nothing of ours in the way."""
        if texts not in self._known:
            with running(self.source.module):
                self._known[texts] = self._ask(texts)
        return self._known[texts]

    @cached_property
    def _batcher(self) -> Padded | None:
        """The fastest way of batching that agrees with the object, if any does."""
        if self.of_logits is None:
            return None
        with LOCK:
            *others, intact = self.source.tokens([*_OTHERS, self.intact])
        gaps = [abs(len(row["input_ids"]) - len(intact["input_ids"])) for row in others]
        if not max(gaps):  # the object pads every pair itself, so our padding cannot be tried
            return None
        probes = [_OTHERS[gaps.index(max(gaps))], self.intact]
        self._reference(self.intact)
        return next((way for way in self._candidates() if self._passes(way, probes)), None)

    def _passes(self, batcher: Padded, probes: list[Texts]) -> bool:
        # End to end, the intact pair alone shows any leak. Padding shows in the shorter row only.
        compared = probes[1:] if isinstance(batcher, Unpadded) else probes
        self.budget.spent += len(probes) + len(compared) - 1
        try:
            own = np.array([self._reference(pair) for pair in compared])
            with running(self.source.module, Linears(self.copies)):
                logits = batcher.logits(self.source.tokens(probes))[-len(compared) :]
            ours = self._of_logits(logits.cpu().double())
        except _MODEL_ERRORS:
            return False
        agrees = self._agree(own, ours)
        if agrees and self.of_logits != self.of_answers and not self._is_half:
            for pair, (_, log_odds) in zip(compared, ours, strict=True):
                self._known[pair][1] = log_odds  # the object gave a rounded probability only
        return agrees

    def _candidates(self) -> Iterator[Padded]:
        model = self.source.model
        arguments = model, self.source.tokenizer, self.batch_tokens
        # A GPU would spend longer on starting each row's attention than on the padding.
        if first_weight(model).is_cpu and bert_like_encoder(model) is not None:
            with suppress(AttributeError):
                yield Unpadded(*arguments)
        yield Padded(*arguments)

    def _agree(self, own: np.ndarray, ours: np.ndarray) -> bool:
        if self._is_half:
            return bool(np.abs(own[:, 0] - ours[:, 0]).max() <= _SAME_HALF_SCORE)
        has_log_odds = self.of_answers.activation != "none"
        same_log_odds = not has_log_odds or np.abs(own - ours)[:, 1].max() <= _SAME_LOG_ODDS
        return bool(same_log_odds and np.abs(own[:, 0] - ours[:, 0]).max() <= _SAME_SCORE)


@contextmanager
def _widened(model: torch.nn.Module) -> Iterator[None]:
    """The model in fp32, for an input on which its own precision overflows."""
    tensors = [(t, t.data) for t in (*model.parameters(), *model.buffers()) if t.dtype in HALF]
    try:
        for tensor, data in tensors:
            tensor.data = data.float()
        yield
    finally:
        for tensor, data in tensors:
            tensor.data = data
