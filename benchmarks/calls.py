"""How near BERT-base's calls come to a bare matrix multiply on this processor."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest.mock import patch

import common
import numpy as np
import torch

import crew_widgets as cw
from crew_widgets.matchers import onednn
from crew_widgets.matchers.fast_path import FastPath
from crew_widgets.matchers.inference import faster_precision

Clock = Callable[[], float]


def multiply_rate(precision: torch.dtype, clock: Clock) -> float:
    """Operations a second, by the fastest of torch's ways."""
    x, w = (torch.randn(rows, 768, dtype=precision) for rows in (2048, 3072))
    multiplies = [partial(torch.nn.functional.linear, x, w)]
    if onednn.works(precision):
        multiplies += [partial(onednn.linear, x, form, None) for form in (w, onednn.pack(w))]
    seconds = []
    for multiply in multiplies * 10:
        start = clock()
        multiply()
        seconds.append(clock() - start)
    return 2 * 2048 * 768 * 3072 / min(seconds)


def operations(tokens: np.ndarray) -> float:
    """In the last layer, three quarters of the work is done for the first token alone."""
    return float((24 * 768**2 * (11.25 * tokens + 0.75) + 48 * 768 * tokens**2).sum())


def measure(crew: Any, pairs: list[Any], clock: Clock) -> tuple[Counter, dict[str, list[Any]]]:
    """Seconds in all and in each way of reading, and the texts read. Our checks count as waste."""
    seconds: Counter[str] = Counter()
    asked: dict[str, list[Any]] = {"read": [], "read_roughly": []}

    def clocked(name: str, read: Any) -> Any:
        def method(path: FastPath, texts: list[Any]) -> Any:
            start, readings = clock(), read(path, texts)
            seconds[name] += clock() - start
            asked[name] += texts
            return readings

        return method

    with ExitStack() as stack:
        for name in asked:
            stack.enter_context(
                patch.object(FastPath, name, clocked(name, getattr(FastPath, name)))
            )
        start = clock()
        for pair in pairs:
            crew.explain(*pair)
        seconds["all"] = clock() - start
    return seconds, asked


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--pairs", type=int, default=4, help="for each set")
    parser.add_argument("--sets", nargs="+", default=["S-BR", "S-IA"])
    parser.add_argument("--cpu-time", action="store_true", help="one thread, for a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    if args.cpu_time:
        torch.set_num_threads(1)
    tuned, rows = common.matcher(args.data, "S-BR", common.BERT), []
    for samples in dict.fromkeys([faster_precision(tuned.model) or torch.float32, torch.float32]):
        reduced = samples != torch.float32
        matcher = cw.TransformerMatcher(tuned.model, tuned.tokenizer, reduce_precision=reduced)
        crew = cw.Crew(matcher, progress=False)
        crew.explain(*cw.records_of(common.balanced(args.data, "S-BR", 1, "valid"))[0])
        rates = {
            "read": multiply_rate(torch.float32, clock),
            "read_roughly": multiply_rate(samples, clock),
        }
        for name in args.sets:
            pairs = cw.records_of(common.balanced(args.data, name, args.pairs))
            seconds, asked = measure(crew, pairs, clock)
            needed = {
                way: operations(np.array([len(matcher.model_input(*t)) for t in texts]))
                / rates[way]
                for way, texts in asked.items()
            }
            share = {way: needed[way] / seconds[way] if asked[way] else None for way in asked}
            rows.append(
                {
                    "set": name,
                    "samples in": samples,
                    "multiply GFLOP/s": round(rates["read_roughly"] / 1e9),
                    "seconds": seconds["all"] / len(pairs),
                    "share, bf16 calls": share["read_roughly"],
                    "share, fp32 calls": share["read"],
                    "share, whole explanation": sum(needed.values()) / seconds["all"],
                }
            )
    common.show("The time that BERT-base's multiplications need, over the time spent", rows)


if __name__ == "__main__":
    main()
